//! A daemon's pid file. The lock on it, not its text, says who is running.
//!
//! The lock is a POSIX record lock: no child inherits it, and it goes when its holder dies. It also goes when the
//! holder closes any descriptor of the file, so a daemon must not call [`is_running`] on its own pid file.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;
use rustix::process::{Flock, FlockType, fcntl_getlk};

const ENDING_TIME: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum PidFileError {
    #[error("it is already running as process {pid}, which holds {}; stop that one first", path.display())]
    Held { path: PathBuf, pid: u32 },
    #[error("cannot write {}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
}

/// Held for as long as the daemon runs.
#[derive(Debug)]
pub struct PidFile(File);

impl PidFile {
    /// Locks the file at `path`, in a directory that exists, and writes this process's id to it.
    pub fn acquire(path: &Path) -> Result<Self, PidFileError> {
        let failed = |cause: io::Error| PidFileError::Io { path: path.to_owned(), cause };
        let mut file =
            OpenOptions::new().write(true).create(true).truncate(false).mode(0o644).open(path).map_err(failed)?;
        match fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive) {
            Ok(()) => {}
            Err(Errno::AGAIN | Errno::ACCESS) => {
                return Err(PidFileError::Held { path: path.to_owned(), pid: holder(&file).unwrap_or(0) });
            }
            Err(errno) => return Err(failed(errno.into())),
        }
        // Overwritten in place, so that a daemon can start again on a full disk.
        let text = format!("{}\n", std::process::id());
        file.write_all(text.as_bytes()).and_then(|()| file.set_len(text.len() as u64)).map_err(failed)?;
        Ok(Self(file))
    }

    /// Empties it as dropping does, but leaves the lock to go with the process, and so no sooner than its ports.
    pub fn hold_until_exit(self) {
        let _ = ManuallyDrop::new(self).0.set_len(0);
    }
}

impl Drop for PidFile {
    fn drop(&mut self) {
        // Scripts read the text, which must not come to name a stranger. To unlink would race with the next daemon.
        let _ = self.0.set_len(0);
    }
}

/// The process that holds the pid file at `path`, as the kernel names it. One that is ending is waited for.
pub fn is_running(path: &Path) -> Option<u32> {
    let (file, began) = (File::open(path).ok()?, Instant::now());
    // A killed daemon loses its command line at once, but keeps its lock while a thread still syncs a file.
    let is_ending = |pid: u32| fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|line| line.is_empty());
    while is_ending(holder(&file)?) && began.elapsed() < ENDING_TIME {
        thread::sleep(Duration::from_millis(2));
    }
    holder(&file)
}

fn holder(file: &File) -> Option<u32> {
    // Asking as a reader finds only a writer's lock, which a user who may merely read the file cannot take.
    let lock = fcntl_getlk(file, &Flock::from(FlockType::ReadLock)).ok()??;
    u32::try_from(lock.pid?.as_raw_nonzero().get()).ok()
}
