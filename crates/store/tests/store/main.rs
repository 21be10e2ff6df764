#![cfg(test)]

mod archives;
mod copy;
mod durability;
mod history;
mod payloads;
mod place;
mod releases;
mod rewind;
mod steps;

use std::sync::Arc;

use drover_model::{
    Allocation, ArrayPart, Changes, Identity, Job, JobId, JobRequest, JobState, JobStatus, PackedJob, Stored, Timestamp,
};
use drover_store::Store;
pub use place::Place;

/// Submitted and eligible at time 10, by the user whose uid is the last digit of `id`.
pub fn waiting(id: JobId) -> Job {
    let owner = Some(Identity { uid: id % 10, ..Identity::default() });
    Job {
        request: Arc::new(JobRequest { revision: id.into(), owner, ..JobRequest::default() }),
        status: JobStatus { id, submit_time: 10, eligible_time: Some(10), ..JobStatus::default() },
    }
}

fn running(id: JobId, start: Timestamp) -> Job {
    let mut job = waiting(id);
    job.status.set_state(JobState::Running);
    (job.status.start_time, job.status.allocation) = (Some(start), Some(Allocation::default()));
    job
}

fn ended(id: JobId, state: JobState, start: Timestamp, end: Timestamp) -> Job {
    let mut job = running(id, start);
    job.status.set_state(state);
    job.status.end_time = Some(end);
    job
}

fn with(mut job: Job, change: impl FnOnce(&mut JobStatus)) -> Job {
    change(&mut job.status);
    job
}

/// `tasks` is one index, or those of a remainder in brackets.
fn in_array(job: Job, array: JobId, tasks: &str) -> Job {
    let task = tasks.parse().ok();
    let part = ArrayPart { job: array, task, waiting: tasks.parse().ok().filter(|_| task.is_none()), throttle: 0 };
    Job { request: waiting(array).request, status: JobStatus { array: Some(part), ..job.status } }
}

pub fn jobs_in(stored: &Stored) -> Vec<Job> {
    stored.jobs.iter().map(PackedJob::unpack).collect()
}

pub fn store_of(jobs: Vec<Job>) -> (Place, Store) {
    store_in(Place::empty(), jobs)
}

pub fn store_in(dir: Place, jobs: Vec<Job>) -> (Place, Store) {
    let mut store = Store::open(dir.location()).unwrap();
    store.commit(&Changes { jobs, ..Changes::default() }).unwrap();
    (dir, store)
}
