//! The node daemon: sockets and processes around `node`.

mod accounts;
mod agent;
mod boots;
mod commands;
mod configuration;
mod containment;
mod folders;
mod gpus;
mod hardware;
mod hooks;
mod inspection;
mod link;
mod renewal;
mod runs;
mod self_test;
mod staging;
mod streams;

use std::time::Duration;

use anyhow::Context;
use drover_net::Credentials;
use drover_supervisor::Zygote;
use drover_sys::PidFile;
use drover_wire::ClusterDir;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::agent::Agent;
pub use crate::hardware::detect_hardware;
pub use crate::inspection::reader;
pub use crate::staging::stager;

/// How long an idle agent waits for its zygote and supervisors to leave before it does.
const LEAVING_PATIENCE: Duration = Duration::from_secs(2);

/// What an agent is told to say of itself.
#[derive(Debug, Default)]
pub struct Arrival {
    pub booted: bool,
    /// The rest of a NodeName line, for a dynamic node.
    pub description: Option<String>,
}

/// Runs the agent of `node` until it is told to stop. Call this before any thread exists.
pub fn run(dir: &ClusterDir, node: &str, arrival: Arrival) -> anyhow::Result<()> {
    let dir = ClusterDir::new(std::path::absolute(dir.root())?);
    let inherited = drover_sys::successor::Inherited::find();
    // First, while this process is small and holds no key.
    let zygote = Zygote::start().context("cannot fork the process that starts jobs")?;
    inherited.reap_in_background();
    let credentials = Credentials::load(&dir, node).with_context(|| {
        format!("{node} has not joined a cluster in {}; run `drover up` or `drover join`", dir.root().display())
    })?;
    folders::make_open(&dir.run())?;
    let _pid_file =
        PidFile::acquire(&dir.pid_file(node)).with_context(|| format!("cannot start the agent of {node}"))?;
    // Jobs descend from the zygote, so they do not inherit this.
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let left_idle =
        runtime.block_on(async { Agent::start(&dir, node, arrival, credentials, &zygote).await?.serve().await });
    // This closes every connection, and does not wait for a look-up that is stuck.
    runtime.shutdown_background();
    let _ = std::fs::remove_file(dir.socket(node));
    if left_idle? {
        zygote.retire(LEAVING_PATIENCE);
    }
    Ok(())
}
