//! Cancelling, signalling, holding, requeueing and suspending.

use drover_model::text::signal;
use drover_model::{BATCH_STEP, Code, Failure, Hold, Job, JobKind, JobRequest, JobState};
use drover_wire::agent::{Notify, order};
use drover_wire::command::{Act, Action, Reply, SignalScope, progress};

use super::select::{Target, wrong_state};
use super::{Ending, deeds, script_key};
use crate::{Caller, Control, Subject};

const SIGCONT: u32 = 18;
const SIGSTOP: u32 = 19;
const MAX_SIGNAL: u32 = 64;
const MAX_MESSAGE_BYTES: usize = 4096;

impl Control {
    pub(crate) fn act(&mut self, caller: &Caller, act: &Act) -> Result<Reply, Failure> {
        let action = act.action();
        let denial = match action {
            Action::Unspecified => return Err(Code::NotSupported.because("this release does not know that action")),
            Action::Top if !caller.is_operator() => {
                return Err(Code::AccessDenied.because("only an operator may reorder jobs"));
            }
            Action::Signal if act.signal > MAX_SIGNAL => return Err(Code::Other.because("there is no such signal")),
            Action::Notify if act.message.len() > MAX_MESSAGE_BYTES => {
                return Err(Code::TooLarge.because(format!("a message may have {MAX_MESSAGE_BYTES} bytes")));
            }
            Action::Requeue | Action::RequeueHold
                if act.filter.iter().flat_map(|it| &it.jobs).any(|it| it.het_offset.is_some()) =>
            {
                return Err(Code::NotSupported.because("a heterogeneous job is requeued as a whole; name its leader"));
            }
            Action::Hold | Action::UserHold | Action::Release => Code::InvalidUserId,
            _ => Code::AccessDenied,
        };
        self.for_each_target(caller, act.filter.as_ref(), denial, |control, target| {
            let (id, deed) = (target.job.id(), deeds::of_act(act, target.step));
            control.act_on(caller, act, target)?;
            deed.into_iter().for_each(|deed| control.note_by(id, Some(caller.identity.uid), deed));
            Ok(())
        })
    }

    fn act_on(&mut self, caller: &Caller, act: &Act, target: Target) -> Result<(), Failure> {
        match act.action() {
            Action::Cancel if act.hurry && target.step.is_none() => {
                let cancelled = self.cancel_or_signal(caller, act, &target);
                if self.hurry_buffers(caller, &target.job) { Ok(()) } else { cancelled }
            }
            Action::Cancel | Action::Signal => self.cancel_or_signal(caller, act, &target),
            Action::Suspend | Action::Resume if !caller.governs(&target.job.request.account) => {
                Err(Code::AccessDenied.because("only an operator or a coordinator may suspend or resume a job"))
            }
            Action::Hold => self.hold(caller, &target, caller.hold_on(&target.job)),
            Action::UserHold => self.hold(caller, &target, Hold::User),
            Action::Release if self.retry_stage_out(caller, &target.job) && target.job.is_finished() => Ok(()),
            Action::Release => self.hold(caller, &target, Hold::None),
            Action::Requeue => self.requeue(caller, &target.job, Hold::None, act),
            Action::RequeueHold => self.requeue(caller, &target.job, Hold::User, act),
            Action::Suspend => self.suspend(&target.job),
            Action::Resume => self.resume(&target.job),
            Action::Notify => self.notify(&target.job, &act.message),
            Action::Top | Action::Unspecified => self.move_to_top(&target),
        }
    }

    fn cancel_or_signal(&mut self, caller: &Caller, act: &Act, target: &Target) -> Result<(), Failure> {
        let job = &target.job;
        let signal = if act.action() == Action::Cancel { signal::KILL } else { act.signal };
        let cancels = target.step.is_none()
            && (act.action() == Action::Cancel || (signal == signal::KILL && act.scope() != SignalScope::Script));
        if cancels && job.status.completing && job.status.next_attempt.is_some() {
            self.edit(job.id(), |job| {
                job.status.set_state(JobState::Cancelled);
                (job.status.next_attempt, job.status.cancelled_by) = (None, Some(caller.identity.uid));
            });
            self.end_family(job.id(), || Ending::Cancelled { by: caller.identity.uid });
            return Ok(());
        }
        if job.status.state().has_ended() {
            return Err(wrong_state(Code::AlreadyCompleting, job));
        }
        if cancels {
            let mut job = Job::clone(&*self.isolate(job, target.tasks)?);
            if !job.has_started() {
                job.status.reason = self.pending_reason(&job);
            }
            self.end(&job, Ending::Cancelled { by: caller.identity.uid });
            return Ok(());
        }
        if !job.has_started() {
            return Err(wrong_state(Code::JobPending, job));
        }
        if job.status.state() == JobState::Configuring && target.step.is_none() {
            return Err(wrong_state(Code::JobNotRunning, job));
        }
        if target.step.is_none() && matches!(signal, SIGSTOP | SIGCONT) {
            self.edit(job.id(), |job| job.status.stopped = signal == SIGSTOP);
        }
        let descendants = match (target.step, act.scope()) {
            (Some(BATCH_STEP), _) if job.status.script.is_some() => true,
            (Some(BATCH_STEP), _) if job.status.het.is_some_and(|het| het.offset > 0) => return Ok(()),
            (Some(step), _) => return self.cancel_or_signal_step(caller.identity.uid, job, step, signal),
            (None, SignalScope::Steps) => return self.signal_steps(job, signal),
            (None, SignalScope::Script) => false,
            (None, SignalScope::Everything) => {
                self.signal_steps(job, signal)?;
                true
            }
        };
        if job.request.kind() == JobKind::Attended && *job.family().start() == job.id() {
            self.tell_watchers(Subject::of(job, None), Some(progress::Body::Signal(signal)));
        }
        let missed = job.script_host().filter(|_| !self.signal_script(job, signal, descendants));
        missed.map_or(Ok(()), |node| Err(node_is_away(node)))
    }

    fn hold(&mut self, caller: &Caller, target: &Target, hold: Hold) -> Result<(), Failure> {
        let job = &target.job;
        if job.status.state().has_ended() && job.status.next_attempt.is_none() {
            return Err(wrong_state(Code::AlreadyFinished, job));
        }
        if job.status.hold() == Hold::Admin && caller.hold_on(job) != Hold::Admin {
            return Err(Code::AccessDenied.because("an administrator holds the job, and only one can release it"));
        }
        let id = self.isolate(job, target.tasks)?.id();
        // As in Slurm, holding and releasing is how a priority set by hand is undone.
        let is_released = hold == Hold::None && job.status.hold() != Hold::None;
        let unpinned = (is_released && job.request.priority.is_some() && caller.is_operator())
            .then(|| self.revise(JobRequest { priority: None, ..JobRequest::clone(&job.request) }));
        let now = self.now;
        self.edit(id, |job| {
            if job.status.hold() != hold {
                job.status.note(now, Some(caller.identity.uid), if hold == Hold::None { "released" } else { "held" });
            }
            job.request = unpinned.unwrap_or_else(|| job.request.clone());
            job.status.set_hold(hold);
            job.status.special_exit &= hold != Hold::None;
            job.status.next_attempt = job.status.next_attempt.map(|_| hold.into());
            if job.status.state() == JobState::Pending {
                job.status.reason.clear();
            }
        });
        Ok(())
    }

    fn requeue(&mut self, caller: &Caller, job: &Job, hold: Hold, act: &Act) -> Result<(), Failure> {
        let hold = if job.status.hold() == Hold::None { hold } else { job.status.hold() };
        if job.status.state() == JobState::Pending {
            return Err(wrong_state(Code::JobPending, job));
        }
        if job.request.kind() != JobKind::Batch {
            return Err(Code::BatchOnly.because("it has no script to run again"));
        }
        if job.status.state().has_ended() && !self.may_start_again(job) {
            return Err(Code::NotSupported.because("a heterogeneous job is requeued as a whole; name its leader"));
        }
        if !job.status.requeue {
            return Err(
                Code::Disabled.because("the job may not be requeued; `scontrol update job=ID Requeue=1` lets it")
            );
        }
        if job.waiting_tasks().is_some() {
            return Err(Code::Disabled.because("these tasks were cancelled before they ran; submit them again"));
        }
        if act.incomplete_only && job.status.state() == JobState::Completed {
            return Err(wrong_state(Code::AlreadyFinished, job));
        }
        let mut job = job.clone();
        job.status.special_exit = act.special_exit && hold != Hold::None;
        let deed = if hold == Hold::None { "requeued" } else { "requeued and held" };
        job.status.note(self.now, Some(caller.identity.uid), deed);
        if job.is_finished() {
            job.status.set_state(JobState::Requeued);
            self.begin_next_attempt(job, hold);
        } else if job.status.completing {
            job.status.set_next_attempt(hold);
            self.put(job);
        } else {
            self.end(&job, Ending::Requeued { hold });
        }
        Ok(())
    }

    pub(crate) fn suspend(&mut self, job: &Job) -> Result<(), Failure> {
        expect_state(job, JobState::Running, Code::JobNotRunning)?;
        let now = self.now;
        self.edit(job.id(), |job| {
            job.status.set_state(JobState::Suspended);
            job.status.suspend_time = Some(now);
            job.status.lends_cpus = true;
        });
        self.order_script(job, order::Body::Suspend(script_key(job)));
        self.suspend_or_resume_steps(job, JobState::Suspended, 0);
        Ok(())
    }

    pub(crate) fn resume(&mut self, job: &Job) -> Result<(), Failure> {
        expect_state(job, JobState::Suspended, Code::JobNotSuspended)?;
        if self.borrower(job).is_some() {
            self.edit(job.id(), |job| job.status.awaits_cpus = true);
            return Ok(());
        }
        let now = self.now;
        self.edit(job.id(), |Job { status, .. }| {
            let paused = now - status.suspend_time.replace(now).unwrap_or(now);
            status.set_state(JobState::Running);
            status.suspended_seconds += paused;
            (status.lends_cpus, status.awaits_cpus, status.stopped) = (false, false, false);
            status.end_time = status.end_time.map(|end| end + paused);
        });
        self.order_script(job, order::Body::Resume(script_key(job)));
        self.suspend_or_resume_steps(job, JobState::Running, now - job.status.suspend_time.unwrap_or(now));
        Ok(())
    }

    fn notify(&mut self, job: &Job, message: &str) -> Result<(), Failure> {
        expect_state(job, JobState::Running, Code::JobNotRunning)?;
        let Some(node) = job.script_host() else {
            self.notify_watchers(job, message);
            return Ok(());
        };
        let notify = Notify { key: Some(script_key(job)), message: message.to_owned() };
        if self.order_script(job, order::Body::Notify(notify)) { Ok(()) } else { Err(node_is_away(node)) }
    }

    /// Puts a job ahead of its owner's others by making those nicer, so that no other user loses by it.
    fn move_to_top(&mut self, target: &Target) -> Result<(), Failure> {
        if target.job.status.state() != JobState::Pending {
            return Err(wrong_state(Code::JobNotPending, &target.job));
        }
        let top = self.isolate(&target.job, target.tasks)?;
        let priority = |control: &mut Self, job: &Job| {
            let fit = control.index.queue.fit(&control.site, &job.request, job.request.partitions.first()?);
            Some(crate::queue::Rank::new(&control.site, &fit, crate::queue::Place::of(&control.site, job), control.now))
        };
        let rivals = self.jobs.unfinished_of(&[top.request.uid()]).filter(|job| {
            job.request.partitions == top.request.partitions
                && job.id() != top.id()
                && job.request.priority.is_none()
                && crate::queue::is_eligible(job, self.now)
        });
        for rival in rivals.collect::<Vec<_>>() {
            let ranks = priority(self, &rival).zip(priority(self, &top));
            if let Some((ahead, own)) = ranks.filter(|(ahead, own)| ahead < own) {
                let lead = i32::try_from(ahead.priority() - own.priority() + 1).unwrap_or(i32::MAX);
                let nice = rival.request.nice.saturating_add(lead.max(0));
                let request = self.revise(JobRequest { nice, ..JobRequest::clone(&rival.request) });
                self.edit(rival.id(), |job| job.request = request);
            }
        }
        Ok(())
    }
}

fn expect_state(job: &Job, wanted: JobState, otherwise: Code) -> Result<(), Failure> {
    match job.status.state() {
        state if state == wanted => Ok(()),
        JobState::Pending => Err(wrong_state(Code::JobPending, job)),
        state if state.has_ended() => Err(wrong_state(Code::AlreadyFinished, job)),
        _ => Err(wrong_state(otherwise, job)),
    }
}

pub(crate) fn node_is_away(node: &str) -> Failure {
    Code::Disabled.because(format!("node {node} is not responding; try again when it is back, or cancel the job"))
}
