use std::io;
use std::path::PathBuf;

use drover_model::Failure;
use drover_wire::frame::FrameError;

#[derive(Debug, thiserror::Error)]
pub enum NetError {
    #[error("cannot {action} {}: {cause}", path.display())]
    File { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("{} is damaged ({cause}); restore it from a backup, or remove its folder to start afresh", path.display())]
    Damaged { path: PathBuf, cause: String },
    #[error("{0:?} cannot be a node's name; use letters, digits, dots, hyphens and underscores")]
    Name(String),
    #[error("that is not a whole token; copy the line that the controller's machine printed")]
    Token,
    /// Why each address failed.
    #[error("cannot reach the controller: {0}")]
    Unreachable(String),
    #[error("no answer within {0} s")]
    TimedOut(u64),
    #[error("the TLS handshake failed: {}{}", .0, clock_advice(.0))]
    Handshake(io::Error),
    #[error(transparent)]
    Refused(#[from] Failure),
    /// The database that holds the roll has failed.
    #[error("{}", .0.detail)]
    Records(Failure),
    #[error(transparent)]
    Frame(#[from] FrameError),
    #[error("cannot make a certificate: {0}")]
    Certificate(#[from] rcgen::Error),
    #[error("cannot set up TLS: {0}")]
    Tls(#[from] rustls::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl NetError {
    pub fn is_hang_up(&self) -> bool {
        use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
        match self {
            Self::Handshake(error) | Self::Io(error) | Self::Frame(FrameError::Io(error)) => {
                matches!(error.kind(), BrokenPipe | ConnectionReset | UnexpectedEof)
            }
            other => matches!(other, Self::Frame(FrameError::Closed)),
        }
    }

    /// Whether it is only that the database is away.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Records(failure) if failure.code() == drover_model::Code::Unreachable)
    }

    /// For the peer whose request it ends.
    pub fn into_failure(self) -> Failure {
        match self {
            Self::Refused(failure) | Self::Records(failure) => failure,
            other => drover_model::Code::Other.because(other.to_string()),
        }
    }
}

fn clock_advice(error: &io::Error) -> &'static str {
    if error.to_string().to_lowercase().contains("expired") { "; check the clocks of both machines" } else { "" }
}
