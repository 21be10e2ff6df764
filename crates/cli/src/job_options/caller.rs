//! What a command that asks for a job was started with, and what it says of a job that it only tests.

use std::ffi::OsString;

use drover_wire::command::Submitted;

use crate::common::Clock;

pub struct Caller<'a> {
    pub words: Vec<OsString>,
    pub environment: Vec<(OsString, OsString)>,
    pub clock: &'a Clock,
}

impl<'a> Caller<'a> {
    pub fn new(words: Vec<OsString>, clock: &'a Clock) -> Self {
        Self { words, environment: std::env::vars_os().collect(), clock }
    }

    pub fn variable(&self, name: &str) -> Option<OsString> {
        self.environment.iter().find(|(set, _)| set == name).map(|(_, value)| value.clone())
    }

    /// A variable that is set and not empty.
    pub fn text(&self, name: &str) -> Option<String> {
        self.variable(name).filter(|value| !value.is_empty()).map(|value| value.to_string_lossy().into_owned())
    }
}

/// The answer to `--test-only`.
pub fn forecast(job: &Submitted, clock: &Clock) -> String {
    let Submitted { id, cpus, nodes, partition, .. } = job;
    let start = job.start_time.map_or_else(|| "Unknown".to_owned(), |time| clock.format(time));
    format!("Job {id} to start at {start} using {cpus} processors on nodes {nodes} in partition {partition}")
}
