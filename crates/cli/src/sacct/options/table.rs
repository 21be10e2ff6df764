//! Every option of sacct, with its help.

use drover_getopt::{Opt, Order, Table};

use super::Stored;
use crate::json::Syntax;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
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

pub const TABLE: Table<Key> = Table {
    command: "sacct",
    operands: "",
    about: "Lists jobs and their steps, past and present.",
    order: Order::Permute,
    sections: &[("Which jobs", WHICH_JOBS), ("Output", OUTPUT)],
};
