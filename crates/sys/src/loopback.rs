//! A TCP port for one user's processes on this machine.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddrV4, TcpListener, TcpStream};

use rustix::net::{AddressFamily, SocketFlags, SocketType, bind, listen, socket_with};

/// The kernel caps this. Every rank of a node may connect before the first is accepted.
const BACKLOG: i32 = 1 << 16;
const MAX_BATCH: usize = 256;
/// A table that changes while it is read can lose a row. A client may also use an IPv6 socket.
const TABLES: [&str; 4] = ["/proc/net/tcp", "/proc/net/tcp", "/proc/net/tcp6", "/proc/net/tcp"];
const ESTABLISHED: &str = "01";

/// A listener that does not block, and its port.
pub fn open() -> io::Result<(TcpListener, u16)> {
    let socket =
        socket_with(AddressFamily::INET, SocketType::STREAM, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK, None)?;
    bind(&socket, &SocketAddrV4::new(Ipv4Addr::LOCALHOST, 0))?;
    listen(&socket, BACKLOG)?;
    let listener = TcpListener::from(socket);
    let port = listener.local_addr()?.port();
    Ok((listener, port))
}

/// Accepts the connections that are waiting, and closes those that `uid` did not make.
pub fn accept(listener: &TcpListener, uid: u32) -> io::Result<Vec<TcpStream>> {
    let mut unproven = BTreeMap::new();
    for _ in 0..MAX_BATCH {
        match listener.accept() {
            Ok((stream, peer)) if peer.ip() == Ipv4Addr::LOCALHOST => drop(unproven.insert(peer.port(), stream)),
            Ok(_) => {}
            Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
            Err(error) if error.kind() == ErrorKind::WouldBlock => break,
            Err(error) => return Err(error),
        }
    }
    let (port, mut proven) = (listener.local_addr()?.port(), Vec::new());
    for table in TABLES {
        if unproven.is_empty() {
            break;
        }
        let rows =
            if table == TABLES[0] { fs::read_to_string(table)? } else { fs::read_to_string(table).unwrap_or_default() };
        for (peer_port, owner) in rows.lines().filter_map(|row| client_of(row, port)) {
            proven.extend(unproven.remove(&peer_port).filter(|_| owner == uid));
        }
    }
    proven.iter().try_for_each(|stream| stream.set_nodelay(true))?;
    Ok(proven)
}

/// The port and the owner of a socket that is connected to `server_port`.
fn client_of(row: &str, server_port: u16) -> Option<(u16, u32)> {
    let port_of = |address: &str| {
        let (host, port) = address.split_once(':')?;
        let last_word = u32::from_str_radix(host.get(host.len().checked_sub(8)?..)?, 16).ok()?;
        u16::from_str_radix(port, 16).ok().filter(|_| last_word.to_ne_bytes() == Ipv4Addr::LOCALHOST.octets())
    };
    let mut columns = row.split_ascii_whitespace();
    let (own, other, state, owner) = (columns.nth(1)?, columns.next()?, columns.next()?, columns.nth(3)?);
    // A socket that has been closed is listed as root's.
    (port_of(other)? == server_port && state == ESTABLISHED).then_some((port_of(own)?, owner.parse().ok()?))
}
