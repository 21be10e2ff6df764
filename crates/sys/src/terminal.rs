//! Pseudo-terminals.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use nix::fcntl::OFlag;
use nix::pty::{posix_openpt, ptsname_r, unlockpt};
use rustix::fs::{Mode, OFlags, Uid, fchown, open};
use rustix::termios::{OptionalActions, Winsize, tcgetattr, tcsetattr, tcsetwinsize};

pub struct Terminal {
    /// It does not block. Reading it fails with `EIO` once nobody has the other end.
    pub master: OwnedFd,
    pub slave: OwnedFd,
}

impl Terminal {
    /// A terminal that belongs to `owner`.
    pub fn open(owner: u32) -> io::Result<Self> {
        let master = posix_openpt(OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC | OFlag::O_NONBLOCK)?;
        unlockpt(&master)?;
        let slave = open(ptsname_r(&master)?, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
        if owner != crate::users::own_uid() {
            fchown(&slave, Some(Uid::from_raw(owner)), None)?;
        }
        Ok(Self { master: master.into(), slave })
    }

    /// Makes it pass every byte unchanged.
    pub fn make_raw(&self) -> io::Result<()> {
        let mut settings = tcgetattr(&self.slave)?;
        settings.make_raw();
        Ok(tcsetattr(&self.slave, OptionalActions::Now, &settings)?)
    }
}

/// The kernel tells the foreground processes.
pub fn resize(terminal: impl AsFd, rows: u32, columns: u32) -> io::Result<()> {
    let fit = |size| u16::try_from(size).unwrap_or(u16::MAX);
    Ok(tcsetwinsize(terminal, Winsize { ws_row: fit(rows), ws_col: fit(columns), ws_xpixel: 0, ws_ypixel: 0 })?)
}
