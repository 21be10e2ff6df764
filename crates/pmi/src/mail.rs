//! Messages as a stream of bytes.

use prost::Message as _;

use crate::protocol::Message;
use crate::protocol::message::Body;

/// The most that all the ranks of a step may publish.
pub const MAX_EXCHANGE_BYTES: usize = 128 << 20;
/// Leaves room for a fence's list of ranks.
const MAX_MESSAGE_BYTES: usize = MAX_EXCHANGE_BYTES + (32 << 20);
const MAX_VARINT_BYTES: usize = 10;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("an MPI exchange is malformed or too large")]
pub struct Malformed;

pub fn encode(pmix: bool, body: Body) -> Vec<u8> {
    Message { pmix, body: Some(body) }.encode_length_delimited_to_vec()
}

#[derive(Debug, Default)]
pub struct Inbox(Vec<u8>);

impl Inbox {
    /// The messages that `bytes` completes.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<Vec<Message>, Malformed> {
        let mut buffer = std::mem::take(&mut self.0);
        buffer.extend_from_slice(bytes);
        let (mut messages, mut rest) = (Vec::new(), &buffer[..]);
        loop {
            let mut after = rest;
            let length = match prost::decode_length_delimiter(&mut after) {
                Ok(length) if length <= MAX_MESSAGE_BYTES => length,
                Err(_) if rest.len() < MAX_VARINT_BYTES => break,
                _ => return Err(Malformed),
            };
            let Some((body, after)) = after.split_at_checked(length) else { break };
            messages.push(Message::decode(body).map_err(|_| Malformed)?);
            rest = after;
        }
        self.0 = if messages.is_empty() { buffer } else { rest.to_vec() };
        Ok(messages)
    }
}
