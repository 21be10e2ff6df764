//! Lines for a run's standard error.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use drover_sys::children;
use rustix::fs::Mode;

use super::plan;
use crate::protocol::Start;

/// Starts a process that appends `text`, and returns its id. It acts as the user, and may block where we must not.
pub fn write(start: &Start, text: &str) -> Option<u32> {
    if start.stderr == plan::NULL_DEVICE {
        return None;
    }
    let credentials = plan::credentials(start).ok()?;
    let append = || {
        credentials.assume()?;
        rustix::process::umask(Mode::from_bits_truncate(start.umask));
        let flags = libc::O_NONBLOCK | libc::O_NOCTTY;
        OpenOptions::new().append(true).create(true).custom_flags(flags).open(&start.stderr)?.write_all(text.as_bytes())
    };
    children::fork(&[], append).ok()
}
