//! A job as the table keeps it. In a long queue most jobs lie unread, and those are kept packed.

use std::sync::{Arc, OnceLock};

use drover_model::{Job, JobId, PackedJob};

#[derive(Clone)]
pub(crate) enum Record {
    Whole(Arc<Job>),
    Packed(Arc<(PackedJob, OnceLock<Arc<Job>>)>),
}

impl Record {
    pub fn packed(job: PackedJob) -> Self {
        Self::Packed(Arc::new((job, OnceLock::new())))
    }

    pub fn id(&self) -> JobId {
        match self {
            Self::Whole(job) => job.id(),
            Self::Packed(packed) => packed.0.id(),
        }
    }

    /// As `read`, reusing the memory of the job before.
    pub fn read_into(&self, job: &mut Job) {
        match self {
            Self::Whole(whole) => job.clone_from(whole),
            Self::Packed(packed) => packed.0.unpack_into(job),
        }
    }

    /// For a job that is asked for by itself, and so will probably be asked for again.
    pub fn open(&self) -> &Arc<Job> {
        match self {
            Self::Whole(job) => job,
            Self::Packed(packed) => packed.1.get_or_init(|| Arc::new(packed.0.unpack())),
        }
    }

    /// For a scan, which must leave the queue as small as it found it.
    pub fn read(&self) -> Arc<Job> {
        match self {
            Self::Whole(job) => job.clone(),
            Self::Packed(packed) => packed.1.get().cloned().unwrap_or_else(|| Arc::new(packed.0.unpack())),
        }
    }
}
