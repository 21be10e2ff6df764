//! Finding the site programs that a daemon left running when it died, so that they can be run again from the start.

use std::fs;
use std::path::PathBuf;

use crate::processes::{self, Process};
use crate::site_program::{Ended, SiteProgram, Stopper};

/// Keeps an empty file in a folder for each program that is running. Its name identifies the process for ever.
#[derive(Clone, Debug)]
pub struct Tracker {
    folder: PathBuf,
    boot_id: String,
}

impl Tracker {
    /// Kills what an earlier daemon left, since nobody could learn how it ends or hold it to its deadline.
    pub fn take_over(folder: PathBuf) -> Self {
        let boot_id = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().to_owned();
        let tracker = Self { folder, boot_id };
        for entry in fs::read_dir(&tracker.folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let leader = name.split('.').next().and_then(|pid| Process::find(pid.parse().ok()?));
            if let Some(leader) = leader.filter(|leader| tracker.name(leader) == name) {
                leader.signal(libc::SIGKILL);
                processes::all().iter().filter(|it| it.group == leader.pid).for_each(|it| it.signal(libc::SIGKILL));
            }
            let _ = fs::remove_file(entry.path());
        }
        tracker
    }

    /// A disk that is full does not keep the program from running.
    pub fn run(&self, program: &SiteProgram, stopper: Option<&Stopper>) -> Ended {
        let mut marker = None;
        let ended = program.run(stopper, |pid| {
            marker = Process::find(pid).map(|process| self.folder.join(self.name(&process)));
            let _ = fs::create_dir_all(&self.folder).map(|()| marker.as_ref().map(fs::File::create));
        });
        let _ = marker.map(fs::remove_file);
        ended
    }

    fn name(&self, process: &Process) -> String {
        format!("{}.{}.{}", process.pid, process.started, self.boot_id)
    }
}
