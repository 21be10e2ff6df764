//! `sreport`: usage by cluster, account, user, job size and reservation.

mod cluster;
mod conditions;
mod options;
mod sheet;
mod sizes;
mod usage;

use std::ffi::OsString;
use std::ops::ControlFlow;
use std::process::ExitCode;

use drover_client::Client;
use drover_model::Accounts;
use drover_wire::command::{ClusterUsage, UsagePage, UsageQuery};

use self::conditions::Conditions;
use self::options::Options;
use self::sheet::Sheet;
use crate::common::{Clock, Console, Error, Result, check_clusters, next_command, run, version};
use crate::scontrol::words::{self, Keyword};

/// All that a report is made from.
struct Material<'a> {
    options: &'a Options,
    conditions: &'a Conditions,
    clock: &'a Clock,
    cluster: ClusterUsage,
    page: UsagePage,
    accounts: Accounts,
    /// Those that `-T` names.
    tres: Vec<String>,
}

type Report = fn(&Material) -> Sheet;

const REPORTS: &[Keyword<&[Keyword<Report>]>] = &[
    (
        "cluster",
        2,
        &[
            ("AccountUtilizationByUser", 21, usage::accounts_by_user),
            ("AccountUtilizationByQOS", 21, usage::accounts_by_qos),
            ("UserUtilizationByAccount", 18, usage::users_by_account),
            ("UserUtilizationByWckey", 18, usage::users_by_wckey),
            ("Utilization", 2, cluster::utilization),
            ("WCKeyUtilizationByUser", 1, usage::wckeys_by_user),
        ],
    ),
    (
        "job",
        1,
        &[
            ("SizesByAccount", 1, sizes::by_account),
            ("SizesByWckey", 8, sizes::by_wckey),
            ("SizesByAccountAndWckey", 15, sizes::by_account_and_wckey),
        ],
    ),
    ("reservation", 2, &[("Utilization", 1, cluster::reservations)]),
    ("resv", 4, &[("Utilization", 1, cluster::reservations)]),
    ("user", 1, &[("TopUsage", 1, usage::top_users)]),
];

pub fn main(words: Vec<OsString>) -> ExitCode {
    run("sreport", |console| {
        let (options, mut command) = options::read(words, console)?;
        if !command.is_empty() {
            return obey(&options, &command, console).map(drop);
        }
        let mut has_failed = false;
        while next_command(&mut command, "sreport: ", console)? {
            match obey(&options, &command, console) {
                Ok(ControlFlow::Break(())) => break,
                Ok(ControlFlow::Continue(())) => {}
                Err(error) => {
                    console.report(&error);
                    has_failed = true;
                }
            }
        }
        if has_failed { Err(Error::exit(1)) } else { Ok(()) }
    })
}

fn obey(options: &Options, command: &[String], console: &mut Console) -> Result<ControlFlow<()>> {
    let is = |keyword: &str| matches!(command, [word] if words::abbreviates(word, keyword, 4));
    if is("exit") || is("quit") {
        return Ok(ControlFlow::Break(()));
    } else if is("help") {
        console.put(options::TABLE.help());
    } else if is("version") {
        writeln!(console, "{}", version());
    } else {
        report(options, command, console)?;
    }
    Ok(ControlFlow::Continue(()))
}

fn report(options: &Options, command: &[String], console: &mut Console) -> Result {
    let [kind, name, rest @ ..] = command else {
        return Err(Error::new("too few arguments", "name a report, as in `sreport cluster utilization`"));
    };
    let invalid = || Error::new(format_args!("invalid keyword: {kind}"), words::advice(REPORTS, kind)).bare();
    let (.., reports) = words::find(REPORTS, kind).ok_or_else(invalid)?;
    let invalid = || Error::new(format_args!("Not valid report {name}"), words::advice(reports, name)).bare();
    let (.., report) = words::find(reports, name).ok_or_else(invalid)?;
    let (clock, client) = (Clock::local(), Client::find()?);
    let conditions = Conditions::read(rest, &clock)?;
    for clusters in options.clusters.iter().chain(&conditions.clusters) {
        check_clusters(&client, clusters)?;
    }
    let mut page = client.usage(UsageQuery { from: conditions.start, until: conditions.end })?;
    page.groups.retain(|group| conditions.admits(group));
    let cluster = page.cluster.take().unwrap_or_default();
    let tres = options.chosen_tres(&cluster.tres)?;
    let accounts = Accounts::new(client.account_records()?);
    let material = Material { options, conditions: &conditions, clock: &clock, cluster, page, accounts, tres };
    report(&material).print(&material, console)
}
