//! The variables that stand for options of `srun`. Of two for one option, the later wins.

use std::ffi::OsString;

use drover_getopt::Given;

use super::options::{Settings, TABLE};
use crate::job_options::Key;

/// These say what the user wants of every `srun`.
const PREFERENCES: &[(&str, &str)] = &[
    ("SLURM_ACCOUNT", "account"),
    ("SLURM_ACCTG_FREQ", "acctg-freq"),
    ("SLURM_BCAST", "bcast"),
    ("SLURM_BCAST_EXCLUDE", "bcast-exclude"),
    ("SLURM_BURST_BUFFER", "bb"),
    ("SLURM_CLUSTERS", "clusters"),
    ("SLURM_COMPRESS", "compress"),
    ("SLURM_CONSTRAINT", "constraint"),
    ("SLURM_CORE_SPEC", "core-spec"),
    ("SLURM_CPU_FREQ_REQ", "cpu-freq"),
    ("SLURM_DEBUG", "verbose"),
    ("SLURM_DELAY_BOOT", "delay-boot"),
    ("SLURM_DEPENDENCY", "dependency"),
    ("SLURM_DISABLE_STATUS", "disable-status"),
    ("SLURM_EPILOG", "epilog"),
    ("SLURM_EXCLUSIVE", "exclusive"),
    ("SLURM_EXPORT_ENV", "export"),
    ("SRUN_EXPORT_ENV", "export"),
    ("SLURM_GPU_FREQ", "gpu-freq"),
    ("SLURM_GRES_FLAGS", "gres-flags"),
    ("SLURM_IMMEDIATE", "immediate"),
    ("SLURM_KILL_BAD_EXIT", "kill-on-bad-exit"),
    ("SLURM_LABELIO", "label"),
    ("SLURM_MPI_TYPE", "mpi"),
    ("SLURM_NETWORK", "network"),
    ("SLURM_NO_KILL", "no-kill"),
    ("SLURM_OOM_KILL_STEP", "oom-kill-step"),
    ("SLURM_OPEN_MODE", "open-mode"),
    ("SLURM_OVERLAP", "overlap"),
    ("SLURM_PARTITION", "partition"),
    ("SLURM_POWER", "power"),
    ("SLURM_PROFILE", "profile"),
    ("SLURM_PROLOG", "prolog"),
    ("SLURM_QOS", "qos"),
    ("SLURM_REMOTE_CWD", "chdir"),
    ("SLURM_WORKING_DIR", "chdir"),
    ("SLURM_REQ_SWITCH", "switches"),
    ("SLURM_RESERVATION", "reservation"),
    ("SLURM_RESV_PORTS", "resv-ports"),
    ("SLURM_SEND_LIBS", "send-libs"),
    ("SLURM_SIGNAL", "signal"),
    ("SLURM_SPREAD_JOB", "spread-job"),
    ("SLURM_STDERRMODE", "error"),
    ("SRUN_ERROR", "error"),
    ("SLURM_STDINMODE", "input"),
    ("SRUN_INPUT", "input"),
    ("SLURM_STDOUTMODE", "output"),
    ("SRUN_OUTPUT", "output"),
    ("SLURM_TASK_EPILOG", "task-epilog"),
    ("SLURM_TASK_PROLOG", "task-prolog"),
    ("SLURM_THREAD_SPEC", "thread-spec"),
    ("SLURM_THREADS", "threads"),
    ("SLURM_TIMELIMIT", "time"),
    ("SLURM_UNBUFFEREDIO", "unbuffered"),
    ("SLURM_USE_MIN_NODES", "use-min-nodes"),
    ("SLURM_WAIT", "wait"),
    ("SLURM_WCKEY", "wckey"),
    ("SRUN_CONTAINER", "container"),
    ("SRUN_CONTAINER_ID", "container-id"),
    ("SRUN_SEGMENT_SIZE", "segment"),
];

const GRES: &[&str] = &["gres", "gpus", "gpus-per-node", "gpus-per-socket", "gpus-per-task", "ntasks-per-gpu"];
const THREADS: &[&str] = &["threads-per-core", "ntasks-per-core", "extra-node-info", "cpu-bind"];

/// These describe the enclosing job, if there is one. Each gives way to the options listed with it.
const DESCRIPTIONS: &[(&str, &str, &[&str])] = &[
    ("SLURM_NNODES", "nodes", &[]),
    ("SLURM_JOB_NUM_NODES", "nodes", &[]),
    ("SLURM_NPROCS", "ntasks", &[]),
    ("SLURM_NTASKS", "ntasks", &[]),
    ("SLURM_NTASKS_PER_NODE", "ntasks-per-node", &[]),
    ("SLURM_NTASKS_PER_SOCKET", "ntasks-per-socket", &[]),
    ("SLURM_NTASKS_PER_CORE", "ntasks-per-core", &["hint"]),
    ("SLURM_NTASKS_PER_GPU", "ntasks-per-gpu", &["gpus-per-task", "gpus-per-socket", "tres-per-task", "ntasks"]),
    ("SLURM_THREADS_PER_CORE", "threads-per-core", &["hint"]),
    ("SLURM_HINT", "hint", THREADS),
    ("SLURM_OVERCOMMIT", "overcommit", &[]),
    ("SLURM_DISTRIBUTION", "distribution", &[]),
    ("SLURM_MEM_PER_NODE", "mem", &[]),
    ("SLURM_MEM_PER_CPU", "mem-per-cpu", &[]),
    ("SLURM_MEM_PER_GPU", "mem-per-gpu", &[]),
    ("SLURM_CPUS_PER_GPU", "cpus-per-gpu", &["cpus-per-task", "tres-per-task"]),
    ("SLURM_GRES", "gres", GRES),
    ("SLURM_STEP_GRES", "gres", GRES),
    ("SLURM_GPUS", "gpus", GRES),
    ("SLURM_GPUS_PER_NODE", "gpus-per-node", GRES),
    ("SLURM_GPUS_PER_TASK", "gpus-per-task", GRES),
    ("SLURM_TRES_PER_TASK", "tres-per-task", GRES),
    ("SLURM_CPU_BIND", "cpu-bind", &["hint"]),
    ("SLURM_MEM_BIND", "mem-bind", &[]),
    ("SLURM_GPU_BIND", "gpu-bind", &["tres-bind"]),
    ("SLURM_TRES_BIND", "tres-bind", &["gpu-bind"]),
];

/// The environment as one component of a step sees it.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub variable: &'a dyn Fn(&str) -> Option<OsString>,
    pub in_job: bool,
    /// They describe a job other than the one that the step is for.
    pub is_foreign: bool,
    /// Which component, if they describe a heterogeneous job.
    pub het_group: Option<u32>,
}

impl Surroundings<'_> {
    /// The options that variables give, other than those that clash with the `typed` ones.
    pub fn options(&self, typed: &[Given<Key<Settings>>]) -> Vec<Given<Key<Settings>>> {
        let is_typed = |long: &&str| typed.iter().any(|given| given.option.long == *long);
        let descriptions =
            DESCRIPTIONS.iter().filter(|(_, own, rivals)| !is_typed(own) && !rivals.iter().any(is_typed));
        let mut given = TABLE.from_variables(PREFERENCES.iter().copied(), self.variable);
        given
            .extend(TABLE.from_variables(descriptions.map(|(name, long, _)| (*name, *long)), |name| self.option(name)));
        if !self.in_job {
            given.extend(TABLE.from_variables([("SLURM_JOB_NAME", "job-name")], self.variable));
        }
        given
    }

    /// A variable that describes the step's job.
    pub fn description(&self, name: &str) -> Option<String> {
        let value = match self.het_group {
            _ if self.is_foreign => None,
            None => (self.variable)(name),
            Some(group) => (self.variable)(&format!("{name}_HET_GROUP_{group}")),
        };
        value.map(|value| value.to_string_lossy().into_owned()).filter(|value| !value.is_empty())
    }

    /// A description as the value of an option, unless another says the same thing better.
    fn option(&self, name: &str) -> Option<OsString> {
        let value = self.description(name)?;
        let has = |other| self.description(other).is_some();
        let value = match name {
            "SLURM_THREADS_PER_CORE" | "SLURM_NTASKS_PER_CORE" if has("SLURM_HINT") => None,
            "SLURM_GPUS" if self.in_job && has("SLURM_GPUS_PER_TASK") => None,
            "SLURM_STEP_GRES" if !self.in_job => None,
            // Whether a step inherits its CPUs is for the job's edition to say.
            "SLURM_TRES_PER_TASK" if self.in_job => {
                let others: Vec<_> = value.split(',').filter(|item| !item.starts_with("cpu")).collect();
                Some(others.join(",")).filter(|others| !others.is_empty())
            }
            "SLURM_DISTRIBUTION" if value == "plane" => {
                self.description("SLURM_DIST_PLANESIZE").map(|size| format!("plane={size}"))
            }
            "SLURM_DISTRIBUTION" if value.starts_with("arbitrary") && (self.variable)("SLURM_HOSTFILE").is_none() => {
                None
            }
            _ => Some(value),
        };
        value.map(OsString::from)
    }
}
