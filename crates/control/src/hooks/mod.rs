//! The site's own programs around each job, and its health check of each node.

mod controller;
mod health;
mod nodes;
mod variables;

use drover_model::{Job, JobState, LaunchFailure};

pub(crate) use controller::ControllerHook;
pub(crate) use health::Health;
pub(crate) use nodes::NodeHook;

use crate::gates::{Fate, Setback};

/// Whoever runs a hook kills it at its timeout. The gate waits this much longer, to hear of that.
const REPORTING_SECONDS: u32 = 30;

/// As in Slurm, a job that cannot be requeued is cancelled.
fn setback(job: &Job, fate: Fate, failure: LaunchFailure) -> Setback {
    if job.status.requeue {
        Setback { failure, fate, state: JobState::Requeued, reason: "launch failed requeued held" }
    } else {
        Setback { failure, fate, state: JobState::Cancelled, reason: "JobLaunchFailure" }
    }
}
