//! A request and its replies, on a socket that never blocks.

use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;

use drover_wire::command::Reply;
use drover_wire::frame::{self, FrameError, HEADER_BYTES};
use drover_wire::{Hello, with_socket_path};
use rustix::buffer::spare_capacity;
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

use crate::Wakeup;
use crate::exchange::{Setback, checked, unreadable};

const READ_BYTES: usize = 16 << 10;

pub struct Call {
    socket: UnixStream,
    unsent: Vec<u8>,
    incoming: Vec<u8>,
    /// How the connection ended. The replies that came before are taken first.
    end: Option<FrameError>,
    peer: Option<Hello>,
}

/// A daemon whose backlog is full counts as one that is away.
pub fn connect(path: &Path) -> io::Result<UnixStream> {
    let flags = SocketFlags::CLOEXEC | SocketFlags::NONBLOCK;
    let socket = rustix::net::socket_with(AddressFamily::UNIX, SocketType::STREAM, flags, None)?;
    with_socket_path(path, |path| Ok(rustix::net::connect(&socket, &SocketAddrUnix::new(path)?)?))?;
    Ok(socket.into())
}

impl Call {
    pub fn new(socket: UnixStream, opening: &[u8]) -> Self {
        let mut call = Self { socket, unsent: opening.to_vec(), incoming: Vec::new(), end: None, peer: None };
        call.write();
        call
    }

    pub fn socket(&self) -> &UnixStream {
        &self.socket
    }

    pub fn wakeup(&self) -> Wakeup<'_> {
        Wakeup::on(self.socket.as_fd(), true, !self.unsent.is_empty())
    }

    /// Writes and reads whatever can be without waiting.
    pub fn transfer(&mut self) {
        self.write();
        self.incoming.reserve(READ_BYTES);
        match rustix::io::read(&self.socket, spare_capacity(&mut self.incoming)) {
            Ok(0) => self.end = Some(FrameError::Closed),
            Ok(_) | Err(Errno::AGAIN | Errno::INTR) => {}
            Err(error) => self.end = Some(io::Error::from(error).into()),
        }
    }

    /// The next reply that has come whole.
    pub fn take(&mut self) -> Result<Option<Reply>, Setback> {
        while let Some(size) = self.whole_frame().map_err(|error| unreadable(&error, self.peer.as_ref()))? {
            let bytes: Vec<u8> = self.incoming.drain(..size).collect();
            if let Some(peer) = &self.peer {
                let reply = frame::read(&mut &bytes[..], size).map_err(|error| unreadable(&error, Some(peer)))?;
                return checked(reply, peer).map(Some);
            }
            let hello: Hello = frame::read(&mut &bytes[..], size).map_err(|error| unreadable(&error, None))?;
            hello.shared_protocol()?;
            self.peer = Some(hello);
        }
        self.end.take().map_or(Ok(None), |end| Err(Setback::Away(end.to_string())))
    }

    /// The socket, and what has been read past the last reply.
    pub fn into_parts(self) -> (UnixStream, Vec<u8>) {
        (self.socket, self.incoming)
    }

    fn whole_frame(&self) -> Result<Option<usize>, FrameError> {
        let Some(header) = self.incoming.first_chunk() else { return Ok(None) };
        let limit = if self.peer.is_some() { frame::MAX_BYTES } else { Hello::MAX_BYTES };
        let size = HEADER_BYTES + frame::body_size(*header, limit)?;
        Ok((self.incoming.len() >= size).then_some(size))
    }

    fn write(&mut self) {
        while !self.unsent.is_empty() {
            match self.socket.write(&self.unsent) {
                Ok(count) => drop(self.unsent.drain(..count)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                // A daemon that refuses a request may hang up before the end of it, with its reason still to be read.
                Err(_) => self.unsent.clear(),
            }
        }
    }
}
