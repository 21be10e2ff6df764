//! The options of `srun`.

use std::ffi::OsString;
use std::time::Duration;

use drover_getopt::{Opt, Order, Table};
use drover_model::text::{Invalid, signal};
use drover_model::{IndexSet, JobRef, StepKind, StepRequest};

use crate::common::Result;
use crate::job_options::{Key, Shared, Value, put, set_open_mode};
use crate::tasks::Choices;

/// What only `srun` is told.
#[derive(Debug, Default)]
pub struct Settings {
    pub job: Option<JobRef>,
    pub step: StepRequest,
    pub tasks: Choices,
    pub has_programs: bool,
    pub mpi: Option<String>,
    pub prolog: Option<OsString>,
    pub epilog: Option<OsString>,
    pub task_prolog: Option<OsString>,
    pub task_epilog: Option<OsString>,
    pub is_async: bool,
    pub parsable: bool,
    pub kill_on_bad_exit: Option<bool>,
    pub wait_seconds: Option<u32>,
    pub interrupt: Interrupt,
    pub ignored_signals: Vec<u32>,
    pub node_patience: Option<Duration>,
    /// Where `--bcast` copies the program; empty leaves that to `srun`.
    pub broadcast: Option<String>,
    pub sends_libraries: bool,
    pub excluded_libraries: Option<String>,
}

/// What a first Ctrl-C does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Interrupt {
    #[default]
    ShowTasks,
    PassOn,
    Quit,
}

type Own = Opt<Key<Settings>>;
type Set = fn(&mut Settings, &Value) -> Result;

const fn flag(long: &'static str, help: &'static str, set: Set) -> Own {
    Opt::flag(Key::Own(set), long, help)
}

const fn value(long: &'static str, value: &'static str, help: &'static str, set: Set) -> Own {
    flag(long, help, set).taking(value)
}

pub const TABLE: Table<Key<Settings>> = Table {
    command: "srun",
    operands: "[PROGRAM [ARGUMENT...]] [: [OPTIONS] PROGRAM [ARGUMENT...]]...",
    about: "Runs tasks as a step of the job that it is in, or else of a job of its own.",
    order: Order::OptionsFirst,
    sections: &[
        ("Steps", STEPS),
        ("Tasks", TASKS),
        ("Input and output", STREAMS),
        ("Ending", ENDING),
        ("Waiting", Shared::INTERACTIVE),
        ("Resources", Shared::RESOURCES),
        ("Placement", Shared::PLACEMENT),
        ("Scheduling", Shared::SCHEDULING),
        ("Surroundings", Shared::SURROUNDINGS),
        ("General", Shared::GENERAL),
        ("Not honoured for steps", UNSUPPORTED),
        ("Not honoured", Shared::UNSUPPORTED),
        ("Only for sbatch", Shared::OTHER_IDENTITY),
    ],
};

const STEPS: &[Own] = &[
    value("jobid", "JOB", "the job to run in", |own, value| {
        put(&mut own.job, value.text()?.parse::<JobRef>().map_err(|failure| value.invalid(failure.detail))?)
    }),
    // It decides which variables are read, so `Invocation` looks for it before any option is applied.
    value("het-group", "LIST", "components of the job to run in, such as 0,2-3", |_, value| {
        het_groups(value).map(drop)
    })
    .aliases(&["pack-group"]),
    flag("exact", "take only the CPUs asked for", |own, _| put(&mut own.step.exact, true)),
    flag("whole", "take all the job's CPUs on its nodes", |own, _| put(&mut own.step.whole, true)),
    flag("overlap", "share resources with other steps", |own, _| put(&mut own.step.overlap, true)),
    flag("external-launcher", "hold nothing, for a launcher's daemons", |own, _| {
        put(&mut own.step.external_launcher, true)
    }),
    flag("interactive", "run as the job's interactive step, as salloc does", |own, _| {
        put(&mut own.step.kind, StepKind::Interactive)
    }),
    value("relative", "N", "begin at this node of the job, counted from 0", |own, value| {
        put(&mut own.step.relative, value.number_or(0)?)
    })
    .short('r'),
    flag("resv-ports", "ports to set aside, from the site's MpiParams", |own, value| {
        // To the controller, 0 is as many as the tasks need.
        put(&mut own.step.reserved_ports, Some(value.number_or(0)?).filter(|count| *count > 0 || value.raw.is_none()))
    })
    .optionally_taking("N"),
    flag("async", "queue the step and return; see swait", |own, _| put(&mut own.is_async, true)),
    flag("parsable", "with --async, print only the step's id", |own, _| put(&mut own.parsable, true)),
    value("msg-timeout", "SECONDS", "how long a node may take to answer", |own, value| {
        put(&mut own.node_patience, Duration::from_secs(value.count()?.into()))
    }),
];

const TASKS: &[Own] = &[
    flag("multi-prog", "PROGRAM is a file that gives each task its own", |own, _| put(&mut own.has_programs, true)),
    value("mpi", "KIND", "how MPI tasks find each other. Unlike Slurm: cray_shasta is refused", |own, value| put(&mut own.mpi, value.label())),
    value("cpu-bind", "TYPE", "none, cores, threads, sockets, map_cpu:LIST and so on. Unlike Slurm: ldoms are sockets", |own, value| {
        if value.text()? == "help" {
            let kinds = "none, threads, cores, sockets, ldoms, rank, rank_ldom, or a list after map_cpu:, mask_cpu:, map_ldom: or mask_ldom:";
            return Err(crate::common::Error::answer(format_args!("CPU bind options:\n    {kinds}")));
        }
        put(&mut own.tasks.cpu_bind, value.read(str::parse::<crate::tasks::CpuBind>)?)
    })
    .aliases(&["cpu_bind"]),
    flag("preserve-env", "leave the job's counts of nodes and tasks in the environment", |own, _| {
        put(&mut own.tasks.preserve_environment, true)
    })
    .short('E')
    .aliases(&["preserve-slurm-env"]),
    value("prolog", "PROGRAM", "run here before the step", |own, value| put(&mut own.prolog, value.owned())),
    value("epilog", "PROGRAM", "run here after the step", |own, value| put(&mut own.epilog, value.owned())),
    value("task-prolog", "PROGRAM", "run before each task", |own, value| put(&mut own.task_prolog, value.owned())),
    value("task-epilog", "PROGRAM", "run after each task", |own, value| put(&mut own.task_epilog, value.owned())),
    flag("send-libs", "with --bcast, copy its shared libraries too", |own, value| {
        put(&mut own.sends_libraries, value.one_of(&[("", true), ("yes", true), ("y", true), ("no", false), ("n", false)])?)
    })
    .optionally_taking("yes|no"),
    value("bcast-exclude", "FOLDERS", "but not those in these, by default the system's", |own, value| {
        put(&mut own.excluded_libraries, value.text()?.to_owned())
    }),
    flag("bcast", "copy the program to the nodes, and run the copy", |own, value| {
        put(&mut own.broadcast, value.text()?.to_owned())
    })
    .optionally_taking("PATH"),
];

const STREAMS: &[Own] = &[
    value("input", "all|none|TASK|PATTERN", "who gets standard input, or a file for it", |own, value| {
        put(&mut own.tasks.input, value.text()?.to_owned())
    })
    .short('i'),
    value("output", "all|none|TASK|PATTERN", "whose output is shown, or a file for it", |own, value| {
        put(&mut own.tasks.output, value.text()?.to_owned())
    })
    .short('o'),
    value("error", "all|none|TASK|PATTERN", "the same for standard error", |own, value| {
        put(&mut own.tasks.error, value.text()?.to_owned())
    })
    .short('e'),
    Opt::value(Key::Job(set_open_mode), "open-mode", "append|truncate", "what becomes of output files that exist"),
    flag("label", "begin each line with its task's number", |own, _| put(&mut own.tasks.label, true)).short('l'),
    flag("unbuffered", "pass output on as it is written", |own, _| put(&mut own.tasks.unbuffered, true)).short('u'),
    flag("pty", "give task 0 a terminal. Unlike Slurm: only from descriptor 0", |own, value| match value.text()? {
        "" | "0" => put(&mut own.tasks.pty, true),
        other => Err(value.invalid(format_args!("only standard input can be the terminal; add <&{other}"))),
    })
    .optionally_taking("0"),
];

const ENDING: &[Own] = &[
    flag("kill-on-bad-exit", "end the step when a task fails", |own, value| {
        put(&mut own.kill_on_bad_exit, value.number_or(1)? > 0)
    })
    .optionally_taking("0|1")
    .short('K'),
    value("wait", "SECONDS", "end the step this long after its first task; 0 is never", |own, value| {
        put(&mut own.wait_seconds, value.number_or(0)?)
    })
    .short('W'),
    flag("disable-status", "pass Ctrl-C to the tasks", |own, _| put(&mut own.interrupt, Interrupt::PassOn)).short('X'),
    flag("quit-on-interrupt", "end the step at the first Ctrl-C", |own, _| put(&mut own.interrupt, Interrupt::Quit)),
    value("ignore-signals", "LIST", "signals neither to act on nor to pass on", |own, value| {
        let signals = value.read(|list| list.split(',').map(signal::parse).collect::<Result<Vec<_>, Invalid>>())?;
        put(&mut own.ignored_signals, signals)
    }),
];

const UNSUPPORTED: &[Own] = &[
    Opt::ignored("accel-bind", "use --gpu-bind=closest").taking("FLAGS"),
    Opt::ignored("compress", "--bcast sends the program as it is").optionally_taking("TYPE"),
    Opt::ignored("slurmd-debug", "a node reports whatever stops a launch").taking("LEVEL"),
    Opt::ignored("threads", "one thread talks to all the nodes at once").taking("N").short('T'),
    Opt::refused("no-allocate", "tasks run only in a job; leave it out").short('Z'),
    Opt::refused("wait-for-children", "a task ends with its first process; have that wait for its children"),
];

pub fn het_groups(value: &Value) -> Result<Vec<u32>> {
    let set = value.text()?.trim_matches(['[', ']']).parse::<IndexSet>().ok().filter(|set| !set.is_empty());
    let set = set.ok_or_else(|| value.invalid("write the numbers of components, such as 1 or 0,2-3"))?;
    crate::job_options::check_component_count(set.last().unwrap_or(0) as usize + 1)?;
    Ok(set.iter().collect())
}
