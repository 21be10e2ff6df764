//! `--json`: a subcommand writes for people and returns the same facts as a document, and one of the two is printed.

use std::process::ExitCode;

use anyhow::Result;
use drover_cli::common::Console;
use serde_json::Value;

pub struct Answer {
    pub document: Value,
    pub code: ExitCode,
}

impl From<Value> for Answer {
    fn from(document: Value) -> Self {
        Self { document, code: ExitCode::SUCCESS }
    }
}

pub fn give<T: Into<Answer>>(
    as_json: bool,
    console: &mut Console,
    work: impl FnOnce(&mut Console) -> Result<T>,
) -> Result<ExitCode> {
    console.mute(as_json);
    let answer = work(console);
    console.mute(false);
    let Answer { document, code } = answer?.into();
    if as_json {
        writeln!(console, "{document:#}");
    }
    Ok(code)
}
