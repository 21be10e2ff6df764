//! Listings travel in pages, and the tasks of an array send their request once a page.

use std::sync::Arc;

use drover_model::{Failure, Job, JobRequest, Step};
use prost::Message;
use prost::encoding::message;

use crate::command::{JobEntry, JobPage, Reply, SiteFacts, reply};
use crate::frame::{self, FrameError};
use crate::splice::{nest, nested_len, open};

/// A page is sent once it has about this many bytes.
pub const PAGE_BYTES: usize = 256 << 10;
/// Few enough for a decoded page to stay in the reader's cache.
const JOBS_PER_PAGE: usize = 32;

const JOBS_IN_REPLY: u32 = 14;
const SITE_IN_PAGE: u32 = 1;
const REQUESTS_IN_PAGE: u32 = 2;
const ENTRIES_IN_PAGE: u32 = 3;
const STEPS_AHEAD_IN_PAGE: u32 = 4;
const STATUS_IN_ENTRY: u32 = 2;

/// Encodes each job as it comes, into the frames of a listing.
#[derive(Default)]
pub struct JobPager {
    frames: Vec<u8>,
    page: Vec<u8>,
    jobs: usize,
    /// Of the page's requests.
    revisions: Vec<u64>,
    scratch: Vec<u8>,
}

impl JobPager {
    pub fn new(site: &SiteFacts) -> Self {
        let mut pager = Self::default();
        message::encode(SITE_IN_PAGE, site, &mut pager.page);
        pager
    }

    /// May take from the job. Fails if that is too large for a frame.
    pub fn push(&mut self, job: &mut Job) -> Result<(), FrameError> {
        self.send_steps_ahead(&mut job.status.steps)?;
        let position = self.position_of(&mut job.request);
        self.scratch.clear();
        job.status.encode_raw(&mut self.scratch);
        let entry = JobEntry { request: position, status: None };
        open(ENTRIES_IN_PAGE, entry.encoded_len() + nested_len(STATUS_IN_ENTRY, self.scratch.len()), &mut self.page);
        entry.encode_raw(&mut self.page);
        nest(STATUS_IN_ENTRY, &self.scratch, &mut self.page);
        self.jobs += 1;
        if self.jobs == JOBS_PER_PAGE || self.page.len() >= PAGE_BYTES { self.end_page() } else { Ok(()) }
    }

    /// Of all that it holds.
    pub fn bytes(&self) -> usize {
        self.frames.len() + self.page.len()
    }

    /// The frames so far, if they have at least `bytes`.
    pub fn take_frames(&mut self, bytes: usize) -> Option<Vec<u8>> {
        let room = self.frames.capacity().min(2 * bytes);
        (self.frames.len() >= bytes).then(|| std::mem::replace(&mut self.frames, Vec::with_capacity(room)))
    }

    /// The rest of the frames, and the reply that ends the listing.
    pub fn finish(mut self) -> Result<(Vec<u8>, Reply), FrameError> {
        self.end_page()?;
        Ok((self.frames, reply::Body::Jobs(JobPage::default()).into()))
    }

    fn position_of(&mut self, request: &mut Arc<JobRequest>) -> u32 {
        let known = self.revisions.iter().position(|revision| *revision == request.revision);
        known.unwrap_or_else(|| {
            // The id names another user's script, and a listing has no use for it.
            Arc::make_mut(request).payload_id.clear();
            self.scratch.clear();
            request.encode_raw(&mut self.scratch);
            nest(REQUESTS_IN_PAGE, &self.scratch, &mut self.page);
            self.revisions.push(request.revision);
            self.revisions.len() - 1
        }) as u32
    }

    /// Ends pages with some of a job's steps, until one page can hold those that are left.
    fn send_steps_ahead(&mut self, steps: &mut Vec<Step>) -> Result<(), FrameError> {
        let (mut sent, mut bytes) = (0, 0);
        for (position, step) in steps.iter().enumerate() {
            bytes += step.encoded_len();
            if bytes >= PAGE_BYTES {
                message::encode_repeated(STEPS_AHEAD_IN_PAGE, &steps[sent..=position], &mut self.page);
                self.end_page()?;
                (sent, bytes) = (position + 1, 0);
            }
        }
        steps.drain(..sent);
        Ok(())
    }

    fn end_page(&mut self) -> Result<(), FrameError> {
        let more = Reply { more: true, ..Reply::default() };
        frame::begin(&mut self.frames, more.encoded_len() + nested_len(JOBS_IN_REPLY, self.page.len()))?;
        more.encode_raw(&mut self.frames);
        nest(JOBS_IN_REPLY, &self.page, &mut self.frames);
        self.page.clear();
        self.revisions.clear();
        self.jobs = 0;
        Ok(())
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
    use crate::PlainPage;

    #[test]
    fn a_job_with_more_steps_than_a_page_holds_arrives_whole() {
        let job = |id, steps| {
            let steps = (0..steps).map(|id| Step { id, name: "x".repeat(1000), ..Step::default() }).collect();
            Job { status: JobStatus { id, steps, ..JobStatus::default() }, ..Job::default() }
        };
        let sent = [job(1, 2), job(2, 2000), job(3, 700), job(4, 0)];
        let mut pages = paged(&sent);
        assert!(pages.iter().all(|page| page.encoded_len() < 3 * PAGE_BYTES));
        let mut ahead = Vec::new();
        pages.iter_mut().for_each(|page| page.join_steps(&mut ahead));
        assert_eq!(pages.into_iter().flat_map(JobPage::into_jobs).collect::<Vec<_>>(), sent);
    }

    #[test]
    fn a_page_has_each_request_once_and_without_the_id_of_its_script() {
        let job = |id: u32, payload_id: &[u8]| Job {
            request: JobRequest { revision: (id / 20).into(), payload_id: payload_id.into(), ..Default::default() }
                .into(),
            status: JobStatus { id, ..JobStatus::default() },
        };
        let pages = paged(&(0..70).map(|id| job(id, b"secret")).collect::<Vec<_>>());
        let shape = |page: &JobPage| (page.site.is_some(), page.requests.len(), page.entries.len());
        assert_eq!(pages.iter().map(shape).collect::<Vec<_>>(), [(true, 2, 32), (false, 3, 32), (false, 1, 6)]);
        assert!(pages.into_iter().flat_map(JobPage::into_jobs).eq((0..70).map(|id| job(id, b""))));
    }

    #[test]
    fn a_page_of_nothing_but_jobs_is_read_in_place() {
        let job = |id: u32| Job {
            request: JobRequest {
                revision: (id / 3).into(),
                name: "x".repeat(id as usize / 3 % 2),
                ..Default::default()
            }
            .into(),
            status: JobStatus { id, end_time: id.is_multiple_of(2).then_some(5), ..JobStatus::default() },
        };
        let (sent, mut read, mut scratch) = ((0..70).map(job).collect::<Vec<_>>(), Vec::new(), Job::default());
        for (number, page) in paged(&sent).into_iter().enumerate() {
            let frame = Reply { more: true, ..reply::Body::Jobs(page).into() }.encode_to_vec();
            let plain = PlainPage::of(&frame.into());
            assert_eq!(plain.is_some(), number > 0, "the first has the site's facts");
            plain.iter().for_each(|page| page.each_job(&mut scratch, |job| read.push(job.clone())).unwrap());
        }
        assert_eq!(read, sent[JOBS_PER_PAGE..]);
    }

    fn paged(jobs: &[Job]) -> Vec<JobPage> {
        let (mut pager, mut bytes) = (JobPager::new(&SiteFacts::default()), Vec::new());
        for job in jobs {
            pager.push(&mut job.clone()).unwrap();
            bytes.extend(pager.take_frames(100).unwrap_or_default());
        }
        bytes.extend(pager.finish().unwrap().0);
        let mut bytes = &bytes[..];
        let page = |reply| match reply {
            Reply { more: true, body: Some(reply::Body::Jobs(page)), .. } => page,
            other => panic!("{other:?}"),
        };
        std::iter::from_fn(|| frame::read(&mut bytes, frame::MAX_BYTES).ok()).map(page).collect()
    }
}
