//! Starts a job's processes, watches them and records how they ended.
//!
//! The agent forks a [`Zygote`], which forks supervisors. A supervisor serves one run at a time and outlives its agent.

mod failure;
mod link;
mod marker;
mod mpi;
mod orphans;
mod passing;
pub mod pmix_server;
mod poll;
mod run;
mod serve;
mod start;
mod streams;
mod zygote;

pub mod protocol {
    #![allow(clippy::large_enum_variant, reason = "generated, and each message is moved once")]
    include!(concat!(env!("OUT_DIR"), "/drover.supervisor.rs"));
}

pub use failure::{launch_failure, now, outcome_of};
pub use marker::Marker;
pub use orphans::kill_orphans;
pub use passing::send_with;
pub use run::name_of;
pub use streams::{Socket, break_news, refuse};
pub use zygote::Zygote;

/// Holds the id of a run's first process, which leads its session.
pub const PID_VARIABLE: &str = "SLURM_TASK_PID";
