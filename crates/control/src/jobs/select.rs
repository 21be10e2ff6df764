//! Finding the jobs that a command names, and reporting on each.

use std::sync::Arc;

use drover_model::{Code, Failure, IndexSet, Job, JobFilter, JobRef};
use drover_wire::command::{Acted, Reply, reply};

use crate::{Caller, Control};

const MAX_FAILURES: usize = 1000;

/// One record, or some of its tasks, to which something is to be done.
pub(super) struct Target<'a> {
    pub job: Arc<Job>,
    pub tasks: Option<&'a IndexSet>,
    pub step: Option<u32>,
}

impl Control {
    /// Does `deed` to each job that the filter picks. `denial` is what Slurm says of another user's job.
    pub(super) fn for_each_target(
        &mut self,
        caller: &Caller,
        filter: Option<&JobFilter>,
        denial: Code,
        mut deed: impl FnMut(&mut Self, Target) -> Result<(), Failure>,
    ) -> Result<Reply, Failure> {
        let filter = filter.ok_or_else(|| Code::InvalidJobId.because("no job was named"))?;
        if !filter.jobs.iter().flat_map(|name| &name.tasks).all(IndexSet::is_well_formed) {
            return Err(Code::InvalidArray.because("the indexes are out of order or out of range"));
        }
        let picks = |job: &Job| filter.admits(job) && (filter.states.is_empty() || job.is_shown_as_any(&filter.states));
        let mut acted = Acted::default();
        if filter.jobs.is_empty() {
            let jobs = self.jobs.in_queue(&filter.uids).filter(|job| caller.may_touch(job) && picks(job));
            for job in jobs.collect::<Vec<_>>() {
                let Some(job) = self.still(&job) else { continue };
                note(&mut acted, &job.label(), deed(self, Target { job, tasks: None, step: None }));
            }
        }
        for name in &filter.jobs {
            let found = self.jobs.find(name);
            if let Err(failure) = check_found(caller, name, &found, denial) {
                note(&mut acted, &name.to_string(), Err(failure));
                continue;
            }
            // Of an array's tasks, those that have finished are passed over unless all have.
            let has_left = |job: &Job| job.is_finished() && !job.is_staging_out();
            let skip_finished = found.iter().any(|job| !has_left(job));
            let chosen = found.into_iter().filter(|job| picks(job) && !(skip_finished && has_left(job)));
            for job in chosen.cloned().collect::<Vec<_>>() {
                let Some(job) = self.still(&job) else { continue };
                let label = name
                    .step
                    .map_or_else(|| job.label(), |step| format!("{}.{}", job.label(), JobRef::step_name(step)));
                note(&mut acted, &label, deed(self, Target { job, tasks: name.tasks.as_ref(), step: name.step }));
            }
        }
        Ok(reply::Body::Acted(acted).into())
    }

    /// The job's record now, unless what was done to another component has changed its state too.
    fn still(&self, found: &Job) -> Option<Arc<Job>> {
        let stage = |job: &Job| (job.status.attempt, job.status.state);
        self.jobs.get(found.id()).filter(|job| stage(job) == stage(found)).cloned()
    }
}

fn check_found(caller: &Caller, name: &JobRef, found: &[&Arc<Job>], denial: Code) -> Result<(), Failure> {
    match found.first() {
        None => {
            Err(Code::InvalidJobId.because(format!("job {name} is not in the queue; `sacct -j {name}` knows old jobs")))
        }
        Some(job) if !caller.may_touch(job) => Err(Caller::refusal_of(denial, name)),
        Some(_) => Ok(()),
    }
}

fn note(acted: &mut Acted, job: &str, result: Result<(), Failure>) {
    match result {
        Ok(()) => acted.changed += 1,
        Err(failure) if acted.failures.len() < MAX_FAILURES => {
            acted.failures.push(Failure { job: job.to_owned(), ..failure })
        }
        Err(_) => {}
    }
}

/// The refusal of something that cannot be done to a job in this state.
pub(crate) fn wrong_state(code: Code, job: &Job) -> Failure {
    code.because(format!("job {} is {}", job.label(), job.shown_state().name()))
}
