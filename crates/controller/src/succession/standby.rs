//! What a controller that is not in control tells commands and agents.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use drover_model::{Code, Failure};
use drover_net::{Authority, Connection, Porter};
use drover_sys::successor::appoint;
use drover_sys::users::own_uid;
use drover_wire::Hello;
use drover_wire::command::{Reply, Request, Restart, reply, request};
use drover_wire::frame::FrameError;
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tracing::warn;

use crate::daemon::Post;
use crate::listeners::pause_after;
use crate::shared::{lock, off_loop};
use crate::site;

const MAX_COMMANDS: usize = 64;
const MAX_HANDSHAKES: usize = 1024;
const COMMAND_PATIENCE: Duration = Duration::from_secs(2);
/// An agent that has waited so long hears the reason afresh.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
/// So that `drover doctor` compares what this controller would run with.
const READ_CONFIG_EVERY: Duration = Duration::from_secs(5);

/// Why this controller is not in control, and whether that is as it should be.
pub struct Reason(Mutex<(Failure, bool)>);

impl Reason {
    pub fn new(why: &str) -> Self {
        Self(Mutex::new((Code::Unreachable.because(why), false)))
    }

    /// Says whether it is news.
    pub(super) fn set(&self, why: Failure, is_healthy: bool) -> bool {
        let new = (why, is_healthy);
        std::mem::replace(&mut *lock(&self.0), new.clone()) != new
    }
}

/// Answers until its runtime is dropped, which tells the agents that wait here to dial again.
pub async fn answer(post: Arc<Post>, reason: Arc<Reason>) -> anyhow::Result<()> {
    tokio::spawn(to_commands(post.socket.listen()?, post.clone(), reason.clone()));
    tokio::spawn(to_agents(post.port.listen()?, post.clone(), reason));
    let mut complaint = String::new();
    loop {
        sleep(READ_CONFIG_EVERY).await;
        let dir = post.dir.clone();
        match tokio::task::spawn_blocking(move || site::read(&dir)).await? {
            Ok(config) => post.roster.set_config(config),
            Err(failure) if failure.detail == complaint => {}
            Err(failure) => {
                warn!("this standby keeps its last configuration: {}", failure.detail);
                complaint = failure.detail;
            }
        }
    }
}

async fn to_commands(listener: UnixListener, post: Arc<Post>, reason: Arc<Reason>) {
    let turns = Arc::new(Semaphore::new(MAX_COMMANDS));
    while let Ok(turn) = turns.clone().acquire_owned().await {
        match listener.accept().await {
            Ok((stream, _)) => {
                let (post, reason) = (post.clone(), reason.clone());
                tokio::spawn(
                    async move { drop((timeout(COMMAND_PATIENCE, tell(stream, &post, &reason)).await, turn)) },
                );
            }
            Err(error) => pause_after(error).await,
        }
    }
}

async fn tell(stream: UnixStream, post: &Post, reason: &Reason) -> Result<(), FrameError> {
    let (uid, ..) = drover_sys::peer_identity(&stream)?;
    let mut command = Connection::new(stream);
    command.writer.send(&Hello::ours()).await?;
    command.reader.read_raw(Hello::MAX_BYTES).await?;
    // The only requests that a standby answers are short.
    let body = command.reader.read::<Request>(Hello::MAX_BYTES).await.ok().and_then(|request| request.body);
    let (why, is_healthy) = lock(&reason.0).clone();
    let reply: Reply = match body {
        Some(request::Body::Ping(_)) if is_healthy => reply::Body::Pong(post.roster.pong()).into(),
        Some(request::Body::Restart(Restart { node, release })) if node.is_empty() && [0, own_uid()].contains(&uid) => {
            let link = post.dir.bin().join("drover");
            let appointed = off_loop(move || appoint(&link, &release).map_err(|why| Code::Other.because(why))).await;
            appointed.map_or_else(Reply::from, |()| reply::Body::Done(Default::default()).into())
        }
        _ => why.into(),
    };
    command.writer.send(&reply).await
}

async fn to_agents(listener: TcpListener, post: Arc<Post>, reason: Arc<Reason>) {
    let (handshakes, mut porter) = (Arc::new(Semaphore::new(MAX_HANDSHAKES)), None);
    loop {
        let stream: TcpStream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                pause_after(error).await;
                continue;
            }
        };
        // A machine that has never had the cluster's key cannot say anything.
        if porter.is_none() && post.dir.authority().exists() {
            porter = Authority::open(&post.dir).and_then(|authority| Porter::new(&authority)).ok();
        }
        let (Some(porter), Ok(handshake)) = (porter.clone(), handshakes.clone().try_acquire_owned()) else { continue };
        let why = lock(&reason.0).0.clone();
        tokio::spawn(async move {
            let told = porter.explain(stream, &why).await;
            drop(handshake);
            if let Ok(mut agent) = told {
                drop(timeout(LONGEST_WAIT, agent.reader.closed()).await);
            }
        });
    }
}
