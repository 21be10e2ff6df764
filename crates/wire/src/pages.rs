//! Listings travel in pages, and the tasks of an array send their request once a page.

use std::collections::BTreeMap;
use std::sync::Arc;

use drover_model::{Failure, Job, JobRequest, Step};
use prost::Message;

use crate::command::{JobEntry, JobPage, Reply, reply};

/// A page is sent once it has about this many bytes.
pub const PAGE_BYTES: usize = 256 << 10;

/// Gathers jobs into pages.
#[derive(Default)]
pub struct JobPager {
    page: JobPage,
    positions: BTreeMap<u64, u32>,
    bytes: usize,
}

impl JobPager {
    /// Adds a job, and returns the page if that has filled it.
    pub fn push(&mut self, Job { request, status }: Job) -> Option<JobPage> {
        let request = *self.positions.entry(request.revision).or_insert_with(|| {
            self.bytes += request.encoded_len();
            // The id names another user's script, and a listing has no use for it.
            self.page.requests.push(JobRequest { payload_id: Vec::new(), ..Arc::unwrap_or_clone(request) });
            self.page.requests.len() as u32 - 1
        });
        self.bytes += status.encoded_len();
        self.page.entries.push(JobEntry { request, status: Some(status) });
        (self.bytes >= PAGE_BYTES).then(|| std::mem::take(self).finish())
    }

    /// If the job has too many steps for one page, ends this page with some of them. Call it before `push`.
    pub fn split_steps(&mut self, job: &mut Job) -> Option<JobPage> {
        let steps = &mut job.status.steps;
        let mut bytes = 0;
        let count = steps.iter().position(|step| {
            bytes += step.encoded_len();
            bytes >= PAGE_BYTES
        })?;
        Some(JobPage { steps_ahead: steps.drain(..=count).collect(), ..std::mem::take(self).finish() })
    }

    /// The last page, which may be empty.
    pub fn finish(self) -> JobPage {
        self.page
    }
}

impl JobPage {
    /// Gives the first job the steps that came ahead of it, and keeps in `ahead` those for a job still to come.
    pub fn join_steps(&mut self, ahead: &mut Vec<Step>) {
        if let Some(status) = self.entries.first_mut().and_then(|entry| entry.status.as_mut()) {
            status.steps.splice(..0, ahead.drain(..));
        }
        ahead.append(&mut self.steps_ahead);
    }

    pub fn into_jobs(self) -> impl Iterator<Item = Job> {
        let requests: Vec<Arc<JobRequest>> = self.requests.into_iter().map(Arc::new).collect();
        self.entries.into_iter().filter_map(move |entry| {
            Some(Job { request: requests.get(entry.request as usize)?.clone(), status: entry.status? })
        })
    }
}

/// A reply that is the last to its request.
impl From<reply::Body> for Reply {
    fn from(body: reply::Body) -> Self {
        Self { body: Some(body), ..Self::default() }
    }
}

impl From<Failure> for Reply {
    fn from(failure: Failure) -> Self {
        reply::Body::Failure(failure).into()
    }
}

#[cfg(test)]
mod tests {
    use drover_model::JobStatus;

    use super::*;

    #[test]
    fn a_job_with_more_steps_than_a_page_holds_arrives_whole() {
        let job = |id, steps| {
            let steps = (0..steps).map(|id| Step { id, name: "x".repeat(1000), ..Step::default() }).collect();
            Job { status: JobStatus { id, steps, ..JobStatus::default() }, ..Job::default() }
        };
        let sent = [job(1, 2), job(2, 2000), job(3, 700), job(4, 0)];
        let (mut pager, mut pages) = (JobPager::default(), Vec::new());
        for mut job in sent.clone() {
            pages.extend(std::iter::from_fn(|| pager.split_steps(&mut job)));
            pages.extend(pager.push(job));
        }
        pages.push(pager.finish());
        assert!(pages.iter().all(|page| page.encoded_len() < 3 * PAGE_BYTES));
        let mut ahead = Vec::new();
        pages.iter_mut().for_each(|page| page.join_steps(&mut ahead));
        assert_eq!(pages.into_iter().flat_map(JobPage::into_jobs).collect::<Vec<_>>(), sent);
    }
}
