//! The daemons of a cluster's directory: which run, what to call them, and stopping them.

use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, bail};
use drover_cli::common::Console;
use drover_wire::ClusterDir;
use rustix::process::{Pid, Signal, kill_process};

use crate::machine::layout::names_in;

pub const CONTROLLER: &str = "controller";
const EXIT_WAIT: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(10);

/// Each daemon that is running, with its process id.
pub fn running(dir: &ClusterDir) -> Vec<(String, u32)> {
    let files = names_in(&dir.run());
    let daemons = files.iter().filter_map(|file| file.strip_suffix(".pid"));
    daemons.filter_map(|name| Some((name.to_owned(), drover_sys::is_running(&dir.pid_file(name))?))).collect()
}

pub fn is_running(dir: &ClusterDir, name: &str) -> bool {
    drover_sys::is_running(&dir.pid_file(name)).is_some()
}

pub fn runs_another_binary(pid: u32) -> bool {
    let binary = |process: &str| fs::metadata(format!("/proc/{process}/exe")).ok().map(|file| (file.dev(), file.ino()));
    binary("self").zip(binary(&pid.to_string())).is_some_and(|(own, theirs)| own != theirs)
}

/// "the controller and the agents of n[1-4]", and the like.
pub fn describe<'a>(daemons: impl IntoIterator<Item = &'a String>) -> String {
    let (controller, nodes): (Vec<&str>, Vec<&str>) =
        daemons.into_iter().map(String::as_str).partition(|name| *name == CONTROLLER);
    let agents = match nodes[..] {
        [] => None,
        [node] => Some(format!("the agent of {node}")),
        _ => Some(format!("the agents of {}", drover_hostlist::fold(nodes))),
    };
    let parts: Vec<String> =
        controller.first().map(|_| "the controller".to_owned()).into_iter().chain(agents).collect();
    parts.join(" and ")
}

/// Returns once they are gone.
pub fn stop(dir: &ClusterDir, daemons: &[String], console: &mut Console) -> Result<()> {
    if !end(dir, daemons, Signal::TERM) {
        console.warn(format_args!("killing what has not stopped within {EXIT_WAIT:?}"));
        if !end(dir, daemons, Signal::KILL) {
            let left = running_among(dir, daemons);
            let left = describe(left.iter().map(|(name, _)| name));
            bail!("{left} cannot be killed; look for a disk or a mount that hangs");
        }
    }
    // Commands take a socket for a sign of life when they choose between clusters.
    daemons.iter().for_each(|daemon| drop(fs::remove_file(dir.socket(daemon))));
    Ok(())
}

fn running_among(dir: &ClusterDir, daemons: &[String]) -> Vec<(String, u32)> {
    running(dir).into_iter().filter(|(name, _)| daemons.contains(name)).collect()
}

/// Signals the holders of the pid files, as the kernel names them, and says whether they all went in time.
fn end(dir: &ClusterDir, daemons: &[String], signal: Signal) -> bool {
    for pid in running_among(dir, daemons).into_iter().filter_map(|(_, pid)| Pid::from_raw(pid.try_into().ok()?)) {
        // It may have just gone, and one that stays is found below.
        let _ = kill_process(pid, signal).and_then(|()| kill_process(pid, Signal::CONT));
    }
    let began = Instant::now();
    while !running_among(dir, daemons).is_empty() {
        if began.elapsed() > EXIT_WAIT {
            return false;
        }
        thread::sleep(PAUSE);
    }
    true
}
