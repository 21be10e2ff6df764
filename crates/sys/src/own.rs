//! Facts about this process and this machine.

use std::net::{IpAddr, ToSocketAddrs, UdpSocket};

use rustix::fs::Mode;

/// The machine's name, with its domain if it has one.
pub fn hostname() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// This process's umask. It is set and put back, so call this before starting threads that make files.
pub fn umask() -> u32 {
    let mask = rustix::process::umask(Mode::RWXG | Mode::RWXO);
    rustix::process::umask(mask);
    mask.bits()
}

/// It is 0 for a session that began outside this pid namespace, which rustix cannot express.
pub fn session_id() -> u32 {
    nix::unistd::getsid(None).map_or(0, |leader| leader.as_raw().unsigned_abs())
}

/// This machine's address on the way to `peer`, a host and port. Nothing is sent.
pub fn address_towards(peer: &str) -> Option<IpAddr> {
    let peer = peer.to_socket_addrs().ok()?.next()?;
    if peer.ip().is_loopback() {
        return Some(peer.ip());
    }
    let socket = UdpSocket::bind(if peer.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" }).ok()?;
    socket.connect(peer).ok()?;
    Some(socket.local_addr().ok()?.ip())
}
