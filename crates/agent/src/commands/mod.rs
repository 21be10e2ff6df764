//! The socket on which this machine's commands reach the controller, and the supervisors of steps.

mod quota;
mod upstream;

use std::fs::{self, Permissions};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use drover_model::{Code, Failure, Identity};
use drover_net::{Connection, Relay};
use drover_wire::command::{Forwarded, Reply};
use drover_wire::frame::{FrameError, MAX_BYTES};
use drover_wire::{ClusterDir, Hello, Opening, with_socket_path};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::mpsc::Sender;
use tokio::time::{sleep, timeout};
use tracing::warn;

use self::quota::{Quotas, Share};
pub use self::upstream::Upstream;
use crate::agent::Message;
use crate::streams::Caller;

/// How long a command may take to begin a message, and then to finish it.
const IDLE_DEADLINE: Duration = Duration::from_secs(60);
/// How long a command that is being turned away has to read why.
const REFUSAL_DEADLINE: Duration = Duration::from_secs(1);
pub const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(200);

/// Binds the socket and serves it in the background. The caller holds the node's pid file.
pub fn listen(dir: &ClusterDir, upstream: Arc<Upstream>, inbox: Sender<Message>) -> anyhow::Result<()> {
    let path = dir.socket(upstream.node());
    let _ = fs::remove_file(&path);
    let listener = with_socket_path(&path, |path| UnixListener::bind(path))
        .and_then(|listener| fs::set_permissions(&path, Permissions::from_mode(0o666)).map(|()| listener))
        .with_context(|| format!("cannot listen on {}", path.display()))?;
    tokio::spawn(accept(listener, upstream, inbox));
    Ok(())
}

async fn accept(listener: UnixListener, upstream: Arc<Upstream>, inbox: Sender<Message>) {
    let mut quotas = Quotas::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => admit(stream, &mut quotas, &upstream, &inbox).await,
            Err(error) => {
                warn!("cannot accept a command's connection: {error}");
                sleep(PAUSE_AFTER_ERROR).await;
            }
        }
    }
}

async fn admit(stream: UnixStream, quotas: &mut Quotas, upstream: &Arc<Upstream>, inbox: &Sender<Message>) {
    let Ok((uid, gid, groups)) = drover_sys::peer_identity(&stream) else { return };
    let Ok(socket) = stream.as_fd().try_clone_to_owned() else { return };
    let mut command = Connection::new(stream);
    let _ = command.writer.queue(&Hello::ours());
    match quotas.admit(uid) {
        Ok(share) => {
            let (upstream, inbox) = (upstream.clone(), inbox.clone());
            tokio::spawn(async move {
                let served =
                    serve(&mut command, socket, Identity { uid, gid, groups }, &share, &upstream, &inbox).await;
                if let Err(Some(failure)) = served {
                    refuse(command, failure).await;
                }
            });
        }
        // A new socket takes this at once.
        Err(failure) => refuse(command, failure).await,
    }
}

async fn refuse(mut command: Connection, failure: Failure) {
    let _ = timeout(REFUSAL_DEADLINE, command.writer.send(&Reply::from(failure))).await;
}

/// Ends with what the command should be told, if anything. `socket` is a copy of its own, for a supervisor.
async fn serve(
    command: &mut Connection,
    socket: OwnedFd,
    caller: Identity,
    share: &Share,
    upstream: &Upstream,
    inbox: &Sender<Message>,
) -> Result<(), Option<Failure>> {
    in_time(command.writer.flush()).await?;
    let hello: Hello = in_time(command.reader.read(Hello::MAX_BYTES)).await?;
    hello.shared_protocol()?;
    let mut forwarded = Forwarded { caller: Some(caller), release: hello.release, request: Vec::new() };
    let mut socket = Some(socket);
    loop {
        let size = in_time(command.reader.next_size(MAX_BYTES)).await?;
        let room = share.reserve(size).await;
        forwarded.request = in_time(command.reader.read_raw(MAX_BYTES)).await?.into();
        match (Opening::in_request(&forwarded.request), socket.take()) {
            (Some(opening), socket) if opening.open.node == upstream.node() => {
                let socket = socket.ok_or_else(|| Code::Protocol.because("a stream needs a connection of its own"))?;
                let uid = forwarded.caller.map_or(u32::MAX, |caller| caller.uid);
                Caller::new(uid, opening.understood()?, socket, false).present(inbox).await;
                return Ok(());
            }
            (Some(Opening { open, .. }), socket) => {
                let caller = forwarded.caller.unwrap_or_default();
                let node = upstream.credentials().relay().dial(caller, &open, &forwarded.request).await?;
                drop((room, socket, open, forwarded.request));
                Relay::carry(command, node).await;
                return Ok(());
            }
            (None, _) => {}
        }
        let sent = upstream.send(&forwarded).await;
        forwarded.request = Vec::new();
        drop(room);
        let relayed = async { upstream.relay(sent?, command).await };
        if let Err(failure) = relayed.await {
            in_time(command.writer.send(&Reply::from(failure.ok_or(None)?))).await?;
        }
    }
}

async fn in_time<T>(work: impl Future<Output = Result<T, FrameError>>) -> Result<T, Option<Failure>> {
    timeout(IDLE_DEADLINE, work).await.map_err(|_| None)?.map_err(|error| match error {
        FrameError::Closed | FrameError::Io(_) => None,
        FrameError::TooLarge { .. } => Some(Code::TooLarge.because(error.to_string())),
        FrameError::Truncated | FrameError::Malformed(_) => Some(Code::Protocol.because(error.to_string())),
    })
}
