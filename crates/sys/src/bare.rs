//! An entry point without Rust's own, which reads `/proc/self/maps` so that it can name a stack overflow.

use std::ffi::c_int;
use std::os::fd::IntoRawFd;
use std::process::{self, ExitCode};

use rustix::fs::{Mode, OFlags};

/// Makes `$main` the entry point of a `#![no_main]` program.
#[macro_export]
macro_rules! bare_main {
    ($main:path) => {
        #[allow(unsafe_code, reason = "no other symbol has this name")]
        #[unsafe(export_name = "main")]
        extern "C" fn bare_main() -> ::std::ffi::c_int {
            $crate::bare::run($main)
        }
    };
}

/// Does the rest of what Rust's entry point does.
pub fn run(main: fn() -> ExitCode) -> c_int {
    // Otherwise the next file to be opened would pass for a standard stream that was closed.
    // SAFETY: asking for a descriptor's flags changes nothing.
    for _closed in (0..=2).filter(|stream| unsafe { libc::fcntl(*stream, libc::F_GETFD) } == -1) {
        let _ = rustix::fs::open("/dev/null", OFlags::RDWR, Mode::empty()).map(IntoRawFd::into_raw_fd);
    }
    // SAFETY: no handler is installed.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    let code = main();
    process::exit((0..=u8::MAX).find(|number| ExitCode::from(*number) == code).unwrap_or(1).into())
}
