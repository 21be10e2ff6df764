//! TCP ports, which face the network only where the cluster does.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};

use rustix::net::sockopt;
use tokio::net::{TcpListener, TcpSocket};

/// A whole cluster dials at once when its controller comes back.
const BACKLOG: u32 = 4096;

/// Other names are not resolved: Debian maps a machine's own name to 127.0.1.1, though others reach it by that name.
pub fn loopback_address(host: &str) -> Option<IpAddr> {
    if host.eq_ignore_ascii_case("localhost") {
        let resolved = (host, 0).to_socket_addrs().into_iter().flatten().map(|address| address.ip());
        return resolved.filter(IpAddr::is_loopback).min().or(Some(Ipv4Addr::LOCALHOST.into()));
    }
    host.parse().ok().filter(IpAddr::is_loopback)
}

/// Listens on `only`, or else on every address.
pub fn listen(only: Option<IpAddr>, port: u16) -> io::Result<TcpListener> {
    match only {
        Some(address) => listen_on(address, port),
        None => {
            listen_on(Ipv6Addr::UNSPECIFIED.into(), port).or_else(|_| listen_on(Ipv4Addr::UNSPECIFIED.into(), port))
        }
    }
}

fn listen_on(address: IpAddr, port: u16) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    if address.is_ipv6() {
        sockopt::set_ipv6_v6only(&socket, false)?;
    }
    socket.set_reuseaddr(true)?;
    // Inherited by each connection, so that an idle link from a machine that has vanished ends by itself.
    socket.set_keepalive(true)?;
    socket.bind(SocketAddr::new(address, port))?;
    socket.listen(BACKLOG)
}
