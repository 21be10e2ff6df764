//! Joining: a machine trades a token for a certificate. The messages are in `join.proto`.

mod client;
mod invitation;
mod token;

pub use client::join;
pub use invitation::{P256Key, Terms, serve};

/// Holds any request or answer of a join, and is all that a peer without a certificate may send.
pub const MAX_BYTES: usize = 8 << 10;
