//! The files of a cgroup.

use std::fmt::Display;
use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

#[derive(Debug)]
pub struct Fault {
    /// Follows "cannot".
    pub stage: String,
    pub error: io::Error,
}

impl Fault {
    pub(crate) fn at(deed: &str, path: &Path, error: io::Error) -> Self {
        Self { stage: format!("{deed} {}", path.display()), error }
    }
}

/// One that exists already will do.
pub fn make(cgroup: &Path) -> Result<(), Fault> {
    match fs::create_dir(cgroup) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(Fault::at("make the cgroup", cgroup, error)),
        _ => Ok(()),
    }
}

pub fn write(cgroup: &Path, name: &str, value: impl Display) -> Result<(), Fault> {
    let (path, value) = (cgroup.join(name), value.to_string());
    let written = OpenOptions::new().write(true).open(&path).and_then(|mut file| file.write_all(value.as_bytes()));
    written.map_err(|error| Fault::at(&format!("write {value} to"), &path, error))
}

/// Empty if it cannot be read.
pub fn read(cgroup: &Path, name: &str) -> String {
    fs::read_to_string(cgroup.join(name)).unwrap_or_default()
}

pub fn number(cgroup: &Path, name: &str) -> Option<u64> {
    read(cgroup, name).trim().parse().ok()
}

/// The number on the line of `text` that starts with the word `key`, or 0.
pub fn keyed(text: &str, key: &str) -> u64 {
    text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' ')?.parse().ok()).unwrap_or(0)
}

pub fn members(cgroup: &Path) -> Vec<u32> {
    read(cgroup, "cgroup.procs").lines().filter_map(|line| line.parse().ok()).collect()
}
