//! A job waits for its burst buffer to be mounted, and unmounted.

use drover_model::{Job, JobState, LaunchFailure};

use super::{Fate, Keeper, Setback, Verdict};
use crate::{Control, View};

pub(super) struct Mount;

impl Keeper for Mount {
    fn seconds_allowed(&self, _control: &Control, _job: &Job) -> Option<u32> {
        None
    }

    fn attend(&self, _control: &mut Control, _job: &Job) -> Verdict {
        Verdict::Pass
    }

    fn overdue(&self, _control: &mut Control, _job: &Job) -> Setback {
        Setback { failure: LaunchFailure::default(), fate: Fate::Requeue, state: JobState::Failed, reason: "" }
    }

    fn awaited(&self, _view: &View, _job: &Job) -> String {
        "its burst buffer to be mounted".to_owned()
    }
}

pub(super) struct Unmount;

impl Keeper for Unmount {
    fn seconds_allowed(&self, _control: &Control, _job: &Job) -> Option<u32> {
        None
    }

    fn attend(&self, _control: &mut Control, _job: &Job) -> Verdict {
        Verdict::Pass
    }

    fn overdue(&self, _control: &mut Control, _job: &Job) -> Setback {
        Setback { failure: LaunchFailure::default(), fate: Fate::Requeue, state: JobState::Failed, reason: "" }
    }

    fn awaited(&self, _view: &View, _job: &Job) -> String {
        "its burst buffer to be unmounted".to_owned()
    }
}
