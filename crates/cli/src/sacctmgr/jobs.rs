//! `modify job`.

use drover_client::Client;
use drover_model::{HistoryFilter, JobFilter, JobRef};
use drover_wire::command::{AmendJobs, request};

use super::clauses::{Clauses, Pairs};
use super::{Session, complaint};
use crate::common::{self, Clock, Error, Result, uid_named};

const JOBS_PER_REQUEST: usize = 5000;

#[derive(Clone, Copy, PartialEq)]
enum Key {
    Id,
    Cluster,
    User,
    Wckey,
    Start,
    End,
    Comment,
    AdminComment,
    Extra,
    ExitCode,
}

const CONDITIONS: &[(&str, usize, Key)] = &[
    ("JobID JobIDs", 1, Key::Id),
    ("Clusters", 1, Key::Cluster),
    ("Users", 1, Key::User),
    ("WCKeys", 1, Key::Wckey),
    ("StartTime", 1, Key::Start),
    ("EndTime", 1, Key::End),
];
const SETTINGS: &[(&str, usize, Key)] = &[
    ("Comment DerivedExitString DerivedES", 7, Key::Comment),
    ("AdminComment", 6, Key::AdminComment),
    ("Extra", 5, Key::Extra),
    ("NewWCKey", 1, Key::Wckey),
    ("DerivedExitCode DerivedEC", 9, Key::ExitCode),
];

pub fn amend(session: &mut Session, clauses: &Clauses) -> Result {
    session.require_writing()?;
    let conditions = Pairs::read(&clauses.conditions, "condition", CONDITIONS)?;
    let settings = Pairs::read(&clauses.settings, "option", SETTINGS)?;
    if clauses.settings.is_empty() {
        return Err(complaint("You didn't give me anything to set", "write `set KEY=VALUE` after the conditions"));
    }
    let text = |key| settings.last(key).map(str::to_owned);
    let amend = AmendJobs {
        ids: Vec::new(),
        comment: text(Key::Comment),
        admin_comment: text(Key::AdminComment),
        extra: text(Key::Extra),
        wckey: text(Key::Wckey),
        derived_exit_code: settings.number(Key::ExitCode)?,
    };
    let client = Client::find()?;
    conditions.values(Key::Cluster).try_for_each(|names| common::check_clusters(&client, names).map(drop))?;
    let mut jobs = Vec::new();
    client.history(filter(&conditions)?, |_, job| jobs.push((job.id(), job.label())))?;
    if jobs.is_empty() {
        writeln!(session.console, " Nothing modified");
        return Err(Error::exit(1));
    }
    let list = |session: &mut Session| {
        writeln!(session.console, " Modified jobs...");
        jobs.iter().for_each(|(_, label)| writeln!(session.console, "  {label}"));
    };
    if !session.settings.immediate {
        list(session);
        if !session.agrees()? {
            return Ok(());
        }
    }
    for some in jobs.chunks(JOBS_PER_REQUEST) {
        let amend = AmendJobs { ids: some.iter().map(|(id, _)| *id).collect(), ..amend.clone() };
        let reply = client.call(request::Body::AmendJobs(amend));
        reply.map_err(|failure| complaint(format_args!("Error with request: {}", failure.phrase), failure.detail))?;
    }
    if session.settings.immediate && !session.settings.quiet {
        list(session);
    }
    Ok(())
}

fn filter(conditions: &Pairs<Key>) -> Result<HistoryFilter> {
    let job = |text: &str| {
        text.parse::<JobRef>().map_err(|_| complaint(format_args!("Invalid job id: {text}"), "give its number"))
    };
    let user = |name| uid_named(name).ok_or_else(|| complaint(format_args!("Invalid user id: {name}"), ""));
    let jobs = JobFilter {
        jobs: conditions.items(Key::Id).map(job).collect::<Result<_>>()?,
        uids: conditions.items(Key::User).map(user).collect::<Result<_>>()?,
        wckeys: conditions.items(Key::Wckey).map(str::to_owned).collect(),
        ..JobFilter::default()
    };
    if jobs.jobs.is_empty() && (jobs.uids.is_empty() || jobs.wckeys.is_empty()) {
        return Err(complaint("No job specified", "give JobID=, or both User= and WCKey="));
    }
    let clock = Clock::local();
    let (from, until) = (conditions.time(Key::Start, &clock)?, conditions.time(Key::End, &clock)?);
    Ok(HistoryFilter { jobs: Some(jobs), from, until, ..HistoryFilter::default() })
}
