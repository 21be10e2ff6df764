//! Turns the controller's orders into a supervisor's commands, adding what only this machine knows.

use std::collections::HashSet;
use std::os::unix::ffi::OsStrExt;

use drover_model::{BATCH_STEP, Identity, JobRef, ResourceLimit};
use drover_node::Control;
use drover_supervisor::protocol::command::Body;
use drover_supervisor::protocol::{Hook, Login, Signal, Start, Step, Terminate};
use drover_supervisor::{PID_VARIABLE, name_of};
use drover_wire::ClusterDir;
use drover_wire::agent::{Grant, Launch, RunKey, Welcome};
use drover_wire::command::Empty;
use drover_wire::stream::open::Purpose;
use drover_wire::stream::{self, Target, TargetKind, Task};

use crate::accounts::Account;

const LOGIN_DEADLINE_SECONDS: u32 = 120;
/// The kernel reads no more of a script's first line.
const FIRST_LINE_BYTES: usize = 256;

pub struct Settings {
    pub node: String,
    kill_wait_seconds: u32,
    propagated_limits: Vec<String>,
    task_prolog: Vec<u8>,
    task_epilog: Vec<u8>,
    /// Entries that every job on this machine gets.
    local_environment: Vec<Vec<u8>>,
    commands: Vec<u8>,
}

impl Settings {
    pub fn new(dir: &ClusterDir, node: &str, welcome: Welcome) -> Self {
        let local_environment = vec![
            [b"DROVER_DIR=", dir.root().as_os_str().as_bytes()].concat(),
            [b"SLURM_CONF=", dir.config_file().as_os_str().as_bytes()].concat(),
            format!("HOSTNAME={node}").into_bytes(),
        ];
        let Welcome { kill_wait_seconds, propagated_limits, .. } = welcome;
        let (task_prolog, task_epilog) = (welcome.task_prolog.into(), welcome.task_epilog.into());
        Self {
            node: node.to_owned(),
            kill_wait_seconds,
            propagated_limits,
            task_prolog,
            task_epilog,
            local_environment,
            commands: dir.bin().as_os_str().as_bytes().to_vec(),
        }
    }

    /// `account` is absent if this machine does not know the user, who then keeps the groups that were submitted.
    pub fn start(&self, launch: Launch, account: Option<&Account>, program: Vec<u8>) -> Start {
        let payload = launch.payload.unwrap_or_default();
        Start {
            key: launch.key,
            boot_id: launch.boot_id,
            owner: launch.owner.map(|owner| with_groups(owner, account)),
            program,
            interpreter: interpreter(&payload.script),
            arguments: payload.arguments,
            environment: self.environment(payload.environment, &launch.unset_variables, launch.set_variables),
            login: payload.login_environment.then(|| login(account, launch.user_name, &self.commands)),
            umask: payload.umask,
            work_dir: launch.work_dir.into(),
            stdin: launch.stdin,
            stdout: launch.stdout,
            stderr: launch.stderr,
            append: launch.append,
            ..self.common(payload.limits, payload.limits_chosen)
        }
    }

    pub fn start_step(&self, grant: Grant, purpose: Option<Purpose>, account: Option<&Account>) -> Start {
        let (launch, broadcast) = match purpose {
            Some(Purpose::Launch(launch)) => (launch, None),
            Some(Purpose::Broadcast(broadcast)) => (copier(), Some(broadcast)),
            _ => Default::default(),
        };
        let mut common = self.common(launch.limits, launch.limits_chosen);
        // The site's hooks wrap the user's.
        common.prologs.extend(hook(&launch.task_prolog, false));
        common.epilogs.splice(..0, hook(&launch.task_epilog, false));
        if broadcast.is_some() {
            (common.prologs, common.epilogs) = Default::default();
        }
        Start {
            key: grant.key,
            boot_id: grant.boot_id.clone(),
            owner: grant.owner.clone().map(|owner| with_groups(owner, account)),
            arguments: launch.arguments,
            environment: self.environment(launch.environment, &[], Vec::new()),
            umask: launch.umask,
            work_dir: launch.work_dir,
            append: launch.append,
            tasks: launch.tasks,
            step: Some(Step {
                grant: Some(grant),
                token: launch.token,
                terminal: launch.terminal,
                broadcast,
                grace_seconds: self.grace_seconds(),
                mpi: launch.mpi,
            }),
            ..common
        }
    }

    /// What scripts and steps get alike.
    fn common(&self, mut limits: Vec<ResourceLimit>, limits_chosen: bool) -> Start {
        limits.retain(|limit| limits_chosen || self.propagated_limits.contains(&limit.name));
        Start {
            node: self.node.clone(),
            default_environment: vec![b"TMPDIR=/tmp".to_vec()],
            limits,
            limits_chosen,
            prologs: hook(&self.task_prolog, true).into_iter().collect(),
            epilogs: hook(&self.task_epilog, true).into_iter().collect(),
            ..Start::default()
        }
    }

    fn grace_seconds(&self) -> u32 {
        // With KillWait=0 there is still a TERM.
        self.kill_wait_seconds.max(1)
    }

    fn environment(&self, mut submitted: Vec<Vec<u8>>, unset: &[String], set: Vec<String>) -> Vec<Vec<u8>> {
        let added = set.iter().map(String::as_bytes).chain(self.local_environment.iter().map(Vec::as_slice));
        let dropped = unset.iter().map(String::as_bytes).chain([PID_VARIABLE.as_bytes()]);
        let replaced: HashSet<&[u8]> = added.map(name_of).chain(dropped).collect();
        submitted.retain(|entry| !replaced.contains(name_of(entry)));
        submitted.extend(set.into_iter().map(String::into_bytes));
        submitted.extend_from_slice(&self.local_environment);
        submitted
    }

    pub fn command(&self, key: RunKey, control: Control) -> Body {
        match control {
            Control::Signal(order) => Body::Signal(Signal { signal: order.signal, descendants: order.descendants }),
            Control::Terminate(order) => Body::Terminate(Terminate {
                note: cancellation(key, &self.node, &order.cause, &jiff::Zoned::now()),
                grace_seconds: if order.immediately { 0 } else { self.grace_seconds() },
            }),
            Control::Suspend => Body::Suspend(Empty {}),
            Control::Resume => Body::Resume(Empty {}),
            Control::Notify(order) => Body::Note(error_line(&order.message, &jiff::Zoned::now())),
        }
    }
}

fn with_groups(owner: Identity, account: Option<&Account>) -> Identity {
    Identity { groups: account.map_or(owner.groups, |account| account.groups.clone()), ..owner }
}

fn hook(program: &[u8], is_sites: bool) -> Option<Hook> {
    (!program.is_empty()).then(|| Hook { program: program.to_vec(), is_sites })
}

/// The one task of a broadcast.
fn copier() -> stream::Launch {
    let stdin = Some(Target { kind: TargetKind::Stream.into(), ..Target::default() });
    let tasks = vec![Task { stdin, ..Task::default() }];
    stream::Launch { tasks, umask: 0o022, work_dir: b"/".into(), ..Default::default() }
}

fn login(account: Option<&Account>, submitted_name: String, commands: &[u8]) -> Login {
    let user = account.map(|account| &account.user);
    let shell = user.map(|user| user.shell.as_os_str().as_bytes()).filter(|shell| !shell.is_empty());
    Login {
        user: user.map_or(submitted_name, |user| user.name.clone()),
        home: user.map_or(&b"/"[..], |user| user.home.as_os_str().as_bytes()).to_vec(),
        shell: shell.unwrap_or(b"/bin/sh").to_vec(),
        deadline_seconds: LOGIN_DEADLINE_SECONDS,
        commands: commands.to_vec(),
    }
}

fn interpreter(script: &[u8]) -> String {
    let head = &script[..script.len().min(FIRST_LINE_BYTES)];
    let line = head.strip_prefix(b"#!").unwrap_or_default().split(|&byte| byte == b'\n').next().unwrap_or_default();
    let name = line.split(|byte| b" \t".contains(byte)).find(|word| !word.is_empty()).unwrap_or_default();
    String::from_utf8_lossy(name).escape_debug().to_string()
}

fn cancellation(key: RunKey, node: &str, cause: &str, time: &jiff::Zoned) -> String {
    let run = match key.step {
        BATCH_STEP => format!("JOB {}", key.job),
        step => format!("STEP {}.{}", key.job, JobRef::step_name(step)),
    };
    let words = format!("{run} ON {node} CANCELLED AT {} {cause}", time.strftime("%FT%T"));
    error_line(&format!("*** {} ***", words.trim_end()), time)
}

fn error_line(text: &str, time: &jiff::Zoned) -> String {
    format!("[{}] error: {text}\n", time.strftime("%FT%T%.3f"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cancellation_line_is_slurms() {
        let time = "2026-01-02T03:04:05.06[UTC]".parse().unwrap();
        for (cause, end) in [("", "***"), ("DUE TO TIME LIMIT", "DUE TO TIME LIMIT ***")] {
            assert_eq!(
                cancellation(RunKey { job: 1, attempt: 0, step: BATCH_STEP }, "n1", cause, &time),
                format!("[2026-01-02T03:04:05.060] error: *** JOB 1 ON n1 CANCELLED AT 2026-01-02T03:04:05 {end}\n")
            );
        }
    }

    #[test]
    fn the_interpreter_is_named_as_the_kernel_reads_it() {
        for (script, expected) in [("#! /bin/sh -e\nx", "/bin/sh"), ("#!/bin/sh\r\n", "/bin/sh\\r"), ("#!\n/x", "")] {
            assert_eq!(interpreter(script.as_bytes()), expected);
        }
    }
}
