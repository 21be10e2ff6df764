//! Frames: a 4-byte big-endian length, and that many bytes of protobuf.

use std::io::{self, Read};

use prost::Message;

/// Holds the largest script and environment. Anything that grows with the cluster is sent in pages.
pub const MAX_BYTES: usize = 32 << 20;
pub const HEADER_BYTES: usize = 4;

#[derive(Debug, thiserror::Error)]
pub enum FrameError {
    #[error("the connection was closed")]
    Closed,
    #[error("the connection was closed in the middle of a message")]
    Truncated,
    #[error("a message of {size} bytes is over the limit of {limit}")]
    TooLarge { size: usize, limit: usize },
    #[error("a message cannot be read: {0}")]
    Malformed(#[from] prost::DecodeError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Adds `message` to `buffer` as a frame, so that several can go out in one write.
pub fn append(buffer: &mut Vec<u8>, message: &impl Message) -> Result<(), FrameError> {
    begin(buffer, message.encoded_len()).map(|()| message.encode_raw(buffer))
}

/// Adds the header of a frame whose body has `size` bytes.
pub fn begin(buffer: &mut Vec<u8>, size: usize) -> Result<(), FrameError> {
    if size > MAX_BYTES {
        return Err(FrameError::TooLarge { size, limit: MAX_BYTES });
    }
    buffer.reserve(HEADER_BYTES + size);
    buffer.extend_from_slice(&(size as u32).to_be_bytes());
    Ok(())
}

/// The size of the body that `header` announces.
pub fn body_size(header: [u8; HEADER_BYTES], limit: usize) -> Result<usize, FrameError> {
    let size = u32::from_be_bytes(header) as usize;
    if size > limit { Err(FrameError::TooLarge { size, limit }) } else { Ok(size) }
}

/// Blocks until a whole frame of at most `limit` bytes has come.
pub fn read<M: Message + Default>(reader: &mut impl Read, limit: usize) -> Result<M, FrameError> {
    Ok(M::decode(&read_raw(reader, limit)?[..])?)
}

/// As `read`, and returns the body as it is.
pub fn read_raw(reader: &mut impl Read, limit: usize) -> Result<Vec<u8>, FrameError> {
    let mut take = |size: usize| {
        let mut bytes = Vec::with_capacity(size);
        reader.by_ref().take(size as u64).read_to_end(&mut bytes).map(|_| bytes)
    };
    let header = take(HEADER_BYTES)?;
    if header.is_empty() {
        return Err(FrameError::Closed);
    }
    let size = body_size(header.try_into().map_err(|_| FrameError::Truncated)?, limit)?;
    let body = take(size)?;
    if body.len() < size {
        return Err(FrameError::Truncated);
    }
    Ok(body)
}
