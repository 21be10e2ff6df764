//! The command that runs while the job is held. It stays in `salloc`'s process group, so job control treats them as one.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};

use drover_client::wait;
use drover_model::{Exit, JobState};
use drover_sys::signals::Signal;
use drover_wire::command::{Ended, Granted, progress};

use super::Invocation;
use crate::common::{Console, Error, Result};
use crate::grant::Claim;
use crate::job_options::OF_ENCLOSING_JOB;
use crate::task_io::SavedTerminal;

const INTERACTIVE_STEP: &str = "--interactive --preserve-env --pty \"$SHELL\"";

struct Holder<'a> {
    claim: &'a mut Claim,
    console: &'a mut Console,
    child: Child,
    /// What the command is sent if the job is revoked.
    farewell: Option<u32>,
    is_revoked: bool,
}

/// Runs the command, gives the job back, and returns the command's exit code.
pub fn run(claim: &mut Claim, invocation: &Invocation, granted: &Granted, console: &mut Console) -> Result<u8> {
    let first = &invocation.components[0];
    let terminal = SavedTerminal::in_foreground();
    let usual = if terminal.is_some() { Signal::SIGHUP } else { Signal::SIGTERM } as u32;
    // A shell that outlived its job would mislead its user.
    let is_shell = terminal.is_some() && invocation.command.is_empty();
    let farewell = first.own.kill_command.or(is_shell.then_some(None)).map(|signal| signal.unwrap_or(usual));

    let mut command = prepare(invocation, granted);
    let (exit, is_revoked) = match claim.signals.spawn(&mut command) {
        Ok(child) => {
            let mut holder = Holder { claim, console, child, farewell, is_revoked: false };
            (holder.hold(), holder.is_revoked)
        }
        Err(error) => {
            let phrase = format!("Unable to find command {:?}", command.get_program());
            console.report(&Error::new(
                phrase,
                format_args!("it cannot be run in {}: {error}", invocation.requests[0].work_dir),
            ));
            (Exit { code: 1, signal: 0 }, false)
        }
    };
    terminal.iter().for_each(SavedTerminal::reclaim);
    if !is_revoked {
        if !first.job.quiet {
            console.note(format_args!("Relinquishing job allocation {}", claim.made.job));
        }
        if let Err(failure) = claim.relinquish(Some(exit), None) {
            console
                .report(&Error::during(format_args!("Unable to clean up job allocation {}", claim.made.job), failure));
        }
    }
    // As in Slurm, a signal by which a user ends a command is no failure.
    let is_deliberate = [Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT, Signal::SIGKILL].map(|it| it as u32);
    Ok(match exit.signal {
        0 => u8::try_from(exit.code).unwrap_or(u8::MAX),
        signal => u8::from(is_revoked || !is_deliberate.contains(&signal)),
    })
}

fn prepare(invocation: &Invocation, granted: &Granted) -> Command {
    let site = granted.settings.clone().unwrap_or_default();
    let mut command = match invocation.command.split_first() {
        Some((program, arguments)) => {
            let mut command = Command::new(program);
            command.args(arguments);
            command
        }
        None if site.use_interactive_step => {
            let options = Some(site.interactive_step_options.as_str()).filter(|options| !options.is_empty());
            let mut command = Command::new("/bin/sh");
            command.arg("-c").arg(format!("exec \"$0\" srun {}", options.unwrap_or(INTERACTIVE_STEP)));
            command.arg(env::current_exe().unwrap_or_else(|_| "drover".into())).env("SHELL", shell());
            command
        }
        None => Command::new(shell()),
    };
    let stale = granted.unset_variables.iter().map(String::as_str);
    stale.chain(OF_ENCLOSING_JOB.into_iter().filter(|_| env::var_os("SLURM_JOB_ID").is_some())).for_each(|name| {
        command.env_remove(name);
    });
    command.envs(granted.variables.iter().filter_map(|entry| entry.split_once('=')));
    for (position, component) in invocation.components.iter().enumerate() {
        for (name, value) in component.job.all_for_steps() {
            if position == 0 {
                command.env(name, value);
            }
            if invocation.components.len() > 1 {
                command.env(format!("{name}_HET_GROUP_{position}"), value);
            }
        }
    }
    command.current_dir(&invocation.requests[0].work_dir);
    command
}

fn shell() -> OsString {
    let of_account = || drover_sys::users::by_uid(drover_sys::users::own_uid()).map(|user| user.shell.into());
    env::var_os("SHELL").filter(|shell| !shell.is_empty()).or_else(of_account).unwrap_or_else(|| "/bin/sh".into())
}

impl Holder<'_> {
    /// Returns how the command ended, or the hangup that means nobody is left to wait for it.
    fn hold(&mut self) -> Exit {
        loop {
            while let Some(news) = self.claim.watcher.take() {
                match news {
                    Ok(progress::Body::Notice(line)) => self.console.note(line),
                    Ok(progress::Body::Signal(signal)) => self.signal(signal),
                    Ok(progress::Body::Ending(ended) | progress::Body::Ended(ended)) => self.on_revoked(&ended),
                    Ok(_) => {}
                    Err(failure) => self.console.report(&Error::during("Lost track of the job", failure)),
                }
            }
            if wait(&[self.claim.watcher.wakeup(), self.claim.signal_wakeup()])[0] {
                self.claim.watcher.advance();
                continue;
            }
            match self.claim.signals.take() {
                Some(Signal::SIGTERM) => self.signal(Signal::SIGTERM as u32),
                Some(Signal::SIGHUP) => {
                    self.signal(Signal::SIGHUP as u32);
                    return Exit { code: 0, signal: Signal::SIGHUP as u32 };
                }
                _ => {}
            }
            match self.child.try_wait() {
                Ok(None) => {}
                Ok(Some(status)) => {
                    let number = |part: Option<i32>| part.unwrap_or(0).unsigned_abs();
                    return Exit { code: number(status.code()), signal: number(status.signal()) };
                }
                Err(_) => return Exit { code: 1, signal: 0 },
            }
        }
    }

    fn on_revoked(&mut self, ended: &Ended) {
        if std::mem::replace(&mut self.is_revoked, true) {
            return;
        }
        let job = self.claim.made.job;
        let phrase = match ended.state() {
            JobState::Timeout => format!("Job {job} has exceeded its time limit and its allocation has been revoked."),
            _ => format!("Job allocation {job} has been revoked."),
        };
        self.console.report(&Error::new(phrase, &ended.cause).unlabelled());
        self.farewell.into_iter().for_each(|signal| self.signal(signal));
    }

    fn signal(&self, signal: u32) {
        drover_sys::children::signal(self.child.id(), signal.cast_signed());
    }
}
