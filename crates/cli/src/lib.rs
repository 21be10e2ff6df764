//! The Slurm commands, a module each.

pub mod common;
pub mod filters;
#[cfg(test)]
mod fixtures;
mod grant;
pub mod job_options;
pub mod json;
mod report_table;
mod running_step;
pub mod sacct;
pub mod sacctmgr;
pub mod salloc;
pub mod sattach;
pub mod sbatch;
pub mod sbcast;
pub mod scancel;
pub mod scontrol;
pub mod scrontab;
pub mod sdiag;
pub mod seff;
pub mod sinfo;
pub mod site;
pub mod sprio;
pub mod squeue;
pub mod sreport;
pub mod srun;
pub mod sshare;
pub mod sstat;
pub mod strigger;
pub mod swait;
mod table;
mod task_io;
pub mod tasks;

use std::ffi::OsString;
use std::process::ExitCode;

/// A command's entry point. It takes the words after the command's name.
pub type Main = fn(Vec<OsString>) -> ExitCode;

/// Every command, by the name under which it is started.
pub const COMMANDS: &[(&str, Main)] = &[
    ("sacct", sacct::main),
    ("sacctmgr", sacctmgr::main),
    ("salloc", salloc::main),
    ("sattach", sattach::main),
    ("sbatch", sbatch::main),
    ("sbcast", sbcast::main),
    ("scancel", scancel::main),
    ("scontrol", scontrol::main),
    ("scrontab", scrontab::main),
    ("sdiag", sdiag::main),
    ("seff", seff::main),
    ("sinfo", sinfo::main),
    ("sprio", sprio::main),
    ("squeue", squeue::main),
    ("sreport", sreport::main),
    ("srun", srun::main),
    ("sshare", sshare::main),
    ("sstat", sstat::main),
    ("strigger", strigger::main),
    ("swait", swait::main),
];

/// Those that `drover-thin` has too. It cannot load NSS modules, so they must look up no user or group.
pub const THIN_COMMANDS: &[(&str, Main)] = &[("sbatch", sbatch::main), ("srun", srun::main)];
