//! The input that goes to the tasks.

use std::io;
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use drover_client::Wakeup;
use drover_wire::channel::CHUNK_BYTES;
use rustix::io::Errno;

use super::Port;

/// Most tasks get little input or none, and a whole chunk costs sixteen page faults.
const FIRST_READ_BYTES: usize = 512;
const BACKGROUND_PAUSE: Duration = Duration::from_millis(250);

/// `SIGTTIN` must be blocked, so that reading a terminal from the background fails rather than stops the command.
pub struct Inlet {
    port: Port,
    paused_until: Option<Instant>,
    read_bytes: usize,
    pub(super) passes_end: bool,
}

impl Inlet {
    pub fn new(port: Port) -> Self {
        Self { port, paused_until: None, read_bytes: FIRST_READ_BYTES, passes_end: true }
    }

    /// The tasks are not told when this input ends.
    pub fn without_end(self) -> Self {
        Self { passes_end: false, ..self }
    }

    pub(super) fn wakeup(&self) -> Wakeup<'_> {
        if self.paused_until.is_some() { Wakeup::at(self.paused_until) } else { Wakeup::readable(self.port.as_fd()) }
    }

    /// Up to `room` bytes, which are none at the end of the input. It gives nothing if none are there yet.
    pub(super) fn read(&mut self, room: usize) -> Option<io::Result<Vec<u8>>> {
        self.paused_until = None;
        let mut data = vec![0; room.min(self.read_bytes)];
        match self.port.read(&mut data) {
            Ok(FIRST_READ_BYTES) if data.len() == FIRST_READ_BYTES => self.read_bytes = CHUNK_BYTES,
            Ok(count) => data.truncate(count),
            Err(Errno::AGAIN | Errno::INTR) => return None,
            Err(Errno::IO) if rustix::termios::isatty(&self.port) => {
                self.paused_until = Some(Instant::now() + BACKGROUND_PAUSE);
                return None;
            }
            // As `nohup` leaves it.
            Err(Errno::BADF) => data.clear(),
            Err(error) => return Some(Err(error.into())),
        }
        Some(Ok(data))
    }
}
