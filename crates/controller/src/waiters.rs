//! Commands that wait for a job to finish.

use std::collections::HashMap;
use std::sync::Mutex;

use drover_model::JobId;
use tokio::sync::watch;

use crate::shared::lock;

/// Dropping a job's sender wakes all who wait for it.
#[derive(Default)]
pub struct Waiters(Mutex<HashMap<JobId, watch::Sender<()>>>);

impl Waiters {
    /// Returns once `is_unfinished` says no. It is asked after subscribing, so no wake-up is missed.
    pub async fn wait(&self, job: JobId, is_unfinished: impl Fn() -> bool) {
        loop {
            let mut woken = self.subscribe(job);
            if !is_unfinished() {
                return;
            }
            let _ = woken.changed().await;
        }
    }

    pub fn wake(&self, job: JobId) {
        lock(&self.0).remove(&job);
    }

    pub fn wake_all(&self) {
        lock(&self.0).clear();
    }

    fn subscribe(&self, job: JobId) -> watch::Receiver<()> {
        let mut jobs = lock(&self.0);
        if jobs.len() == jobs.capacity() {
            jobs.retain(|_, sender| !sender.is_closed());
        }
        jobs.entry(job).or_default().subscribe()
    }
}
