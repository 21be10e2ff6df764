//! A daemon that becomes the installed binary. It keeps its process id, so a service manager notices nothing.

use std::ffi::OsString;
use std::io::{self, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, waitpid};

const VERSION_PATIENCE: Duration = Duration::from_secs(10);
const MAX_VERSION_BYTES: u64 = 200;

static APPOINTED: OnceLock<PathBuf> = OnceLock::new();

/// Finds `release` at `link` or where this process came from, and then asks this process to stop.
/// The error says what is installed instead.
pub fn appoint(link: &Path, release: &str) -> Result<(), String> {
    let started_as = env::args_os().next().map(PathBuf::from).filter(|path| path.is_absolute());
    let mut places = Vec::new();
    for path in [Some(link.to_owned()), started_as, own_file()].into_iter().flatten() {
        let Ok(path) = fs::canonicalize(path) else { continue };
        if !places.contains(&path) {
            places.push(path);
        }
    }
    let mut found = Vec::new();
    for path in places {
        match release_of(&path) {
            Ok(installed) if installed == release => {
                APPOINTED.get_or_init(|| path);
                return kill_process(getpid(), Signal::TERM).map_err(|error| error.to_string());
            }
            Ok(installed) => found.push(format!("{} is Drover {}", path.display(), installed.escape_debug())),
            Err(error) => found.push(format!("{} does not run ({error})", path.display())),
        }
    }
    let found = if found.is_empty() { "its binary is gone".to_owned() } else { found.join(", and ") };
    Err(format!("{found}; install Drover {} there", release.escape_debug()))
}

/// Call once the daemon has stopped. It returns only if there is no successor, or that cannot be run.
pub fn hand_over(arguments: impl IntoIterator<Item = OsString>) -> io::Result<()> {
    let Some(path) = APPOINTED.get() else { return Ok(()) };
    Err(Command::new(path).arg0(env::args_os().next().unwrap_or_default()).args(arguments).exec())
}

/// The children that this process has before it has made any: those of the daemon that it was.
pub struct Inherited(Vec<Pid>);

impl Inherited {
    pub fn find() -> Self {
        let own = std::process::id();
        let children = crate::processes::all().into_iter().filter(|process| process.parent == own);
        Self(children.filter_map(|child| Pid::from_raw(child.pid.try_into().ok()?)).collect())
    }

    /// Each lasts as long as the jobs that it started.
    pub fn reap_in_background(self) {
        for child in self.0 {
            drop(thread::Builder::new().spawn(move || waitpid(Some(child), WaitOptions::empty())));
        }
    }
}

/// The kernel marks the name of a file that has been replaced.
fn own_file() -> Option<PathBuf> {
    let name = env::current_exe().ok()?;
    let name = name.as_os_str().as_bytes();
    Some(OsString::from_vec(name.strip_suffix(b" (deleted)").unwrap_or(name).to_vec()).into())
}

fn release_of(binary: &Path) -> io::Result<String> {
    let mut command = Command::new(binary);
    command.arg0("drover").arg("--version").stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let (mut child, began) = (command.spawn()?, Instant::now());
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if began.elapsed() > VERSION_PATIENCE => child.kill()?,
            None => {}
        }
        thread::sleep(Duration::from_millis(5));
    };
    let mut text = String::new();
    if let Some(output) = child.stdout.take() {
        output.take(MAX_VERSION_BYTES).read_to_string(&mut text)?;
    }
    let release = text.strip_prefix("drover ").and_then(|rest| rest.split_whitespace().next());
    let release = release.filter(|_| status.success()).map(str::to_owned);
    release.ok_or_else(|| io::Error::other(format!("--version names no release of Drover; {status}")))
}
