//! `drover why` and `drover doctor`. The controller does the explaining.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use drover_cli::common::Console;
use drover_client::{Client, Patience, unexpected_reply};
use drover_model::{Code, Failure, JobRef};
use drover_wire::command::{Empty, reply, request};

pub fn why(client: &Client, job: JobRef, console: &mut Console) -> Result<()> {
    for line in lines(client, request::Body::Why(job))? {
        writeln!(console, "{line}");
    }
    Ok(())
}

pub fn doctor(client: &Client, console: &mut Console) -> Result<ExitCode> {
    let findings = match client.call_once(request::Body::Doctor(Empty {})).map(|reply| reply.body) {
        Ok(Some(reply::Body::Findings(found))) => found.findings,
        Ok(_) => return Err(unexpected_reply().into()),
        Err(failure) if failure.code() == Code::Unreachable => {
            writeln!(console, "The controller is away: {}", failure.detail);
            return Ok(ExitCode::FAILURE);
        }
        Err(failure) => return Err(failure.into()),
    };
    findings.iter().for_each(|finding| writeln!(console, "{}", finding.text));
    if findings.iter().any(|finding| finding.is_problem) {
        return Ok(ExitCode::FAILURE);
    }
    writeln!(console, "No problems found.");
    Ok(ExitCode::SUCCESS)
}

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
