//! Answers the controller's questions about a job's output and its use over time, away from the agent's loop.

mod gpu_log;
pub mod reader;
mod trails;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use drover_cgroup::Warden;
use drover_model::NodeShare;
use drover_wire::agent::RunKey;
use drover_wire::inspect::{Answer, Question, answer, question};
use tokio::sync::Semaphore;
use tokio::sync::mpsc::Sender;
use tokio::task::spawn_blocking;
use tokio::time::Instant;

use self::gpu_log::GpuLog;
pub use self::trails::Trails;
use crate::agent::Message;

/// A reader that is stuck in a file system keeps its turn, so no more than these can pile up.
const READERS_AT_ONCE: usize = 32;
const SWEEP_PERIOD: Duration = Duration::from_secs(3600);

pub struct Inspector {
    trails: Trails,
    pub gpus: GpuLog,
    readers: Arc<Semaphore>,
    next_sweep: Instant,
    inbox: Sender<Message>,
}

impl Inspector {
    pub fn new(spool: &Path, has_gpus: bool, inbox: Sender<Message>) -> Self {
        let readers = Semaphore::new(READERS_AT_ONCE).into();
        Self {
            trails: Trails::in_spool(spool),
            gpus: GpuLog::new(has_gpus),
            readers,
            next_sweep: Instant::now(),
            inbox,
        }
    }

    pub fn ask(&self, Question { serial, body }: Question, warden: &Warden) {
        let (inbox, readers, trails) = (self.inbox.clone(), self.readers.clone(), self.trails.clone());
        let gpus = match &body {
            Some(question::Body::Samples(asked)) => self.gpus.of(warden.gpu_files(&asked.gpus)),
            _ => Vec::new(),
        };
        tokio::spawn(async move {
            let body = match body {
                Some(question::Body::File(file)) => reader::ask(&file, readers).await,
                Some(question::Body::Samples(asked)) => spawn_blocking(move || trails.read(&asked, &gpus))
                    .await
                    .map_or_else(|error| answer::Body::Failure(error.to_string()), answer::Body::Samples),
                None => answer::Body::Failure("its release does not know the question".to_owned()),
            };
            drop(inbox.send(Message::Inspected(Answer { serial, body: Some(body) }.into())).await);
        });
    }

    /// From now on, the use of the GPUs in `share` counts for this run.
    pub fn watch(&self, key: RunKey, share: Option<&NodeShare>, warden: &Warden) {
        let gpus = share.iter().flat_map(|share| &share.gres).filter(|gres| gres.name == "gpu");
        let files: Vec<String> = gpus.flat_map(|gres| warden.gpu_files(&gres.devices)).cloned().collect();
        if self.gpus.has_gpus() && !files.is_empty() {
            self.gpus.watch(key, files);
        }
    }

    pub fn tidy(&mut self) {
        if self.next_sweep <= Instant::now() {
            self.next_sweep = Instant::now() + SWEEP_PERIOD;
            let trails = self.trails.clone();
            spawn_blocking(move || trails.sweep());
        }
    }
}
