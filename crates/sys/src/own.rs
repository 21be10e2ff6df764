//! Facts about this process and this machine.

use std::ffi::{c_char, c_int};
use std::net::{IpAddr, SocketAddr, ToSocketAddrs, UdpSocket};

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
    let peer: SocketAddr = peer.parse().ok().or_else(|| resolve(peer))?;
    if peer.ip().is_loopback() {
        return Some(peer.ip());
    }
    let socket = UdpSocket::bind(if peer.is_ipv4() { "0.0.0.0:0" } else { "[::]:0" }).ok()?;
    socket.connect(peer).ok()?;
    Some(socket.local_addr().ok()?.ip())
}

fn resolve(peer: &str) -> Option<SocketAddr> {
    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    }
    // A static program, which has no loader, must not load the NSS modules of what may be another glibc.
    // SAFETY: both strings end in a NUL.
    unsafe {
        if libc::getauxval(libc::AT_BASE) == 0 {
            __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr());
        }
    }
    peer.to_socket_addrs().ok()?.next()
}
