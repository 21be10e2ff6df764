//! The options of `salloc`, and the variables that stand for them.

use drover_getopt::{Opt, Order, Table};
use drover_model::text::signal;

use crate::job_options::{Key, Shared, Value, put};

/// What only `salloc` is told.
#[derive(Debug, Default)]
pub struct Settings {
    pub no_shell: bool,
    /// Absent leaves it to the length of the wait.
    pub bell: Option<bool>,
    /// What the command is sent when the job is revoked. Within, absent is the default signal.
    pub kill_command: Option<Option<u32>>,
}

pub const TABLE: Table<Key<Settings>> = Table {
    command: "salloc",
    operands: "[: OPTIONS]... [COMMAND [ARGUMENT...]]",
    about: "Gets a job's resources, and holds them while a command or a shell runs here.",
    order: Order::OptionsFirst,
    sections: &[
        ("Allocations", ALLOCATIONS),
        ("Waiting", Shared::INTERACTIVE),
        ("Resources", Shared::RESOURCES),
        ("Placement", Shared::PLACEMENT),
        ("Scheduling", Shared::SCHEDULING),
        ("General", Shared::GENERAL),
        ("Not honoured", Shared::UNSUPPORTED),
        ("Only for sbatch", Shared::OTHER_IDENTITY),
    ],
};

const ALLOCATIONS: &[Opt<Key<Settings>>] = &[
    Opt::flag(
        Key::Own(|own: &mut Settings, _| put(&mut own.no_shell, true)),
        "no-shell",
        "run nothing, and leave the job for srun --jobid",
    ),
    Opt::flag(Key::Own(set_kill_command), "kill-command", "signal the command if the job is revoked")
        .optionally_taking("SIGNAL")
        .short('K'),
    Opt::flag(Key::Own(|own: &mut Settings, _| put(&mut own.bell, true)), "bell", "ring when the job is granted"),
    Opt::flag(Key::Own(|own: &mut Settings, _| put(&mut own.bell, false)), "no-bell", "never ring"),
    Opt::value(
        Key::Job(|_, value| value.one_of(&[("0", ()), ("1", ())])),
        "wait-all-nodes",
        "0|1",
        "start only once all its nodes are ready, as every job does",
    ),
    Shared::RESERVED_PORTS,
    Opt::ignored("get-user-env", "the command gets salloc's own environment").optionally_taking("SECONDS"),
];

/// Of two for one option, the later wins.
pub const VARIABLES: &[(&str, &str)] = &[
    ("SALLOC_ACCOUNT", "account"),
    ("SALLOC_ACCTG_FREQ", "acctg-freq"),
    ("SALLOC_BELL", "bell"),
    ("SALLOC_BURST_BUFFER", "bb"),
    ("SLURM_CLUSTERS", "clusters"),
    ("SALLOC_CLUSTERS", "clusters"),
    ("SALLOC_CONSTRAINT", "constraint"),
    ("SALLOC_CONTAINER", "container"),
    ("SALLOC_CONTAINER_ID", "container-id"),
    ("SALLOC_CORE_SPEC", "core-spec"),
    ("SALLOC_CPUS_PER_GPU", "cpus-per-gpu"),
    ("SALLOC_DEBUG", "verbose"),
    ("SALLOC_DELAY_BOOT", "delay-boot"),
    ("SALLOC_EXCLUSIVE", "exclusive"),
    ("SALLOC_GPU_BIND", "gpu-bind"),
    ("SALLOC_GPU_FREQ", "gpu-freq"),
    ("SALLOC_GPUS", "gpus"),
    ("SALLOC_GPUS_PER_NODE", "gpus-per-node"),
    ("SALLOC_GPUS_PER_SOCKET", "gpus-per-socket"),
    ("SALLOC_GPUS_PER_TASK", "gpus-per-task"),
    ("SALLOC_GRES", "gres"),
    ("SALLOC_GRES_FLAGS", "gres-flags"),
    ("SLURM_HINT", "hint"),
    ("SALLOC_HINT", "hint"),
    ("SALLOC_IMMEDIATE", "immediate"),
    ("SALLOC_KILL_CMD", "kill-command"),
    ("SALLOC_MEM_BIND", "mem-bind"),
    ("SALLOC_MEM_PER_CPU", "mem-per-cpu"),
    ("SALLOC_MEM_PER_GPU", "mem-per-gpu"),
    ("SALLOC_MEM_PER_NODE", "mem"),
    ("SALLOC_NETWORK", "network"),
    ("SALLOC_NO_BELL", "no-bell"),
    ("SALLOC_NO_KILL", "no-kill"),
    ("SALLOC_OVERCOMMIT", "overcommit"),
    ("SALLOC_PARTITION", "partition"),
    ("SALLOC_POWER", "power"),
    ("SALLOC_PROFILE", "profile"),
    ("SALLOC_QOS", "qos"),
    ("SALLOC_REQ_SWITCH", "switches"),
    ("SALLOC_RESERVATION", "reservation"),
    ("SALLOC_SEGMENT_SIZE", "segment"),
    ("SALLOC_SIGNAL", "signal"),
    ("SALLOC_SPREAD_JOB", "spread-job"),
    ("SALLOC_THREAD_SPEC", "thread-spec"),
    ("SALLOC_THREADS_PER_CORE", "threads-per-core"),
    ("SALLOC_TIMELIMIT", "time"),
    ("SALLOC_TRES_BIND", "tres-bind"),
    ("SALLOC_TRES_PER_TASK", "tres-per-task"),
    ("SALLOC_USE_MIN_NODES", "use-min-nodes"),
    ("SALLOC_WAIT_ALL_NODES", "wait-all-nodes"),
    ("SALLOC_WCKEY", "wckey"),
];

fn set_kill_command(own: &mut Settings, value: &Value) -> crate::common::Result {
    own.kill_command = Some(value.raw.map(|_| value.read(signal::parse)).transpose()?);
    Ok(())
}
