//! squeue's options.

use std::ffi::OsString;

use drover_getopt::{Opt, Order, Table};
use drover_model::text::time;
use drover_model::{JobFilter, JobRef, JobState};
use drover_sys::users;

use crate::common::{Console, Error, Result, read_options, uid_named, without_clusters};
use crate::json::Syntax;
use crate::table::{Report, ReportKey, split_list};

#[derive(Clone, Copy, Debug)]
enum Key {
    Report(ReportKey),
    List(List),
    Jobs,
    Steps,
    Me,
    NotMe,
    Hidden(bool),
    RunningOver,
    RunningUnder,
    Array,
    ArrayUnique,
    Priority,
    Start,
    OnlyState,
    NoConvert,
    ExpandPatterns,
    ListStates,
    /// It matters only in a federation, and a cluster is never part of one.
    Federated,
}

/// The filters that take lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum List {
    Accounts,
    Licenses,
    Names,
    Nodes,
    Partitions,
    Qos,
    Reservations,
    States,
    Users,
}

#[rustfmt::skip]
const TABLE: Table<Key> = Table {
    command: "squeue",
    operands: "",
    about: "Lists the jobs that wait or run.",
    order: Order::Permute,
    sections: &[
        ("Which jobs", &[
            Opt::flag(Key::Jobs, "jobs", "these jobs, as in 7,8_3").short('j').optionally_taking("IDS"),
            Opt::flag(Key::Steps, "steps", "list steps: all, or those named, as in 7.0. Unlike Slurm: steps that wait are listed too").short('s').optionally_taking("IDS"),
            Opt::value(Key::List(List::Users), "user", "USERS", "of these users").short('u').aliases(&["users"]).env(&["SQUEUE_USERS"]),
            Opt::flag(Key::Me, "me", "your own"),
            Opt::flag(Key::NotMe, "notme", "all but your own"),
            Opt::value(Key::List(List::States), "states", "STATES", "in these states; `all` adds those that ended lately").short('t').env(&["SQUEUE_STATES"]),
            Opt::value(Key::List(List::Partitions), "partition", "NAMES", "in these partitions").short('p').aliases(&["partitions"]).env(&["SQUEUE_PARTITION"]),
            Opt::value(Key::List(List::Names), "name", "NAMES", "with these names").short('n').env(&["SQUEUE_NAMES"]),
            Opt::value(Key::List(List::Accounts), "account", "NAMES", "charged to these accounts").short('A').aliases(&["accounts"]).env(&["SQUEUE_ACCOUNT"]),
            Opt::value(Key::List(List::Accounts), "", "NAMES", "the same as -A").short('U'),
            Opt::value(Key::List(List::Qos), "qos", "NAMES", "with these qualities of service").short('q').env(&["SQUEUE_QOS"]),
            Opt::value(Key::List(List::Nodes), "nodelist", "HOSTLIST", "running on any of these nodes").short('w').aliases(&["node", "nodes"]),
            Opt::value(Key::List(List::Licenses), "licenses", "NAMES", "that ask for any of these licences").short('L').env(&["SQUEUE_LICENSES"]),
            Opt::value(Key::List(List::Reservations), "reservation", "NAMES", "in these reservations").short('R'),
            Opt::value(Key::RunningOver, "running-over", "TIME", "that have run for longer than this"),
            Opt::value(Key::RunningUnder, "running-under", "TIME", "that have run for less than this"),
            Opt::flag(Key::Hidden(true), "all", "also those in partitions that are hidden from you").short('a').env(&["SQUEUE_ALL"]),
            Opt::flag(Key::Hidden(false), "hide", "leave those out, which is the default"),
            Opt::value(Key::Report(ReportKey::Clusters), "clusters", "NAMES", "check that this is the cluster named").short('M').env(&["SLURM_CLUSTERS"]),
            Opt::flag(Key::Federated, "local", "of this cluster alone, as always"),
            Opt::flag(Key::Federated, "federation", "the same, since there is no federation"),
            Opt::flag(Key::Federated, "sibling", "the same, since there is no federation"),
        ]),
        ("How they are shown", &[
            Opt::value(Key::Report(ReportKey::Letters), "format", "FORMAT", "columns, each as %[.][WIDTH]LETTER").short('o').env(&["SQUEUE_FORMAT"]),
            Opt::value(Key::Report(ReportKey::Names), "Format", "FIELDS", "columns, each as NAME[:[.][WIDTH][SUFFIX]]").short('O').env(&["SQUEUE_FORMAT2"]),
            Opt::value(Key::Report(ReportKey::Sort), "sort", "LETTERS", "the order; P,t,-p unless given. Unlike Slurm: names of -O work too").short('S').env(&["SQUEUE_SORT"]),
            Opt::flag(Key::Report(ReportKey::Long), "long", "add the date and the time limit").short('l'),
            Opt::flag(Key::Start, "start", "when and where waiting jobs should start"),
            Opt::flag(Key::OnlyState, "only-job-state", "only ids and states"),
            Opt::flag(Key::Array, "array", "a line for each task of an array").short('r').env(&["SQUEUE_ARRAY"]),
            Opt::flag(Key::ArrayUnique, "array-unique", "a line for each waiting task that was changed by itself").env(&["SQUEUE_ARRAY_UNIQUE"]),
            Opt::flag(Key::Priority, "priority", "a line for each partition in which a job waits").short('P').env(&["SQUEUE_PRIORITY"]),
            Opt::flag(Key::Report(ReportKey::NoHeader), "noheader", "leave out the header").short('h'),
            Opt::flag(Key::NoConvert, "noconvert", "keep sizes in megabytes"),
            Opt::flag(Key::ExpandPatterns, "expand-patterns", "fill in %j and the like in file names"),
            Opt::value(Key::Report(ReportKey::Iterate), "iterate", "SECONDS", "list again at this interval").short('i'),
            Opt::flag(Key::Report(ReportKey::Structured(Syntax::Json)), "json", "print JSON. Unlike Slurm: each version has the shapes of v0.0.45").optionally_taking("PARSER"),
            Opt::flag(Key::Report(ReportKey::Structured(Syntax::Yaml)), "yaml", "print YAML. Unlike Slurm: each version has the shapes of v0.0.45").optionally_taking("PARSER"),
            Opt::flag(Key::Report(ReportKey::Verbose), "verbose", "say which cluster is asked, and when").short('v'),
        ]),
        ("Help", &[
            Opt::flag(Key::Report(ReportKey::ListLetters), "helpformat", "list the letters for -o and -S"),
            Opt::flag(Key::Report(ReportKey::ListNames), "helpFormat", "list the names for -O"),
            Opt::flag(Key::ListStates, "helpstate", "list the states for -t"),
            Opt::HELP,
            Opt::USAGE,
            Opt::VERSION,
        ]),
    ],
};

/// States of Slurm's that no job is ever in. Pollers name them, so they are taken, and match nothing.
const ABSENT_STATES: [[&str; 2]; 7] = [
    ["RESV_DEL_HOLD", "RD"],
    ["REQUEUE_FED", "RF"],
    ["REQUEUE_HOLD", "RH"],
    ["RESIZING", "RS"],
    ["REVOKED", "RV"],
    ["SIGNALING", "SI"],
    ["EXPEDITING", "EX"],
];

#[derive(Debug, Default)]
pub struct Options {
    pub report: Report,
    /// Its nodes are as typed, so they may be host names.
    pub filter: JobFilter,
    /// Some list names nothing that exists, which an empty list in the filter cannot say.
    pub matches_nothing: bool,
    pub lists_steps: bool,
    pub steps: Vec<JobRef>,
    pub excluded_uid: Option<u32>,
    pub running_over: Option<i64>,
    pub running_under: Option<i64>,
    pub shows_hidden: bool,
    pub splits_arrays: bool,
    pub keeps_tasks_apart: bool,
    pub splits_partitions: bool,
    pub shows_starts: bool,
    pub only_states: bool,
    pub keeps_units: bool,
    pub expands_patterns: bool,
}

impl Options {
    pub fn read(words: Vec<OsString>, console: &mut Console) -> Result<Self> {
        let (choices, operands) = read_options(&TABLE, words, console)?;
        let mut options = Self::default();
        let mut lists: Vec<(List, String)> = Vec::new();
        let mut takes_jobs = false;
        for (key, given) in choices {
            let text = given.text();
            match key {
                Key::Report(key) => options.report.choose(key, &given, console)?,
                Key::List(_) if text.is_empty() && given.variable.is_some() => {}
                Key::List(list) => lists.push((list, text.into_owned())),
                Key::Me => lists.push((List::Users, users::own_uid().to_string())),
                Key::NotMe => options.excluded_uid = Some(users::own_uid()),
                Key::Jobs => (takes_jobs, options.filter.jobs) = (true, ids(&text)?),
                Key::Steps => (options.lists_steps, options.steps) = (true, ids(&text)?),
                Key::Hidden(is_shown) => options.shows_hidden = is_shown,
                Key::RunningOver => options.running_over = Some(seconds(&text)?),
                Key::RunningUnder => options.running_under = Some(seconds(&text)?),
                Key::Array => options.splits_arrays = true,
                Key::ArrayUnique => options.keeps_tasks_apart = true,
                Key::Priority => options.splits_partitions = true,
                Key::Start => options.shows_starts = true,
                Key::OnlyState => options.only_states = true,
                Key::NoConvert => options.keeps_units = true,
                Key::ExpandPatterns => options.expands_patterns = true,
                Key::Federated => {}
                Key::ListStates => {
                    JobState::all().for_each(|state| writeln!(console, "{:<4}{}", state.short_name(), state.name()));
                    return Err(Error::exit(0));
                }
            }
        }
        options.take_operands(&operands, takes_jobs)?;
        if options.shows_starts {
            options.filter.states = vec![JobState::Pending.into()];
        }
        // The last use of an option replaces the others, and the environment's.
        for (position, (list, text)) in lists.iter().enumerate() {
            if lists[position + 1..].iter().all(|(later, _)| later != list) {
                options.matches_nothing |= options.take_list(*list, text, console)? == 0;
            }
        }
        Ok(options)
    }

    /// The value of `-j` or `-s` may stand apart from it.
    fn take_operands(&mut self, operands: &[OsString], takes_jobs: bool) -> Result {
        let mut operands = operands.iter().map(|operand| operand.to_string_lossy());
        let waiting = [(takes_jobs, &mut self.filter.jobs), (self.lists_steps, &mut self.steps)];
        for (_, list) in waiting.into_iter().filter(|(is_given, list)| *is_given && list.is_empty()) {
            if let Some(text) = operands.next() {
                *list = ids(&text)?;
                // An unset variable must not stand for every job.
                self.matches_nothing |= list.is_empty();
            }
        }
        operands.next().map_or(Ok(()), |extra| {
            Err(Error::new(format_args!("Unrecognized option: {extra}"), "name jobs after -j, separated by commas"))
        })
    }

    /// Returns how many items can match.
    fn take_list(&mut self, list: List, text: &str, console: &mut Console) -> Result<usize> {
        let filter = &mut self.filter;
        let names = match list {
            List::Accounts => &mut filter.accounts,
            List::Licenses => &mut filter.licenses,
            List::Names => &mut filter.names,
            List::Partitions => &mut filter.partitions,
            List::Qos => &mut filter.qos,
            List::Reservations => &mut filter.reservations,
            List::Nodes => {
                let invalid = |why| Error::new(format_args!("Invalid node name {text}"), why);
                filter.nodes = drover_hostlist::expand(text).map_err(invalid)?;
                return Ok(filter.nodes.len());
            }
            List::States => {
                filter.states = states(text)?.into_iter().map(i32::from).collect();
                return Ok(filter.states.len());
            }
            List::Users => {
                filter.uids = split_list(text).filter_map(|user| uid(user, console)).collect();
                return Ok(filter.uids.len());
            }
        };
        *names = split_list(text).map(str::to_owned).collect();
        Ok(names.len())
    }
}

fn ids(text: &str) -> Result<Vec<JobRef>> {
    let invalid = |why: &str| Error::new(format_args!("Invalid job id: {text}"), why);
    let ids = JobRef::parse_list(&without_clusters(text)).map_err(|failure| invalid(&failure.detail))?;
    if ids.iter().any(|job| job.id == 0) { Err(invalid("ids start at 1")) } else { Ok(ids) }
}

fn seconds(text: &str) -> Result<i64> {
    let seconds = time::parse_seconds(text).map_err(|why| Error::new(format_args!("Invalid time: {text}"), why))?;
    Ok(seconds.and_then(|seconds| seconds.try_into().ok()).unwrap_or(i64::MAX))
}

fn uid(user: &str, console: &mut Console) -> Option<u32> {
    // A number needs no look-up, which keeps `--me` quick where accounts come from a server.
    let uid = user.parse().ok().or_else(|| uid_named(user));
    if uid.is_none() {
        console.report(&Error::new(format_args!("Invalid user: {user}"), "this machine knows no user of that name"));
    }
    uid
}

fn states(text: &str) -> Result<Vec<JobState>> {
    let mut states = Vec::new();
    for name in split_list(text).map(str::trim) {
        match JobState::named(name) {
            Some(state) => states.push(state),
            None if name.eq_ignore_ascii_case("all") => states.extend(JobState::any()),
            None if ABSENT_STATES.as_flattened().iter().any(|absent| absent.eq_ignore_ascii_case(name)) => {}
            None => {
                let valid = JobState::all().map(JobState::name).collect::<Vec<_>>().join(",");
                let advice = format_args!("Valid job states include: {valid}");
                return Err(Error::new(format_args!("Invalid job state specified: {name}"), advice));
            }
        }
    }
    // Pollers name these beside the states that include them, and an older controller does not know them.
    for (special, usual) in [(JobState::SpecialExit, JobState::Pending), (JobState::Stopped, JobState::Running)] {
        if states.contains(&usual) {
            states.retain(|state| *state != special);
        }
    }
    Ok(states)
}
