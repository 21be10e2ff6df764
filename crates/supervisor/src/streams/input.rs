//! Standard input, copied to each task that reads it, at the pace of the slowest.

use std::collections::VecDeque;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::io::{Errno, write};

/// What a terminal takes for the end of its input.
const END_OF_FILE: u8 = 0x04;
/// Small pieces are joined up to this size, so that their number is bounded too.
const JOINED_BYTES: usize = 4096;

struct Sink {
    task: u32,
    descriptor: OwnedFd,
    is_terminal: bool,
    /// The next byte for it: a position in `pieces`, and one in that piece.
    piece: usize,
    offset: usize,
}

#[derive(Default)]
pub struct Inputs {
    sinks: Vec<Sink>,
    /// What some task has yet to get, and the peer that sent it.
    pieces: VecDeque<(u64, Vec<u8>)>,
    has_ended: bool,
}

impl Inputs {
    /// `descriptor` must not block.
    pub fn add(&mut self, task: u32, descriptor: OwnedFd, is_terminal: bool) {
        self.sinks.push(Sink { task, descriptor, is_terminal, piece: 0, offset: 0 });
    }

    pub fn remove(&mut self, task: u32) {
        self.sinks.retain(|sink| sink.task != task);
    }

    pub fn push(&mut self, peer: u64, data: Vec<u8>) {
        let count = self.pieces.len();
        let is_awaited = self.sinks.iter().all(|sink| sink.piece < count);
        match self.pieces.back_mut() {
            _ if data.is_empty() => {}
            Some((sender, last)) if is_awaited && *sender == peer && last.len() < JOINED_BYTES => last.extend(data),
            _ => self.pieces.push_back((peer, data)),
        }
    }

    pub fn end(&mut self) {
        self.has_ended = true;
    }

    /// The tasks for which there is something to write.
    pub fn waiting(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.sinks.iter().filter(|sink| sink.piece < self.pieces.len()).map(|sink| sink.descriptor.as_fd())
    }

    /// Writes what the tasks take, and passes on the sender and size of each piece that they now all have.
    pub fn deliver(&mut self, mut on_consumed: impl FnMut(u64, usize)) {
        self.sinks.retain_mut(|sink| sink.feed(&self.pieces, self.has_ended));
        let done = self.sinks.iter().map(|sink| sink.piece).min().unwrap_or(self.pieces.len());
        self.sinks.iter_mut().for_each(|sink| sink.piece -= done);
        self.pieces.drain(..done).for_each(|(peer, data)| on_consumed(peer, data.len()));
    }
}

impl Sink {
    /// Says whether it wants more.
    fn feed(&mut self, pieces: &VecDeque<(u64, Vec<u8>)>, has_ended: bool) -> bool {
        while let Some((_, data)) = pieces.get(self.piece) {
            match write(&self.descriptor, &data[self.offset..]) {
                Ok(count) if self.offset + count < data.len() => self.offset += count,
                Ok(_) => (self.piece, self.offset) = (self.piece + 1, 0),
                Err(errno) => return errno == Errno::AGAIN,
            }
        }
        if has_ended && self.is_terminal {
            let _ = write(&self.descriptor, &[END_OF_FILE]);
        }
        !has_ended
    }
}
