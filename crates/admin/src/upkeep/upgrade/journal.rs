//! What an upgrade has done: lines as it goes, and with `--json` one document at the end.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use drover_cli::common::Console;
use drover_model::RELEASE;
use serde_json::{Value, json};

use super::survey::Daemon;
use crate::machine::daemons;

pub struct Journal<'a> {
    pub console: &'a mut Console,
    is_json: bool,
    checks: Vec<Value>,
    backup: Option<String>,
    restarted: Vec<Daemon>,
    left: Vec<(Daemon, &'static str)>,
}

impl<'a> Journal<'a> {
    pub fn new(console: &'a mut Console, is_json: bool) -> Self {
        Self { console, is_json, checks: Vec::new(), backup: None, restarted: Vec::new(), left: Vec::new() }
    }

    pub fn say(&mut self, line: fmt::Arguments<'_>) {
        if self.is_json {
            self.console.note(line);
        } else {
            writeln!(self.console, "{line}");
            self.console.flush();
        }
    }

    /// Records a check, and passes its result on.
    pub fn check<T>(&mut self, name: &str, result: Result<T>, describe: impl FnOnce(&T) -> String) -> Result<T> {
        match &result {
            Ok(found) => self.record(name, "ok", &describe(found)),
            Err(error) => self.checks.push(json!({"name": name, "result": "failed", "detail": format!("{error:#}")})),
        }
        result.map_err(|error| error.context(format!("the check of the {name} failed, and nothing was changed")))
    }

    pub fn warn(&mut self, name: &str, detail: String) {
        self.record(name, "warning", &detail);
    }

    fn record(&mut self, name: &str, result: &str, detail: &str) {
        self.say(format_args!("{result:7} {name}: {detail}"));
        self.checks.push(json!({"name": name, "result": result, "detail": detail}));
    }

    pub fn backed_up(&mut self, place: &Path) {
        self.say(format_args!("Backed up to {}", place.display()));
        self.backup = Some(place.display().to_string());
    }

    pub fn restarted(&mut self, daemon: &Daemon) {
        self.restarted.push(daemon.clone());
    }

    pub fn leave(&mut self, daemon: &Daemon, why: &'static str) {
        self.left.push((daemon.clone(), why));
    }

    pub fn close(mut self, outcome: Result<()>) -> ExitCode {
        let error = outcome.err().map(|error| format!("{error:#}"));
        let mut by_cause: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        self.left.iter().for_each(|(daemon, why)| by_cause.entry(why).or_default().push(daemon.name.clone()));
        for (why, names) in by_cause {
            self.say(format_args!("Left {}: {why}.", daemons::describe(&names)));
        }
        match (&error, self.restarted.len()) {
            (Some(error), _) => self.console.note(format_args!("error: {error}")),
            (None, 0) if self.left.is_empty() => self.say(format_args!("No daemon needs a restart.")),
            (None, 0) => {}
            (None, count) => self.say(format_args!("{count} daemon(s) now run Drover {RELEASE}.")),
        }
        if self.is_json {
            let restarted = self.restarted.iter().map(|it| json!({"name": it.name, "from": it.release}));
            let left = self.left.iter().map(|(it, why)| json!({"name": it.name, "release": it.release, "why": why}));
            let document = json!({
                "release": RELEASE,
                "checks": self.checks,
                "backup": self.backup,
                "restarted": restarted.collect::<Vec<_>>(),
                "left": left.collect::<Vec<_>>(),
                "error": error,
            });
            writeln!(self.console, "{document:#}");
        }
        if error.is_some() { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }
}
