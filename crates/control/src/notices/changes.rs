//! The changes of state that `drover events` tells of.

use drover_model::{Hold, Job, JobState, NodeInfo};
use drover_wire::command::{Change, JobChange};

use crate::{Control, Effect};

/// Events are kept in memory, so a text that a user chose is cut.
const MAX_TEXT_BYTES: usize = 128;

impl Control {
    pub(super) fn report_job_change(&mut self, old: Option<&Job>, job: &Job) {
        let is_held = |job: &Job| job.status.hold() != Hold::None;
        let is_suspended = |job: &Job| job.status.state() == JobState::Suspended;
        let attempt = old.filter(|old| old.status.attempt == job.status.attempt);
        let was = |test: fn(&Job) -> bool| attempt.is_some_and(test);
        let kind = match job.status.state() {
            _ if old.is_none() && job.id() == job.submitted_id() => "job_submitted",
            _ if old.is_none() && job.status.het.is_some() => "job_submitted",
            _ if old.is_some() && attempt.is_none() => "job_requeued",
            JobState::Running if !was(Job::has_launched) && job.has_launched() => "job_started",
            JobState::Running if was(is_suspended) => "job_resumed",
            JobState::Suspended if !was(is_suspended) => "job_suspended",
            JobState::Pending if attempt.is_some() && is_held(job) && !was(is_held) => "job_held",
            JobState::Pending if !is_held(job) && was(is_held) => "job_released",
            _ => return,
        };
        self.report_job(kind, job);
    }

    pub(super) fn report_job(&mut self, kind: &str, job: &Job) {
        let (request, status) = (&job.request, &job.status);
        let about = JobChange {
            id: job.id(),
            label: cut(job.label()),
            attempt: status.attempt,
            state: job.listed_state().into(),
            exit: status.exit,
            uid: request.uid(),
            user: request.user_name.clone(),
            account: request.account.clone(),
            name: cut(request.name.clone()),
            submitted_id: job.submitted_id(),
            task: job.task(),
        };
        self.report(kind, &status.reason, Change { job: Some(about), ..Change::default() });
    }

    pub(crate) fn report_node_change(&mut self, old: &NodeInfo, new: &NodeInfo) {
        let (Some(was), Some(is)) = (&old.record, &new.record) else { return };
        let kinds = [
            (was.down, is.down, "node_down", "node_up"),
            (was.drain || was.fail, is.drain || is.fail, "node_drain", "node_undrain"),
        ];
        for (_, holds, began, ended) in kinds.into_iter().filter(|(was, is, ..)| was != is) {
            let change = Change { node: is.name.clone(), ..Change::default() };
            self.report(if holds { began } else { ended }, &is.reason, change);
        }
    }

    fn report(&mut self, kind: &str, reason: &str, about: Change) {
        let change = Change { time: self.now, kind: kind.to_owned(), reason: cut(reason.to_owned()), ..about };
        self.out.effects.push(Effect::Change(Box::new(change)));
    }
}

fn cut(mut text: String) -> String {
    if text.len() > MAX_TEXT_BYTES {
        text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
        text.shrink_to_fit();
    }
    text
}
