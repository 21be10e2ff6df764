//! Starting and stopping.

use std::fs::{self, DirBuilder};
use std::num::NonZero;
use std::os::unix::fs::DirBuilderExt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use drover_config::Config;
use drover_control::Control;
use drover_model::RELEASE;
use drover_net::{Authority, Gate};
use drover_store::Store;
use drover_sys::PidFile;
use drover_wire::ClusterDir;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;
use tracing::{info, warn};

use crate::listeners::{local, remote};
use crate::owner::{self, Input, Owner};
use crate::shared::{Shared, now};
use crate::{requests, site};

const MAX_WORKERS: usize = 8;
/// For the replies to the last commit to reach their sockets.
const PARTING_TIME: Duration = Duration::from_millis(20);

/// Runs the controller of the cluster in `dir` until it is told to stop.
pub fn run(dir: ClusterDir) -> anyhow::Result<()> {
    let descriptors = raise_descriptor_limit();
    let make_run = DirBuilder::new().recursive(true).mode(0o755).create(dir.run());
    make_run.with_context(|| format!("cannot make {}", dir.run().display()))?;
    let _pid_file = PidFile::acquire(&dir.pid_file(local::NAME)).context("cannot start the controller")?;
    let config = site::read(&dir)?;

    // The other half of the cores is for commits, listings and the commands themselves.
    let workers = (std::thread::available_parallelism().map_or(1, NonZero::get) / 2).clamp(1, MAX_WORKERS);
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build()?;
    let result = runtime.block_on(serve(&dir, config, descriptors));
    // A look-up that hangs in a directory server must not hold up the exit.
    runtime.shutdown_background();
    result
}

async fn serve(dir: &ClusterDir, config: Arc<Config>, descriptors: usize) -> anyhow::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut hangup = signal(SignalKind::hangup())?;
    let port = remote::Port::bind(&config)?;
    let authority = Arc::new(Authority::open(dir)?);
    let gate = Gate::new(authority.clone())?;

    let mut store = Store::open(&dir.state())?;
    let stored = store.load(now(), config.min_job_age)?;
    info!("Drover {RELEASE} controls {} on {port}, with {} jobs", config.cluster_name, stored.jobs.len());
    let mut control = Control::restore(config, stored, now());
    let first = control.take_batch(now()).expect("a restored control has a first batch");
    store.commit(&first.changes)?;

    let (inputs, queue) = mpsc::channel(owner::QUEUE_LENGTH);
    let shared = Arc::new(Shared::new(dir, authority, &port, inputs, first.view, store.reader()?, descriptors)?);
    crate::filters::adopt(&shared);
    let mut owner = tokio::spawn(Owner::new(shared.clone(), store, queue)?.run(control, first.effects));
    let listeners = [
        tokio::spawn(local::listen(local::bind(dir)?, shared.clone())),
        tokio::spawn(crate::archive::keep_tidy(shared.clone())),
        tokio::spawn(remote::listen(port, gate, shared.clone())),
    ];

    loop {
        tokio::select! {
            _ = terminate.recv() => break,
            _ = interrupt.recv() => break,
            () = shared.shutdown.notified() => break,
            _ = hangup.recv() => drop(tokio::spawn(reconfigure(shared.clone()))),
            result = &mut owner => return result.context("the controller has failed"),
        }
    }
    info!("stopping; running jobs go on");
    listeners.iter().for_each(tokio::task::JoinHandle::abort);
    drop(fs::remove_file(dir.socket(local::NAME)));
    shared.tell(Input::Stop).await;
    owner.await?;
    tokio::time::sleep(PARTING_TIME).await;
    Ok(())
}

async fn reconfigure(shared: Arc<Shared>) {
    if let Err(failure) = requests::reconfigure_unasked(&shared).await {
        warn!("SIGHUP changed nothing: {failure}");
    }
}

/// Every node and every waiting command holds a descriptor. Returns the limit now in force.
fn raise_descriptor_limit() -> usize {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let limit =
        if setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).is_ok() { maximum } else { current };
    limit.unwrap_or(u64::MAX).min(1 << 20) as usize
}
