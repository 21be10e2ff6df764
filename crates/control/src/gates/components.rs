//! The last gate of a heterogeneous job: its components are launched together.

use drover_model::{Gate, Job, JobState, LaunchFailure};

use super::{Fate, Keeper, Setback, Verdict};
use crate::{Control, View};

/// The gates of the other components have deadlines of their own, which fall long before this.
const SECONDS_ALLOWED: u32 = 7 * 24 * 3600;

pub(super) struct Components;

impl Keeper for Components {
    fn seconds_allowed(&self, _control: &Control, job: &Job) -> Option<u32> {
        job.status.het.map(|_| SECONDS_ALLOWED)
    }

    fn attend(&self, control: &mut Control, job: &Job) -> Verdict {
        let family = job.family().filter_map(|id| control.jobs.get(id));
        let mut configuring = family.filter(|it| it.status.state() == JobState::Configuring);
        if configuring.all(|it| it.gate() == Some(Gate::Components)) {
            Verdict::Pass
        } else {
            Verdict::Wait(Vec::new())
        }
    }

    fn overdue(&self, _control: &mut Control, job: &Job) -> Setback {
        let failure = LaunchFailure {
            node: job.node_list(),
            stage: "launch the job".to_owned(),
            errno: 0,
            cause: "its other components were not ready in a week".to_owned(),
            remedy: "`drover history` shows what they waited for".to_owned(),
        };
        Setback { failure, fate: Fate::Fail, state: JobState::Failed, reason: "JobLaunchFailure" }
    }

    fn awaited(&self, _view: &View, _job: &Job) -> String {
        "its other components to pass their gates".to_owned()
    }
}
