//! The file in which a supervisor records its run.
//!
//! It is one page, filled when it is made and then overwritten in place: a full disk cannot refuse an outcome, and a
//! killed writer leaves no half of a record. It is never synced, because it only has to last as long as this boot.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use drover_wire::frame;

use crate::protocol::Record;

const BYTES: usize = 4096;

pub struct Marker(File);

impl Marker {
    /// A marker that holds no run.
    pub fn create(path: &Path) -> io::Result<Self> {
        let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
        io::Write::write_all(&mut file, &[0; BYTES]).map(|()| Self(file))
    }

    /// A marker that is missing or damaged holds no run.
    pub fn read(path: &Path) -> Record {
        File::open(path).ok().and_then(|mut file| frame::read(&mut file, BYTES).ok()).unwrap_or_default()
    }

    pub(crate) fn write(&self, record: &Record) -> io::Result<()> {
        let mut bytes = Vec::new();
        frame::append(&mut bytes, record).map_err(io::Error::other)?;
        if bytes.len() > BYTES || rustix::io::pwrite(&self.0, &bytes, 0)? < bytes.len() {
            return Err(io::ErrorKind::StorageFull.into());
        }
        Ok(())
    }
}

impl From<OwnedFd> for Marker {
    fn from(descriptor: OwnedFd) -> Self {
        Self(descriptor.into())
    }
}

impl AsFd for Marker {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
