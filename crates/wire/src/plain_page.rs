//! Reading the usual page of a long listing without making each of its jobs anew.

use drover_model::Job;
use prost::bytes::Bytes;
use prost::{DecodeError, Message};

/// As much of `Reply` as such a page uses.
#[derive(Message)]
struct PlainReply {
    #[prost(bool, tag = "1")]
    more: bool,
    #[prost(message, optional, tag = "14")]
    jobs: Option<PlainPage>,
}

/// A `JobPage` that has only jobs, which are still encoded.
#[derive(Message)]
pub struct PlainPage {
    #[prost(bytes = "bytes", repeated, tag = "2")]
    requests: Vec<Bytes>,
    #[prost(message, repeated, tag = "3")]
    entries: Vec<PlainEntry>,
}

#[derive(Message)]
struct PlainEntry {
    #[prost(uint32, tag = "1")]
    request: u32,
    #[prost(bytes = "bytes", optional, tag = "2")]
    status: Option<Bytes>,
}

impl PlainPage {
    /// None if the encoded `reply` holds anything else, or is the last.
    pub fn of(reply: &Bytes) -> Option<Self> {
        PlainReply::decode(reply.clone()).ok().filter(|it| it.more && it.encoded_len() == reply.len())?.jobs
    }

    /// Reads each into `job`.
    pub fn each_job(&self, job: &mut Job, mut each: impl FnMut(&Job)) -> Result<(), DecodeError> {
        let mut position = None;
        for entry in &self.entries {
            let Some((request, status)) = self.requests.get(entry.request as usize).zip(entry.status.as_ref()) else {
                continue;
            };
            if position.replace(entry.request) != Some(entry.request) {
                job.read_request(request)?;
            }
            job.read_status(status)?;
            each(job);
        }
        Ok(())
    }
}
