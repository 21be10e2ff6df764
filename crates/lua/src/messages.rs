//! What a worker and its child say to each other. Both are one executable, so nothing here crosses a version.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;

use drover_wire::frame::{self, FrameError};

use crate::Value;

#[derive(Clone, PartialEq, prost::Message)]
pub struct Order {
    /// The script's path, to load `source` in place of what is loaded. If that fails, the old script stays.
    #[prost(string, tag = "1")]
    pub load: String,
    #[prost(bytes, tag = "2")]
    pub source: Vec<u8>,
    #[prost(string, tag = "3")]
    pub function: String,
    #[prost(message, repeated, tag = "4")]
    pub arguments: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, prost::Enumeration)]
#[repr(i32)]
pub enum Topic {
    /// The function's results.
    Returned = 0,
    /// The message.
    Raised = 1,
    NoFunction = 2,
    /// The level and the text.
    Log = 3,
    /// The object and the field. It is answered with a `Value`.
    Read = 4,
    /// The object, the key and the value.
    Write = 5,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Remark {
    #[prost(enumeration = "Topic", tag = "1")]
    pub topic: i32,
    #[prost(message, repeated, tag = "2")]
    pub values: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// For whoever submits the job.
    User,
    Error,
    Info,
    Verbose,
    Debug,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Log {
    pub level: Level,
    pub text: String,
}

impl Level {
    /// By the numbers of `slurm.log`, which `prelude.lua` extends below 0.
    pub(crate) fn numbered(number: i64) -> Self {
        match number {
            ..=-2 => Self::User,
            -1 => Self::Error,
            0 => Self::Info,
            1 => Self::Verbose,
            _ => Self::Debug,
        }
    }
}

pub fn send(mut socket: &UnixStream, message: &impl prost::Message) -> Result<(), FrameError> {
    let mut bytes = Vec::new();
    frame::append(&mut bytes, message)?;
    Ok(socket.write_all(&bytes)?)
}

pub fn receive<M: prost::Message + Default>(reader: &mut impl io::Read) -> Result<M, FrameError> {
    frame::read(reader, frame::MAX_BYTES)
}
