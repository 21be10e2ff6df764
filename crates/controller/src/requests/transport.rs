//! Deadlines on a command's connection, and words for what can go wrong on it.

use std::io;
use std::time::Duration;

use drover_model::{Code, Failure};
use drover_net::FrameWriter;
use drover_wire::command::Reply;
use drover_wire::frame::FrameError;
use tokio::time::timeout;

const READ_TIME: Duration = Duration::from_secs(30);
/// For one page. It is long because a listing may be going into a pager.
const WRITE_TIME: Duration = Duration::from_secs(300);

/// Runs one read under its deadline. The error is what to tell the peer, if it is still there.
pub async fn receive<T>(read: impl Future<Output = Result<T, FrameError>>) -> Result<T, Option<Failure>> {
    let late = |_| Code::Protocol.because(format!("no whole message came within {} s", READ_TIME.as_secs()));
    timeout(READ_TIME, read).await.map_err(late)?.map_err(unreadable)
}

pub fn unreadable(error: FrameError) -> Option<Failure> {
    match error {
        FrameError::Closed | FrameError::Io(_) => None,
        FrameError::TooLarge { .. } => Some(Code::TooLarge.because(format!("{error}; send less at once"))),
        FrameError::Truncated | FrameError::Malformed(_) => {
            Some(Code::Protocol.because(format!("{error}; nothing was done. Check that the sender is Drover")))
        }
    }
}

pub async fn send(writer: &mut FrameWriter, reply: &Reply) -> Result<(), FrameError> {
    if let Err(error) = writer.queue(reply) {
        writer.queue(&Reply::from(too_large(error)))?;
    }
    flush(writer).await
}

pub fn too_large(error: FrameError) -> Failure {
    Code::TooLarge.because(format!("the answer does not fit: {error}"))
}

pub async fn flush(writer: &mut FrameWriter) -> Result<(), FrameError> {
    timeout(WRITE_TIME, writer.flush()).await.map_err(io::Error::from)?
}
