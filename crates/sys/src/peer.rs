//! Who is at the other end of a Unix socket.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use nix::sys::socket::{getsockopt, sockopt};

const GID_BYTES: usize = size_of::<libc::gid_t>();

/// The uid, gid and supplementary groups that the peer had when it connected, as the kernel recorded them.
pub fn peer_identity(socket: impl AsFd) -> io::Result<(u32, u32, Vec<u32>)> {
    let credentials = getsockopt(&socket, sockopt::PeerCredentials)?;
    Ok((credentials.uid(), credentials.gid(), peer_groups(socket.as_fd())?))
}

fn peer_groups(socket: BorrowedFd) -> io::Result<Vec<u32>> {
    let mut groups = vec![0; 32];
    loop {
        let mut bytes = (groups.len() * GID_BYTES) as libc::socklen_t;
        // SAFETY: the kernel writes at most `bytes` bytes, which is the size of `groups`.
        let result = unsafe {
            let buffer = groups.as_mut_ptr().cast();
            libc::getsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERGROUPS, buffer, &mut bytes)
        };
        let error = io::Error::last_os_error();
        groups.resize(bytes as usize / GID_BYTES, 0);
        match error.raw_os_error() {
            _ if result == 0 => return Ok(groups),
            // The kernel has said how much room it needs.
            Some(libc::ERANGE) => {}
            // Sandboxes lack this option. To know of no groups grants nothing.
            Some(libc::ENOPROTOOPT) => return Ok(Vec::new()),
            _ => return Err(error),
        }
    }
}
