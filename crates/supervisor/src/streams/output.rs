//! Reading what tasks write, each in its turn.

use std::collections::VecDeque;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use drover_wire::channel::CHUNK_BYTES;
use drover_wire::stream::Output;
use rustix::buffer::spare_capacity;
use rustix::io::{Errno, read};

/// How much is kept for a command that attaches later.
const RECENT_BYTES: usize = 128 << 10;
const RECENT_CHUNKS: usize = 1024;

struct Source {
    task: u32,
    is_stderr: bool,
    /// Absent once it has ended.
    descriptor: Option<OwnedFd>,
    is_mid_line: bool,
}

#[derive(Default)]
pub struct Outputs {
    sources: Vec<Source>,
    /// The source after the one that was read last, which goes first next time.
    next: usize,
    buffer: Vec<u8>,
    recent: VecDeque<Output>,
    recent_bytes: usize,
}

impl Outputs {
    /// `descriptor` must not block.
    pub fn add(&mut self, task: u32, is_stderr: bool, descriptor: OwnedFd) {
        self.sources.push(Source { task, is_stderr, descriptor: Some(descriptor), is_mid_line: false });
    }

    /// The sources that have not ended, with their positions.
    pub fn open(&self) -> impl Iterator<Item = (usize, BorrowedFd<'_>)> {
        let positions = (self.next..self.sources.len()).chain(0..self.next);
        positions.filter_map(|position| Some((position, self.sources[position].descriptor.as_ref()?.as_fd())))
    }

    /// With `is_last_call`, no process of the run is left, so an empty source has ended whoever still holds it.
    pub fn read(&mut self, position: usize, is_last_call: bool) -> Option<Output> {
        self.next = position + 1;
        let source = &mut self.sources[position];
        self.buffer.clear();
        self.buffer.reserve_exact(CHUNK_BYTES);
        let mut output = Output { task: source.task, is_stderr: source.is_stderr, ..Output::default() };
        match read(source.descriptor.as_ref()?, spare_capacity(&mut self.buffer)) {
            Ok(1..) => {
                source.is_mid_line = !self.buffer.ends_with(b"\n");
                output.data = self.buffer.clone();
            }
            Err(Errno::AGAIN) if !is_last_call => return None,
            Ok(0) | Err(_) => {
                source.descriptor = None;
                output.end = source.is_mid_line.then_some(true)?;
            }
        }
        self.remember(&output);
        Some(output)
    }

    fn remember(&mut self, output: &Output) {
        self.recent_bytes += output.data.len();
        self.recent.push_back(output.clone());
        while self.recent_bytes > RECENT_BYTES || self.recent.len() > RECENT_CHUNKS {
            self.recent_bytes -= self.recent.pop_front().map_or(0, |oldest| oldest.data.len());
        }
    }

    pub fn recent(&self) -> impl Iterator<Item = &Output> {
        self.recent.iter()
    }
}
