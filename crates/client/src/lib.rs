//! How a command talks to its cluster: blocking, over a Unix socket, with retries while the controller is away.

mod call;
mod connection;
mod deputy;
mod exchange;
mod listings;
mod locate;
mod node_stream;
mod outage;
mod wakeup;
mod watcher;

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use drover_model::{Code, Failure};
use drover_wire::ClusterDir;
use drover_wire::command::{Reply, request};

pub use deputy::Remarks;
pub use exchange::random_key;
pub use listings::Nodes;
pub use node_stream::{Heard, NODE_PATIENCE, NodeStream};
pub use wakeup::{Wakeup, wait};
pub use watcher::Watcher;

const LONGEST_OUTAGE: Duration = Duration::from_secs(24 * 3600);

/// How long a command waits.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// For a controller that cannot be reached.
    pub away: Duration,
    /// For one that has taken a request and says nothing.
    pub silent: Duration,
    /// Before it tells the user what it is waiting for.
    pub quiet: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        // Together these stay under `Receipt::KEPT_SECONDS`, so that a retry never makes a change twice.
        Self { away: Duration::from_secs(30), silent: Duration::from_secs(60), quiet: Duration::from_secs(3) }
    }
}

/// Every call connects anew, prints the controller's warnings on standard error, and returns a refusal as `Err`.
#[derive(Clone, Debug)]
pub struct Client {
    directory: ClusterDir,
    patience: Patience,
    deputy: Option<Arc<deputy::Deputy>>,
    /// It speaks to this machine's controller even if that is a standby.
    is_direct: bool,
}

impl Client {
    /// The cluster in `$DROVER_DIR`, or whose `bin` this program was started from, or the user's own, or the system's.
    pub fn find() -> Result<Self, Failure> {
        locate::cluster().map(Self::at)
    }

    pub fn at(directory: ClusterDir) -> Self {
        Self { directory, patience: Patience::default(), is_direct: false, deputy: None }
    }

    pub fn with_patience(self, patience: Patience) -> Self {
        Self { patience, ..self }
    }

    /// For a request about this machine's controller, whether or not that is in control.
    pub fn direct(self) -> Self {
        Self { is_direct: true, ..self }
    }

    /// For a wait that should go on while the controller is away, as jobs do.
    pub fn through_outages(self) -> Self {
        let patience = Patience { away: LONGEST_OUTAGE, ..self.patience };
        self.with_patience(patience)
    }

    pub fn patience(&self) -> Patience {
        self.patience
    }

    pub fn directory(&self) -> &ClusterDir {
        &self.directory
    }

    /// Sends a request that has one reply.
    pub fn call(&self, body: request::Body) -> Result<Reply, Failure> {
        self.gather(body, |last: &mut Reply, reply| {
            *last = reply;
            Ok(())
        })
    }

    /// Like `call`, but it neither retries nor waits long, and says nothing meanwhile.
    pub fn call_once(&self, body: request::Body) -> Result<Reply, Failure> {
        let quiet = self.patience.quiet;
        self.clone().with_patience(Patience { away: Duration::ZERO, silent: quiet, quiet }).call(body)
    }
}

/// For a reply of another kind than its request calls for.
pub fn unexpected_reply() -> Failure {
    Code::Protocol.because("the controller's answer does not fit the request; check that both run the same release")
}

/// Writes a line on standard error, under the name by which the program was started.
fn say(text: &str) {
    let started_as = std::env::args_os().next().unwrap_or_default();
    let name = Path::new(&started_as).file_name().unwrap_or("drover".as_ref());
    // There is nowhere to report that standard error is closed.
    let _ = io::stderr().write_all(format!("{}: {text}\n", name.display()).as_bytes());
}
