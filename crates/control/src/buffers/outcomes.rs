//! What follows when a step succeeds or fails.

use drover_model::BufferStep::{self, *};
use drover_model::{BufferAnswer, BufferFailure, BufferKind, Exit, Hold, Job, JobState, LaunchFailure};

use crate::Control;
use crate::jobs::Ending;

const MAX_CAUSE_BYTES: usize = 1024;
const MAX_VARIABLE_BYTES: usize = 64 << 10;
const FIRST_RETRY_SECONDS: i64 = 2;
const LONGEST_RETRY_SECONDS: i64 = 600;
/// As in Slurm. The other back ends are asked until they succeed.
const LUA_TEARDOWNS: u32 = 3;

impl Control {
    /// A late or repeated answer is normal, and changes nothing.
    pub(crate) fn on_buffer_answered(&mut self, answer: BufferAnswer) {
        let Some(mut job) = self.awaiting(answer.job, answer.serial).map(|job| Job::clone(job)) else { return };
        let Some(buffer) = &mut job.status.buffer else { return };
        let step = buffer.step();
        if answer.timed_out {
            return self.time_step_out(job);
        }
        if let Some(cause) = answer.failure {
            return self.fail_step(job, &cause, false);
        }
        match step {
            TestDataIn | TestDataOut if answer.is_busy => {
                buffer.pause_until = self.now + i64::from(self.site.config.buffers.poll_interval);
                return self.enter(job, step);
            }
            RealSize => {
                let depot = &self.buffers.depot;
                let free = depot.pool(&buffer.pool).map_or(0, |pool| depot.free(pool));
                buffer.bytes += answer.bytes.unwrap_or_default().saturating_sub(buffer.bytes).min(free);
            }
            Paths if answer.variables.iter().map(String::len).sum::<usize>() > MAX_VARIABLE_BYTES => {
                return self.fail_step(job, &format!("its variables take more than {MAX_VARIABLE_BYTES} bytes"), false);
            }
            Paths => buffer.variables = answer.variables,
            _ => {}
        }
        self.pass_step(job);
    }

    pub(super) fn pass_step(&mut self, mut job: Job) {
        let Some(buffer) = job.buffer().cloned() else { return };
        let (next, news) = match buffer.step() {
            Setup => (DataIn, ""),
            DataIn => (TestDataIn, ""),
            TestDataIn => (RealSize, ""),
            RealSize => (StagedIn, "finished staging in"),
            Paths => (PreRun, ""),
            PreRun => (Mounted, ""),
            PostRun if !buffer.has_results => return self.abandon_buffer(job, "the job was not launched"),
            PostRun => (DataOut, ""),
            DataOut => (TestDataOut, ""),
            TestDataOut => (Teardown, "finished staging out"),
            StagedIn | Mounted => return,
            Teardown => {
                job.status.buffer_failure.take_if(|failure| failure.step() == Teardown);
                return self.drop_buffer(job, "had its burst buffer torn down");
            }
            step @ (Create | Destroy) => {
                self.settle_persistent(&buffer.persistent, step == Create);
                let deed = if step == Create { "created" } else { "destroyed" };
                return self.drop_buffer(job, &format!("{deed} the persistent buffer {}", buffer.persistent));
            }
        };
        if !news.is_empty() {
            job.status.note(self.now, None, news);
        }
        self.enter(job, next);
    }

    /// Gives its space back.
    pub(super) fn drop_buffer(&mut self, mut job: Job, news: &str) {
        let (id, buffer) = (job.id(), job.status.buffer.take().unwrap_or_default());
        job.status.note(self.now, None, news);
        let has_staged_out = buffer.has_results && !buffer.hurry && job.status.buffer_failure.is_none();
        self.store_buffer(job);
        if let Some(job) = self.jobs.get(id).filter(|job| has_staged_out && job.is_finished()).cloned() {
            self.mail_about_buffer(&job);
        }
    }

    pub(super) fn time_step_out(&mut self, job: Job) {
        let (key, seconds) = self.time_allowed(job.buffer_step().unwrap_or_default());
        self.fail_step(job, &format!("it timed out after {key}, {seconds} s"), true);
    }

    fn fail_step(&mut self, mut job: Job, cause: &str, has_timed_out: bool) {
        let (id, kind, is_discarded) = (job.id(), job.buffer_kind(), self.site.config.buffers.teardown_failure);
        let Some(buffer) = &mut job.status.buffer else { return };
        let step = buffer.step();
        match step {
            Create | Destroy => {
                self.settle_persistent(&buffer.persistent, step == Destroy);
                job.status.buffer = None;
                self.hold_for_buffer(job, step, cause);
            }
            Teardown => {
                buffer.failures += 1;
                let (failures, pause) = (buffer.failures, FIRST_RETRY_SECONDS << (buffer.failures - 1).min(16));
                buffer.pause_until = self.now + pause.min(LONGEST_RETRY_SECONDS);
                self.record_failure(&mut job, step, cause);
                match kind == BufferKind::Lua && failures >= LUA_TEARDOWNS {
                    true => self.drop_buffer(job, "stopped trying to tear its burst buffer down"),
                    false => self.enter(job, Teardown),
                }
            }
            _ if step.stages_in() => {
                buffer.is_stuck = true;
                self.hold_for_buffer(job, step, cause);
                // Half a copy of a user's own files is of no use to anyone.
                let is_useless = is_discarded || has_timed_out || kind == BufferKind::Directory;
                if let Some(job) = self.jobs.get(id).filter(|_| is_useless) {
                    self.abandon_buffer(Job::clone(job), "it could not be staged in");
                }
            }
            _ => {
                buffer.is_stuck = true;
                self.record_failure(&mut job, step, cause);
                match is_discarded && step.stages_out() {
                    true => self.abandon_buffer(job, "it could not be staged out, and TeardownFailure is set"),
                    false => self.store_buffer(job),
                }
                self.jobs
                    .get(id)
                    .filter(|_| step.stages_out())
                    .cloned()
                    .iter()
                    .for_each(|it| self.mail_about_buffer(it));
            }
        }
    }

    /// A batch job waits for someone to mend the cause. Any other has someone waiting for it, and fails.
    pub(super) fn hold_for_buffer(&mut self, mut job: Job, step: BufferStep, cause: impl AsRef<str>) {
        self.record_failure(&mut job, step, cause.as_ref());
        let (id, complaint) = (job.id(), job.buffer_complaint());
        let is_pending = job.status.state() == JobState::Pending;
        if is_pending && job.has_script() {
            let is_owners_affair = job.buffer_kind() == BufferKind::Directory && job.status.hold() != Hold::Admin;
            job.status.set_hold(if is_owners_affair { Hold::User } else { Hold::Admin });
            job.status.reason.clone_from(&complaint);
        }
        self.store_buffer(job);
        if let Some(job) = self.jobs.get(id).filter(|job| is_pending && !job.has_script()).cloned() {
            let failure = buffer_failure("staged in", complaint);
            self.end(&job, Ending::Exited { exit: Exit { code: 1, signal: 0 }, failure: Some(failure) });
        }
    }

    fn record_failure(&mut self, job: &mut Job, step: BufferStep, cause: &str) {
        let cause = cause.trim();
        let cause = cause[..cause.floor_char_boundary(MAX_CAUSE_BYTES)].replace(char::is_control, " ");
        job.status.buffer_failure = Some(BufferFailure { step: step.into(), cause, time: self.now }.into());
        let complaint = job.buffer_complaint();
        self.log(format!("job {}: {complaint:?}", job.label()));
        job.status.note(self.now, None, complaint);
    }
}

/// `deed` is as in "mounted".
pub(crate) fn buffer_failure(deed: &str, cause: String) -> LaunchFailure {
    let (node, remedy) = ("the burst buffer".to_owned(), "Check the directives, or ask an administrator".to_owned());
    LaunchFailure { node, stage: format!("be {deed}"), errno: 0, cause, remedy }
}
