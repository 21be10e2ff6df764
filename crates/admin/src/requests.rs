//! Ways of asking the controller that several subcommands share.

use std::time::Duration;

use drover_client::{Client, Patience, unexpected_reply};
use drover_model::Failure;
use drover_wire::command::{reply, request};

/// Sends a request that is answered in lines of text.
pub fn lines(client: &Client, body: request::Body) -> Result<Vec<String>, Failure> {
    match client.call(body)?.body {
        Some(reply::Body::Lines(lines)) => Ok(lines.names),
        _ => Err(unexpected_reply()),
    }
}

/// A client that neither retries nor waits long, for a controller that may well be away.
pub fn impatient(client: Client) -> Client {
    let quiet = Patience::default().quiet;
    client.with_patience(Patience { away: Duration::ZERO, silent: quiet, quiet })
}
