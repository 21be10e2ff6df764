//! What the controller's tasks have in common.

use std::sync::{Arc, Mutex};

use drover_control::View;
use drover_model::{Code, Failure, Timestamp};
use drover_net::{Authority, NetError, Relay};
use drover_store::Reader;
pub use drover_sys::clock::{now, since_epoch as clock};
pub use drover_sys::lock;
use drover_wire::ClusterDir;
use tokio::sync::{Notify, mpsc};

use crate::agents::Agents;
use crate::callers::Callers;
use crate::daemon::Post;
use crate::listeners::Refusals;
use crate::listeners::remote::Binding;
use crate::mismatches::Mismatches;
use crate::owner::Input;
use crate::payloads::Payloads;
use crate::quota::Quotas;
use crate::waiters::Waiters;
use crate::watchers::Watchers;

pub struct Shared {
    pub dir: ClusterDir,
    pub post: Arc<Post>,
    pub authority: Arc<Authority>,
    pub relay: Relay,
    pub binding: Binding,
    pub start_time: Timestamp,
    /// When the configuration in force was read.
    pub read_time: Mutex<Timestamp>,
    pub callers: Callers,
    pub quotas: Quotas,
    pub waiters: Waiters,
    pub step_waiters: Waiters,
    pub watchers: Watchers,
    pub journal: crate::journal::Journal,
    pub payloads: Payloads,
    pub refusals: Refusals,
    pub dismissals: crate::membership::Dismissals,
    pub agents: Agents,
    /// What members of the cluster could not be given, for their release.
    pub mismatches: Mismatches,
    /// Kept apart, since anyone who can reach the port can add to it.
    pub leftovers: Mismatches,
    pub submit_script: crate::filters::Script,
    /// Connections to the store that no listing is using.
    pub idle_readers: Mutex<Vec<Reader>>,
    /// Since when, and why, nothing can be committed.
    pub outage: Mutex<Option<(Timestamp, Failure)>>,
    pub handover: Notify,
    /// The controller to which this one hands over when it stops serving.
    pub successor: Mutex<Option<String>>,
    inputs: mpsc::Sender<Input>,
    view: Mutex<Arc<View>>,
}

impl Shared {
    pub fn new(
        post: &Arc<Post>,
        authority: Arc<Authority>,
        inputs: mpsc::Sender<Input>,
        view: View,
        payload_reader: Reader,
    ) -> Result<Self, NetError> {
        Ok(Self {
            dir: post.dir.clone(),
            post: post.clone(),
            successor: Mutex::default(),
            relay: Relay::of_controller(&authority)?,
            authority,
            binding: post.port.binding,
            start_time: now(),
            read_time: Mutex::new(now()),
            callers: Callers::default(),
            quotas: Quotas::new(post.descriptors),
            waiters: Waiters::default(),
            step_waiters: Waiters::default(),
            watchers: Watchers::default(),
            journal: crate::journal::Journal::default(),
            payloads: Payloads::new(payload_reader),
            refusals: Refusals::default(),
            dismissals: crate::membership::Dismissals::default(),
            agents: Agents::default(),
            mismatches: Mismatches::default(),
            leftovers: Mismatches::default(),
            submit_script: crate::filters::Script::default(),
            idle_readers: Mutex::default(),
            outage: Mutex::default(),
            handover: Notify::new(),
            inputs,
            view: Mutex::new(Arc::new(view)),
        })
    }

    /// The state as of the last commit.
    pub fn view(&self) -> Arc<View> {
        lock(&self.view).clone()
    }

    /// Returns the view that this one replaces.
    pub fn publish(&self, view: Arc<View>) -> Arc<View> {
        std::mem::replace(&mut lock(&self.view), view)
    }

    /// Waits for room in the owner's queue.
    pub async fn tell(&self, input: Input) {
        // The owner is gone only while the controller stops, and then every sender tries again with the next one.
        drop(self.inputs.send(input).await);
    }
}

/// A command that is told this tries again.
pub fn stopping() -> Failure {
    Code::Unreachable.because("the controller is stopping")
}

/// Does `work` on a thread where it may take its time.
pub async fn off_loop<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> Result<T, Failure> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| {
        Err(if error.is_cancelled() { stopping() } else { Code::Other.because(format!("the controller: {error}")) })
    })
}
