//! Running a site's program on the calling thread, with a deadline and a bound on the output that is kept.

mod tracker;

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};
use rustix::process::{Pid, PidfdFlags, Signal, kill_process_group, pidfd_open};

pub use self::tracker::Tracker;
use crate::users;

pub const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const MAX_STDOUT_BYTES: usize = 1 << 20;
const MAX_STDERR_BYTES: usize = 4 << 10;
/// As much as a pipe holds.
const CHUNK_BYTES: usize = 64 << 10;
/// A process that is stuck in the kernel outlives KILL, and must not hold up the result.
const PATIENCE_AFTER_KILL: Timespec = Timespec { tv_sec: 2, tv_nsec: 0 };
const MAX_QUOTED_BYTES: usize = 200;

#[derive(Debug, Default)]
pub struct SiteProgram {
    pub path: String,
    pub arguments: Vec<String>,
    pub variables: Vec<(String, String)>,
    /// Absent is the daemon's own user.
    pub uid: Option<u32>,
    pub seconds: u32,
}

#[derive(Debug, Default)]
pub struct Ended {
    /// Follows the program's name, as in "exited with status 1". Absent is success.
    pub failure: Option<String>,
    pub timed_out: bool,
    /// The start of it.
    pub stdout: Vec<u8>,
    /// The end of it.
    pub stderr: Vec<u8>,
}

/// Why a program could not be run, as far as its file shows.
pub fn obstacle(path: &str) -> Option<String> {
    match fs::metadata(path) {
        Err(error) => Some(error.to_string()),
        Ok(file) => {
            (file.is_dir() || file.permissions().mode() & 0o111 == 0).then(|| "it is not executable".to_owned())
        }
    }
}

/// Lets another thread have a program killed.
pub struct Stopper(OwnedFd);

impl Stopper {
    pub fn new() -> io::Result<Self> {
        Ok(Self(eventfd(0, EventfdFlags::CLOEXEC)?))
    }

    pub fn stop(&self) {
        // The counter cannot overflow.
        let _ = rustix::io::write(&self.0, &1u64.to_ne_bytes());
    }
}

impl SiteProgram {
    /// `on_start` is given the id of its process, which leads a group of its own.
    pub fn run(&self, stopper: Option<&Stopper>, on_start: impl FnOnce(u32)) -> Ended {
        let mut ended = Ended::default();
        let outcome = self.spawn().and_then(|child| {
            on_start(child.id());
            self.attend(child, stopper, &mut ended)
        });
        ended.failure = outcome.unwrap_or_else(|error| Some(format!("cannot be run: {error}")));
        ended
    }

    fn spawn(&self) -> io::Result<Child> {
        let mut command = Command::new(&self.path);
        command.args(&self.arguments).env_clear().env("PATH", PATH).envs(self.variables.iter().cloned());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).current_dir("/").process_group(0);
        if let Some(uid) = self.uid.filter(|uid| *uid != 0 && users::own_uid() == 0) {
            let user = users::by_uid(uid).ok_or_else(|| io::Error::other(format!("there is no user {uid}")))?;
            command.uid(uid).gid(user.gid);
        }
        command.spawn()
    }

    fn attend(&self, mut child: Child, stopper: Option<&Stopper>, ended: &mut Ended) -> io::Result<Option<String>> {
        let pid = Pid::from_child(&child);
        let pipes = [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)];
        let process = pidfd_open(pid, PidfdFlags::empty()).map_err(io::Error::from);
        let (has_exited, process) = match process {
            Ok(process) => {
                (self.follow(&process, pipes.map(|pipe| pipe.map(File::from)), stopper, ended), Some(process))
            }
            Err(error) => (Err(error), None),
        };
        if let Ok(true) = has_exited {
            let status = child.wait()?;
            return Ok(match (status.code(), status.signal()) {
                (Some(0), _) => None,
                (Some(code), _) => Some(format!("exited with status {code}")),
                (None, signal) => Some(format!("was killed by signal {}", signal.unwrap_or_default())),
            });
        }
        // It has not been waited for, so its id is still its own.
        let _ = kill_process_group(pid, Signal::KILL);
        process.iter().for_each(|it| _ = poll(&mut [PollFd::new(it, PollFlags::IN)], Some(&PATIENCE_AFTER_KILL)));
        if child.try_wait()?.is_none() {
            std::thread::Builder::new().spawn(move || child.wait())?;
        }
        has_exited?;
        Ok(Some(if ended.timed_out {
            format!("was killed after {} s", self.seconds)
        } else {
            "was stopped".to_owned()
        }))
    }

    /// Returns whether it exited by itself. Children that it leaves with its pipes are not waited for.
    fn follow(
        &self,
        process: &OwnedFd,
        mut pipes: [Option<File>; 2],
        stopper: Option<&Stopper>,
        ended: &mut Ended,
    ) -> io::Result<bool> {
        let deadline = Instant::now() + Duration::from_secs(self.seconds.into());
        let mut chunk = vec![0; CHUNK_BYTES];
        loop {
            let left = deadline.saturating_duration_since(Instant::now());
            let [stdout, stderr] = pipes.each_ref().map(|pipe| pipe.as_ref().map(File::as_fd));
            let watched = [Some(process.as_fd()), stopper.map(|it| it.0.as_fd()), stdout, stderr];
            let mut fds: Vec<_> = watched.iter().flatten().map(|fd| PollFd::new(fd, PollFlags::IN)).collect();
            let timeout = Timespec::try_from(left).map_err(io::Error::other)?;
            rustix::io::retry_on_intr(|| poll(&mut fds, Some(&timeout)))?;
            let mut events = fds.iter().map(|fd| !fd.revents().is_empty());
            let [has_exited, is_stopped, readable @ ..] = watched.map(|fd| fd.is_some() && events.next() == Some(true));
            for (stream, pipe) in pipes.iter_mut().enumerate().filter(|(stream, _)| readable[*stream]) {
                match pipe.as_mut().map_or(Ok(0), |pipe| pipe.read(&mut chunk))? {
                    0 => *pipe = None,
                    count => ended.keep(stream == 0, &chunk[..count]),
                }
            }
            ended.timed_out = !has_exited && left.is_zero();
            if has_exited || is_stopped || ended.timed_out {
                return Ok(has_exited);
            }
        }
    }
}

impl Ended {
    fn keep(&mut self, is_stdout: bool, bytes: &[u8]) {
        if is_stdout {
            self.stdout.extend_from_slice(&bytes[..bytes.len().min(MAX_STDOUT_BYTES - self.stdout.len())]);
        } else {
            self.stderr.extend_from_slice(bytes);
            self.stderr.drain(..self.stderr.len().saturating_sub(MAX_STDERR_BYTES));
        }
    }

    /// The failure with the program's name and the last line of its errors.
    pub fn complaint(&self, path: &str) -> Option<String> {
        let (failure, stderr) = (self.failure.as_ref()?, String::from_utf8_lossy(&self.stderr));
        Some(match stderr.lines().map(str::trim).rfind(|line| !line.is_empty()) {
            Some(line) => format!("{path} {failure}, saying {:?}", &line[..line.floor_char_boundary(MAX_QUOTED_BYTES)]),
            None => format!("{path} {failure}"),
        })
    }
}
