//! Starting, going in and out of control, and stopping.

use std::fs::DirBuilder;
use std::num::NonZero;
use std::os::unix::fs::DirBuilderExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Context;
use drover_config::{Config, Database};
use drover_net::NetError;
use drover_store::{Cause, Location, StoreError};
use drover_sys::PidFile;
use drover_wire::ClusterDir;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::runtime::{Builder, Runtime};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;
use tracing::{info, warn};

use crate::listeners::{local, remote};
use crate::requests::Dashboard;
use crate::site;
use crate::succession::{self, Candidate, Reason, Roster};
use crate::term::{self, End};

const MAX_WORKERS: usize = 8;
/// After a term that could not begin, so that another controller gets its turn.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(300);

/// What lasts as long as the process, in control or not.
pub struct Post {
    pub dir: ClusterDir,
    pub database: Option<Database>,
    pub location: Location,
    pub has_standbys: bool,
    pub port: remote::Port,
    pub socket: local::Socket,
    pub roster: Arc<Roster>,
    pub descriptors: usize,
    pub dashboard: Option<Box<dyn Dashboard>>,
    pub stop: Notify,
    pub hangup: Notify,
    is_stopping: AtomicBool,
}

/// Runs the controller of the cluster in `dir` until it is told to stop.
pub fn run(dir: ClusterDir, dashboard: Option<Box<dyn Dashboard>>) -> anyhow::Result<()> {
    drover_sys::allocator::prefer_throughput();
    let descriptors = raise_descriptor_limit();
    let make_run = DirBuilder::new().recursive(true).mode(0o755).create(dir.run());
    make_run.with_context(|| format!("cannot make {}", dir.run().display()))?;
    let pid_file = PidFile::acquire(&dir.pid_file(local::NAME)).context("cannot start the controller")?;
    let config = site::read(&dir)?;

    let runtime = Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async {
        let post = Arc::new(Post::take_up(dir, config, descriptors, dashboard)?);
        tokio::spawn(pass_on_signals(post.clone())?);
        let result = if post.location.is_shared() {
            take_turns(&post).await
        } else {
            apart(term::serve(post.clone(), None)).await.map(drop)
        };
        post.socket.withdraw();
        result
    });
    runtime.shutdown_background();
    pid_file.hold_until_exit();
    result
}

impl Post {
    fn take_up(
        dir: ClusterDir,
        config: Arc<Config>,
        descriptors: usize,
        dashboard: Option<Box<dyn Dashboard>>,
    ) -> anyhow::Result<Self> {
        let name = succession::own_host(&config)?.map_or_else(drover_sys::hostname, |host| host.name.clone());
        Ok(Self {
            database: config.database.clone(),
            location: Location::new(&dir.state(), &config),
            port: remote::Port::bind(&config)?,
            socket: local::Socket::bind(&dir, config.has_standbys())?,
            has_standbys: config.has_standbys(),
            roster: Arc::new(Roster::new(name, config)),
            dir,
            descriptors,
            dashboard,
            stop: Notify::new(),
            hangup: Notify::new(),
            is_stopping: false.into(),
        })
    }

    /// The socket goes at once, so that a `drover up` that follows does not count on this process.
    pub fn begin_to_stop(&self) {
        self.socket.withdraw();
        self.is_stopping.store(true, Ordering::Relaxed);
        self.stop.notify_one();
    }
}

fn pass_on_signals(post: Arc<Post>) -> std::io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        loop {
            tokio::select! {
                _ = terminate.recv() => break,
                _ = interrupt.recv() => break,
                _ = hangup.recv() => post.hangup.notify_one(),
            }
        }
        post.begin_to_stop();
    })
}

/// Stands by, serves while it has the lease, and stands by again.
async fn take_turns(post: &Arc<Post>) -> anyhow::Result<()> {
    let mut candidate = Candidate::new(&post.dir, &post.location, &post.roster.config(), post.roster.clone())?;
    let (mut why, mut pause) = ("the controller is waiting for its database".to_owned(), Duration::ZERO);
    let mut has_served = false;
    while !post.is_stopping.load(Ordering::Relaxed) {
        let reason = Arc::new(Reason::new(&why));
        let term = tokio::select! {
            term = candidate.win(&reason, pause) => term?,
            ended = apart(succession::answer(post.clone(), reason.clone())) => return ended,
            () = post.stop.notified() => break,
        };
        // Like a controller that starts, it goes by its files as they are now.
        if let Ok(config) = site::read(&post.dir) {
            post.roster.set_config(config);
        }
        let end = tokio::select! {
            end = apart(term::serve(post.clone(), Some(term))) => end,
            why = candidate.hold(term) => Ok(End::Deposed(why)),
        };
        candidate.resign(term, if let Ok(End::HandedOver(name)) = &end { Some(name.clone()) } else { None }).await;
        has_served |= end.is_ok();
        pause = if end.is_ok() { Duration::ZERO } else { PAUSE_AFTER_FAILURE };
        why = match end {
            Ok(End::Stopped) => return Ok(()),
            Ok(End::HandedOver(name)) => format!("{name} is taking over"),
            Ok(End::Deposed(why)) => why,
            Err(error) if has_served || may_pass(&error) => format!("{error:#}"),
            Err(error) => return Err(error),
        };
        warn!("no longer in control, and running jobs go on: {why}");
    }
    info!("this standby stops");
    Ok(())
}

/// Whether a term failed to begin for some reason other than a mistake that must be put right.
fn may_pass(error: &anyhow::Error) -> bool {
    let is_passing = |cause: &Cause| matches!(cause, Cause::Away(_) | Cause::Deposed | Cause::Locked | Cause::Full);
    error.downcast_ref::<StoreError>().is_some_and(|error| is_passing(&error.cause))
        || error.downcast_ref::<NetError>().is_some_and(NetError::is_outage)
}

/// Runs `work` on a runtime of its own. When it ends or is dropped, so does every task and connection that it began.
async fn apart<T: Send + 'static>(work: impl Future<Output = anyhow::Result<T>> + Send + 'static) -> anyhow::Result<T> {
    struct Abandoned(Option<Runtime>);
    impl Drop for Abandoned {
        fn drop(&mut self) {
            // A look-up that hangs in a directory server must not hold anything up.
            self.0.take().into_iter().for_each(Runtime::shutdown_background);
        }
    }
    // The other half of the cores is for commits, listings and the commands themselves.
    let workers = (std::thread::available_parallelism().map_or(1, NonZero::get) / 2).clamp(1, MAX_WORKERS);
    let runtime = Builder::new_multi_thread().worker_threads(workers).enable_all().build()?;
    let (working, _runtime) = (runtime.spawn(work), Abandoned(Some(runtime)));
    working.await.context("the controller has failed")?
}

/// Every node and every waiting command holds a descriptor. Returns the limit now in force.
fn raise_descriptor_limit() -> usize {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let limit =
        if setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).is_ok() { maximum } else { current };
    limit.unwrap_or(u64::MAX).min(1 << 20) as usize
}
