//! A job waits for its burst buffer to be mounted, and unmounted. `buffers` makes the calls, seeing where the job is.

use drover_model::{BufferStep, Job, JobState};

use super::{Fate, Keeper, Setback, Verdict};
use crate::buffers::{buffer_failure, needs_call};
use crate::{Control, View};

/// So that a step's own deadline, which says more, comes first.
const MARGIN_SECONDS: u32 = 5;

pub(super) struct Mount;

impl Keeper for Mount {
    fn seconds_allowed(&self, control: &Control, job: &Job) -> Option<u32> {
        job.buffer().map(|_| seconds_for(control, 2))
    }

    fn attend(&self, _control: &mut Control, job: &Job) -> Verdict {
        match job.buffer() {
            Some(buffer) if buffer.is_stuck => Verdict::Fail(setback("mounted", job.buffer_complaint())),
            Some(buffer) if buffer.step() < BufferStep::Mounted => Verdict::Wait(Vec::new()),
            _ => Verdict::Pass,
        }
    }

    fn overdue(&self, _control: &mut Control, _job: &Job) -> Setback {
        setback("mounted", "it timed out after OtherTimeout".to_owned())
    }

    fn awaited(&self, _view: &View, _job: &Job) -> String {
        "its burst buffer to be mounted".to_owned()
    }
}

pub(super) struct Unmount;

impl Keeper for Unmount {
    fn seconds_allowed(&self, control: &Control, job: &Job) -> Option<u32> {
        (is_mounted(job) && needs_call(job, BufferStep::PostRun)).then(|| seconds_for(control, 1))
    }

    fn attend(&self, _control: &mut Control, job: &Job) -> Verdict {
        match job.buffer() {
            Some(buffer) if buffer.is_stuck => Verdict::Fail(setback("unmounted", job.buffer_complaint())),
            _ if is_mounted(job) => Verdict::Wait(Vec::new()),
            _ => Verdict::Pass,
        }
    }

    fn overdue(&self, _control: &mut Control, _job: &Job) -> Setback {
        setback("unmounted", "it timed out after OtherTimeout".to_owned())
    }

    fn awaited(&self, _view: &View, _job: &Job) -> String {
        "its burst buffer to be unmounted".to_owned()
    }
}

fn is_mounted(job: &Job) -> bool {
    matches!(job.buffer_step(), Some(BufferStep::Mounted | BufferStep::PostRun))
}

fn seconds_for(control: &Control, steps: u32) -> u32 {
    control.site.config.buffers.other_timeout.saturating_mul(steps).saturating_add(MARGIN_SECONDS)
}

fn setback(deed: &str, cause: String) -> Setback {
    let failure = buffer_failure(deed, cause);
    Setback { failure, fate: Fate::Hold, state: JobState::Failed, reason: "Burst buffer pre_run error" }
}
