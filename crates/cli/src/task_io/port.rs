//! A file that is read and written without blocking, though other processes share it and expect it to block.

use std::io::{IoSlice, IoSliceMut};
use std::os::fd::{AsFd, BorrowedFd};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::FileType;
use rustix::io::{Errno, ReadWriteFlags, Result, preadv2, pwritev2};
use rustix::pipe::PIPE_BUF;

/// As an offset: wherever the file is.
const HERE: u64 = u64::MAX;

pub struct Port {
    file: Box<dyn AsFd>,
    /// Found out at the first transfer.
    manner: Option<Manner>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Manner {
    /// It waits for a disk at worst.
    Plain,
    /// Each call says that it must not wait.
    Flagged,
    /// The kernel knows no such flag for it, so it is polled first and written in small pieces.
    Polled,
}

impl Port {
    pub fn new(file: impl AsFd + 'static) -> Self {
        Self { file: Box::new(file), manner: None }
    }

    pub fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        self.transfer(PollFlags::IN, |file, manner| match manner {
            Manner::Flagged => preadv2(file, &mut [IoSliceMut::new(buffer)], HERE, ReadWriteFlags::NOWAIT),
            Manner::Plain | Manner::Polled => rustix::io::read(file, &mut *buffer),
        })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<usize> {
        self.transfer(PollFlags::OUT, |file, manner| match manner {
            Manner::Flagged => pwritev2(file, &[IoSlice::new(bytes)], HERE, ReadWriteFlags::NOWAIT),
            Manner::Plain => rustix::io::write(file, bytes),
            Manner::Polled => rustix::io::write(file, &bytes[..bytes.len().min(PIPE_BUF)]),
        })
    }

    fn transfer(&mut self, way: PollFlags, mut call: impl FnMut(BorrowedFd, Manner) -> Result<usize>) -> Result<usize> {
        let manner = self.manner.unwrap_or_else(|| {
            match rustix::fs::fstat(self.as_fd()).map(|facts| FileType::from_raw_mode(facts.st_mode)) {
                Ok(FileType::Fifo | FileType::Socket | FileType::CharacterDevice) => Manner::Flagged,
                _ => Manner::Plain,
            }
        });
        self.manner = Some(manner);
        if manner == Manner::Polled && poll(&mut [PollFd::new(self, way)], Some(&Timespec::default()))? == 0 {
            return Err(Errno::AGAIN);
        }
        match call(self.as_fd(), manner) {
            Err(Errno::OPNOTSUPP | Errno::NOSYS | Errno::INVAL) if manner == Manner::Flagged => {
                self.manner = Some(Manner::Polled);
                self.transfer(way, call)
            }
            result => result,
        }
    }
}

impl AsFd for Port {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}
