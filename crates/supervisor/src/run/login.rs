//! The user's login environment: what their login shell prints when asked.

use std::ffi::CString;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::fd::AsRawFd;

use drover_sys::spawn::{Plan, Stream, Strings};
use drover_wire::agent::Outcome;
use rustix::fs::{MemfdFlags, memfd_create};

use super::plan::{self, Context};
use crate::protocol::{Login, Start};

/// Sets the variables apart from whatever the login scripts print.
const FENCE: &str = "DROVER-ENVIRONMENT";
const MAX_OUTPUT_BYTES: u64 = 8 << 20;
const DEFAULT_PATH: &[u8] = b"PATH=/usr/local/bin:/usr/bin:/bin";

pub struct LoginShell {
    output: File,
    /// What the shell starts with. A shell that refuses logins leaves the job with just these.
    basics: Vec<Vec<u8>>,
    commands: Vec<u8>,
}

impl LoginShell {
    pub fn plan(start: &Start, login: &Login, context: &Context) -> Result<(Self, Plan), Box<Outcome>> {
        let remedy = "Check the user's account on that node, or submit with --export=ALL or NIL";
        Self::try_plan(start, login, context)
            .map_err(|error| start.failed("start the user's login shell", error, remedy).into())
    }

    fn try_plan(start: &Start, login: &Login, context: &Context) -> io::Result<(Self, Plan)> {
        let user = login.user.as_bytes();
        let named = [("HOME=", &login.home[..]), ("SHELL=", &login.shell), ("USER=", user), ("LOGNAME=", user)];
        let entries = named.iter().map(|(name, value)| [name.as_bytes(), value].concat());
        let basics: Vec<Vec<u8>> = entries.chain([DEFAULT_PATH.to_vec()]).collect();
        let output = File::from(memfd_create("login", MemfdFlags::CLOEXEC)?);
        // A name that starts with a dash makes any shell a login shell.
        let name = [b"-", login.shell.rsplit(|&byte| byte == b'/').next().unwrap_or_default()].concat();
        let command = format!("printf '\\0{FENCE}\\0'; /usr/bin/env -0; printf '{FENCE}\\0'");
        let plan = Plan {
            umask: start.umask,
            limits: context.changed_limits(&[], |_, _| {}),
            stdout: Stream::Descriptor(output.as_raw_fd()),
            work_dir: CString::new(&login.home[..])?,
            program: CString::new(&login.shell[..])?,
            arguments: Strings::new([&name[..], b"-c", command.as_bytes()])?,
            environment: Strings::new(basics.iter().map(Vec::as_slice))?,
            ..Plan::as_user(plan::credentials(start)?)
        };
        Ok((Self { output, basics, commands: login.commands.clone() }, plan))
    }

    /// Ask once the shell has ended.
    pub fn environment(&self) -> Vec<Vec<u8>> {
        let (mut output, mut printed) = (&self.output, Vec::new());
        let _ = output.rewind().and_then(|()| output.take(MAX_OUTPUT_BYTES).read_to_end(&mut printed));
        let is_not_fence = |entry: &&[u8]| *entry != FENCE.as_bytes();
        let fenced = printed.split(|&byte| byte == 0).skip_while(is_not_fence).skip(1).take_while(is_not_fence);
        // These describe that shell, not the job.
        let describes_job = |entry: &&[u8]| !matches!(plan::name_of(entry), b"" | b"_" | b"PWD" | b"OLDPWD" | b"SHLVL");
        let entries: Vec<Vec<u8>> = fenced.filter(describes_job).map(<[u8]>::to_vec).collect();
        if entries.is_empty() { &self.basics } else { &entries }.iter().map(|entry| self.with_commands(entry)).collect()
    }

    /// They go first, since another `srun` would not know the job.
    fn with_commands(&self, entry: &[u8]) -> Vec<u8> {
        let lacks_them = |path: &&[u8]| !path.split(|&byte| byte == b':').any(|folder| folder == self.commands);
        match entry.strip_prefix(b"PATH=").filter(|_| !self.commands.is_empty()).filter(lacks_them) {
            Some(path) => [b"PATH=", &self.commands[..], b":", path].concat(),
            None => entry.to_vec(),
        }
    }
}
