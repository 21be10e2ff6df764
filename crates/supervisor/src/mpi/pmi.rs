//! The sockets of the ranks that speak PMI-1 or PMI-2.

use std::collections::BTreeMap;
use std::io;
use std::net::TcpListener;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;

use drover_pmi::protocol::message::Body;
use drover_pmi::{ClientId, Effect, Server, World};
use drover_sys::loopback;
use rustix::event::PollFlags;
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags, recv, send};

use super::{Mail, Socket, unconnected};
use crate::poll::Waits;
use crate::serve::Source;

/// Further connections are closed at once.
const CONNECTIONS_PER_TASK: usize = 8;
/// Requests are small, and this bounds the answers to one read.
const READ_BYTES: usize = 4 << 10;

pub struct Pmi {
    server: Server,
    listener: Option<TcpListener>,
    sockets: BTreeMap<ClientId, OwnedFd>,
    max_sockets: usize,
    last_client: ClientId,
}

impl Pmi {
    pub fn new(world: World, listener: Option<TcpListener>, tasks: usize) -> Self {
        let max_sockets = CONNECTIONS_PER_TASK * tasks;
        Self { server: Server::new(world), listener, sockets: BTreeMap::new(), max_sockets, last_client: 0 }
    }

    /// Returns the task's end.
    pub fn socket_for(&mut self, rank: u32) -> io::Result<OwnedFd> {
        let (ours, theirs) = UnixStream::pair()?;
        self.add(ours.into(), Some(rank));
        Ok(theirs.into())
    }

    fn add(&mut self, socket: OwnedFd, rank: Option<u32>) {
        if self.sockets.len() < self.max_sockets {
            self.last_client += 1;
            self.sockets.insert(self.last_client, socket);
            self.server.on_connected(self.last_client, rank);
        }
    }

    pub fn watch<'a>(&'a self, waits: &mut Waits<'a, Source>) {
        let port = self.listener.iter().map(|listener| (Socket::PmiPort, listener.as_fd()));
        let ranks = self.sockets.iter().map(|(&client, socket)| (Socket::Rank(client), socket.as_fd()));
        port.chain(ranks).for_each(|(name, socket)| waits.add(Source::Mpi(name), socket, PollFlags::IN));
    }

    pub(super) fn admit(&mut self, owner: u32, mail: &mut Mail) {
        match self.listener.as_ref().map(|listener| loopback::accept(listener, owner)) {
            Some(Ok(streams)) => streams.into_iter().for_each(|stream| self.add(stream.into(), None)),
            Some(Err(error)) => {
                self.listener = None;
                mail.post(false, Body::Failure(unconnected(&error)));
            }
            None => {}
        }
    }

    pub(super) fn read(&mut self, client: ClientId, mail: &mut Mail) {
        let Some(socket) = self.sockets.get(&client) else { return };
        let mut buffer = [0; READ_BYTES];
        match recv(socket, &mut buffer, RecvFlags::DONTWAIT) {
            Ok((count @ 1.., _)) => self.server.on_bytes(client, &buffer[..count]),
            Err(Errno::AGAIN | Errno::INTR) => {}
            Ok(_) | Err(_) => self.close(client),
        }
        self.act(mail);
    }

    pub(super) fn deliver(&mut self, body: Body, mail: &mut Mail) {
        self.server.on_message(body);
        self.act(mail);
    }

    fn act(&mut self, mail: &mut Mail) {
        for effect in self.server.take_effects() {
            match effect {
                Effect::Write(client, bytes) => {
                    // A client reads each answer before it asks again, so only one that is broken lets its socket fill.
                    let write = |socket| send(socket, &bytes, SendFlags::DONTWAIT | SendFlags::NOSIGNAL);
                    if self.sockets.get(&client).map(write) != Some(Ok(bytes.len())) {
                        self.close(client);
                    }
                }
                Effect::Close(client) => self.close(client),
                Effect::ToHub(body) => mail.post(false, body),
            }
        }
    }

    fn close(&mut self, client: ClientId) {
        self.sockets.remove(&client);
        self.server.on_closed(client);
    }
}
