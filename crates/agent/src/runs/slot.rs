//! Supervisors, as the agent holds them. Each has a marker, `N.run`, and a socket, `N.sock`, in the spool.

use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use drover_net::{Connection, FrameReader};
use drover_supervisor::protocol::command::Body;
use drover_supervisor::protocol::{Command, Handover, Record};
use drover_supervisor::{Marker, Socket, Zygote, kill_orphans, send_with};
use drover_wire::agent::Outcome;
use drover_wire::frame::{self, MAX_BYTES};
use drover_wire::with_socket_path;
use tokio::io::{AsyncWriteExt, Interest};
use tokio::net::unix::OwnedWriteHalf;
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::mpsc::{self, Receiver, Sender};
use tokio::time::{Instant, timeout_at};
use tracing::warn;

use crate::agent::Message;
use crate::folders;

const MARKER: &str = ".run";
const SOCKET: &str = ".sock";
/// Further commands are dropped while a supervisor leaves this many unread.
const MAX_UNSENT: usize = 4096;
/// With this many unread, it is given no more connections.
const BEHIND: usize = 64;
/// After this, a supervisor that has not greeted a new agent is known by its marker.
const GREETING_DEADLINE: Duration = Duration::from_secs(5);

pub enum News {
    Ended(Outcome),
    /// The supervisor has exited, and no process of its run is left. `record` is what its marker holds.
    Gone {
        slot: u64,
        record: Record,
    },
}

/// A command, and the socket that goes with it.
type Parcel = (Command, Option<OwnedFd>);

struct Line {
    reader: FrameReader,
    writer: OwnedWriteHalf,
}

pub struct Slot {
    pub id: u64,
    commands: Sender<Parcel>,
    /// It may be of an earlier release, so it gets no new run.
    is_adopted: bool,
}

impl Slot {
    pub fn send(&self, body: Body) {
        self.hand(body, None);
    }

    pub fn hand(&self, body: Body, socket: Option<Socket>) {
        let handover = socket.as_ref().map(|socket| Handover { is_relayed: socket.is_relayed });
        let parcel = (Command { body: Some(body), handover }, socket.map(|socket| socket.descriptor));
        if let Err(TrySendError::Full(_)) = self.commands.try_send(parcel) {
            warn!("supervisor {} is not reading its commands, so one was dropped", self.id);
        }
    }

    pub fn is_behind(&self) -> bool {
        MAX_UNSENT - self.commands.capacity() >= BEHIND
    }

    pub fn is_reusable(&self) -> bool {
        !self.is_adopted && !self.commands.is_closed()
    }
}

pub struct Slots<'a> {
    folder: PathBuf,
    zygote: &'a Zygote,
    inbox: Sender<Message>,
    next_id: u64,
}

impl<'a> Slots<'a> {
    pub fn open(folder: PathBuf, zygote: &'a Zygote, inbox: Sender<Message>) -> io::Result<Self> {
        folders::make(&folder, 0o700)?;
        let next_id = folders::numbered(&folder, "", MARKER)?.into_iter().max().map_or(0, |id| id.wrapping_add(1));
        Ok(Self { folder, zygote, inbox, next_id })
    }

    fn path(&self, id: u64, suffix: &str) -> PathBuf {
        self.folder.join(format!("{id}{suffix}"))
    }

    /// Starts a supervisor, to which commands can be sent at once.
    pub fn create(&mut self) -> io::Result<Slot> {
        let id = self.next_id;
        self.next_id = id.wrapping_add(1);
        let connection = self.request(id).inspect_err(|_| self.remove_files(id))?;
        Ok(self.attend(id, Some(connection), false))
    }

    fn request(&self, id: u64) -> io::Result<Line> {
        let marker = Marker::create(&self.path(id, MARKER))?;
        let socket = self.path(id, SOCKET);
        // The socket exists before the supervisor does, so that a later agent cannot miss one that is being forked.
        let listener = with_socket_path(&socket, |path| UnixListener::bind(path))?;
        let connection = connect(&socket)?;
        self.zygote.request(listener.as_fd(), &marker).map(|()| connection)
    }

    /// The supervisors, living or not, that have a run of this boot. The others are removed.
    pub async fn adopt(&mut self, boot_id: &str) -> io::Result<Vec<(Slot, Record)>> {
        let mut connections = Vec::new();
        for id in folders::numbered(&self.folder, "", MARKER)? {
            let connection = connect(&self.path(id, SOCKET)).map(Some).or_else(|error| match error.kind() {
                io::ErrorKind::ConnectionRefused | io::ErrorKind::NotFound => Ok(None),
                _ => Err(error),
            });
            connections.push((id, connection?));
        }
        let deadline = Instant::now() + GREETING_DEADLINE;
        let mut adopted = Vec::new();
        for (id, mut connection) in connections {
            let greeting = async { connection.as_mut()?.reader.read::<Record>(MAX_BYTES).await.ok() };
            let greeting = timeout_at(deadline, greeting).await.ok().flatten();
            let record = greeting.unwrap_or_else(|| Marker::read(&self.path(id, MARKER)));
            if record.key.is_some() && record.boot_id == boot_id {
                adopted.push((self.attend(id, connection, true), record));
            } else {
                self.remove_files(id);
            }
        }
        Ok(adopted)
    }

    fn attend(&self, id: u64, connection: Option<Line>, is_adopted: bool) -> Slot {
        let (commands, unsent) = mpsc::channel(MAX_UNSENT);
        let (marker, inbox) = (self.path(id, MARKER), self.inbox.clone());
        tokio::spawn(async move {
            match connection {
                Some(connection) => relay(connection, unsent, &inbox).await,
                None => drop(unsent),
            }
            // A supervisor that was dismissed has no marker, and nobody is waiting for this news.
            let record = Marker::read(&marker);
            if let (Some(session), None) = (record.session.clone(), &record.outcome) {
                let _ = tokio::task::spawn_blocking(move || kill_orphans(session)).await;
            }
            if record.outcome.is_none() && !record.cgroups.is_empty() {
                let cgroups = record.cgroups.clone();
                let _ = tokio::task::spawn_blocking(move || drover_cgroup::clear(&cgroups)).await;
            }
            let _ = inbox.send(Message::Supervisor(News::Gone { slot: id, record }.into())).await;
        });
        Slot { id, commands, is_adopted }
    }

    /// Dismisses a supervisor that has no run. It exits when its connection closes.
    pub fn remove(&self, slot: Slot) {
        self.remove_files(slot.id);
    }

    fn remove_files(&self, id: u64) {
        // The marker goes last, since it is how leftovers are found.
        for suffix in [SOCKET, MARKER] {
            let _ = fs::remove_file(self.path(id, suffix));
        }
    }
}

fn connect(socket: &Path) -> io::Result<Line> {
    let stream = with_socket_path(socket, |path| UnixStream::connect(path))?;
    stream.set_nonblocking(true)?;
    let (source, writer) = tokio::net::UnixStream::from_std(stream)?.into_split();
    Ok(Line { reader: Connection::new(tokio::io::join(source, tokio::io::sink())).reader, writer })
}

/// Passes commands down and outcomes up, until either side lets go.
async fn relay(Line { mut reader, mut writer }: Line, mut commands: Receiver<Parcel>, inbox: &Sender<Message>) {
    let down = async {
        let mut batch = Vec::new();
        while commands.recv_many(&mut batch, MAX_UNSENT).await > 0 && post(&mut writer, &mut batch).await.is_ok() {}
    };
    let up = async {
        while let Ok(record) = reader.read::<Record>(MAX_BYTES).await {
            if let Some(outcome) = record.outcome {
                let _ = inbox.send(Message::Supervisor(News::Ended(outcome).into())).await;
            }
        }
    };
    tokio::select! { biased; () = up => {}, () = down => {} }
}

/// A socket goes with or before the first byte of its command, in as few writes as that allows.
async fn post(writer: &mut OwnedWriteHalf, batch: &mut Vec<Parcel>) -> io::Result<()> {
    let mut bytes = Vec::new();
    for (command, socket) in batch.drain(..) {
        frame::append(&mut bytes, &command).map_err(io::Error::other)?;
        if let Some(socket) = socket {
            let line = writer.as_ref();
            let sent = line.async_io(Interest::WRITABLE, || Ok(send_with(line, &bytes, &[socket.as_fd()])?)).await?;
            bytes.drain(..sent);
        }
    }
    writer.write_all(&bytes).await
}
