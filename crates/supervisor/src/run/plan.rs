//! Works out what the script's process does before it becomes the script.

use std::ffi::CString;
use std::fmt::Write;
use std::io;

use drover_sys::limits;
use drover_sys::spawn::{Credentials, Plan, Stream, Strings};
use drover_wire::agent::Outcome;
use rustix::io::Errno;
use rustix::process::{Resource, Rlimit, getrlimit};

use crate::PID_VARIABLE;
use crate::protocol::Start;

pub const NULL_DEVICE: &str = "/dev/null";

/// What a child inherits, looked up once for all runs.
pub struct Context {
    limits: Vec<(Resource, Rlimit)>,
}

impl Context {
    pub fn of_this_process() -> Self {
        Self { limits: limits::names().filter_map(limits::by_name).map(|name| (name, getrlimit(name))).collect() }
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

pub fn of_script(start: &Start, login_environment: &[Vec<u8>], context: &Context) -> Result<Plan, Box<Outcome>> {
    let remedy = "Its user and groups must be valid, and its paths, arguments and variables must hold no NUL byte";
    try_of_script(start, login_environment, context)
        .map_err(|error| start.failed("prepare the job", error, remedy).into())
}

fn try_of_script(start: &Start, login_environment: &[Vec<u8>], context: &Context) -> io::Result<Plan> {
    // A supervisor's own streams lead to the null device.
    let is_null = |path: &str| path.is_empty() || path == NULL_DEVICE;
    let output = |path: &str| -> io::Result<Stream> {
        let truncate = !start.append;
        Ok(if is_null(path) { Stream::Inherited } else { Stream::Write { path: CString::new(path)?, truncate } })
    };
    let shares_stdout = start.stderr == start.stdout && !is_null(&start.stdout);
    let (limits, warnings) = changed_limits(start, context);
    Ok(Plan {
        credentials: credentials(start)?,
        umask: start.umask,
        limits,
        stdin: if is_null(&start.stdin) { Stream::Inherited } else { Stream::Read(CString::new(&*start.stdin)?) },
        stdout: output(&start.stdout)?,
        stderr: if shares_stdout { Stream::Stdout } else { output(&start.stderr)? },
        warnings,
        work_dir: CString::new(&*start.work_dir)?,
        program: CString::new(&*start.program)?,
        arguments: Strings::new([&start.program].into_iter().chain(&start.arguments).map(Vec::as_slice))?,
        environment: Strings::new(environment(start, login_environment))?,
        pid_variable: Some(PID_VARIABLE),
    })
}

fn environment<'a>(start: &'a Start, login_environment: &'a [Vec<u8>]) -> Vec<&'a [u8]> {
    let mut entries: Vec<&[u8]> = start.environment.iter().map(Vec::as_slice).collect();
    for fallback in login_environment.iter().chain(&start.default_environment) {
        let name = name_of(fallback);
        if !entries.iter().any(|entry| entry.get(name.len()) == Some(&b'=') && entry.starts_with(name)) {
            entries.push(fallback);
        }
    }
    entries
}

/// The limits that differ from ours, each capped at our hard limit, and what the user is told of that.
fn changed_limits(start: &Start, context: &Context) -> (Vec<(Resource, Rlimit)>, String) {
    let (mut changed, mut warnings) = (Vec::new(), String::new());
    for wanted in &start.limits {
        let resource = limits::by_name(&wanted.name);
        let Some(&(resource, own)) = context.limits.iter().find(|(known, _)| Some(*known) == resource) else {
            continue;
        };
        let cap = own.maximum.filter(|&hard| wanted.soft.is_none_or(|soft| soft > hard));
        if let (Some(hard), true) = (cap, start.limits_chosen) {
            let (name, node) = (&wanted.name, &start.node);
            let _ =
                writeln!(warnings, "error: Can't propagate RLIMIT_{name}: {node} allows {hard} at most, and used that");
        }
        let current = cap.or(wanted.soft);
        if current != own.current {
            changed.push((resource, Rlimit { current, ..own }));
        }
    }
    (changed, warnings)
}
