//! Signals for a command that runs a poll loop.

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

pub use nix::sys::signal::Signal;
use nix::sys::signal::{SigSet, SigmaskHow};
use nix::sys::signalfd::{SfdFlags, SignalFd};

/// Takes signals in place of their usual action. Polls as readable when one has come.
pub struct Signals {
    pending: SignalFd,
    blocked_before: SigSet,
}

impl Signals {
    pub fn catch(signals: &[Signal]) -> io::Result<Self> {
        let set: SigSet = signals.iter().copied().collect();
        let blocked_before = set.thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        Ok(Self {
            pending: SignalFd::with_flags(&set, SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)?,
            blocked_before,
        })
    }

    /// The next signal that has come. A hangup does not count under `nohup`.
    pub fn take(&self) -> Option<Signal> {
        let mut signals = std::iter::from_fn(|| self.pending.read_signal().ok().flatten())
            .filter_map(|info| Signal::try_from(info.ssi_signo.cast_signed()).ok());
        signals.find(|signal| *signal != Signal::SIGHUP || !is_ignored(*signal))
    }

    /// Starts `command` with the signal mask that this process was given.
    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let mask = self.blocked_before;
        // SAFETY: setting the mask is one system call, which is allowed between fork and exec.
        unsafe { command.pre_exec(move || Ok(mask.thread_set_mask()?)) }.spawn()
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.pending.as_fd()
    }
}

/// Gives `signals` their usual action during `work`, which may block where no poll loop can see them.
pub fn unblocked<T>(signals: impl IntoIterator<Item = Signal>, work: impl FnOnce() -> T) -> T {
    let before = signals.into_iter().collect::<SigSet>().thread_swap_mask(SigmaskHow::SIG_UNBLOCK);
    let result = work();
    let _ = before.and_then(|mask| mask.thread_set_mask());
    result
}

fn is_ignored(signal: Signal) -> bool {
    // SAFETY: `sigaction` is plain data, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal as i32, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// The C library's words for a signal, such as "Segmentation fault".
pub fn description(signal: u32) -> String {
    // SAFETY: glibc and musl return a string for any number, which lasts until this thread's next call.
    unsafe { CStr::from_ptr(libc::strsignal(signal.cast_signed())) }.to_string_lossy().into_owned()
}
