//! Corrects what `wait4` says of a child.

use std::cell::Cell;
use std::fs::File;

use nix::sys::resource::{UsageWho, getrusage};

use crate::children::Ended;

/// Bytes read and written by any call, whether or not they reached a disk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Transfers {
    read: u64,
    written: u64,
}

impl Transfers {
    /// From the text of `/proc/PID/io`.
    fn parse(text: &[u8]) -> Option<Self> {
        let mut numbers = str::from_utf8(text).ok()?.lines().filter_map(|line| line.split_once(": ")?.1.parse().ok());
        Some(Self { read: numbers.next()?, written: numbers.next()? })
    }
}

/// For a process with one thread.
pub(crate) struct Meter {
    /// The kernel adds each reaped child's counts to the process's, and not to the thread's.
    thread_and_process: Option<[File; 2]>,
    of_earlier_children: Cell<Transfers>,
}

impl Meter {
    pub fn new() -> Self {
        let [thread, process] = ["/proc/thread-self/io", "/proc/self/io"].map(|path| File::open(path).ok());
        Self { thread_and_process: thread.zip(process).map(<[File; 2]>::from), of_earlier_children: Cell::default() }
    }

    /// Call for each child as soon as it has been reaped.
    pub fn correct(&self, child: &mut Ended, faults: u64) {
        if let Some(all) = self.of_children() {
            let earlier = self.of_earlier_children.replace(all);
            child.read_bytes = all.read.saturating_sub(earlier.read);
            child.written_bytes = all.written.saturating_sub(earlier.written);
        }
        // A child's peak includes its time in our memory, before `execve`. Below ours, the pages it touched must do.
        let own_peak_kib = getrusage(UsageWho::RUSAGE_SELF).map_or(0, |usage| usage.max_rss() as u64);
        if child.max_rss_kib <= own_peak_kib {
            child.max_rss_kib = child.max_rss_kib.min(faults * (rustix::param::page_size() as u64 >> 10));
        }
    }

    fn of_children(&self) -> Option<Transfers> {
        let [thread, process] = self.thread_and_process.as_ref()?.each_ref().map(|file| {
            let mut text = [0; 256];
            let size = rustix::io::pread(file, &mut text, 0).ok()?;
            Some((Transfers::parse(&text[..size])?, size as u64))
        });
        // The first of those two reads is itself counted in the second.
        let ((own, first_read), (all, _)) = (thread?, process?);
        let read = all.read.saturating_sub(own.read + first_read);
        Some(Transfers { read, written: all.written.saturating_sub(own.written) })
    }
}
