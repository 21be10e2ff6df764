//! sacct's options.

use std::env;
use std::ffi::OsString;
use std::ops::RangeInclusive;

use drover_getopt::{Opt, Order, Table};
use drover_model::text::nodes::NodeCount;
use drover_model::text::size::Unit;
use drover_model::text::time::{self, Direction};
use drover_model::{JobRef, JobState};

use super::fields;
use super::row::{Display, Units};
use super::selection::Selection;
use crate::common::{Clock, Console, Error, Result, gid_named, read_options, uid_named, without_clusters};
use crate::json::{self, Syntax};
use crate::report_table::Style;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Key {
    Accounts,
    AllClusters,
    AllUsers,
    Allocations,
    Array,
    Brief,
    Clusters,
    Constraints,
    Cpus,
    Delimiter,
    Document(Syntax),
    Duplicates,
    End,
    ExpandPatterns,
    Format,
    Groups,
    HelpFormat,
    Jobs,
    LocalUid,
    Long,
    MaxLimit,
    MinLimit,
    Names,
    NoConvert,
    NoHeader,
    NodeCount,
    Nodes,
    Parsable {
        trailing: bool,
    },
    Partitions,
    Qos,
    Reasons,
    Flags,
    Start,
    States,
    Stored(Stored),
    Truncate,
    Units,
    Users,
    Verbose,
    WcKeys,
    Associations,
    /// With one cluster, every value selects the same jobs.
    Scope,
}

const NO_COMPLETION_LOG: &str = "Drover keeps no completion log apart from its accounts; leave this option out";

const WHICH_JOBS: &[Opt<Key>] = &[
    Opt::value(
        Key::Jobs,
        "jobs",
        "JOB[.STEP],...",
        "these jobs or steps, whatever their owner or age. Unlike Slurm: a waiting task is listed by itself",
    )
    .short('j'),
    Opt::flag(Key::AllUsers, "allusers", "everyone's jobs").short('a'),
    Opt::value(Key::Users, "user", "USER,...", "the jobs of these users").short('u').aliases(&["uid"]),
    Opt::value(Key::Groups, "group", "GROUP,...", "the jobs of these groups").short('g').aliases(&["gid"]),
    Opt::value(Key::Start, "starttime", "TIME", "when the window opens; midnight, or now with --state").short('S'),
    Opt::value(Key::End, "endtime", "TIME", "when the window closes").short('E'),
    Opt::value(Key::States, "state", "STATE,...", "jobs that were in one of these states in the window").short('s'),
    Opt::value(Key::Accounts, "accounts", "ACCOUNT,...", "jobs charged to these accounts").short('A'),
    Opt::value(Key::Partitions, "partition", "PARTITION,...", "jobs in these partitions").short('r'),
    Opt::value(Key::Qos, "qos", "QOS,...", "jobs with one of these qualities of service").short('q'),
    Opt::value(Key::WcKeys, "wckeys", "KEY,...", "jobs with one of these keys").short('W'),
    Opt::value(Key::Names, "name", "NAME,...", "jobs with one of these names"),
    Opt::value(Key::Nodes, "nodelist", "HOSTLIST", "jobs that ran on any of these nodes").short('N'),
    Opt::value(Key::Constraints, "constraints", "FEATURE,...", "jobs that asked for all these features").short('C'),
    Opt::value(
        Key::Reasons,
        "reason",
        "REASON,...",
        "jobs that wait for one of these reasons. Unlike Slurm: a job that has started has none",
    )
    .short('R'),
    Opt::value(Key::Flags, "flags", "FLAG,...", "jobs with one of SchedMain, SchedBackfill and StartReceived")
        .short('F'),
    Opt::value(Key::NodeCount, "nnodes", "MIN[-MAX]", "jobs that had this many nodes").short('i'),
    Opt::value(Key::Cpus, "ncpus", "MIN[-MAX]", "jobs that had this many CPUs").short('I'),
    Opt::value(Key::MinLimit, "timelimit-min", "LIMIT", "jobs with this time limit, or from it up to -K").short('k'),
    Opt::value(Key::MaxLimit, "timelimit-max", "LIMIT", "the longest time limit, with -k").short('K'),
    Opt::flag(Key::Duplicates, "duplicates", "every run of a requeued job, not just the last").short('D'),
    Opt::flag(Key::Allocations, "allocations", "leave steps out").short('X'),
    Opt::value(Key::Clusters, "clusters", "NAME,...", "this cluster's name, or all").short('M').aliases(&["cluster"]),
    Opt::flag(Key::AllClusters, "allclusters", "the same as --clusters=all").short('L'),
    Opt::flag(Key::Scope, "local", "this cluster's jobs, as without it"),
    Opt::flag(Key::Scope, "federation", "the same as --local, since a cluster is in no federation"),
    Opt::ignored("whole-hetjob", "a leader's id names every component, and other choices only those that match")
        .optionally_taking("yes|no"),
    Opt::value(Key::Associations, "associations", "ID,...", "jobs of one of these associations").short('x'),
    Opt::refused("completion", NO_COMPLETION_LOG).short('c'),
    Opt::refused("file", NO_COMPLETION_LOG).short('f').taking("FILE"),
];

const OUTPUT: &[Opt<Key>] = &[
    Opt::value(Key::Format, "format", "FIELD[%WIDTH],...", "the columns; SACCT_FORMAT gives the default")
        .short('o')
        .aliases(&["fields"]),
    Opt::flag(Key::HelpFormat, "helpformat", "list the fields").short('e').aliases(&["help-fields"]),
    Opt::flag(Key::Brief, "brief", "the id, state and exit code").short('b'),
    Opt::flag(Key::Long, "long", "many columns, most of them about usage").short('l'),
    Opt::flag(Key::NoHeader, "noheader", "leave the heading out").short('n'),
    Opt::flag(Key::Parsable { trailing: true }, "parsable", "end each field with |").short('p'),
    Opt::flag(Key::Parsable { trailing: false }, "parsable2", "put | between fields").short('P'),
    Opt::value(Key::Delimiter, "delimiter", "TEXT", "what -p and -P use in place of |"),
    Opt::value(Key::Units, "units", "K|M|G|T|P", "write sizes in this unit"),
    Opt::flag(Key::NoConvert, "noconvert", "write sizes in the unit in which they are kept"),
    Opt::flag(Key::Truncate, "truncate", "cut starts and ends to the window").short('T'),
    Opt::flag(Key::Array, "array", "a line for each waiting task of an array"),
    Opt::flag(Key::ExpandPatterns, "expand-patterns", "fill in the patterns of StdIn, StdOut and StdErr"),
    Opt::flag(Key::LocalUid, "use-local-uid", "look UID up from the user's name on this machine"),
    Opt::flag(Key::Stored(Stored::Script), "batch-script", "print the script of each job in -j").short('B'),
    Opt::flag(Key::Stored(Stored::Environment), "env-vars", "print the environment of each job in -j"),
    Opt::flag(Key::Document(Syntax::Json), "json", "write JSON. Unlike Slurm: each version has the shapes of v0.0.45")
        .optionally_taking("VERSION"),
    Opt::flag(Key::Document(Syntax::Yaml), "yaml", "write YAML. Unlike Slurm: each version has the shapes of v0.0.45")
        .optionally_taking("VERSION"),
    Opt::flag(Key::Verbose, "verbose", "say which window is used").short('v'),
    Opt::HELP.short('h'),
    Opt::USAGE,
    Opt::VERSION,
];

const TABLE: Table<Key> = Table {
    command: "sacct",
    operands: "",
    about: "Lists jobs and their steps, past and present.",
    order: Order::Permute,
    sections: &[("Which jobs", WHICH_JOBS), ("Output", OUTPUT)],
};

/// States that Slurm knows and that no job here is ever in.
const FOREIGN_STATES: [&str; 4] = ["RS", "RESIZING", "RV", "REVOKED"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stored {
    Script,
    Environment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Table,
    Document(json::Style),
    Stored(Stored),
}

pub struct Options {
    pub selection: Selection,
    pub display: Display,
    pub output: Output,
    /// Fields, separated by commas.
    pub format: String,
    pub style: Style,
    pub heading: bool,
    pub clusters: Option<String>,
    pub verbose: bool,
}

impl Options {
    pub fn read(words: Vec<OsString>, clock: &Clock, console: &mut Console) -> Result<Self> {
        let (choices, operands) = read_options(&TABLE, words, console)?;
        if let Some(operand) = operands.first() {
            let advice = "sacct takes only options; name jobs with -j, and put no spaces in a list";
            return Err(Error::new(format_args!("Unknown arguments: {}", operand.display()), advice));
        }
        let mut options = Self {
            selection: Selection::default(),
            display: Display::default(),
            output: Output::Table,
            format: String::new(),
            style: Style::Fixed,
            heading: true,
            clusters: None,
            verbose: false,
        };
        let (mut formats, mut delimiter, mut parsable) = (Vec::new(), "|".to_owned(), None);
        let (mut brief, mut long) = (false, false);
        for (key, given) in choices {
            let text = given.text();
            match key {
                Key::Format => formats.push(text.into_owned()),
                Key::Brief => brief = true,
                Key::Long => long = true,
                Key::Delimiter => delimiter = text.into_owned(),
                Key::Parsable { trailing } => parsable = Some(trailing),
                Key::HelpFormat => {
                    console.put(fields::help());
                    return Err(Error::exit(0));
                }
                Key::Document(syntax) => {
                    options.output = Output::Document(json::Style::choose(syntax, &text, console)?)
                }
                _ => options.take(key, &text, clock)?,
            }
        }
        formats.extend(long.then(|| fields::LONG.to_owned()));
        formats.extend(brief.then(|| fields::BRIEF.to_owned()));
        options.format = formats.join(",");
        if formats.is_empty() {
            let preferred = env::var("SACCT_FORMAT").ok().filter(|format| !format.is_empty());
            options.format = preferred.unwrap_or_else(|| fields::DEFAULT.to_owned());
        }
        options.style = parsable.map_or(Style::Fixed, |trailing| Style::Parsable { delimiter, trailing });
        match options.output {
            Output::Stored(what) if options.selection.filter.jobs.is_empty() => {
                let what = if what == Stored::Script { "job scripts" } else { "the job environment" };
                let phrase =
                    format!("When requesting {what} you must also request specific jobs with the '-j' option.");
                Err(Error::new(phrase, "").fatal())
            }
            _ => Ok(options),
        }
    }

    fn take(&mut self, key: Key, text: &str, clock: &Clock) -> Result {
        let (selection, display) = (&mut self.selection, &mut self.display);
        let filter = &mut selection.filter;
        let items = || text.split(',').map(|item| item.trim_matches(['"', '\''])).filter(|item| !item.is_empty());
        let names = || items().map(str::to_owned);
        match key {
            Key::Jobs => {
                let jobs = jobs(text)?;
                selection.steps.extend(jobs.iter().filter(|job| job.step.is_some()).cloned());
                filter.jobs.extend(jobs);
            }
            Key::AllUsers => selection.all_users = true,
            Key::Users => {
                selection.all_users = text == "-1";
                let users = items().filter(|_| text != "-1").map(|name| identify(name, "user", uid_named));
                filter.uids.extend(users.collect::<Result<Vec<_>>>()?);
            }
            Key::Groups => {
                filter.gids.extend(items().map(|name| identify(name, "group", gid_named)).collect::<Result<Vec<_>>>()?);
            }
            Key::Start => selection.start = Some(point(text, clock)?),
            Key::End => selection.end = Some(point(text, clock)?),
            Key::States => {
                selection.by_state |= items().next().is_some();
                let ours = items().filter(|text| !FOREIGN_STATES.iter().any(|name| name.eq_ignore_ascii_case(text)));
                filter.states.extend(ours.map(state).collect::<Result<Vec<_>>>()?);
            }
            Key::Accounts => filter.accounts.extend(names()),
            Key::Partitions => filter.partitions.extend(names()),
            Key::Qos => filter.qos.extend(names()),
            Key::Associations => {
                let read = |id: &str| {
                    id.parse().map_err(|_| {
                        Error::new(
                            format_args!("Invalid association id: {id}"),
                            "`sacctmgr show assoc format=id,account,user` lists them",
                        )
                    })
                };
                filter.associations.extend(items().map(read).collect::<Result<Vec<u32>>>()?);
            }
            Key::WcKeys => filter.wckeys.extend(names()),
            Key::Names => filter.names.extend(names()),
            Key::Nodes => {
                let nodes = drover_hostlist::expand(text);
                filter.nodes.extend(nodes.map_err(|why| Error::new(format_args!("Invalid node list: {text}"), why))?);
            }
            Key::Constraints => selection.constraints.extend(names()),
            Key::Reasons => selection.reasons.extend(names()),
            Key::Flags => selection.flags.extend(names().map(|name| flag(&name)).collect::<Result<Vec<_>>>()?),
            Key::NodeCount => selection.node_counts = Some(range(text, "node")?),
            Key::Cpus => selection.cpu_counts = Some(range(text, "cpu")?),
            Key::MinLimit => selection.min_limit = Some(limit(text)?),
            Key::MaxLimit => selection.max_limit = Some(limit(text)?),
            Key::Duplicates => selection.all_attempts = true,
            Key::Allocations => selection.without_steps = true,
            Key::Array => selection.expand_arrays = true,
            Key::Clusters => self.clusters = (!["all", "-1"].contains(&text)).then(|| text.to_owned()),
            Key::AllClusters => self.clusters = None,
            Key::NoHeader => self.heading = false,
            Key::Units => display.units = Units::In(unit(text)?),
            Key::NoConvert if display.units == Units::Scaled => display.units = Units::AsKept,
            Key::Truncate => display.truncate = true,
            Key::ExpandPatterns => display.expand_patterns = true,
            Key::LocalUid => display.local_uid = true,
            Key::Stored(what) if matches!(self.output, Output::Stored(other) if other != what) => {
                return Err(Error::new("Options --batch-script and --env-vars are mutually exclusive", "").fatal());
            }
            Key::Stored(what) => self.output = Output::Stored(what),
            Key::Verbose => self.verbose = true,
            _ => {}
        }
        Ok(())
    }
}

fn jobs(text: &str) -> Result<Vec<JobRef>> {
    let bad = |why: &str| Error::new(format_args!("Bad job/step specified: {text}"), why).fatal();
    let jobs = JobRef::parse_list(&without_clusters(text)).map_err(|failure| bad(&failure.detail))?;
    if jobs.is_empty() { Err(bad("the list is empty; was the variable that holds it set?")) } else { Ok(jobs) }
}

fn identify(name: &str, kind: &str, look_up: fn(&str) -> Option<u32>) -> Result<u32> {
    look_up(name).ok_or_else(|| {
        Error::new(format_args!("Invalid {kind} id: {name}"), format_args!("this machine knows no such {kind}"))
    })
}

fn point(text: &str, clock: &Clock) -> Result<i64> {
    let invalid = |why| Error::new(format_args!("Invalid time specification (pos=0): {text}"), why).bare();
    clock.parse(text, Direction::Past).map_err(invalid)
}

/// No job here has the last two, since one pass starts them all.
fn flag(text: &str) -> Result<&'static str> {
    let known = ["SchedMain", "SchedBackfill", "StartReceived", "SchedSubmit", "SchedNotSet"];
    let unknown =
        || Error::new(format_args!("Invalid flag: {text}"), format_args!("the flags are {}", known.join(", ")));
    known.into_iter().find(|name| name.eq_ignore_ascii_case(text)).ok_or_else(unknown)
}

fn state(text: &str) -> Result<i32> {
    JobState::named(text).map(i32::from).ok_or_else(|| {
        let names = JobState::all().map(JobState::name).collect::<Vec<_>>().join(", ");
        Error::new(format_args!("unrecognized job state value '{text}'"), format_args!("the states are {names}"))
            .fatal()
    })
}

fn range(text: &str, what: &str) -> Result<RangeInclusive<u32>> {
    let invalid = |why| Error::new(format_args!("Invalid numeric value {text:?} for requested {what} range."), why);
    text.parse().map(|NodeCount { min, max }| min..=max).map_err(invalid)
}

fn limit(text: &str) -> Result<u32> {
    time::parse_limit(text).map_err(|why| Error::new("Invalid time limit specification", why).fatal())
}

fn unit(text: &str) -> Result<Unit> {
    let invalid = || Error::new(format_args!("Invalid unit type '{text}'. Possible options are 'KMGTP'"), "");
    Unit::named(text).ok_or_else(invalid)
}
