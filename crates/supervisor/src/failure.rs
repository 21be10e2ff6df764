//! What stopped a launch, in words for its user.

use std::io;

use drover_model::{Exit, LaunchFailure};
pub use drover_sys::clock::now;
use drover_sys::spawn::{Fault, Stage};
use drover_wire::agent::{Outcome, RunKey};
use drover_wire::stream::{Target, Task};
use prost::Message;
use rustix::io::Errno;

use crate::protocol::Start;

/// Keeps a failure small enough for its marker.
const MAX_STAGE_BYTES: usize = 1024;
/// The signal that Slurm shows for a job whose files could not be opened.
const UNOPENED_SIGNAL: u32 = 53;

pub fn launch_failure(node: &str, stage: &str, error: &io::Error, remedy: &str) -> LaunchFailure {
    LaunchFailure {
        node: node.to_owned(),
        stage: stage[..stage.floor_char_boundary(MAX_STAGE_BYTES)].to_owned(),
        errno: error.raw_os_error().unwrap_or(0),
        cause: drover_model::text::cause(error),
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

    pub(crate) fn unprepared(&self, error: io::Error) -> Outcome {
        let remedy = "Its user and groups must be valid, and its paths, arguments and variables must hold no NUL byte";
        self.failed("prepare the job", error, remedy)
    }

    pub(crate) fn no_process(&self, error: io::Error) -> Outcome {
        let failed = self.failed("start a process", error, "Check the node's free memory and its limit on processes");
        // A step may simply have asked for too many.
        Outcome { node_at_fault: self.step.is_none(), ..failed }
    }

    pub(crate) fn no_terminal(&self, error: impl Into<io::Error>, option: &str) -> Outcome {
        let remedy = format!("Run without {option}, or ask an administrator to check /dev/pts there");
        self.failed("open a terminal", error, &remedy)
    }

    pub(crate) fn failed_to_label(&self, path: &[u8], fault: Fault) -> Outcome {
        let stdout = Some(Target { path: path.to_vec(), ..Target::default() });
        self.failed_in(&Task { stdout, ..Task::default() }, fault)
    }

    /// The outcome of a task whose process never became its program.
    pub(crate) fn failed_in(&self, task: &Task, fault: Fault) -> Outcome {
        match fault {
            Fault::At(stage, errno) => self.failed_at(task, stage, errno),
            Fault::Reported(report) => {
                outcome_of(self.key.unwrap_or_default(), LaunchFailure::decode(&report[..]).unwrap_or_default(), false)
            }
        }
    }

    fn failed_at(&self, task: &Task, stage: Stage, errno: Errno) -> Outcome {
        let exiting = |code, signal, outcome| Outcome { exit: Some(Exit { code, signal }), ..outcome };
        let unopened = |stream: &str, target: &Option<Target>, remedy: &str| {
            let path = String::from_utf8_lossy(target.as_ref().map_or(&[], |target| &target.path));
            let failed = self.failed(&format!("open the {stream} file {path}"), errno, remedy);
            if self.step.is_some() { failed } else { exiting(0, UNOPENED_SIGNAL, failed) }
        };
        let writable = |option| format!("Give {option} a path that the job's user can write on that node");
        match stage {
            Stage::Stdout => unopened("output", &task.stdout, &writable("--output")),
            Stage::Stderr => unopened("error", &task.stderr, &writable("--error")),
            Stage::Stdin => unopened("input", &task.stdin, "Give --input a file that the job's user can read there"),
            Stage::Session => self.failed("start a session", errno, "Ask an administrator to check the node"),
            Stage::Terminal => self.no_terminal(errno, "--pty"),
            Stage::Cgroup => self.failed("join its cgroup", errno, "Ask an administrator to run `drover doctor`"),
            Stage::Cpus => self.failed(
                "bind a task to its CPUs",
                errno,
                "Ask an administrator to restart its agent, if its CPUs have changed",
            ),
            Stage::MemoryNodes => {
                self.failed("bind a task's memory", errno, "Give --mem-bind NUMA nodes that exist there")
            }
            Stage::Credentials => {
                let remedy = "Ask an administrator to check that its agent runs as root, and may change user";
                self.failed(&format!("become user {}", self.uid()), errno, remedy)
            }
            Stage::Limits => self.failed("set the resource limits", errno, "Submit with --propagate=NONE"),
            Stage::WorkDir => {
                let stage = format!("enter either {} or /tmp", String::from_utf8_lossy(&self.work_dir));
                self.failed(&stage, errno, "Give --chdir a directory that exists on that node")
            }
            Stage::Execute => exiting(errno.raw_os_error().unsigned_abs(), 0, self.unexecuted(task, errno)),
        }
    }

    fn unexecuted(&self, task: &Task, errno: Errno) -> Outcome {
        let remedy = match (errno, self.step.is_some()) {
            (Errno::TOOBIG, _) => "Pass fewer or shorter arguments and variables; see --export",
            (Errno::ACCESS, false) => {
                "Check that the job's user may run it, and that the agent's spool directory can be reached \
                 by that user and is not mounted noexec"
            }
            (_, false) => "Correct the script's first line, or install the interpreter on that node",
            (Errno::ACCESS, true) => "Check that it is executable, and that the job's user can reach it",
            (Errno::NOEXEC, true) => "Give a script a first line such as #!/bin/sh, and build a program for that node",
            (_, true) => "Check its name and PATH, and that it and any interpreter that it names exist on that node",
        };
        let stage = match self.arguments_of(task).first().filter(|_| self.step.is_some()) {
            Some(program) => format!("run the program {}", String::from_utf8_lossy(program).escape_debug()),
            None => format!("run the script's interpreter {}", self.interpreter),
        };
        self.failed(&stage, errno, remedy)
    }
}
