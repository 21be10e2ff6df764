//! The socket on which this machine's commands reach the controller.

mod quota;
mod upstream;

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use drover_model::{Code, Failure, Identity};
use drover_net::{Connection, Credentials};
use drover_wire::command::{Forwarded, Reply};
use drover_wire::frame::{FrameError, MAX_BYTES};
use drover_wire::{ClusterDir, Hello, with_socket_path};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tracing::warn;

use self::quota::{Quotas, Share};
use self::upstream::Upstream;

/// How long a command may take to begin a message, and then to finish it.
const IDLE_DEADLINE: Duration = Duration::from_secs(60);
/// How long a command that is being turned away has to read why.
const REFUSAL_DEADLINE: Duration = Duration::from_secs(1);
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(200);

/// Binds the socket and serves it in the background. The caller holds the node's pid file.
pub fn listen(
    dir: &ClusterDir,
    node: &str,
    credentials: Credentials,
    in_touch: watch::Receiver<bool>,
) -> anyhow::Result<()> {
    let path = dir.socket(node);
    let _ = fs::remove_file(&path);
    let listener = with_socket_path(&path, |path| UnixListener::bind(path))
        .and_then(|listener| fs::set_permissions(&path, Permissions::from_mode(0o666)).map(|()| listener))
        .with_context(|| format!("cannot listen on {}", path.display()))?;
    tokio::spawn(accept(listener, Arc::new(Upstream::new(node, credentials, in_touch))));
    Ok(())
}

async fn accept(listener: UnixListener, upstream: Arc<Upstream>) {
    let mut quotas = Quotas::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => admit(stream, &mut quotas, &upstream).await,
            Err(error) => {
                warn!("cannot accept a command's connection: {error}");
                sleep(PAUSE_AFTER_ERROR).await;
            }
        }
    }
}

async fn admit(stream: UnixStream, quotas: &mut Quotas, upstream: &Arc<Upstream>) {
    let Ok((uid, gid, groups)) = drover_sys::peer_identity(&stream) else { return };
    let mut command = Connection::new(stream);
    let _ = command.writer.queue(&Hello::ours());
    match quotas.admit(uid) {
        Ok(share) => {
            let upstream = upstream.clone();
            tokio::spawn(async move {
                let served = serve(&mut command, Identity { uid, gid, groups }, &share, &upstream).await;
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

/// Ends with what the command should be told, if anything.
async fn serve(
    command: &mut Connection,
    caller: Identity,
    share: &Share,
    upstream: &Upstream,
) -> Result<(), Option<Failure>> {
    in_time(command.writer.flush()).await?;
    let hello: Hello = in_time(command.reader.read(Hello::MAX_BYTES)).await?;
    hello.shared_protocol()?;
    let mut forwarded = Forwarded { caller: Some(caller), release: hello.release, request: Vec::new() };
    loop {
        let size = in_time(command.reader.next_size(MAX_BYTES)).await?;
        let room = share.reserve(size).await;
        forwarded.request = in_time(command.reader.read_raw(MAX_BYTES)).await?.into();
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
