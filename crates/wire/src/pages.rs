//! Listings travel in pages, and the tasks of an array send their request once a page.

use std::collections::BTreeMap;
use std::sync::Arc;

use drover_model::{Failure, Job, JobRequest};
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
    pub fn push(&mut self, job: Job) -> Option<JobPage> {
        let request = *self.positions.entry(job.request.revision).or_insert_with(|| {
            self.bytes += job.request.encoded_len();
            // The id names another user's script, and a listing has no use for it.
            self.page.requests.push(JobRequest { payload_id: Vec::new(), ..JobRequest::clone(&job.request) });
            self.page.requests.len() as u32 - 1
        });
        self.bytes += job.status.encoded_len();
        self.page.entries.push(JobEntry { request, status: Some(job.status) });
        (self.bytes >= PAGE_BYTES).then(|| std::mem::take(self).finish())
    }

    /// The last page, which may be empty.
    pub fn finish(self) -> JobPage {
        self.page
    }
}

impl JobPage {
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
