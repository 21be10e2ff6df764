//! `drover pam`, for `pam_exec`: a user may log in to a node only with a job there, and the session joins that job.

mod keeper;

use std::env;
use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, parent_id};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use drover_cli::common::Console;
use drover_client::Client;
use drover_model::JobId;
use drover_sys::users::{self, User};
use drover_wire::ClusterDir;
use serde_json::json;

use crate::answer::Answer;
use crate::machine::daemons;

/// What the keeper says once the session is in the job.
const JOINED: &str = "joined";
/// sshd gives it to PAM, and to every process of the session.
const CONNECTION: &str = "SSH_CONNECTION";

#[derive(Args)]
pub struct Hook {
    /// Keep the session of this process in the job, until one of them ends
    #[arg(long, hide = true)]
    keep: Option<u32>,
}

struct Visitor<'a> {
    dir: &'a ClusterDir,
    user: User,
}

/// A job, on a node that is this machine.
struct Berth {
    job: JobId,
    node: String,
    agent: u32,
}

/// Speaks on standard output, which `pam_exec` shows to the user.
pub fn run(client: Result<Client>, hook: &Hook, console: &mut Console) -> Answer {
    match answer(client, hook, console) {
        Ok(()) => json!({ "is_admitted": true }).into(),
        Err(cause) => {
            let label = if hook.keep.is_none() { "Access denied by Drover: " } else { "" };
            writeln!(console, "{label}{cause:#}");
            Answer { document: json!({ "is_admitted": false, "error": format!("{cause:#}") }), code: ExitCode::FAILURE }
        }
    }
}

fn answer(client: Result<Client>, hook: &Hook, console: &mut Console) -> Result<()> {
    let variable = |name| env::var(name).ok().with_context(|| format!("{name} is not set; pam_exec runs this command"));
    let (name, kind) = (variable("PAM_USER")?, variable("PAM_TYPE")?);
    let user = users::by_name(&name).context("this machine does not know you")?;
    if user.uid == 0 || kind == "close_session" {
        return Ok(());
    }
    ensure!(users::own_uid() == 0, "`drover pam` must run as root");
    let client = client?;
    let visitor = Visitor { dir: client.directory(), user };
    match (kind.as_str(), hook.keep) {
        (_, Some(sshd)) => keeper::keep(&visitor, sshd, console),
        ("account", None) => visitor.berth().map(drop),
        ("open_session", None) => start_keeper(&visitor),
        _ => bail!("`drover pam` belongs on `account` and `session` lines, not `{kind}`"),
    }
}

/// sshd waits for this process, so another stays behind.
fn start_keeper(visitor: &Visitor) -> Result<()> {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("drover").args(["pam", "--keep", &parent_id().to_string(), "--dir"]).arg(visitor.dir.root());
    command.current_dir("/").process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let (output, mut said) = (command.spawn()?.stdout.expect("it is piped"), String::new());
    BufReader::new(output).read_line(&mut said)?;
    ensure!(said.trim() == JOINED, "{}", said.trim());
    Ok(())
}

impl Visitor<'_> {
    /// One of Slurm's commands, as the user: the cluster takes a compute node's word for them, and not for root.
    fn command(&self, name: &str) -> Command {
        let mut command = Command::new("/proc/self/exe");
        command.arg0(name).uid(self.user.uid).gid(self.user.gid).current_dir("/").env_clear();
        command.env("DROVER_DIR", self.dir.root()).env("PATH", "/usr/bin:/bin");
        command
    }

    /// Of the user's jobs that run here, the last to have started.
    fn berth(&self) -> Result<Berth> {
        let mut found = Vec::new();
        for (node, agent) in daemons::running(self.dir).into_iter().filter(|(name, _)| name != daemons::CONTROLLER) {
            let mut squeue = self.command("squeue");
            squeue.args(["--all", "--noheader", "--me", "--states=RUNNING", "--format=%S %A", "--nodelist", &node]);
            let listed = squeue.env("SLURM_TIME_FORMAT", "%s").output().context("cannot run squeue")?;
            let complaint = String::from_utf8_lossy(&listed.stderr);
            let cause = complaint.lines().last().unwrap_or("squeue failed");
            // On a login node, whose name the configuration lacks, nobody has a job.
            ensure!(listed.status.success() || complaint.contains("Invalid node name"), "{cause}");
            for line in String::from_utf8_lossy(&listed.stdout).lines() {
                let numbers =
                    line.split_once(' ').and_then(|(start, id)| start.parse::<i64>().ok().zip(id.parse().ok()));
                found.extend(numbers.map(|(start, job)| (start, Berth { job, node: node.clone(), agent })));
            }
        }
        let newest = found.into_iter().max_by_key(|(start, berth)| (*start, berth.job));
        newest.map(|(_, berth)| berth).context("you have no active jobs on this node")
    }
}
