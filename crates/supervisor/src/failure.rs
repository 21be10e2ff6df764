//! What stopped a launch, in words for its user.

use std::io;
use std::time::{SystemTime, UNIX_EPOCH};

use drover_model::{Exit, LaunchFailure, Timestamp};
use drover_sys::spawn::Stage;
use drover_wire::agent::{Outcome, RunKey};
use rustix::io::Errno;

use crate::protocol::Start;

/// Keeps a failure small enough for its marker.
const MAX_STAGE_BYTES: usize = 1024;
/// The signal that Slurm shows for a job whose files could not be opened.
const UNOPENED_SIGNAL: u32 = 53;

pub fn now() -> Timestamp {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |elapsed| elapsed.as_secs() as Timestamp)
}

pub fn launch_failure(node: &str, stage: &str, error: &io::Error, remedy: &str) -> LaunchFailure {
    let words = error.to_string();
    LaunchFailure {
        node: node.to_owned(),
        stage: stage[..stage.floor_char_boundary(MAX_STAGE_BYTES)].to_owned(),
        errno: error.raw_os_error().unwrap_or(0),
        cause: words.split(" (os error").next().unwrap_or_default().to_owned(),
        remedy: remedy.to_owned(),
    }
}

/// The outcome of a run that never started.
pub fn outcome_of(key: RunKey, failure: LaunchFailure, node_at_fault: bool) -> Outcome {
    let exit = Some(Exit { code: 1, signal: 0 });
    Outcome { key: Some(key), exit, end_time: now(), failure: Some(failure), node_at_fault, ..Outcome::default() }
}

impl Start {
    pub(crate) fn failed(&self, stage: &str, error: impl Into<io::Error>, remedy: &str) -> Outcome {
        outcome_of(self.key.unwrap_or_default(), launch_failure(&self.node, stage, &error.into(), remedy), false)
    }

    pub(crate) fn failed_by_node(&self, stage: &str, error: io::Error, remedy: &str) -> Outcome {
        Outcome { node_at_fault: true, ..self.failed(stage, error, remedy) }
    }

    /// The outcome when the child got as far as `stage`.
    pub(crate) fn failed_at(&self, stage: Stage, errno: Errno) -> Outcome {
        let exiting = |code, signal, outcome| Outcome { exit: Some(Exit { code, signal }), ..outcome };
        let unopened = |stream: &str, path: &str, remedy: &str| {
            exiting(0, UNOPENED_SIGNAL, self.failed(&format!("open the {stream} file {path}"), errno, remedy))
        };
        let writable = |option| format!("Give {option} a path that the job's user can write on that node");
        match stage {
            Stage::Stdout => unopened("output", &self.stdout, &writable("--output")),
            Stage::Stderr => unopened("error", &self.stderr, &writable("--error")),
            Stage::Stdin => unopened("input", &self.stdin, "Give --input a file that the job's user can read there"),
            Stage::Session => self.failed("start a session", errno, "Ask an administrator to check the node"),
            Stage::Credentials => {
                let uid = self.owner.as_ref().map_or(0, |owner| owner.uid);
                let remedy = "Ask an administrator to check that its agent runs as root, and may change user";
                self.failed(&format!("become user {uid}"), errno, remedy)
            }
            Stage::Limits => self.failed("set the resource limits", errno, "Submit with --propagate=NONE"),
            Stage::WorkDir => {
                let stage = format!("enter either {} or /tmp", self.work_dir);
                self.failed(&stage, errno, "Give --chdir a directory that exists on that node")
            }
            Stage::Execute => {
                let remedy = match errno {
                    Errno::TOOBIG => "Pass fewer or shorter arguments and variables; see --export",
                    Errno::ACCESS => {
                        "Check that the job's user may run it, and that the agent's spool directory can be reached \
                         by that user and is not mounted noexec"
                    }
                    _ => "Correct the script's first line, or install the interpreter on that node",
                };
                let stage = format!("run the script's interpreter {}", self.interpreter);
                exiting(errno.raw_os_error().unsigned_abs(), 0, self.failed(&stage, errno, remedy))
            }
        }
    }
}
