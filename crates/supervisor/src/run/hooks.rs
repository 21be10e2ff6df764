//! Task prologs. They run in the task's own process, as its user, before it becomes its program.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use drover_model::LaunchFailure;
use drover_sys::children;
use rustix::fs::{MemfdFlags, memfd_create};

use super::plan::name_of;
use crate::failure::launch_failure;
use crate::protocol::Hook;

/// For each prolog and each epilog.
pub const DEADLINE: Duration = Duration::from_secs(60);
pub const CONTEXT_VARIABLE: &str = "SLURM_SCRIPT_CONTEXT";
const MAX_OUTPUT_BYTES: u64 = 8 << 20;
const SHORTEST_PAUSE: Duration = Duration::from_micros(200);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

/// Returns the environment as the prologs have left it.
pub fn run_prologs(node: &str, prologs: &[Hook], mut environment: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>, LaunchFailure> {
    for prolog in prologs {
        let printed = run(&prolog.program, &environment).map_err(|error| {
            let stage = format!("run the task prolog {}", String::from_utf8_lossy(&prolog.program));
            let remedy =
                if prolog.is_sites { "Ask an administrator to check TaskProlog" } else { "Check --task-prolog" };
            launch_failure(node, &stage, &error, remedy)
        })?;
        let shown = obey(&printed, &mut environment);
        let _ = io::stdout().write_all(&shown).and_then(|()| io::stdout().flush());
    }
    Ok(environment)
}

fn run(program: &[u8], environment: &[Vec<u8>]) -> io::Result<Vec<u8>> {
    // Not a pipe, which a daemon that the prolog starts would hold open.
    let mut output = File::from(memfd_create("prolog", MemfdFlags::CLOEXEC)?);
    let variables = environment.iter().filter_map(|entry| {
        let name = name_of(entry);
        Some((OsStr::from_bytes(name), OsStr::from_bytes(entry.get(name.len() + 1..)?)))
    });
    let mut command = Command::new(OsStr::from_bytes(program));
    command.env_clear().envs(variables).env(CONTEXT_VARIABLE, "prolog_task").process_group(0);
    let status = finish(command.stdin(Stdio::null()).stdout(output.try_clone()?).spawn()?)?;
    if !status.success() {
        return Err(io::Error::other(format!("It ended with {status}")));
    }
    let mut printed = Vec::new();
    output.rewind()?;
    output.take(MAX_OUTPUT_BYTES).read_to_end(&mut printed).map(|_| printed)
}

fn finish(mut prolog: std::process::Child) -> io::Result<ExitStatus> {
    // Pauses are counted in place of the clock, so that time spent suspended is not.
    let mut waited = Duration::ZERO;
    while waited < DEADLINE {
        if let Some(status) = prolog.try_wait()? {
            return Ok(status);
        }
        let pause = (waited / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        std::thread::sleep(pause);
        waited += pause;
    }
    children::signal_group(prolog.id(), libc::SIGKILL);
    Err(io::Error::other(format!("It did not end within {} seconds", DEADLINE.as_secs())))
}

/// Applies the `export` and `unset` lines, and returns the text of the `print` lines.
fn obey(printed: &[u8], environment: &mut Vec<Vec<u8>>) -> Vec<u8> {
    let mut shown = Vec::new();
    for line in printed.split(|&byte| byte == b'\n').filter(|line| !line.contains(&0)).map(<[u8]>::trim_ascii_start) {
        if let Some(text) = line.strip_prefix(b"print ") {
            shown.extend(text.trim_ascii_start().iter().chain(b"\n"));
        } else if let Some(name) = line.strip_prefix(b"unset ") {
            environment.retain(|entry| name_of(entry) != name.trim_ascii());
        } else if let Some(assignment) = line.strip_prefix(b"export ") {
            let (name, value) = assignment.split_at(name_of(assignment).len());
            let name = name.trim_ascii();
            if !name.is_empty() && !value.is_empty() {
                environment.retain(|entry| name_of(entry) != name);
                environment.push([name, value].concat());
            }
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prologs_lines_are_obeyed() {
        for (printed, environment, shown) in [
            ("export B=2 = 3\n", "A=1|B=2 = 3", ""),
            ("  export  A =\nexport C\nexport =4", "A=", ""),
            ("unset A \nunset Z", "", ""),
            ("print  two words\nother\nprint last", "A=1", "two words\nlast\n"),
            ("export A=\0", "A=1", ""),
        ] {
            let mut entries = vec![b"A=1".to_vec()];
            assert_eq!(obey(printed.as_bytes(), &mut entries), shown.as_bytes(), "{printed}");
            assert_eq!(entries.join(&b'|'), environment.as_bytes(), "{printed}");
        }
    }
}
