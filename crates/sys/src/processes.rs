//! The machine's processes, as /proc lists them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::Read;
use std::os::fd::AsRawFd;

use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, pidfd_open};
use rustix::time::{ClockId, clock_gettime};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Process {
    pub pid: u32,
    pub parent: u32,
    pub group: u32,
    pub session: u32,
    /// When it started, on the clock of [`ticks_since_boot`]. With the id, this names one process for ever.
    pub started: u64,
    /// It has ended, and waits to be reaped.
    pub is_zombie: bool,
    handled_signals: u64,
}

impl Process {
    pub fn find(pid: u32) -> Option<Self> {
        let mut stat = [0; 1024];
        let size = File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut stat).ok()?;
        Self::parse(pid, &stat[..size])
    }

    fn parse(pid: u32, stat: &[u8]) -> Option<Self> {
        // The process chooses its name, which may hold spaces and parentheses.
        let after_name = stat.iter().rposition(|&byte| byte == b')')? + 1;
        let fields: Vec<&str> = str::from_utf8(&stat[after_name..]).ok()?.split_ascii_whitespace().collect();
        // Numbered as in proc_pid_stat(5).
        let field = |number: usize| fields.get(number - 3).copied();
        Some(Self {
            pid,
            parent: field(4)?.parse().ok()?,
            group: field(5)?.parse().ok()?,
            session: field(6)?.parse().ok()?,
            started: field(22)?.parse().ok()?,
            // The first thread may end before the others.
            is_zombie: field(3)? == "Z" && field(20)? == "1",
            handled_signals: field(34)?.parse().ok()?,
        })
    }

    /// Whether it has a handler for `signal`, which is not a real-time one.
    pub fn handles(&self, signal: i32) -> bool {
        (1..32).contains(&signal) && self.handled_signals >> (signal - 1) & 1 == 1
    }

    /// Whether it was started with this `NAME=value` entry.
    pub fn has_variable(&self, entry: &str) -> bool {
        fs::read(format!("/proc/{}/environ", self.pid))
            .is_ok_and(|block| block.split(|&byte| byte == 0).any(|other| other == entry.as_bytes()))
    }

    /// Signals this very process, and never another that has since been given its id.
    pub fn signal(&self, signal: i32) {
        let Some(pid) = i32::try_from(self.pid).ok().and_then(Pid::from_raw) else { return };
        let handle = pidfd_open(pid, PidfdFlags::empty());
        if Self::find(self.pid).is_none_or(|now| now.started != self.started) {
            return;
        }
        match handle {
            // SAFETY: the descriptor is open, and a null `siginfo` is allowed.
            Ok(handle) => unsafe {
                libc::syscall(libc::SYS_pidfd_send_signal, handle.as_raw_fd(), signal, std::ptr::null::<u8>(), 0);
            },
            Err(Errno::SRCH) => {}
            // Before Linux 5.3, the check above is the best that can be done.
            Err(_) => crate::children::signal(self.pid, signal),
        }
    }
}

pub fn all() -> Vec<Process> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Process::find(entry.file_name().to_str()?.parse().ok()?)).collect()
}

/// Those of `processes` for which `is_root` holds, and their descendants. Parents come before their children.
pub fn families(processes: &[Process], is_root: impl Fn(&Process) -> bool) -> Vec<Process> {
    let mut children = BTreeMap::<u32, Vec<Process>>::new();
    for process in processes {
        children.entry(process.parent).or_default().push(*process);
    }
    let mut found: Vec<Process> = processes.iter().copied().filter(|process| is_root(process)).collect();
    let mut seen: BTreeSet<u32> = found.iter().map(|process| process.pid).collect();
    let mut next = 0;
    while let Some(&parent) = found.get(next) {
        // The list was not read at one instant: a child older than its parent had another parent with that id.
        let own = children.remove(&parent.pid).into_iter().flatten().filter(|child| child.started >= parent.started);
        found.extend(own.filter(|child| seen.insert(child.pid)));
        next += 1;
    }
    found
}

pub fn ticks_since_boot() -> u64 {
    let now = clock_gettime(ClockId::Boottime);
    let per_second = rustix::param::clock_ticks_per_second();
    now.tv_sec as u64 * per_second + now.tv_nsec as u64 * per_second / 1_000_000_000
}

#[cfg(test)]
mod tests {
    use super::*;

    fn process(pid: u32, parent: u32, started: u64) -> Process {
        Process { pid, parent, group: pid, session: pid, started, is_zombie: false, handled_signals: 0 }
    }

    #[test]
    fn a_name_cannot_forge_a_parent() {
        let stat = b"7 (x) S 1 \xff) S 5 6 4 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 99 0 0 0 0 0 0 0 0 0 0 0 524288 0";
        let parsed = Process::parse(7, stat).unwrap();
        assert_eq!((parsed.parent, parsed.group, parsed.session, parsed.started), (5, 6, 4, 99));
        assert!(parsed.handles(libc::SIGTSTP) && !parsed.handles(libc::SIGTERM));
    }

    #[test]
    fn a_family_has_no_strangers() {
        let table = [process(9, 3, 12), process(2, 1, 10), process(3, 2, 11), process(4, 1, 11), process(5, 3, 4)];
        let pids: Vec<u32> = families(&table, |process| process.pid == 2).iter().map(|process| process.pid).collect();
        assert_eq!(pids, [2, 3, 9]);
    }

    #[test]
    fn a_reused_id_is_not_signalled() {
        let mut child = std::process::Command::new("sleep").arg("600").spawn().unwrap();
        let real = Process::find(child.id()).unwrap();
        Process { started: real.started - 1, ..real }.signal(libc::SIGKILL);
        real.signal(libc::SIGTERM);
        assert_eq!(std::os::unix::process::ExitStatusExt::signal(&child.wait().unwrap()), Some(libc::SIGTERM));
    }
}
