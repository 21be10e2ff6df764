//! A job in its encoded form, which takes a fifth of the memory.

use std::sync::Arc;

use prost::{DecodeError, Message};

use crate::{Job, JobId, JobRequest, JobStatus};

#[derive(Clone, Debug, PartialEq)]
pub struct PackedJob {
    /// The records of an array share their request, so theirs is not packed.
    shared_request: Option<Arc<JobRequest>>,
    /// The status, and then any other request.
    bytes: Box<[u8]>,
    status_length: u32,
    id: JobId,
}

impl PackedJob {
    pub fn new(job: &Job) -> Self {
        let shared_request = shares_request(job).then(|| job.request.clone());
        let own_request = shared_request.is_none().then_some(&job.request);
        let status_length = job.status.encoded_len();
        let mut bytes = Vec::with_capacity(status_length + own_request.map_or(0, |request| request.encoded_len()));
        job.status.encode_raw(&mut bytes);
        own_request.into_iter().for_each(|request| request.encode_raw(&mut bytes));
        Self { shared_request, bytes: bytes.into(), status_length: status_length as u32, id: job.id() }
    }

    /// From the encodings of a status and a request, which are checked by unpacking them into `job`. `share` finds an
    /// array task's request.
    pub fn from_encoded(
        (bytes, status_length): (Box<[u8]>, usize),
        job: &mut Job,
        share: impl FnOnce(&Job) -> Arc<JobRequest>,
    ) -> Result<Self, DecodeError> {
        let packed = Self { shared_request: None, bytes, status_length: status_length as u32, id: 0 };
        packed.decode_into(job)?;
        let packed = Self { id: job.id(), ..packed };
        if !shares_request(job) {
            return Ok(packed);
        }
        Ok(Self { shared_request: Some(share(job)), bytes: packed.bytes[..status_length].into(), ..packed })
    }

    pub fn id(&self) -> JobId {
        self.id
    }

    /// As `unpack`, reusing the memory of a job that has been read.
    pub fn unpack_into(&self, job: &mut Job) {
        self.decode_into(job).expect("these bytes have been encoded or checked");
    }

    fn decode_into(&self, job: &mut Job) -> Result<(), DecodeError> {
        let (status, request) = self.bytes.split_at(self.status_length as usize);
        match &self.shared_request {
            Some(shared) => job.request = shared.clone(),
            None => job.read_request(request)?,
        }
        job.read_status(status)
    }

    pub fn unpack(&self) -> Job {
        let mut job = Job { request: self.shared_request.clone().unwrap_or_default(), status: JobStatus::default() };
        self.unpack_into(&mut job);
        job
    }
}

impl Job {
    /// Replaces the request with an encoded one, in the same memory unless that is shared.
    pub fn read_request(&mut self, bytes: &[u8]) -> Result<(), DecodeError> {
        match Arc::get_mut(&mut self.request) {
            Some(own) => replace(own, bytes),
            None => JobRequest::decode(bytes).map(|request| self.request = Arc::new(request)),
        }
    }

    pub fn read_status(&mut self, bytes: &[u8]) -> Result<(), DecodeError> {
        replace(&mut self.status, bytes)
    }
}

fn replace(message: &mut impl Message, bytes: &[u8]) -> Result<(), DecodeError> {
    message.clear();
    message.merge(bytes)
}

/// An array from which no task has been split off is a single record.
fn shares_request(job: &Job) -> bool {
    job.status.array.is_some() && job.waiting_tasks().is_none_or(|waiting| Some(waiting) != job.request.indexes())
}
