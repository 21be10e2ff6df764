//! How an attempt ends. One that has processes is completing until their nodes say that they are gone, or are lost.

use drover_model::{Exit, Hold, Job, JobId, JobState, JobStatus, LaunchFailure, OUT_OF_MEMORY};
use drover_wire::agent::{Outcome, Terminate, order};

use super::script_key;
use crate::Control;
use crate::gates::{Fate, Setback, keeper};

/// Slurm's exit for a script that could not be launched.
const NOT_LAUNCHED: Exit = Exit { code: 0, signal: 53 };
/// After this many attempts, a job whose nodes keep failing is held for someone to look at.
const MAX_UNATTENDED_ATTEMPTS: u32 = 5;
/// The pause before the first retry at a gate. Each later one is twice as long.
const FIRST_RETRY_SECONDS: u32 = 5;

/// Why the controller ends an attempt.
pub(crate) enum Ending {
    Cancelled {
        by: u32,
    },
    InvalidDependency,
    Deadline,
    TimeLimit,
    /// As its `preemption` says.
    Preempted,
    Requeued {
        hold: Hold,
    },
    NodeFailed {
        node: String,
    },
    /// Its script, its step or salloc's command has ended.
    Exited {
        exit: Exit,
        failure: Option<LaunchFailure>,
    },
    OutOfMemory,
    /// `--immediate`, with the reason for which it waited.
    GaveUp {
        reason: String,
    },
    /// At an entry gate.
    Setback(Setback),
    /// As another component did.
    With(Box<JobStatus>),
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
            Self::Exited { exit, failure } => {
                let reason = match exit {
                    _ if failure.is_some() => "JobLaunchFailure",
                    Exit { signal: 1.., .. } => "RaisedSignal",
                    Exit { code: 1.., .. } => "NonZeroExitCode",
                    _ => "",
                };
                (status.exit, status.launch_failure) = (Some(exit), failure);
                (if exit.is_success() { JobState::Completed } else { JobState::Failed }, reason)
            }
            Self::OutOfMemory => {
                status.exit = Some(OUT_OF_MEMORY);
                (JobState::OutOfMemory, "OutOfMemory")
            }
            Self::GaveUp { reason } => {
                (status.exit, status.reason) = (Some(Exit { code: 1, signal: 0 }), reason);
                return status.set_state(JobState::Failed);
            }
            Self::With(other) => {
                (status.state, status.reason, status.exit) = (other.state, other.reason, other.exit);
                (status.cancelled_by, status.next_attempt) = (other.cancelled_by, other.next_attempt);
                if other.stopped_at.is_some() {
                    (status.launch_failure, status.retry_seconds) = (other.launch_failure, other.retry_seconds);
                    status.setbacks = other.setbacks;
                }
                // It may have lost a node of its own, and gone on without.
                if !other.failed_node.is_empty() {
                    status.failed_node = other.failed_node;
                }
                return;
            }
            Self::Setback(Setback { failure, fate, state, reason }) => {
                status.setbacks += 1;
                let is_held = fate == Fate::Hold || status.setbacks > MAX_UNATTENDED_ATTEMPTS;
                let hold = if is_held && status.hold() == Hold::None { Hold::User } else { status.hold() };
                status.next_attempt = (status.requeue && fate != Fate::Fail).then_some(hold.into());
                if fate == Fate::Retry && !is_held {
                    status.retry_seconds = FIRST_RETRY_SECONDS << (status.setbacks - 1);
                }
                status.exit = (state == JobState::Failed).then_some(Exit { code: 1, signal: 0 });
                status.cancelled_by = (state == JobState::Cancelled).then_some(0);
                status.launch_failure = Some(failure);
                (state, reason)
            }
            Self::Preempted => {
                status.next_attempt = status.preemption.filter(|it| it.requeue).map(|_| status.hold);
                (JobState::Preempted, "")
            }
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
        let mut ended = job.clone();
        let gate = self.turn_back(&mut ended);
        stop_clock(&mut ended.status, self.now);
        ending.apply(&mut ended.status);
        self.send_terminate(&ended);
        self.wind_down(ended);
        if let Some(keeper) = gate.and_then(keeper) {
            keeper.abandon(self, job);
            job.family().for_each(|component| self.review_gate(component));
        }
    }

    /// Takes in an attempt that has just ended, and stops what is left of it.
    fn wind_down(&mut self, mut job: Job) {
        let component = job.status.het.map(|_| job.clone());
        if job.awaits_script() || self.steps.any(job.id()) {
            job.status.completing = true;
            let job = self.put(job);
            self.stop_steps(&job);
        } else {
            self.leave_through_gates(job);
        }
        component.iter().for_each(|ended| self.end_siblings(ended));
    }

    pub(crate) fn finish_if_idle(&mut self, id: JobId) {
        let is_idle = |job: &Job| job.status.completing && !job.awaits_script() && !self.steps.any(id);
        if let Some(job) = self.jobs.get(id).filter(|job| is_idle(job) && job.gate().is_none()) {
            self.leave_through_gates(Job::clone(job));
        }
    }

    pub(crate) fn send_terminate(&mut self, job: &Job) {
        self.order_end(job, false);
    }

    /// Stops waiting for a script. The order to end may have reached its node too late for KillWait to have passed.
    pub(super) fn give_up_on_killing(&mut self, job: &Job) {
        self.drain_for_fault(job.batch_host().unwrap_or_default(), &format!("Kill task failed (JobId={})", job.id()));
        self.order_end(job, true);
        self.give_up_on_outcome(job.id());
    }

    fn order_end(&mut self, job: &Job, immediately: bool) {
        let cause = termination_cause(job.status.state());
        let terminate = Terminate { key: Some(script_key(job)), cause: cause.to_owned(), immediately };
        self.order_script(job, order::Body::Terminate(terminate));
    }

    /// A late or repeated outcome is normal, and changes nothing.
    pub(crate) fn on_outcome(&mut self, node: &str, outcome: Outcome) {
        let current = outcome.key.and_then(|key| self.jobs.get(key.job).filter(|job| script_key(job) == key));
        let Some(job) = current.filter(|job| job.script_host() == Some(node)) else { return };
        let mut job = Job::clone(job);
        let exit = exit_of(&outcome);
        let had_ended = job.status.state().has_ended();
        // The node's clock says when, so that time for which the controller was away is not charged.
        // One that was suspended or resumed after its end has been charged up to then.
        let earliest = job.status.start_time.max(job.status.suspend_time).unwrap_or_default();
        let ended = outcome.end_time.min(self.now).max(earliest);
        if !had_ended {
            stop_clock(&mut job.status, ended);
            judge(&mut job.status, node, &outcome, exit);
            self.requeue_for_exit(&mut job);
        }
        if let Some(run) = &mut job.status.script {
            run.set_state(match exit {
                _ if outcome.lost => JobState::Cancelled,
                _ if outcome.out_of_memory => JobState::OutOfMemory,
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
        if had_ended { self.settle(job) } else { self.wind_down(job) }
    }

    /// RequeueExit and RequeueExitHold.
    fn requeue_for_exit(&self, Job { request, status }: &mut Job) {
        let (config, code) = (&self.site.config, status.exit.unwrap_or_default().code);
        let holds = config.requeue_exit_hold.contains(&code);
        let has_exited = status.state() == JobState::Failed && status.launch_failure.is_none() && code != 0;
        if has_exited && request.requeue != Some(false) && (holds || config.requeue_exit.contains(&code)) {
            status.note(
                self.now,
                None,
                format!("requeued{} for exit code {code}", if holds { " and held" } else { "" }),
            );
            status.set_next_attempt(if holds && status.hold() == Hold::None { Hold::User } else { status.hold() });
            // The pause keeps a script that always exits so from spinning.
            (status.special_exit, status.retry_seconds) = (holds, FIRST_RETRY_SECONDS);
        }
    }

    /// Takes in an attempt whose script's end is now known. Its steps have already been told to stop.
    fn settle(&mut self, job: Job) {
        if self.steps.any(job.id()) { drop(self.put(job)) } else { self.leave_through_gates(job) }
    }

    /// Closes the script's run in an attempt that has ended, where no outcome can come.
    pub(crate) fn give_up_on_outcome(&mut self, id: JobId) {
        let Some(job) = self.jobs.get(id).filter(|job| job.awaits_script() && job.status.completing) else { return };
        let mut job = Job::clone(job);
        if let Some(run) = &mut job.status.script {
            run.set_state(JobState::Cancelled);
            run.end_time = job.status.end_time;
        }
        self.settle(job);
    }

    /// Lets go of an attempt's resources, and makes the next attempt if one is due.
    pub(crate) fn finish(&mut self, mut job: Job) {
        (job.status.completing, job.status.passage) = (false, None);
        // A leader that still runs is about to follow this component.
        let leader_runs = self.jobs.get(*job.family().start()).is_some_and(|it| !it.status.state().has_ended());
        job.status.next_attempt = job.status.next_attempt.filter(|_| leader_runs || self.may_start_again(&job));
        match job.status.next_attempt.is_some().then(|| job.status.next_attempt()) {
            Some(hold) => self.begin_next_attempt(job, hold),
            None => match self.next_cron_time(&job) {
                Some(begin) => self.begin_attempt_at(job, Hold::None, Some(begin)),
                None => drop(self.put(job)),
            },
        }
    }

    /// Replaces a finished attempt with a pending one. Those who wait for the job never see it finished.
    pub(super) fn begin_next_attempt(&mut self, last: Job, hold: Hold) {
        let pause = Some(i64::from(last.status.retry_seconds)).filter(|pause| *pause > 0 && hold == Hold::None);
        self.begin_attempt_at(last, hold, pause.map(|pause| self.now + pause));
    }

    fn begin_attempt_at(&mut self, mut last: Job, hold: Hold, begin: Option<drover_model::Timestamp>) {
        let buffer = last.status.buffer.take();
        let earlier_failure = last.status.launch_failure.clone().filter(|_| last.status.stopped_at.is_some());
        let reason = match hold {
            Hold::None => "",
            _ if earlier_failure.is_some() && !last.status.reason.is_empty() => &last.status.reason,
            _ if last.status.special_exit && last.status.state() == JobState::Failed => "",
            _ => "job requeued in held state",
        };
        let status = JobStatus {
            id: last.id(),
            attempt: last.status.attempt + 1,
            hold: hold.into(),
            reason: reason.to_owned(),
            special_exit: last.status.special_exit && hold != Hold::None,
            // One that is held starts its count again when someone releases it.
            setbacks: if earlier_failure.is_some() && hold == Hold::None { last.status.setbacks } else { 0 },
            buffer_failure: last.status.buffer_failure.clone().filter(|_| buffer.is_some()),
            buffer,
            earlier_failure,
            array: last.status.array.clone(),
            het: last.status.het,
            preempted_by: last.status.preemption.map(|it| it.by),
            submit_time: self.now,
            requeue: last.status.requeue,
            dependency: last.status.dependency.clone(),
            ..JobStatus::default()
        };
        let mut next = Job { request: last.request.clone(), status };
        if begin.is_some() {
            next.request = self.revise(drover_model::JobRequest { begin, ..(*last.request).clone() });
        }
        self.refit(&mut next);
        if self.jobs.get(last.id()).is_some_and(|job| !job.is_finished()) {
            self.notice_end(&std::sync::Arc::new(last.clone()));
        }
        self.refund_late_end(&last);
        self.out.changes.jobs.push(last);
        self.index.dependents.wake(next.id());
        self.put(next);
    }
}

fn stop_clock(status: &mut JobStatus, time: drover_model::Timestamp) {
    if status.state() == JobState::Suspended {
        status.suspended_seconds += time - status.suspend_time.unwrap_or(time);
    }
    status.end_time = Some(time.max(status.start_time.unwrap_or_default()));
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
    let failure = outcome.failure.clone();
    if outcome.out_of_memory { Ending::OutOfMemory } else { Ending::Exited { exit, failure } }.apply(status);
}

pub(crate) fn exit_of(outcome: &Outcome) -> Exit {
    match outcome.exit.unwrap_or_default() {
        _ if outcome.out_of_memory => OUT_OF_MEMORY,
        given if outcome.failure.is_some() && given.is_success() => NOT_LAUNCHED,
        given => given,
    }
}

/// Follows "CANCELLED AT <time>" in the line on standard error.
pub(crate) fn termination_cause(state: JobState) -> &'static str {
    match state {
        JobState::Timeout => "DUE TO TIME LIMIT",
        JobState::Preempted => "DUE TO PREEMPTION",
        JobState::Requeued => "DUE TO JOB REQUEUE",
        JobState::NodeFail => "DUE TO NODE FAILURE",
        _ => "DUE to SIGNAL Terminated",
    }
}
