//! A supervisor's connection to whichever agent is running.
//!
//! One connection is read to its end before the next is accepted. A new agent's greeting therefore reflects every
//! command that an earlier agent sent, and that is what keeps a run from being started twice.

use std::collections::VecDeque;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use drover_wire::frame::{self, HEADER_BYTES, MAX_BYTES};
use prost::Message;
use rustix::io::Errno;
use rustix::net::{SendFlags, SocketFlags, accept_with, send};

use crate::passing::receive_with;
use crate::protocol::{Command, Record};
use crate::streams::Socket;

const READ_BYTES: usize = 32 << 10;

pub struct Link {
    listener: OwnedFd,
    connection: Option<OwnedFd>,
    room: Vec<u8>,
    received: Vec<u8>,
    /// Each came with the first bytes of its command.
    passed: VecDeque<OwnedFd>,
}

pub enum Arrival {
    Connected,
    Commands(Vec<(Command, Option<Socket>)>),
}

impl Link {
    pub fn new(listener: OwnedFd) -> Self {
        Self { listener, connection: None, room: vec![0; READ_BYTES], received: Vec::new(), passed: VecDeque::new() }
    }

    pub fn is_connected(&self) -> bool {
        self.connection.is_some()
    }

    /// Call when it polls as readable.
    pub fn receive(&mut self) -> Result<Arrival, Errno> {
        let Some(connection) = &self.connection else {
            self.connection = Some(accept_with(&self.listener, SocketFlags::CLOEXEC)?);
            return Ok(Arrival::Connected);
        };
        let commands = match receive_with(connection, &mut self.room) {
            Ok((size @ 1.., descriptors)) => {
                self.received.extend_from_slice(&self.room[..size]);
                self.passed.extend(descriptors);
                self.take_commands()
            }
            Ok((0, _)) | Err(_) => None,
        };
        if commands.is_none() {
            self.connection = None;
            self.received.clear();
            self.passed.clear();
        }
        Ok(Arrival::Commands(commands.unwrap_or_default()))
    }

    /// The commands that have come whole, or `None` if the bytes make no sense.
    fn take_commands(&mut self) -> Option<Vec<(Command, Option<Socket>)>> {
        let mut commands = Vec::new();
        let mut rest = &self.received[..];
        while let Some((header, body)) = rest.split_first_chunk::<HEADER_BYTES>() {
            let size = frame::body_size(*header, MAX_BYTES).ok()?;
            let Some((body, after)) = body.split_at_checked(size) else { break };
            let command = Command::decode(body).ok()?;
            let socket = command.handover.and_then(|handover| {
                Some(Socket { descriptor: self.passed.pop_front()?, is_relayed: handover.is_relayed })
            });
            commands.push((command, socket));
            rest = after;
        }
        self.received.drain(..self.received.len() - rest.len());
        Some(commands)
    }

    /// An agent that has gone misses this, and its successor is greeted with the same.
    pub fn send(&self, record: &Record) {
        let mut bytes = Vec::new();
        if let (Some(connection), Ok(())) = (&self.connection, frame::append(&mut bytes, record)) {
            // At most two small records are ever unread, so this does not block.
            let _ = send(connection, &bytes, SendFlags::NOSIGNAL);
        }
    }
}

impl AsFd for Link {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.connection.as_ref().unwrap_or(&self.listener).as_fd()
    }
}
