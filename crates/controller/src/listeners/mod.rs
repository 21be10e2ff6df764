//! Taking connections, and finding out who is on them.

pub mod local;
mod refusals;
pub mod remote;
mod session;
mod slurm;

use std::io;
use std::time::Duration;

pub use refusals::Refusals;
use tracing::warn;

/// Accepting fails when descriptors or memory have run out, and trying again at once would spin.
pub async fn pause_after(error: io::Error) {
    if error.kind() != io::ErrorKind::ConnectionAborted {
        warn!("cannot accept a connection: {error}");
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}
