//! A job of salloc or srun, or a step, is ended when the command that waits for it has gone.

use std::collections::BTreeSet;

use drover_model::{Job, JobKind, JobState, Timestamp};
use drover_wire::command::{Ended, progress};

use super::Stop;
use crate::jobs::Ending;
use crate::state::Timer;
use crate::{Attendant, Control, Route, Subject};

/// How long a command has to come back after the controller or its agent has been away.
const GRACE_SECONDS: i64 = 120;
/// If the agent through which it came is still connected after this long, it was the command that left.
const AGENT_CHECK_SECONDS: i64 = 2;

#[derive(Default)]
pub(crate) struct Attendance {
    present: BTreeSet<Attendant>,
    absent_since: Timestamp,
    /// The agent through which the last attendant came, until it has been checked.
    agent: Option<String>,
}

impl Attendance {
    fn deadline(&self) -> Option<Timestamp> {
        let patience = if self.agent.is_some() { AGENT_CHECK_SECONDS } else { GRACE_SECONDS };
        self.present.is_empty().then_some(self.absent_since + patience)
    }
}

fn is_attended(job: &Job) -> bool {
    matches!(job.request.kind(), JobKind::Attended | JobKind::OneStep)
}

impl Subject {
    /// The job, if a command must be waiting for it.
    pub(crate) fn awaiting(job: &Job) -> Option<Self> {
        (is_attended(job) && !job.is_finished()).then(|| Self::of(job, None))
    }
}

impl Control {
    /// Nobody is connected after a restart, so everything that needs an attendant starts its grace.
    pub(crate) fn expect_all_attendants(&mut self, mut subjects: Vec<Subject>) {
        subjects.extend(self.steps.iter().map(|record| self.subject_of(record)));
        for subject in subjects {
            self.expect_attendant(self.attended(subject));
        }
    }

    pub(crate) fn expect_attendant(&mut self, subject: Subject) {
        self.attendance.insert(subject, Attendance { absent_since: self.now, ..Attendance::default() });
        self.arm_attendant(subject);
    }

    pub(crate) fn forget_attendant(&mut self, subject: Subject) {
        self.attendance.remove(&subject);
        self.arm_attendant(subject);
    }

    pub(super) fn arm_attendance(&mut self) {
        self.attendance.keys().copied().collect::<Vec<_>>().into_iter().for_each(|it| self.arm_attendant(it));
    }

    fn arm_attendant(&mut self, subject: Subject) {
        self.index.timers.set(Timer::Attendant(subject), self.attendance.get(&subject).and_then(Attendance::deadline));
    }

    /// An srun that made its own job attends that job, before and while step 0 runs.
    fn attended(&self, subject: Subject) -> Subject {
        let is_own_job = self.jobs.get(subject.job).is_some_and(|job| job.request.kind() == JobKind::OneStep);
        if is_own_job && subject.step == Some(0) { Subject { step: None, ..subject } } else { subject }
    }

    /// Wakes the command that made a job when the job's state changes.
    pub(crate) fn tell_attendant(&mut self, old: &Job, job: &Job) {
        let subject = Subject::of(job, None);
        if job.request.kind() == JobKind::Batch || subject.job != job.id() || old.shown_state() == job.shown_state() {
            return;
        }
        if job.status.state().has_ended() && job.family().all(|id| id == job.id() || !self.steps.any(id)) {
            self.forget_attendant(subject);
        }
        self.tell_watchers(subject, job.is_finished().then(|| progress::Body::Ended(Ended::of_job(job))));
        if job.request.kind() == JobKind::OneStep && !job.has_launched() {
            self.tell_watchers(Subject::of(job, Some(0)), None);
        }
    }

    pub(crate) fn on_attended(&mut self, subject: Subject, attendant: Attendant) {
        let subject = self.attended(subject);
        if let Some(attendance) = self.attendance.get_mut(&subject) {
            attendance.present.insert(attendant);
            self.arm_attendant(subject);
        }
    }

    pub(crate) fn on_deserted(&mut self, subject: Subject, attendant: Attendant, route: Route) {
        let subject = self.attended(subject);
        let Some(attendance) = self.attendance.get_mut(&subject) else { return };
        if !attendance.present.remove(&attendant) || !attendance.present.is_empty() {
            return;
        }
        match route {
            Route::Direct => self.abandon(subject),
            Route::Agent(node) => {
                (attendance.absent_since, attendance.agent) = (self.now, Some(node));
                self.arm_attendant(subject);
            }
        }
    }

    pub(crate) fn on_attendant_timer(&mut self, subject: Subject) {
        let Some(attendance) = self.attendance.get_mut(&subject) else { return };
        if let Some(agent) = attendance.agent.take() {
            let link = self.links.get(&agent);
            let stayed = link.is_some_and(|link| link.session.is_some() && link.since < attendance.absent_since);
            return if stayed { self.abandon(subject) } else { self.arm_attendant(subject) };
        }
        let Some(job) = self.jobs.get(subject.job) else { return self.forget_attendant(subject) };
        let step = subject.step.or((job.request.kind() == JobKind::OneStep).then_some(0));
        let parts = step.map(|step| self.parts_of(subject.job, step)).unwrap_or_default();
        // An srun that is stopped cannot come back. The nodes of a running step know whether it is really gone.
        if job.status.state() == JobState::Suspended || parts.iter().any(|record| record.layout.is_some()) {
            self.expect_attendant(subject);
        } else {
            self.abandon(subject);
        }
    }

    fn abandon(&mut self, subject: Subject) {
        self.forget_attendant(subject);
        match subject.step {
            Some(step) => self.stop_step(subject.job, step, &Stop::deserted()),
            None => {
                let by = self.jobs.get(subject.job).map_or(0, |job| job.request.uid());
                self.end_family(subject.job, || Ending::Cancelled { by });
            }
        }
    }
}
