//! One end of a step's stream: it numbers frames, keeps them until they are acknowledged, and bounds what is in flight.
//!
//! Each end always reads its socket, and holds data back by not calling [`Channel::consume`]. Nothing that is urgent
//! therefore waits behind data.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, IoSlice, Read, Write};

use prost::Message;

use crate::frame::{self, FrameError, HEADER_BYTES, MAX_BYTES};
use crate::stream::frame::Body;
use crate::stream::{Ack, Frame};

/// How much input or output may be sent and not yet consumed.
pub const WINDOW_BYTES: usize = 1 << 20;
/// The most input or output in one frame.
pub const CHUNK_BYTES: usize = 64 << 10;
/// How long a step waits for a relayed stream that broke to be resumed.
pub const RESUME_SECONDS: u64 = 60;
/// The phrase with which a node that is alive turns a stream away until it has heard from a controller.
pub const AWAITS_CONTROLLER: &str = "The node is waiting for the controller";
/// So that the sender can let go of small frames too.
const FRAMES_PER_ACK: u64 = 256;
const FRAMES_PER_WRITE: usize = 256;
const FIRST_READ_BYTES: usize = 4 << 10;

#[derive(Debug, Default)]
pub struct Channel {
    /// The frames after number `acknowledged`, of which the first `written` are on the present connection.
    kept: VecDeque<Vec<u8>>,
    acknowledged: u64,
    written: usize,
    /// Goes out before the next frame: an `ack`, or the rest of a frame that was written in part.
    urgent: Vec<u8>,
    /// The other end has closed. What it sent before that can still be read.
    is_cut: bool,
    data_sent: u64,
    peer_consumed: u64,

    /// What has been read is `incoming[parsed..filled]`.
    incoming: Vec<u8>,
    parsed: usize,
    filled: usize,
    data_received: u64,
    own: Ack,
    announced: Ack,
    must_announce: bool,
}

impl Channel {
    /// Queues a frame. Input and output must fit in [`Self::room`].
    pub fn send(&mut self, body: Body) -> Result<(), FrameError> {
        let data = data_bytes(&body);
        let mut bytes = Vec::new();
        frame::append(&mut bytes, &Frame { serial: self.acknowledged + self.kept.len() as u64 + 1, body: Some(body) })?;
        self.data_sent += data;
        self.kept.push_back(bytes);
        Ok(())
    }

    /// How much input or output may be sent now.
    pub fn room(&self) -> usize {
        WINDOW_BYTES.saturating_sub((self.data_sent - self.peer_consumed) as usize)
    }

    /// Notes that this much of the input or output that came has been passed on, or dropped.
    pub fn consume(&mut self, bytes: usize) {
        self.own.consumed += bytes as u64;
    }

    /// How many frames the other end has yet to acknowledge.
    pub fn unacknowledged(&self) -> usize {
        self.kept.len()
    }

    /// Starts afresh on a new connection. The other end passes over the frames that it already has.
    pub fn reconnect(&mut self) {
        (self.written, self.parsed, self.filled, self.must_announce) = (0, 0, 0, true);
        self.urgent.clear();
        self.is_cut = false;
    }

    /// Puts the `Reply` before the first frame of a connection, so that they share a write.
    pub fn precede(&mut self, reply: &impl Message) -> Result<(), FrameError> {
        frame::append(&mut self.urgent, reply)
    }

    pub fn wants_to_write(&self) -> bool {
        !self.is_cut && (self.written < self.kept.len() || !self.urgent.is_empty() || self.owes_ack())
    }

    fn owes_ack(&self) -> bool {
        self.must_announce
            || self.own.received - self.announced.received >= FRAMES_PER_ACK
            || self.own.consumed - self.announced.consumed >= WINDOW_BYTES as u64 / 4
    }

    /// Writes as much as `socket` takes. That the other end has closed is left for [`Self::fill`] to find.
    pub fn flush(&mut self, mut socket: impl Write) -> Result<(), FrameError> {
        while self.wants_to_write() {
            if self.urgent.is_empty() && self.owes_ack() {
                frame::append(&mut self.urgent, &Frame { serial: 0, body: Some(Body::Ack(self.own)) })?;
                (self.announced, self.must_announce) = (self.own, false);
            }
            let frames = self.kept.range(self.written..).take(FRAMES_PER_WRITE);
            let slices: Vec<IoSlice> = [&self.urgent].into_iter().chain(frames).map(|b| IoSlice::new(b)).collect();
            match socket.write_vectored(&slices) {
                Ok(0) => return Err(FrameError::Closed),
                Ok(count) => self.advance(count),
                Err(error) if is_temporary(&error) => break,
                Err(error) if error.kind() == ErrorKind::BrokenPipe => self.is_cut = true,
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    fn advance(&mut self, mut count: usize) {
        count -= self.urgent.drain(..count.min(self.urgent.len())).len();
        while count > 0 {
            let bytes = &self.kept[self.written];
            let taken = count.min(bytes.len());
            self.urgent.extend_from_slice(&bytes[taken..]);
            self.written += 1;
            count -= taken;
        }
    }

    /// Reads once from `socket`. Then call [`Self::take`] until it gives nothing.
    pub fn fill(&mut self, mut socket: impl Read) -> Result<(), FrameError> {
        let was_full = self.filled == self.incoming.len();
        self.incoming.copy_within(self.parsed..self.filled, 0);
        (self.parsed, self.filled) = (0, self.filled - self.parsed);
        if self.filled == self.incoming.len() || was_full && self.incoming.len() < 4 * CHUNK_BYTES {
            self.incoming.resize(FIRST_READ_BYTES.max(2 * self.incoming.len()), 0);
        }
        match socket.read(&mut self.incoming[self.filled..]) {
            Ok(0) => return Err(FrameError::Closed),
            Ok(count) => self.filled += count,
            Err(error) if is_temporary(&error) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    /// Adds bytes that were read along with the `Reply`.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.incoming.truncate(self.filled);
        self.incoming.extend_from_slice(bytes);
        self.filled = self.incoming.len();
    }

    /// The next frame that has come whole, other than acknowledgements, repeats and those of later releases.
    pub fn take(&mut self) -> Result<Option<Body>, FrameError> {
        while let Some((header, rest)) = self.incoming[self.parsed..self.filled].split_first_chunk::<HEADER_BYTES>() {
            let Some(bytes) = rest.get(..frame::body_size(*header, MAX_BYTES)?) else { break };
            self.parsed += HEADER_BYTES + bytes.len();
            if let Some(body) = self.accept(Frame::decode(bytes)?)? {
                return Ok(Some(body));
            }
        }
        Ok(None)
    }

    fn accept(&mut self, frame: Frame) -> io::Result<Option<Body>> {
        let refuse = |what| Err(io::Error::new(ErrorKind::InvalidData, what));
        match (frame.serial, frame.body) {
            (_, Some(Body::Ack(ack))) => {
                let count = ack.received.saturating_sub(self.acknowledged).min(self.kept.len() as u64) as usize;
                self.kept.drain(..count);
                self.acknowledged += count as u64;
                self.written = self.written.saturating_sub(count);
                self.peer_consumed = ack.consumed.clamp(self.peer_consumed, self.data_sent);
                Ok(None)
            }
            (0, body @ Some(Body::Gone(_) | Body::Finished(_))) => Ok(body),
            (serial, _) if serial <= self.own.received => Ok(None),
            (serial, _) if serial > self.own.received + 1 => refuse("a frame is missing"),
            (serial, body) => {
                let total = self.data_received + body.as_ref().map_or(0, data_bytes);
                if total > self.own.consumed + WINDOW_BYTES as u64 {
                    return refuse("more data came than the window allows");
                }
                (self.own.received, self.data_received) = (serial, total);
                self.must_announce |= matches!(body, Some(Body::Finished(_) | Body::Usage(_)));
                Ok(body)
            }
        }
    }
}

fn data_bytes(body: &Body) -> u64 {
    match body {
        Body::Input(input) => input.data.len() as u64,
        Body::Output(output) => output.data.len() as u64,
        _ => 0,
    }
}

fn is_temporary(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}
