//! How an attempt ends. One that has processes is completing until its node says that they are gone, or is lost.

use drover_model::{Exit, Hold, Job, JobState, JobStatus};
use drover_wire::agent::{Outcome, Terminate, order};

use super::script_key;
use crate::Control;
use crate::state::holds_resources;

/// Slurm's exit for a script that could not be launched.
const NOT_LAUNCHED: Exit = Exit { code: 0, signal: 53 };
/// After this many attempts, a job whose nodes keep failing is held for someone to look at.
const MAX_UNATTENDED_ATTEMPTS: u32 = 5;

/// Why the controller ends an attempt.
pub(crate) enum Ending {
    Cancelled { by: u32 },
    InvalidDependency,
    Deadline,
    TimeLimit,
    Requeued { hold: Hold },
    NodeFailed { node: String },
}

impl Ending {
    fn apply(self, status: &mut JobStatus) {
        let (state, reason) = match self {
            Self::Cancelled { by } => {
                status.cancelled_by = Some(by);
                // One that was waiting keeps the reason for which it waited.
                return status.set_state(JobState::Cancelled);
            }
            Self::InvalidDependency => (JobState::Cancelled, "Dependency"),
            Self::Deadline => (JobState::Deadline, "DeadLine"),
            Self::TimeLimit => (JobState::Timeout, "TimeLimit"),
            Self::Requeued { hold } => {
                status.set_next_attempt(hold);
                (JobState::Requeued, "")
            }
            Self::NodeFailed { node } => {
                status.failed_node = node;
                let hold = if status.attempt >= MAX_UNATTENDED_ATTEMPTS { Hold::User } else { status.hold() };
                status.next_attempt = status.requeue.then_some(hold.into());
                (JobState::NodeFail, "NodeDown")
            }
        };
        status.set_state(state);
        status.reason = reason.to_owned();
    }
}

impl Control {
    /// Ends an attempt that has not ended.
    pub(crate) fn end(&mut self, job: &Job, ending: Ending) {
        let mut job = job.clone();
        self.stop_clock(&mut job.status);
        ending.apply(&mut job.status);
        if job.has_started() {
            job.status.completing = true;
            self.send_terminate(&job);
        }
        self.put(job);
    }

    fn stop_clock(&self, status: &mut JobStatus) {
        if status.state() == JobState::Suspended {
            status.suspended_seconds += self.now - status.suspend_time.unwrap_or(self.now);
        }
        status.end_time = Some(self.now.max(status.start_time.unwrap_or_default()));
    }

    pub(crate) fn send_terminate(&mut self, job: &Job) {
        let cause = match job.status.state() {
            JobState::Timeout => "DUE TO TIME LIMIT",
            JobState::Requeued => "DUE TO JOB REQUEUE",
            JobState::NodeFail => "DUE TO NODE FAILURE",
            _ => "DUE to SIGNAL Terminated",
        };
        let terminate = Terminate { key: Some(script_key(job)), cause: cause.to_owned(), immediately: false };
        self.order_script(job, order::Body::Terminate(terminate));
    }

    /// A late or repeated outcome is normal, and changes nothing.
    pub(crate) fn on_outcome(&mut self, node: &str, outcome: Outcome) {
        let current = outcome.key.and_then(|key| self.jobs.get(key.job).filter(|job| script_key(job) == key));
        let Some(job) = current.filter(|job| holds_resources(job) && job.batch_host() == Some(node)) else { return };
        let mut job = Job::clone(job);
        let given = outcome.exit.unwrap_or_default();
        let exit = if outcome.failure.is_some() && given.is_success() { NOT_LAUNCHED } else { given };
        // The node's clock says when, so that time for which the controller was away is not charged.
        let ended = outcome.end_time.min(self.now).max(job.status.start_time.unwrap_or_default());
        if !job.status.state().has_ended() {
            self.stop_clock(&mut job.status);
            job.status.end_time = Some(ended);
            judge(&mut job.status, node, &outcome, exit);
        }
        if let Some(run) = &mut job.status.script {
            run.set_state(match exit {
                _ if outcome.lost => JobState::Cancelled,
                Exit { signal: 1.., .. } if outcome.failure.is_none() => JobState::Cancelled,
                _ if exit.is_success() => JobState::Completed,
                _ => JobState::Failed,
            });
            (run.exit, run.usage, run.end_time) = (Some(exit), outcome.usage, Some(ended));
        }
        if let Some(failure) = outcome.failure {
            self.log(format!("job {}: {:?}", job.label(), failure.to_string()));
            if outcome.node_at_fault {
                self.drain_for_launch_failure(node, &failure);
            }
            job.status.launch_failure = Some(failure);
        }
        self.finish(job);
    }

    /// Finishes an attempt that has ended, where no outcome can come.
    pub(crate) fn give_up_on_outcome(&mut self, job: &Job) {
        let mut job = job.clone();
        if let Some(run) = &mut job.status.script {
            run.set_state(JobState::Cancelled);
            run.end_time = job.status.end_time;
        }
        self.finish(job);
    }

    /// Lets go of an attempt's resources, and makes the next attempt if one is due.
    fn finish(&mut self, mut job: Job) {
        job.status.completing = false;
        match job.status.next_attempt.is_some().then(|| job.status.next_attempt()) {
            Some(hold) => self.begin_next_attempt(job, hold),
            None => drop(self.put(job)),
        }
    }

    /// Replaces a finished attempt with a pending one. Those who wait for the job never see it finished.
    pub(super) fn begin_next_attempt(&mut self, last: Job, hold: Hold) {
        let status = JobStatus {
            id: last.id(),
            attempt: last.status.attempt + 1,
            hold: hold.into(),
            reason: if hold == Hold::None { "" } else { "job requeued in held state" }.to_owned(),
            array: last.status.array.clone(),
            submit_time: self.now,
            requeue: last.status.requeue,
            ..JobStatus::default()
        };
        let mut next = Job { request: last.request.clone(), status };
        self.refit(&mut next);
        self.out.changes.jobs.push(last);
        self.put(next);
    }
}

/// Settles the state of an attempt that ended by itself.
fn judge(status: &mut JobStatus, node: &str, outcome: &Outcome, exit: Exit) {
    if outcome.lost || outcome.node_at_fault {
        Ending::NodeFailed { node: node.to_owned() }.apply(status);
        if outcome.lost {
            // The node is still there, and the job itself may be what killed its supervisor.
            status.next_attempt = None;
        }
        return;
    }
    status.exit = Some(exit);
    status.set_state(if exit.is_success() { JobState::Completed } else { JobState::Failed });
    status.reason = match exit {
        _ if outcome.failure.is_some() => "JobLaunchFailure",
        Exit { signal: 1.., .. } => "RaisedSignal",
        Exit { code: 1.., .. } => "NonZeroExitCode",
        _ => "",
    }
    .to_owned();
}
