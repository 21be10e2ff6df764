//! Works out what a task's process does before it becomes its program.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::fmt::Write;
use std::io;

use drover_cgroup::Cell;
use drover_model::ResourceLimit;
use drover_sys::limits;
use drover_sys::spawn::{Credentials, Plan, Strings};
use drover_wire::stream::{Target, TargetKind, Task};
use rustix::io::Errno;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::enclosure::binding_of;
use super::hooks::CONTEXT_VARIABLE;
use crate::PID_VARIABLE;
use crate::protocol::{Hook, Start};

pub const NULL_DEVICE: &str = "/dev/null";

/// What a child inherits, looked up once for all runs.
pub struct Context {
    /// As they were when the supervisor started.
    limits: Vec<(Resource, Rlimit)>,
}

impl Context {
    /// It also lifts the limit on open files, since each task takes up to three.
    pub fn of_this_process() -> Self {
        let limits = limits::names().filter_map(limits::by_name).map(|name| (name, getrlimit(name))).collect();
        let files = getrlimit(Resource::Nofile);
        let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });
        Self { limits }
    }

    /// The limits that a child must set. One that is wanted above our hard limit is capped, and passed to `on_cap`.
    pub fn changed_limits(
        &self,
        wanted: &[ResourceLimit],
        mut on_cap: impl FnMut(&str, u64),
    ) -> Vec<(Resource, Rlimit)> {
        let mut changed = Vec::new();
        for &(resource, own) in &self.limits {
            let wanted = wanted.iter().find(|wanted| limits::by_name(&wanted.name) == Some(resource));
            let current = wanted.map_or(own.current, |wanted| {
                let cap = own.maximum.filter(|&hard| wanted.soft.is_none_or(|soft| soft > hard));
                cap.inspect(|&hard| on_cap(&wanted.name, hard)).or(wanted.soft)
            });
            if current != if resource == Resource::Nofile { own.maximum } else { own.current } {
                changed.push((resource, Rlimit { current, ..own }));
            }
        }
        changed
    }
}

pub fn credentials(start: &Start) -> Result<Credentials, Errno> {
    let owner = start.owner.as_ref().ok_or(Errno::INVAL)?;
    Credentials::new(owner.uid, owner.gid, &owner.groups)
}

/// The name in a `NAME=value` entry.
pub fn name_of(entry: &[u8]) -> &[u8] {
    entry.split(|&byte| byte == b'=').next().unwrap_or_default()
}

/// A batch script, as a task.
pub fn script_task(start: &Start) -> Task {
    let file = |path: &str| {
        let target = Target { kind: TargetKind::File.into(), path: path.into(), label: String::new() };
        (!path.is_empty() && path != NULL_DEVICE).then_some(target)
    };
    Task {
        arguments: [&start.program].into_iter().chain(&start.arguments).cloned().collect(),
        stdin: file(&start.stdin),
        stdout: file(&start.stdout),
        stderr: file(&start.stderr),
        ..Task::default()
    }
}

/// All but its streams.
pub fn of_task(start: &Start, task: &Task, cell: &Cell, context: &Context) -> io::Result<Plan> {
    let mut warnings = String::new();
    let limits = context.changed_limits(&start.limits, |name, hard| {
        if start.limits_chosen {
            let node = &start.node;
            let _ =
                writeln!(warnings, "error: Can't propagate RLIMIT_{name}: {node} allows {hard} at most, and used that");
        }
    });
    let arguments = start.arguments_of(task);
    Ok(Plan {
        confinement: cell.bind(binding_of(task)).unwrap_or_else(|_| cell.confinement()),
        umask: start.umask,
        limits,
        warnings,
        work_dir: CString::new(&*start.work_dir)?,
        program: CString::new(arguments.first().map_or(&[][..], Vec::as_slice))?,
        arguments: Strings::new(arguments.iter().map(Vec::as_slice))?,
        environment: Strings::new(environment(start, &task.environment))?,
        pid_variable: Some(PID_VARIABLE),
        ..Plan::as_user(credentials(start)?)
    })
}

pub fn of_epilog(start: &Start, task: &Task, epilog: &Hook, cell: &Cell, context: &Context) -> io::Result<Plan> {
    let own = [format!("{CONTEXT_VARIABLE}=epilog_task").into_bytes()];
    let environment = [&task.environment[..], &own].concat();
    of_task(start, &Task { arguments: vec![epilog.program.clone()], environment, ..task.clone() }, cell, context)
}

/// The run's entries, with a task's `own` on top and the defaults beneath.
fn environment<'a>(start: &'a Start, own: &'a [Vec<u8>]) -> Vec<&'a [u8]> {
    let replaced: BTreeSet<&[u8]> = own.iter().map(|entry| name_of(entry)).collect();
    let common = start.environment.iter().filter(|entry| replaced.is_empty() || !replaced.contains(name_of(entry)));
    let mut entries: Vec<&[u8]> = common.chain(own).map(Vec::as_slice).collect();
    for fallback in &start.default_environment {
        let name = name_of(fallback);
        if !entries.iter().any(|entry| entry.get(name.len()) == Some(&b'=') && entry.starts_with(name)) {
            entries.push(fallback);
        }
    }
    entries
}
