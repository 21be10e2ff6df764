//! What `sbatch` would send, for a script, a command line and an environment.

mod directives;
mod environment;
mod options;

use drover_model::text::time::TimeFormat;
use drover_model::{JobRequest, Payload};
use drover_wire::command::Submit;
use jiff::tz::TimeZone;

use super::{Caller, Submission};
use crate::common::{Clock, Console, Error, Result};

/// `line` is written as in a shell, with no quotes: variables, then options.
fn submission(line: &str, script: impl AsRef<[u8]>) -> Result<Submit> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("job.sh");
    std::fs::write(&path, script).unwrap();
    let mut words = line.split_whitespace().peekable();
    let assignments = std::iter::from_fn(|| words.next_if(|word| !word.starts_with('-')));
    let environment =
        assignments.filter_map(|word| word.split_once('=')).map(|(name, value)| (name.into(), value.into())).collect();
    let words = words.map(Into::into).chain([path.into()]).collect();
    let clock = Clock::fixed(1000, TimeZone::UTC, TimeFormat::Standard);
    Ok(Submission::read(
        Caller { words, environment, clock: &clock },
        &mut Default::default(),
        &mut Console::new("sbatch"),
    )?
    .submit)
}

fn submit(line: &str, script: impl AsRef<[u8]>) -> Result<(JobRequest, Payload)> {
    submission(line, script).map(|submit| (submit.job.unwrap(), submit.payload.unwrap()))
}

/// The request without what differs from one run to the next.
fn request(line: &str, directives: &str) -> JobRequest {
    let (request, _) = submit(line, format!("#!/bin/sh\n{directives}\n")).unwrap();
    JobRequest { command: String::new(), submit_line: String::new(), ..request }
}

#[track_caller]
fn assert_refused(result: Result<(JobRequest, Payload)>, code: u8, phrase: &str, explanation: &str) {
    let error: Error = result.expect_err(phrase);
    assert!(
        error.code == code && error.phrase.contains(phrase) && error.explanation.contains(explanation),
        "{error:?}"
    );
}
