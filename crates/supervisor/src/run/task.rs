//! One task, from its program to its last epilog. A batch script is a run's only task.

use std::os::unix::process::ExitStatusExt;
use std::time::Instant;

use drover_cgroup::Cell;
use drover_model::{Exit, Usage};
use drover_sys::children::{self, Ended};
use drover_sys::spawn::Child;
use drover_wire::stream::Exited;

use super::hooks;
use super::plan::{self, Context};
use crate::protocol::Start;

enum Progress {
    Running(Child),
    /// `rest` is the position of the next one. It has no deadline once it has been killed.
    Epilog {
        child: Child,
        rest: usize,
        deadline: Option<Instant>,
    },
    Over,
}

pub struct Task {
    pub id: u32,
    /// What it had used when it ended.
    pub usage: Usage,
    pub ending: Option<Exited>,
    /// Its place in `Start.tasks`.
    position: usize,
    progress: Progress,
}

pub fn exit_of(ended: &Ended) -> Exit {
    let number = |value: Option<i32>| value.map_or(0, i32::unsigned_abs);
    Exit { code: number(ended.status.code()), signal: number(ended.status.signal()) }
}

impl Task {
    pub fn new(id: u32, position: usize, child: Child) -> Self {
        Self { id, usage: Usage::default(), ending: None, position, progress: Progress::Running(child) }
    }

    /// Its own process, until that is reaped. It leads a session.
    pub fn pid(&self) -> Option<u32> {
        if let Progress::Running(child) = &self.progress { Some(child.pid()) } else { None }
    }

    pub fn epilog(&self) -> Option<u32> {
        if let Progress::Epilog { child, .. } = &self.progress { Some(child.pid()) } else { None }
    }

    pub fn is_starting(&self) -> bool {
        matches!(&self.progress, Progress::Running(child) if child.is_preparing())
    }

    pub fn is_over(&self) -> bool {
        matches!(self.progress, Progress::Over)
    }

    pub fn deadline(&self) -> Option<Instant> {
        if let Progress::Epilog { deadline, .. } = self.progress { deadline } else { None }
    }

    /// Call when its own process or its epilog has ended. Returns a complaint, if there is one.
    pub fn on_child_ended(&mut self, ended: &Ended, start: &Start, cell: &Cell, context: &Context) -> Option<String> {
        let spec = &start.tasks[self.position];
        let (rest, mut complaint) = match &self.progress {
            Progress::Running(child) => {
                let failed = child.fault().map(|fault| start.failed_in(spec, fault));
                let (exit, failure) =
                    failed.map_or((Some(exit_of(ended)), None), |failed| (failed.exit, failed.failure));
                super::measure::add_ended(&mut self.usage, ended);
                self.ending = Some(Exited { task: self.id, exit, failure });
                (0, None)
            }
            Progress::Epilog { child, rest, deadline } => {
                let overdue = || format!("it did not end within {} seconds", hooks::DEADLINE.as_secs());
                let unstarted = child.fault().and_then(|fault| start.failed_in(spec, fault).failure);
                let cause = unstarted.map(|failure| failure.cause).or_else(|| deadline.is_none().then(overdue));
                (*rest, cause.map(|cause| complain(start, rest - 1, &cause)))
            }
            Progress::Over => return None,
        };
        self.progress = Progress::Over;
        if let Some(epilog) = start.epilogs.get(rest) {
            match plan::of_epilog(start, spec, epilog, cell, context).and_then(Child::spawn) {
                Ok(child) => {
                    let deadline = Some(Instant::now() + hooks::DEADLINE);
                    self.progress = Progress::Epilog { child, rest: rest + 1, deadline };
                }
                Err(error) => complaint = Some(complain(start, rest, &error.to_string())),
            }
        }
        complaint
    }

    pub fn shed(&mut self) {
        if let Progress::Running(child) = &mut self.progress {
            child.shed();
        }
    }

    pub fn on_time(&mut self, now: Instant) {
        if let Progress::Epilog { child, deadline, .. } = &mut self.progress
            && deadline.take_if(|deadline| *deadline <= now).is_some()
        {
            children::signal_group(child.pid(), libc::SIGKILL);
        }
    }
}

fn complain(start: &Start, epilog: usize, cause: &str) -> String {
    let program = String::from_utf8_lossy(&start.epilogs[epilog].program);
    format!("error: {} could not run the task epilog {program}: {cause}\n", start.node)
}
