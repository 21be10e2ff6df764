//! The terminal on standard input, which is left as it was found.

use std::io::{self, stdin};
use std::os::fd::{AsFd, OwnedFd};

use drover_wire::stream::WindowSize;
use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process::{Pid, WaitOptions, getpgrp, waitpid};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcgetwinsize, tcsetattr, tcsetpgrp};

/// Absent if standard input is no terminal.
pub fn window_size() -> Option<WindowSize> {
    tcgetwinsize(stdin()).ok().map(|size| WindowSize { rows: size.ws_row.into(), columns: size.ws_col.into() })
}

/// The terminal's modes. Restoring them needs `SIGTTOU` blocked.
pub struct SavedTerminal(Termios);

impl SavedTerminal {
    /// Absent unless this process is in a terminal's foreground.
    pub fn in_foreground() -> Option<Self> {
        tcgetpgrp(stdin()).ok().filter(|group| *group == getpgrp()).and(tcgetattr(stdin()).ok()).map(Self)
    }

    /// Takes the foreground back from a shell that was killed, unless a living process group has it.
    pub fn reclaim(&self) {
        let Ok(group) = tcgetpgrp(stdin()) else { return };
        if group == getpgrp() || rustix::process::test_kill_process_group(group).is_err() {
            let _ = tcsetpgrp(stdin(), getpgrp());
            self.apply();
        }
    }

    fn apply(&self) {
        // A terminal that has gone needs nothing.
        let _ = tcsetattr(stdin(), OptionalActions::Now, &self.0);
    }
}

/// Passes every key on as it is, until it is dropped or this process dies.
pub struct RawTerminal {
    raw: SavedTerminal,
    /// A child that restores the modes when its pipe closes. Nothing else would after `SIGKILL`.
    guardian: Option<(OwnedFd, Pid)>,
}

impl RawTerminal {
    pub fn enter() -> io::Result<Self> {
        let saved = SavedTerminal(tcgetattr(stdin())?);
        let mut raw = saved.0.clone();
        raw.make_raw();
        let (reader, writer) = pipe_with(PipeFlags::CLOEXEC)?;
        let child = drover_sys::children::fork(&[reader.as_fd()], || {
            while rustix::io::read(&reader, &mut [0]) == Err(rustix::io::Errno::INTR) {}
            saved.apply();
            Ok(())
        })?;
        let guardian = Pid::from_raw(child.cast_signed()).map(|pid| (writer, pid));
        let terminal = Self { raw: SavedTerminal(raw), guardian };
        terminal.renew();
        Ok(terminal)
    }

    /// A shell sets modes of its own while this process is stopped.
    pub fn renew(&self) {
        self.raw.apply();
    }
}

impl Drop for RawTerminal {
    fn drop(&mut self) {
        if let Some((writer, guardian)) = self.guardian.take() {
            drop(writer);
            let _ = waitpid(Some(guardian), WaitOptions::empty());
        }
    }
}
