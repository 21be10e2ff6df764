//! Folders whose modes do not depend on the agent's umask.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Context;

const OPEN: u32 = 0o755;

/// Makes a folder, and any missing parent, that everyone can read. One that exists is left as it is.
pub fn make_open(path: &Path) -> anyhow::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    path.parent().map_or(Ok(()), make_open)?;
    make(path, OPEN).with_context(|| format!("cannot make {}", path.display()))
}

pub fn make(path: &Path, mode: u32) -> io::Result<()> {
    match fs::create_dir(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => fs::set_permissions(path, Permissions::from_mode(mode)),
    }
}

/// The numbers that name files in `folder`, between `prefix` and `suffix`. Other files may be a later release's.
pub fn numbered(folder: &Path, prefix: &str, suffix: &str) -> io::Result<Vec<u64>> {
    let number = |entry: fs::DirEntry| {
        entry.file_name().to_str()?.strip_prefix(prefix)?.strip_suffix(suffix)?.parse::<u64>().ok()
    };
    Ok(fs::read_dir(folder)?.flatten().filter_map(number).collect())
}
