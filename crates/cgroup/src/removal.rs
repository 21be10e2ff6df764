//! Empties a run's cgroups and removes them.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::thread;
use std::time::Duration;

use drover_sys::processes::Process;

use crate::{Cgroup, files};

const FIRST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// Kills whatever is in `cgroups`, and blocks until it is gone. The job's cgroup goes with its last run's.
pub fn clear(cgroups: &[Cgroup]) {
    for cgroup in cgroups {
        let mut pause = FIRST_PAUSE;
        while is_busy(cgroup.of_run()) {
            thread::sleep(pause);
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        let _ = fs::remove_dir(cgroup.of_job());
    }
}

/// Removes `cgroup` if it is empty. Otherwise kills what is in it, and in any that the job has made beneath it.
fn is_busy(cgroup: &Path) -> bool {
    if !fs::remove_dir(cgroup).is_err_and(|error| error.kind() == ErrorKind::ResourceBusy) {
        return false;
    }
    if files::write(cgroup, "cgroup.kill", 1).is_err() {
        let found: Vec<Process> = files::members(cgroup).into_iter().filter_map(Process::find).collect();
        // An id that is still listed has not gone to a stranger in between.
        let members = files::members(cgroup);
        found.iter().filter(|process| members.contains(&process.pid)).for_each(|member| member.signal(libc::SIGKILL));
    }
    for entry in fs::read_dir(cgroup).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            is_busy(&entry.path());
        }
    }
    true
}
