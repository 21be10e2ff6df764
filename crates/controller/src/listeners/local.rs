//! The Unix socket, for commands on this machine. Anyone may connect, and the kernel says who it is.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use drover_model::{Failure, Identity};
use drover_net::{Connection, Relay};
use drover_wire::command::Reply;
use drover_wire::frame::{self, FrameError};
use drover_wire::{ClusterDir, Hello, Opening, with_socket_path};
use prost::Message;
use tokio::net::{UnixListener, UnixStream};

use crate::requests::{self, Origin, Trust};
use crate::shared::Shared;

/// The controller's name among the daemons of a directory.
pub const NAME: &str = "controller";
/// Requests up to this size, which takes in any cancellation, never wait for memory.
const UNCOUNTED_BYTES: usize = 8 << 10;

/// It stays bound while this controller goes in and out of control.
pub struct Socket {
    listener: std::os::unix::net::UnixListener,
    path: PathBuf,
}

impl Socket {
    /// The caller holds the pid file, so a socket that is already there is stale.
    pub fn bind(dir: &ClusterDir, has_standbys: bool) -> anyhow::Result<Self> {
        for stale in [dir.socket(NAME), dir.spare_socket()] {
            drop(fs::remove_file(stale));
        }
        let path = if has_standbys { dir.spare_socket() } else { dir.socket(NAME) };
        let bind = || {
            let listener = with_socket_path(&path, |path| UnixListener::bind(path))?;
            fs::set_permissions(&path, Permissions::from_mode(0o666))?;
            listener.into_std()
        };
        Ok(Self { listener: bind().with_context(|| format!("cannot listen on {}", path.display()))?, path })
    }

    /// For the runtime that calls this.
    pub fn listen(&self) -> io::Result<UnixListener> {
        UnixListener::from_std(self.listener.try_clone()?)
    }

    /// Commands stop coming.
    pub fn withdraw(&self) {
        drop(fs::remove_file(&self.path));
    }
}

pub async fn listen(listener: UnixListener, shared: Arc<Shared>) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => accept(stream, &shared),
            Err(error) => super::pause_after(error).await,
        }
    }
}

fn accept(stream: UnixStream, shared: &Arc<Shared>) {
    let Ok((uid, gid, groups)) = drover_sys::peer_identity(&stream) else { return };
    let share = match shared.quotas.connect(uid, shared.callers.own_uid) {
        Ok(share) => share,
        Err(failure) => return turn_away(&stream, &failure.into()),
    };
    let shared = shared.clone();
    tokio::spawn(async move {
        let mut connection = Connection::new(stream);
        if let Err(Some(failure)) = converse(&shared, &mut connection, Identity { uid, gid, groups }).await {
            drop(requests::send(&mut connection.writer, &failure.into()).await);
        }
        drop(share);
    });
}

/// Says why in one write, which a new socket always has room for, so that the descriptor is free at once.
fn turn_away(stream: &UnixStream, reply: &Reply) {
    let mut bytes = Vec::new();
    if frame::append(&mut bytes, &Hello::ours()).and_then(|()| frame::append(&mut bytes, reply)).is_ok() {
        let _ = rustix::net::send(stream, &bytes, rustix::net::SendFlags::NOSIGNAL);
    }
}

/// Ends with the failure that the command should be told, if it is still there to hear one.
async fn converse(
    shared: &Arc<Shared>,
    connection: &mut Connection,
    identity: Identity,
) -> Result<(), Option<Failure>> {
    let gone = |_: FrameError| None;
    connection.writer.queue(&Hello::ours()).map_err(gone)?;
    let hello = requests::receive(connection.reader.read_raw(Hello::MAX_BYTES)).await?;
    let hello = Hello::decode(hello).map_err(|error| requests::unreadable(error.into()))?;
    hello.shared_protocol().inspect_err(|failure| {
        shared.mismatches.note(&format!("A command of uid {} was refused: {}", identity.uid, failure.detail));
    })?;
    // A command that has sent its request already gets our hello with the reply, and so is woken only once.
    if !connection.reader.has_input() {
        connection.writer.flush().await.map_err(gone)?;
    }
    let origin = Origin { identity, release: hello.release, trust: Trust::Full, route: drover_control::Route::Direct };
    loop {
        let size = requests::receive(connection.reader.next_size(frame::MAX_BYTES)).await?;
        let memory = match size {
            ..=UNCOUNTED_BYTES => None,
            _ => Some(shared.quotas.request_bytes.take(origin.identity.uid, size).await),
        };
        let request = requests::receive(connection.reader.read_raw(frame::MAX_BYTES)).await?;
        if let Some(Opening { open, .. }) = Opening::in_request(&request) {
            let node = shared.relay.dial(origin.identity, &open, &request).await?;
            drop((memory, open, request));
            Relay::carry(connection, node).await;
            return Ok(());
        }
        requests::answer(shared, &origin, &request, connection).await.map_err(gone)?;
    }
}
