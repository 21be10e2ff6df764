//! A command at the other end of a stream.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use drover_model::Failure;
use drover_wire::channel::{CHUNK_BYTES, Channel, RESUME_SECONDS};
use drover_wire::command::{Empty, Reply, reply};
use drover_wire::frame::{self, FrameError};
use drover_wire::stream::frame::Body;
use drover_wire::stream::{Finished, Frame};
use rustix::event::PollFlags;
use rustix::net::{SendFlags, send};

/// A window's worth of tiny frames would take far more memory than the window.
const MAX_UNACKNOWLEDGED: usize = 4096;

/// A command's connection, as the agent hands it over.
pub struct Socket {
    /// It does not block.
    pub descriptor: OwnedFd,
    /// It leads to a relay, so it can break while the command lives on.
    pub is_relayed: bool,
}

/// Tells a command why its stream was not opened. A socket that has carried only hellos has room for this.
pub fn refuse(socket: impl AsFd, failure: Failure) {
    dismiss(socket, &failure.into(), None);
}

/// Tells a command, in a supervisor's place, how its step ended.
pub fn break_news(socket: impl AsFd, finished: Finished) {
    let last = Frame { serial: 0, body: Some(Body::Finished(finished)) };
    dismiss(socket, &reply::Body::Done(Empty {}).into(), Some(last));
}

fn dismiss(socket: impl AsFd, reply: &Reply, last: Option<Frame>) {
    let mut bytes = Vec::new();
    if frame::append(&mut bytes, reply).is_ok() && last.is_none_or(|last| frame::append(&mut bytes, &last).is_ok()) {
        let _ = send(socket, &bytes, SendFlags::NOSIGNAL | SendFlags::DONTWAIT);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It started the tasks, which wait for it and do not outlive it.
    Launcher,
    Watcher,
    /// It has asked one question, and is let go once it has the answer.
    Enquirer,
}

enum State {
    Connected(UnixStream),
    /// It has until then to resume.
    Away(Instant),
    Gone,
}

pub struct Peer {
    pub id: u64,
    pub role: Role,
    /// How much output it has been spared since it was last told so.
    pub missed_bytes: usize,
    state: State,
    is_relayed: bool,
    channel: Channel,
}

impl Peer {
    pub fn new(id: u64, role: Role, socket: Socket) -> Self {
        let channel = Channel::default();
        let mut peer = Self { id, role, missed_bytes: 0, state: State::Gone, is_relayed: false, channel };
        peer.connect(socket);
        peer
    }

    pub fn resume(&mut self, socket: Socket) {
        self.channel.reconnect();
        self.connect(socket);
    }

    fn connect(&mut self, socket: Socket) {
        (self.state, self.is_relayed) = (State::Connected(socket.descriptor.into()), socket.is_relayed);
        self.channel.precede(&Reply::from(reply::Body::Done(Empty {}))).expect("it is a few bytes");
    }

    pub fn send(&mut self, body: Body) {
        if self.channel.send(body).is_err() {
            self.state = State::Gone;
        }
    }

    pub fn has_room(&self) -> bool {
        self.channel.room() >= CHUNK_BYTES && self.keeps_up()
    }

    pub fn keeps_up(&self) -> bool {
        self.channel.unacknowledged() < MAX_UNACKNOWLEDGED
    }

    pub fn consume(&mut self, bytes: usize) {
        self.channel.consume(bytes);
    }

    pub fn interest(&self) -> Option<(BorrowedFd<'_>, PollFlags)> {
        let State::Connected(socket) = &self.state else { return None };
        let writing = if self.channel.wants_to_write() { PollFlags::OUT } else { PollFlags::empty() };
        Some((socket.as_fd(), PollFlags::IN | writing))
    }

    pub fn receive(&mut self) -> Vec<Body> {
        let State::Connected(socket) = &self.state else { return Vec::new() };
        let mut bodies = Vec::new();
        let result = self.channel.fill(socket).and_then(|()| {
            while let Some(body) = self.channel.take()? {
                bodies.push(body);
            }
            Ok(())
        });
        self.check(result);
        if bodies.iter().any(|body| matches!(body, Body::Gone(_))) {
            self.state = State::Gone;
        }
        bodies
    }

    /// Sends what it can, and gives up on a command that has stayed away.
    pub fn tend(&mut self) {
        match &self.state {
            State::Connected(socket) => {
                let result = self.channel.flush(socket);
                self.check(result);
            }
            State::Away(deadline) if *deadline <= Instant::now() => self.state = State::Gone,
            State::Away(_) | State::Gone => {}
        }
    }

    fn check(&mut self, result: Result<(), FrameError>) {
        if result.is_err() {
            let may_return = self.is_relayed && self.role == Role::Launcher;
            let deadline = Instant::now() + Duration::from_secs(RESUME_SECONDS);
            self.state = if may_return { State::Away(deadline) } else { State::Gone };
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        if let State::Away(deadline) = self.state { Some(deadline) } else { None }
    }

    pub fn is_gone(&self) -> bool {
        matches!(self.state, State::Gone)
    }

    /// Whether all that was sent will reach it even if the socket is closed now.
    pub fn has_everything(&self) -> bool {
        if self.is_relayed { self.channel.unacknowledged() == 0 } else { !self.channel.wants_to_write() }
    }
}
