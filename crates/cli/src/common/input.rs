//! Reading a user's file, which may be endless.

use std::io::{self, ErrorKind, Read};

/// Reads to the end. An input of more than `limit` bytes is an error, found without reading the rest.
pub fn read_at_most(input: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(limit.min(8 << 10));
    input.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(io::Error::new(ErrorKind::FileTooLarge, format!("it is over the limit of {} MiB", limit >> 20)));
    }
    Ok(bytes)
}
