//! Giving some tasks of an array a record of their own.

use std::sync::Arc;

use drover_model::{Failure, IndexSet, Job};

use crate::Control;

impl Control {
    /// Returns a record for just those of `job`'s tasks that are in `tasks`, not yet put in the table.
    /// The last tasks to leave keep the record's id, as in Slurm.
    pub(crate) fn split_off(&mut self, job: &Job, tasks: &IndexSet) -> Result<Job, Failure> {
        let Some(waiting) = job.waiting_tasks() else { return Ok(job.clone()) };
        let (taken, rest) = match tasks.first().filter(|_| tasks.len() == 1) {
            Some(task) => {
                let mut rest = waiting.clone();
                (if rest.remove(task) { tasks.clone() } else { IndexSet::default() }, rest)
            }
            None => waiting.split(tasks),
        };
        let mut part = with_tasks(job, taken);
        if let Some(array) = &mut part.status.array {
            array.task = array.waiting.take_if(|tasks| tasks.len() == 1).and_then(|tasks| tasks.first());
        }
        if !rest.is_empty() {
            part.status.id = self.next_job_id()?;
            self.put(with_tasks(job, rest));
        }
        Ok(part)
    }

    /// As `split_off`, and puts the record in the table.
    pub(super) fn isolate(&mut self, job: &Arc<Job>, tasks: Option<&IndexSet>) -> Result<Arc<Job>, Failure> {
        match tasks.filter(|_| job.waiting_tasks().is_some()) {
            Some(tasks) => self.split_off(job, tasks).map(|part| self.put(part)),
            None => Ok(job.clone()),
        }
    }
}

fn with_tasks(job: &Job, tasks: IndexSet) -> Job {
    let mut job = job.clone();
    if let Some(array) = &mut job.status.array {
        array.waiting = Some(tasks);
    }
    job
}
