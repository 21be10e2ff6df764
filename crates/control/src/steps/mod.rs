//! Steps: what runs within a job's resources. The controller decides where and when, and never carries their IO.
//!
//! A step's record changes only through `Control::put_step`. One that has ended leaves memory for the store.

mod attendance;
mod create;
mod ending;
mod limits;
mod nodes;
mod orders;
mod place;
mod start;
mod table;

use std::sync::Arc;

use drover_model::{Job, JobId, StepRecord};
use drover_wire::command::progress;

pub(crate) use attendance::Attendance;
pub(crate) use create::check_request;
pub(crate) use ending::Stop;
pub(crate) use start::Lines;
pub(crate) use table::StepTable;

use crate::state::Timer;
use crate::{Control, Effect, Subject};

impl Control {
    /// Adds or replaces a step's record.
    fn put_step(&mut self, record: StepRecord) -> Arc<StepRecord> {
        let record = self.put_step_unindexed(record);
        self.index_step(&record);
        record
    }

    /// Takes a started step's record out, to be put back changed. A wide one is then copied at most once a batch.
    fn take_step(&mut self, job: JobId, step: u32) -> Option<StepRecord> {
        let record = self.steps.remove_started(job, step)?;
        self.index.step_lines.remove(&record);
        self.out.changes.steps.retain(|earlier| !Arc::ptr_eq(earlier, &record));
        Some(Arc::unwrap_or_clone(record))
    }

    /// For a change that each node of a step makes. Its timer, which looks at every node, is set once a batch.
    fn put_step_lazily(&mut self, record: StepRecord) {
        let record = self.put_step_unindexed(record);
        self.index.step_lines.insert(&record);
        self.index.timers.set(Timer::Step(record.job, record.id()), Some(self.now));
    }

    fn put_step_unindexed(&mut self, record: StepRecord) -> Arc<StepRecord> {
        let record = Arc::new(record);
        if let Some(old) = self.steps.insert(record.clone()) {
            self.index.step_lines.remove(&old);
        }
        self.out.changes.steps.push(record.clone());
        self.out.stale = true;
        record
    }

    fn edit_step(&mut self, record: &StepRecord, change: impl FnOnce(&mut StepRecord)) -> Arc<StepRecord> {
        let mut record = record.clone();
        change(&mut record);
        self.put_step(record)
    }

    fn index_step(&mut self, record: &StepRecord) {
        self.index.step_lines.insert(record);
        let due = self.next_step_timer(record);
        self.index.timers.set(Timer::Step(record.job, record.id()), due);
    }

    /// Rebuilds what is derived from the steps' records.
    pub(crate) fn adopt_steps(&mut self) {
        self.steps.clone().iter().for_each(|record| self.index_step(record));
        self.index.step_lines.wake_all();
        self.arm_attendance();
    }

    /// The job of a step that has not ended.
    pub(crate) fn job_of(&self, record: &StepRecord) -> Arc<Job> {
        self.jobs.get(record.job).expect("a job lasts as long as its steps").clone()
    }

    /// Those of a step's components that have not ended.
    fn parts_of(&self, job: JobId, step: u32) -> Vec<Arc<StepRecord>> {
        self.steps.parts(&self.jobs, job, step).cloned().collect()
    }

    fn subject_of(&self, record: &StepRecord) -> Subject {
        Subject::of(&self.job_of(record), Some(record.id()))
    }

    /// Has the watchers look again, and gives them what the view will not show.
    pub(crate) fn tell_watchers(&mut self, subject: Subject, news: Option<progress::Body>) {
        self.out.effects.push(Effect::News { subject, news: news.map(Box::new) });
    }
}
