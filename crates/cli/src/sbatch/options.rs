//! The options of `sbatch`.

use std::ffi::OsString;
use std::fs::File;

use drover_getopt::{Opt, Order, Table};

use crate::common::{Error, Result, read_at_most};
use crate::job_options::{JobOptions, Key, Shared, Value, put, set_open_mode};

const MAX_ENVIRONMENT_BYTES: usize = 8 << 20;

/// What only `sbatch` is told.
#[derive(Debug, Default)]
pub struct Settings {
    pub array: String,
    pub user: String,
    pub group: String,
    pub parsable: bool,
    pub wait: bool,
    pub wrap: Option<OsString>,
}

pub const TABLE: Table<Key<Settings>> = Table {
    command: "sbatch",
    operands: "[: OPTIONS]... [SCRIPT [ARGUMENT...]]",
    about: "Submits a script, or standard input, as a job. Options may also stand on #SBATCH lines at its top.",
    order: Order::OptionsFirst,
    sections: &[
        ("Batch jobs", BATCH),
        ("Resources", Shared::RESOURCES),
        ("Placement", Shared::PLACEMENT),
        ("Scheduling", Shared::SCHEDULING),
        ("Surroundings", Shared::SURROUNDINGS),
        ("General", Shared::GENERAL),
        ("Not honoured", Shared::UNSUPPORTED),
    ],
};

const BATCH: &[Opt<Key<Settings>>] = &[
    Opt::value(
        Key::Own(|own: &mut Settings, value| put(&mut own.array, value.text()?)),
        "array",
        "INDEXES",
        "a task for each index, such as 1-100:2%10",
    )
    .short('a')
    .env(&["SBATCH_ARRAY_INX"]),
    Opt::value(
        Key::Own(|own: &mut Settings, value| put(&mut own.wrap, value.raw.map(ToOwned::to_owned))),
        "wrap",
        "COMMAND",
        "run a shell command in place of a script",
    ),
    Opt::value(
        Key::Job(|job, value| put(&mut job.request.stdout, value.text()?)),
        "output",
        "PATTERN",
        "file for standard output; slurm-%j.out by default",
    )
    .short('o')
    .env(&["SBATCH_OUTPUT"]),
    Opt::value(
        Key::Job(|job, value| put(&mut job.request.stderr, value.text()?)),
        "error",
        "PATTERN",
        "file for standard error, if not the same",
    )
    .short('e')
    .env(&["SBATCH_ERROR"]),
    Opt::value(
        Key::Job(|job, value| put(&mut job.request.stdin, value.text()?)),
        "input",
        "PATTERN",
        "file for standard input",
    )
    .short('i')
    .env(&["SBATCH_INPUT"]),
    Opt::value(Key::Job(set_open_mode), "open-mode", "append|truncate", "what becomes of output files that exist")
        .env(&["SBATCH_OPEN_MODE"]),
    Opt::value(
        Key::Job(|job, value| put(&mut job.resources.batch_constraint, value.text()?)),
        "batch",
        "FEATURES",
        "features of the node that runs the script",
    )
    .env(&["SBATCH_BATCH"]),
    Opt::value(
        Key::Job(read_environment),
        "export-file",
        "FILE|FD",
        "take the environment from NAME=VALUE entries that end in NUL",
    ),
    Opt::flag(
        Key::Job(use_login_environment),
        "get-user-env",
        "start from the user's login environment. Unlike Slurm: a time or mode has no effect",
    )
    .optionally_taking("SECONDS")
    .env(&["SBATCH_GET_USER_ENV"]),
    Opt::flag(Key::Job(allow_requeue), "requeue", "allow the job to be run again. Unlike Slurm: expedite is refused")
        .optionally_taking("yes")
        .env(&["SBATCH_REQUEUE"]),
    Opt::flag(Key::Job(|job, _| put(&mut job.request.requeue, false)), "no-requeue", "never run the job again")
        .env(&["SBATCH_NO_REQUEUE"]),
    Opt::value(
        Key::Job(set_kill_on_invalid),
        "kill-on-invalid-dep",
        "yes|no",
        "cancel it if its dependency can never be met",
    ),
    Opt::value(
        Key::Own(|own: &mut Settings, value| put(&mut own.user, value.text()?)),
        "uid",
        "USER",
        "for root: submit and run it as this user",
    ),
    Opt::value(
        Key::Own(|own: &mut Settings, value| put(&mut own.group, value.text()?)),
        "gid",
        "GROUP",
        "for root: submit and run it in this group",
    ),
    // Both values hold: a job is given only nodes that are ready.
    Opt::value(
        Key::Job(|_, value| value.one_of(&[("0", ()), ("1", ())])),
        "wait-all-nodes",
        "0|1",
        "start only once all its nodes are ready, as every job does",
    )
    .env(&["SBATCH_WAIT_ALL_NODES"]),
    // It decides which directives are read, so `Submission` looks for it before any option is applied.
    Opt::flag(Key::Own(|_, _| Ok(())), "ignore-pbs", "pass over #PBS and #BSUB lines").env(&["SBATCH_IGNORE_PBS"]),
    Opt::flag(Key::Own(|own: &mut Settings, _| put(&mut own.parsable, true)), "parsable", "print only the job's id"),
    Opt::flag(
        Key::Own(|own: &mut Settings, _| put(&mut own.wait, true)),
        "wait",
        "return when the job ends, with its exit code. Unlike Slurm: it always waits for an array's last task",
    )
    .short('W')
    .env(&["SBATCH_WAIT"]),
    Shared::RESERVED_PORTS,
];

fn set_kill_on_invalid(job: &mut JobOptions, value: &Value) -> Result {
    put(&mut job.request.kill_on_invalid_dependency, value.one_of(&[("yes", true), ("no", false)])?)
}

fn allow_requeue(job: &mut JobOptions, value: &Value) -> Result {
    if value.text()?.eq_ignore_ascii_case("expedite") {
        return Err(Error::new(
            "--requeue=expedite is not supported",
            "have the script call scontrol requeue when it fails",
        ));
    }
    put(&mut job.request.requeue, value.one_of(&[("", true), ("yes", true), ("1", true), ("no", false), ("0", false)])?)
}

fn use_login_environment(job: &mut JobOptions, value: &Value) -> Result {
    let text = value.text()?;
    if !text.trim_end_matches(['L', 'l', 'S', 's']).bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(value.invalid("it needs no value"));
    }
    // Tools commonly write L, which asks for what happens anyway.
    if !["", "L", "l", "1"].contains(&text) {
        job.warnings.push(format!("the {text} of --get-user-env has no effect: the node runs a login shell"));
    }
    put(&mut job.login_environment, true)
}

fn read_environment(job: &mut JobOptions, value: &Value) -> Result {
    let name = value.text()?;
    let unusable = |why: String| Error::new(format_args!("Could not open user environment file {name}"), why);
    let path = match name.parse::<u32>() {
        Ok(0..=2) => return Err(unusable("a file descriptor here must be 3 or more".to_owned())),
        Ok(descriptor) => format!("/proc/self/fd/{descriptor}"),
        Err(_) => name.to_owned(),
    };
    let entries = File::open(path).and_then(|file| read_at_most(file, MAX_ENVIRONMENT_BYTES));
    put(&mut job.environment, entries.map_err(|error| unusable(error.to_string()))?)
}
