//! A job in its encoded form, which takes a fifth of the memory.

use std::sync::Arc;

use prost::{DecodeError, Message};

use crate::{Job, JobRequest, JobStatus};

#[derive(Clone, Debug, PartialEq)]
pub struct PackedJob {
    /// The records of an array share their request, so theirs is not packed.
    shared_request: Option<Arc<JobRequest>>,
    /// The status, and then any other request.
    bytes: Box<[u8]>,
    status_length: usize,
}

impl PackedJob {
    pub fn new(job: &Job) -> Self {
        let shared_request = shares_request(job).then(|| job.request.clone());
        let own_request = shared_request.is_none().then_some(&job.request);
        let status_length = job.status.encoded_len();
        let mut bytes = Vec::with_capacity(status_length + own_request.map_or(0, |request| request.encoded_len()));
        job.status.encode_raw(&mut bytes);
        own_request.into_iter().for_each(|request| request.encode_raw(&mut bytes));
        Self { shared_request, bytes: bytes.into(), status_length }
    }

    /// From the encodings of a status and a request, which are checked here. `share` finds an array task's request.
    pub fn from_encoded(
        bytes: Box<[u8]>,
        status_length: usize,
        share: impl FnOnce(Job) -> Arc<JobRequest>,
    ) -> Result<Self, DecodeError> {
        let packed = Self { shared_request: None, bytes, status_length };
        let job = packed.decode()?;
        if !shares_request(&job) {
            return Ok(packed);
        }
        Ok(Self { shared_request: Some(share(job)), bytes: packed.bytes[..status_length].into(), status_length })
    }

    pub fn unpack(&self) -> Job {
        self.decode().expect("these bytes have been encoded or checked")
    }

    fn decode(&self) -> Result<Job, DecodeError> {
        let (status, request) = self.bytes.split_at(self.status_length);
        let request = self.shared_request.clone().map_or_else(|| JobRequest::decode(request).map(Arc::new), Ok)?;
        Ok(Job { request, status: JobStatus::decode(status)? })
    }
}

/// An array from which no task has been split off is a single record.
fn shares_request(job: &Job) -> bool {
    job.status.array.is_some() && job.waiting_tasks().is_none_or(|waiting| Some(waiting) != job.request.indexes())
}
