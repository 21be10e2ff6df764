//! Questions about one job, which may have left the queue for the store.

use std::ops::ControlFlow;

use drover_control::{Caller, View};
use drover_model::{Code, Exit, Failure, HistoryFilter, Job, JobFilter, JobId, JobRef, JobState, Step};
use drover_wire::command::{JobHistory, Names, Reply, reply};

use super::{Call, with_reader};
use crate::payloads;
use crate::shared::{Shared, now};

/// Of an array's records in the store, `why` looks at no more than these.
const MAX_EXPLAINED: usize = 10_000;
/// A history fits in one reply.
const MAX_HISTORY_ENTRIES: usize = 5_000;

impl Call<'_> {
    pub(super) async fn wait(&self, id: JobId) -> Result<Reply, Failure> {
        self.shared.waiters.wait(id, || self.shared.view().is_awaited(id)).await;
        // The store has every task of an array, whereas the queue may have let the early ones go.
        self.read(move |shared, caller| {
            let (job, view, mut worst) = (JobRef::whole(id), shared.view(), None);
            each_stored(shared, &job, false, |task| {
                worst = worst
                    .into_iter()
                    .chain(view.shows(&task, caller).then(|| verdict(&task)))
                    .max_by_key(|exit| (exit.code, exit.signal));
                ControlFlow::Continue(())
            })?;
            Ok(reply::Body::Exit(worst.ok_or_else(|| unknown(&job))?).into())
        })
        .await
    }

    pub(super) async fn why(&self, job: JobRef) -> Result<Reply, Failure> {
        self.read(move |shared, caller| {
            let mut records = find(shared, &job, MAX_EXPLAINED)?;
            check_shown(shared, caller, &job, &records)?;
            if let [only] = &mut records[..] {
                only.status.steps = stored_steps(shared, &job)?;
            }
            let mut lines = shared.view().why(&records, caller, now());
            lines.iter_mut().for_each(name_administrator);
            Ok(reply::Body::Lines(Names { names: lines }).into())
        })
        .await
    }

    pub(super) async fn job_history(&self, job: JobRef) -> Result<Reply, Failure> {
        self.read(move |shared, caller| {
            let (mut records, mut size) = (Vec::new(), 0);
            each_stored(shared, &job, true, |record| {
                size += 3 + record.status.history.len();
                records.push(record);
                if size < MAX_HISTORY_ENTRIES { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            })?;
            if records.is_empty() {
                return Err(unknown(&job));
            }
            check_shown(shared, caller, &job, &records)?;
            let history = JobHistory { entries: View::history(&mut records), partial: size >= MAX_HISTORY_ENTRIES };
            Ok(reply::Body::JobHistory(history).into())
        })
        .await
    }

    pub(super) async fn payload(&self, job: JobRef) -> Result<Reply, Failure> {
        self.read(move |shared, caller| {
            let request = find(shared, &job, 1)?.swap_remove(0).request;
            if !caller.is_admin && caller.identity.uid != request.uid() {
                let detail = format!("only its owner or an administrator may read the script of job {job}");
                return Err(Code::AccessDenied.because(detail));
            }
            Ok(reply::Body::Payload(with_reader(shared, |reader| payloads::read(reader, &request.payload_id))?).into())
        })
        .await
    }
}

pub fn check_shown(shared: &Shared, caller: &Caller, job: &JobRef, records: &[Job]) -> Result<(), Failure> {
    let view = shared.view();
    let hidden = || Code::AccessDenied.because(format!("job {job} is another user's, and PrivateData hides it"));
    records.iter().all(|record| view.shows(record, caller)).then_some(()).ok_or_else(hidden)
}

/// What the queue has of the job, or else up to `limit` of its attempts from the store. Never empty.
pub fn find(shared: &Shared, job: &JobRef, limit: usize) -> Result<Vec<Job>, Failure> {
    let mut records = shared.view().find(job);
    if records.is_empty() {
        each_stored(shared, job, true, |record| {
            records.push(record);
            if records.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
    }
    if records.is_empty() { Err(unknown(job)) } else { Ok(records) }
}

pub fn each_stored(
    shared: &Shared,
    job: &JobRef,
    all_attempts: bool,
    each: impl FnMut(Job) -> ControlFlow<()>,
) -> Result<(), Failure> {
    let filter = HistoryFilter { jobs: Some(JobFilter::of(vec![job.clone()])), all_attempts, ..Default::default() };
    with_reader(shared, |reader| Ok(reader.history(&filter, now(), each)?))
}

fn stored_steps(shared: &Shared, job: &JobRef) -> Result<Vec<Step>, Failure> {
    let filter = HistoryFilter { jobs: Some(JobFilter::of(vec![job.clone()])), with_steps: true, ..Default::default() };
    let mut steps = Vec::new();
    let keep = |stored: Job| {
        steps = stored.status.steps;
        ControlFlow::Break(())
    };
    with_reader(shared, |reader| Ok(reader.history(&filter, now(), keep)?)).map(|()| steps)
}

fn unknown(job: &JobRef) -> Failure {
    Code::InvalidJobId.because(format!("this cluster has no record of job {job}; `sacct` lists those that it has"))
}

/// A job that was cancelled while it waited, or that timed out and then exited with 0, has not succeeded.
fn verdict(job: &Job) -> Exit {
    let exit = job.status.exit.unwrap_or_default();
    if exit.is_success() && job.status.state() != JobState::Completed { Exit { code: 1, signal: 0 } } else { exit }
}

/// `control` looks nobody up, so it calls whoever cancelled or signalled another's job "administrator (uid 7)".
fn name_administrator(line: &mut String) {
    if let Some((before, rest)) = line.split_once("administrator (uid ")
        && let Some((uid, after)) = rest.split_once(')')
        && let Some(user) = uid.parse().ok().and_then(drover_sys::users::by_uid)
    {
        *line = format!("{before}administrator ({}, uid {uid}){after}", user.name);
    }
}
