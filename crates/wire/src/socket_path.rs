//! A Unix socket's address holds 107 bytes, and a cluster's directory may lie deeper than that.

use std::io;
use std::os::fd::AsRawFd;
use std::path::Path;

use rustix::fs::{Mode, OFlags};

const MAX_ADDRESS_BYTES: usize = 107;

/// Calls `bind_or_connect` with a name for `path` that fits a socket's address, and is good only during the call.
pub fn with_socket_path<T>(path: &Path, bind_or_connect: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) if path.as_os_str().len() > MAX_ADDRESS_BYTES => {
            let folder = rustix::fs::open(folder, OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
            bind_or_connect(&Path::new("/proc/self/fd").join(folder.as_raw_fd().to_string()).join(name))
        }
        _ => bind_or_connect(path),
    }
}
