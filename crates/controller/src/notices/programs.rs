//! Running a site's program, with a deadline.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use drover_config::Config;
use drover_sys::users;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, PidfdFlags, Signal, kill_process_group, pidfd_open};

const DEADLINE_SECONDS: i64 = 120;
const PATH: &str = "/usr/local/bin:/usr/bin:/bin";

pub struct Program {
    pub path: String,
    pub arguments: Vec<String>,
    pub variables: Vec<(&'static str, String)>,
    /// Absent is the controller's own user.
    pub uid: Option<u32>,
}

impl Program {
    /// It runs as SlurmUser, where the site has one.
    pub fn new(path: String, config: &Config) -> Self {
        let uid = config.slurm_user.as_deref().and_then(users::by_name).map(|user| user.uid);
        Self { path, arguments: Vec::new(), variables: Vec::new(), uid }
    }

    pub fn run(self) -> io::Result<()> {
        let failed = |cause: &dyn std::fmt::Display| io::Error::other(format!("{:?}: {cause}", self.path));
        let mut command = Command::new(&self.path);
        command.args(&self.arguments).env_clear().env("PATH", PATH).envs(self.variables.iter().cloned());
        command.stdin(Stdio::null()).stdout(Stdio::null()).current_dir("/").process_group(0);
        if let Some(uid) = self.uid.filter(|uid| *uid != 0 && users::own_uid() == 0) {
            command.uid(uid).gid(users::by_uid(uid).ok_or_else(|| failed(&format!("there is no user {uid}")))?.gid);
        }
        let mut child = command.spawn().map_err(|error| failed(&error))?;
        let pid = Pid::from_child(&child);
        let ended = pidfd_open(pid, PidfdFlags::empty()).and_then(|process| {
            let deadline = Timespec { tv_sec: DEADLINE_SECONDS, tv_nsec: 0 };
            rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&process, PollFlags::IN)], Some(&deadline)))
        });
        if ended == Ok(0) {
            // It has not been waited for, so its id is still its own.
            kill_process_group(pid, Signal::KILL)?;
            child.wait()?;
            return Err(failed(&format!("it was killed after {DEADLINE_SECONDS} s")));
        }
        let status = child.wait()?;
        if status.success() { Ok(()) } else { Err(failed(&status)) }
    }
}
