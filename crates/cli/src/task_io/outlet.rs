//! Output on its way to the command's own files. One queue serves them all, so lines stay whole where they are one file.

use std::collections::VecDeque;
use std::fmt::Display;
use std::os::fd::AsFd;

use drover_client::Wakeup;
use rustix::io::Errno;

use super::{Port, RawTerminal};

/// Neighbouring pieces are written together, up to this.
const WRITE_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sink {
    Output,
    Error,
    /// What the command and the nodes have to say themselves.
    Messages,
}

pub struct Outlet {
    command: &'static str,
    /// By `Sink`. What is meant for one that is absent is dropped.
    ports: [Option<Port>; 3],
    queue: VecDeque<(Sink, Vec<u8>)>,
    /// Of the first in the queue.
    written: usize,
    backlog: usize,
    failure: Option<Errno>,
    /// Ends each message.
    newline: &'static str,
}

impl Outlet {
    pub fn new(command: &'static str, ports: [Option<Port>; 3]) -> Self {
        Self { command, ports, queue: VecDeque::new(), written: 0, backlog: 0, failure: None, newline: "\n" }
    }

    /// A raw terminal needs its carriage returned.
    pub fn follow(&mut self, terminal: Option<&RawTerminal>) {
        self.newline = if terminal.is_some() { "\r\n" } else { "\n" };
    }

    /// How many bytes wait to be written.
    pub fn backlog(&self) -> usize {
        self.backlog
    }

    pub fn put(&mut self, sink: Sink, bytes: &[u8]) {
        if bytes.is_empty() || self.ports[sink as usize].is_none() {
            return;
        }
        self.backlog += bytes.len();
        match self.queue.back_mut() {
            Some((last, piece)) if *last == sink && piece.len() < WRITE_BYTES => piece.extend_from_slice(bytes),
            _ => self.queue.push_back((sink, bytes.to_vec())),
        }
    }

    pub fn put_line(&mut self, text: impl Display) {
        self.put(Sink::Messages, format!("{text}{}", self.newline).as_bytes());
    }

    pub fn note(&mut self, text: impl Display) {
        self.put_line(format!("{}: {text}", self.command));
    }

    pub fn warn(&mut self, text: impl Display) {
        self.note(format_args!("warning: {text}"));
    }

    pub fn error(&mut self, text: impl Display) {
        self.note(format_args!("error: {text}"));
    }

    /// Why the tasks' output could not be written, once. Whatever else is meant for that file is dropped.
    pub fn take_failure(&mut self) -> Option<Errno> {
        self.failure.take()
    }

    pub(super) fn wakeup(&self) -> Wakeup<'_> {
        let port = self.queue.front().and_then(|(sink, _)| self.ports[*sink as usize].as_ref());
        port.map(|port| Wakeup::on(port.as_fd(), false, true)).unwrap_or_default()
    }

    /// Writes as much as is taken without waiting.
    pub fn write(&mut self) {
        while let Some((sink, piece)) = self.queue.front() {
            let (port, rest) = (&mut self.ports[*sink as usize], &piece[self.written..]);
            let count = match port.as_mut().map_or(Ok(rest.len()), |port| port.write(rest)) {
                Ok(count) => count,
                Err(Errno::AGAIN | Errno::INTR) => return,
                Err(error) => {
                    *port = None;
                    self.failure = self.failure.or((*sink != Sink::Messages).then_some(error));
                    rest.len()
                }
            };
            self.backlog -= count;
            self.written += count;
            if count == rest.len() {
                self.queue.pop_front();
                self.written = 0;
            }
        }
    }
}
