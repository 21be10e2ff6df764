//! Says what `srun` waits for, when something that is usually quick is not.

use std::io::{self, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

const SILENT_FOR: Duration = Duration::from_secs(3);

pub fn explained<T>(awaited: &str, work: impl FnOnce() -> T) -> T {
    let (working, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        // Without a thread the work is still done.
        let _ = thread::Builder::new().spawn_scoped(scope, move || {
            if ended.recv_timeout(SILENT_FOR) == Err(RecvTimeoutError::Timeout) {
                let _ = io::stderr().write_all(format!("srun: waiting for {awaited}\n").as_bytes());
            }
        });
        let result = work();
        drop(working);
        result
    })
}
