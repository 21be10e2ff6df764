//! One connection to a daemon, on which every wait has a deadline.

use std::io::{self, ErrorKind, Read};
use std::os::fd::OwnedFd;
use std::path::Path;
use std::time::{Duration, Instant};

use drover_wire::{ClusterDir, with_socket_path};
use rustix::io::Errno;
use rustix::net::sockopt::{self, Timeout};
use rustix::net::{AddressFamily, SendFlags, SocketAddrUnix, SocketFlags, SocketType};

use crate::{Patience, locate, say};

pub struct Connection {
    socket: OwnedFd,
    patience: Patience,
    has_complained: bool,
}

impl Connection {
    pub fn open(directory: &ClusterDir, patience: Patience) -> io::Result<Self> {
        let socket = locate::any_daemon(directory, |path| connect(path, patience.quiet))?;
        Ok(Self { socket, patience, has_complained: false })
    }

    pub fn to(socket: &Path, patience: Patience) -> io::Result<Self> {
        Ok(Self { socket: connect(socket, patience.quiet)?, patience, has_complained: false })
    }

    /// From now on the other side may take as long as it likes.
    pub fn lift_deadline(&self) -> io::Result<()> {
        Ok(sockopt::set_socket_timeout(&self.socket, Timeout::Recv, None)?)
    }

    pub fn send(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let sent = self.patiently(|socket| rustix::net::send(socket, bytes, SendFlags::NOSIGNAL))?;
            bytes = &bytes[sent..];
        }
        Ok(())
    }

    fn patiently(&mut self, mut transfer: impl FnMut(&OwnedFd) -> Result<usize, Errno>) -> io::Result<usize> {
        let since = Instant::now();
        loop {
            match transfer(&self.socket) {
                Err(Errno::INTR) => {}
                // The kernel's timer may fire a tick early.
                Err(Errno::AGAIN) if since.elapsed() + self.patience.quiet / 2 >= self.patience.silent => {
                    return Err(ErrorKind::TimedOut.into());
                }
                Err(Errno::AGAIN) if self.has_complained => {}
                Err(Errno::AGAIN) => {
                    self.has_complained = true;
                    say(&format!("the controller is slow to answer; waiting up to {:?}", self.patience.silent));
                }
                result => return Ok(result?),
            }
        }
    }
}

impl Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.patiently(|socket| rustix::io::read(socket, &mut *buffer))
    }
}

fn connect(path: &Path, timeout: Duration) -> io::Result<OwnedFd> {
    let socket = rustix::net::socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
    // The first also bounds `connect`, which blocks while a stopped daemon's backlog is full.
    sockopt::set_socket_timeout(&socket, Timeout::Send, Some(timeout))?;
    sockopt::set_socket_timeout(&socket, Timeout::Recv, Some(timeout))?;
    with_socket_path(path, |path| Ok(rustix::net::connect(&socket, &SocketAddrUnix::new(path)?)?))?;
    Ok(socket)
}
