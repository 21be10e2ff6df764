//! Frames over any stream.

use std::io::{self, Cursor};

use bytes::{Buf, Bytes, BytesMut};
use drover_wire::Hello;
use drover_wire::frame::{self, FrameError, HEADER_BYTES};
use prost::Message;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use crate::NetError;

/// An idle connection keeps this much for each direction. A read asks for more only if a frame needs it.
const IDLE_BYTES: usize = 4 << 10;
/// The same, for one of thousands that last and say little.
const QUIET_BYTES: usize = 256;
const READ_BYTES: usize = 16 << 10;
/// A buffer that one large frame has grown past this is given back, so that idle connections stay small.
const KEPT_BYTES: usize = 128 << 10;

/// The halves can be moved to separate tasks.
pub struct Connection {
    pub reader: FrameReader,
    pub writer: FrameWriter,
}

impl Connection {
    pub fn new(stream: impl AsyncRead + AsyncWrite + Send + 'static) -> Self {
        let (source, sink) = tokio::io::split(stream);
        Self {
            reader: FrameReader { source: Box::new(source), buffer: BytesMut::new(), idle_bytes: IDLE_BYTES },
            writer: FrameWriter { sink: Box::new(sink), queued: Cursor::default(), idle_bytes: IDLE_BYTES },
        }
    }

    pub fn keep_small(&mut self) {
        self.reader.buffer = BytesMut::from(&self.reader.buffer[..]);
        (self.reader.idle_bytes, self.writer.idle_bytes) = (QUIET_BYTES, QUIET_BYTES);
    }

    /// Sends our hello and reads theirs, which must share a protocol with it. The caller sets the deadline.
    pub async fn greet(&mut self) -> Result<Hello, NetError> {
        self.writer.send(&Hello::ours()).await?;
        let hello: Hello = self.reader.read(Hello::MAX_BYTES).await?;
        hello.shared_protocol()?;
        Ok(hello)
    }
}

/// Every method is safe to cancel: a frame that has partly come is kept for the next call.
pub struct FrameReader {
    source: Box<dyn AsyncRead + Send + Unpin>,
    buffer: BytesMut,
    idle_bytes: usize,
}

impl FrameReader {
    pub async fn read<M: Message + Default>(&mut self, limit: usize) -> Result<M, FrameError> {
        Ok(M::decode(self.read_raw(limit).await?)?)
    }

    /// The body of the next frame.
    pub async fn read_raw(&mut self, limit: usize) -> Result<Bytes, FrameError> {
        let size = self.next_size(limit).await?;
        // The buffer grows with what has come, not with what the header promises.
        self.fill(HEADER_BYTES + size).await?;
        self.buffer.advance(HEADER_BYTES);
        let body = self.buffer.split_to(size).freeze();
        if size > KEPT_BYTES {
            self.buffer = BytesMut::from(&self.buffer[..]);
        }
        Ok(body)
    }

    /// Waits for the next frame's header, and leaves the frame to be read.
    pub async fn next_size(&mut self, limit: usize) -> Result<usize, FrameError> {
        self.fill(HEADER_BYTES).await?;
        frame::body_size((&self.buffer[..]).get_u32().to_be_bytes(), limit)
    }

    /// Whether the peer has already sent more than has been read.
    pub fn has_input(&self) -> bool {
        !self.buffer.is_empty()
    }

    pub(crate) fn has_whole_frame(&self) -> bool {
        self.buffer.split_first_chunk().is_some_and(|(header, body)| frame::body_size(*header, body.len()).is_ok())
    }

    /// Returns when the peer hangs up. One that sends instead is not watched any further.
    pub async fn closed(&mut self) {
        if self.fill(1).await.is_ok() {
            std::future::pending().await
        }
    }

    async fn fill(&mut self, wanted: usize) -> Result<(), FrameError> {
        while self.buffer.len() < wanted {
            let least = if self.buffer.capacity() == 0 { self.idle_bytes } else { self.idle_bytes / 2 };
            self.buffer.reserve((wanted - self.buffer.len()).clamp(least, READ_BYTES));
            match self.source.read_buf(&mut self.buffer).await {
                Ok(1..) => {}
                // Frames carry their own length, so TLS's closing notice adds nothing.
                Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => return Err(error.into()),
                _ if self.buffer.is_empty() => return Err(FrameError::Closed),
                _ => return Err(FrameError::Truncated),
            }
        }
        Ok(())
    }
}

/// Gathers frames, so that many go out in one write.
pub struct FrameWriter {
    sink: Box<dyn AsyncWrite + Send + Unpin>,
    queued: Cursor<Vec<u8>>,
    idle_bytes: usize,
}

impl FrameWriter {
    pub fn queue(&mut self, message: &impl Message) -> Result<(), FrameError> {
        frame::append(self.queued.get_mut(), message)
    }

    /// Queues a frame whose body is already encoded.
    pub fn queue_raw(&mut self, body: &[u8]) -> Result<(), FrameError> {
        frame::begin(self.queued.get_mut(), body.len()).map(|()| self.queue_frames(body))
    }

    /// Queues whole frames, with their headers.
    pub fn queue_frames(&mut self, frames: &[u8]) {
        self.queued.get_mut().extend_from_slice(frames);
    }

    pub fn queued_bytes(&self) -> usize {
        self.queued.remaining()
    }

    /// Safe to cancel: the next call goes on where this one stopped.
    pub async fn flush(&mut self) -> Result<(), FrameError> {
        self.sink.write_all_buf(&mut self.queued).await?;
        self.queued.set_position(0);
        self.queued.get_mut().clear();
        self.queued.get_mut().shrink_to(self.idle_bytes);
        Ok(self.sink.flush().await?)
    }

    pub async fn send(&mut self, message: &impl Message) -> Result<(), FrameError> {
        self.queue(message)?;
        self.flush().await
    }
}
