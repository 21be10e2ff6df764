//! Why a request is not carried out.

use std::fmt::Display;

use axum::http::StatusCode;
use drover_cli::common::Error;
use drover_cli::json::object;
use drover_model::{Code, Failure};
use serde_json::Value;

pub type Result<T = (), E = Problem> = std::result::Result<T, E>;

/// Refusals that are not 422, or whose number clients look for.
const CODES: &[(Code, StatusCode, i32)] = &[
    (Code::AccessDenied, StatusCode::FORBIDDEN, 2002),
    (Code::AlreadyCompleting, StatusCode::CONFLICT, 2021),
    (Code::AlreadyFinished, StatusCode::CONFLICT, UNNUMBERED),
    (Code::InvalidJobId, StatusCode::NOT_FOUND, 2017),
    (Code::InvalidNodeName, StatusCode::UNPROCESSABLE_ENTITY, 2018),
    (Code::InvalidPartition, StatusCode::UNPROCESSABLE_ENTITY, 2000),
    (Code::InvalidUserId, StatusCode::FORBIDDEN, 2010),
    (Code::Protocol, StatusCode::BAD_GATEWAY, UNNUMBERED),
    (Code::QueueFull, StatusCode::SERVICE_UNAVAILABLE, UNNUMBERED),
    (Code::Storage, StatusCode::SERVICE_UNAVAILABLE, UNNUMBERED),
    (Code::Unreachable, StatusCode::SERVICE_UNAVAILABLE, 1800),
];
const UNNUMBERED: i32 = -1;

#[derive(Debug)]
pub struct Problem {
    pub status: StatusCode,
    pub number: i32,
    pub phrase: String,
    /// The cause and the remedy.
    pub description: String,
    /// The field, parameter or job concerned.
    pub source: String,
}

impl Problem {
    pub fn new(status: StatusCode, description: impl Display) -> Self {
        let phrase = status.canonical_reason().unwrap_or_default().to_owned();
        Self { status, number: UNNUMBERED, phrase, description: description.to_string(), source: String::new() }
    }

    pub fn bad(source: &str, description: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, description).about(source)
    }

    pub fn unsupported(source: &str, description: impl Display) -> Self {
        Self::from(Code::NotSupported.because(description.to_string())).about(source)
    }

    pub fn unauthenticated(description: impl Display) -> Self {
        let phrase = "Protocol authentication error".to_owned();
        Self { number: 1007, phrase, ..Self::new(StatusCode::UNAUTHORIZED, description) }
    }

    pub fn about(self, source: &str) -> Self {
        Self { source: source.to_owned(), ..self }
    }

    pub fn document(&self) -> Value {
        object! {
            "description": &*self.description,
            "error_number": self.number,
            "error": &*self.phrase,
            "source": &*self.source,
        }
    }
}

impl From<Failure> for Problem {
    fn from(failure: Failure) -> Self {
        let source = failure.job.clone();
        Self::from(Error::from(failure)).about(&source)
    }
}

impl From<Error> for Problem {
    /// A command's error keeps a refusal's phrase, and not its code.
    fn from(error: Error) -> Self {
        let known = CODES.iter().find(|(code, ..)| code.phrase() == error.phrase);
        let (status, number) = known.map_or((StatusCode::UNPROCESSABLE_ENTITY, UNNUMBERED), |it| (it.1, it.2));
        Self { status, number, phrase: error.phrase, description: error.explanation, source: String::new() }
    }
}
