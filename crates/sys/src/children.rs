//! Forking, adopting and reaping children, for processes with one thread.

use std::fs;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::ExitStatusExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitStatus;

use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::{self, ForkResult};
use rustix::process::{getpid, set_child_subreaper};

use crate::meter::Meter;

/// Runs `body` in a copy of this process, and returns the copy's id. It exits with 0 if `body` succeeds.
///
/// The copy keeps its standard streams and the descriptors in `keep`. `body` must use no other that it inherits.
pub fn fork(keep: &[BorrowedFd], body: impl FnOnce() -> io::Result<()>) -> io::Result<u32> {
    fork_keeping(&keep.iter().map(AsRawFd::as_raw_fd).collect::<Vec<_>>(), body)
}

/// Like [`fork`], for a `body` that owns the descriptors to keep.
pub fn fork_keeping(keep: &[RawFd], body: impl FnOnce() -> io::Result<()>) -> io::Result<u32> {
    if let Some(child) = split()? {
        return Ok(child);
    }
    let result = catch_unwind(AssertUnwindSafe(|| close_all_but(keep).and_then(|()| body())));
    // SAFETY: this runs none of the parent's destructors, whose descriptors are gone.
    unsafe { libc::_exit(i32::from(!matches!(result, Ok(Ok(()))))) }
}

/// Returns the copy's id, or nothing in the copy, which must leave by `_exit` or `execve`.
pub(crate) fn split() -> io::Result<Option<u32>> {
    // A directory has two links of its own, and this one has one more for each thread.
    if fs::metadata("/proc/self/task")?.nlink() > 3 {
        return Err(io::Error::other("a process with threads cannot fork"));
    }
    // SAFETY: there is no other thread, so no lock is held in the copy.
    Ok(match unsafe { unistd::fork() }? {
        ForkResult::Parent { child } => Some(child.as_raw().unsigned_abs()),
        ForkResult::Child => None,
    })
}

/// Those beyond the standard streams.
pub(crate) fn open_descriptors() -> io::Result<Vec<RawFd>> {
    let numbers = fs::read_dir("/proc/self/fd")?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    Ok(numbers.filter(|&fd| fd > 2).collect())
}

fn close_all_but(keep: &[RawFd]) -> io::Result<()> {
    for fd in open_descriptors()?.into_iter().filter(|fd| !keep.contains(fd)) {
        // SAFETY: its owner is in a stack frame to which the copy never returns.
        unsafe { libc::close(fd) };
    }
    Ok(())
}

/// In a copy, closes those of `descriptors` that `execve` would.
pub(crate) fn close_those_not_for_programs(descriptors: &[RawFd]) {
    for &fd in descriptors {
        // SAFETY: as in `close_all_but`.
        unsafe {
            if libc::fcntl(fd, libc::F_GETFD) == libc::FD_CLOEXEC {
                libc::close(fd);
            }
        }
    }
}

/// Leaves the terminal, the working directory and the standard streams, and blocks every signal.
///
/// Every signal also gets its default action, so that a child need only unblock them.
pub fn detach() -> io::Result<()> {
    SigSet::all().thread_block()?;
    // All zeros is the default action, in every architecture's layout.
    let (default, set_bytes) = ([0u64; 8], (libc::SIGRTMAX() as usize).div_ceil(8));
    for signal in 1..=libc::SIGRTMAX() {
        // SAFETY: the default action runs none of our code. This bypasses glibc, whose `posix_spawn` leaves two
        // signals ignored that its `sigaction` refuses to change.
        unsafe { libc::syscall(libc::SYS_rt_sigaction, signal, default.as_ptr(), std::ptr::null::<u8>(), set_bytes) };
    }
    unistd::setsid()?;
    std::env::set_current_dir("/")?;
    let null = fs::OpenOptions::new().read(true).write(true).open("/dev/null")?;
    unistd::dup2_stdin(&null)?;
    unistd::dup2_stdout(&null)?;
    Ok(unistd::dup2_stderr(&null)?)
}

/// A child that has ended, and what it and the children that it waited for have used.
#[derive(Clone, Copy, Debug)]
pub struct Ended {
    pub pid: u32,
    pub status: ExitStatus,
    pub user_cpu_us: u64,
    pub system_cpu_us: u64,
    pub max_rss_kib: u64,
    pub read_bytes: u64,
    pub written_bytes: u64,
}

/// Makes this process the parent of its orphaned descendants. Polls as readable when a child has ended.
pub struct Reaper(SignalFd, Meter);

impl Reaper {
    /// `SIGCHLD` must be blocked, as it is after [`detach`].
    pub fn new() -> io::Result<Self> {
        set_child_subreaper(Some(getpid()))?;
        let endings = SignalFd::with_flags(&Signal::SIGCHLD.into(), SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)?;
        Ok(Self(endings, Meter::new()))
    }

    /// Passes each child that has ended to `each`, and says whether any child is left.
    pub fn reap(&self, mut each: impl FnMut(Ended)) -> bool {
        // Only to clear the readiness: `wait4` has the facts.
        let _ = rustix::io::read(&self.0, &mut [0; size_of::<libc::signalfd_siginfo>()]);
        loop {
            let mut status = 0;
            // SAFETY: `rusage` is plain integers, and both pointers are to live locals.
            let (pid, usage) = unsafe {
                let mut usage: libc::rusage = std::mem::zeroed();
                (libc::wait4(-1, &mut status, libc::WNOHANG | libc::__WALL, &mut usage), usage)
            };
            if pid <= 0 {
                return pid == 0;
            }
            let microseconds = |time: libc::timeval| time.tv_sec as u64 * 1_000_000 + time.tv_usec as u64;
            let mut child = Ended {
                pid: pid.unsigned_abs(),
                status: ExitStatus::from_raw(status),
                user_cpu_us: microseconds(usage.ru_utime),
                system_cpu_us: microseconds(usage.ru_stime),
                max_rss_kib: usage.ru_maxrss as u64,
                read_bytes: usage.ru_inblock as u64 * 512,
                written_bytes: usage.ru_oublock as u64 * 512,
            };
            self.1.correct(&mut child, (usage.ru_minflt + usage.ru_majflt) as u64);
            each(child);
        }
    }
}

impl AsFd for Reaper {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Signals a child that has not been reaped, whose id therefore names nobody else.
pub fn signal(child: u32, signal: i32) {
    if let Ok(pid @ 2..) = i32::try_from(child) {
        // SAFETY: no memory is involved. Rustix and nix have no name for real-time signals.
        unsafe { libc::kill(pid, signal) };
    }
}

/// Signals, at one instant, the process group of a child that has not been reaped.
pub fn signal_group(child: u32, signal: i32) {
    if let Ok(pid @ 2..) = i32::try_from(child) {
        // SAFETY: as in `signal`.
        unsafe { libc::killpg(pid, signal) };
    }
}
