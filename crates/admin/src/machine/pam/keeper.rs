//! Holding a session in a job.
//!
//! An idle step makes a place for it: the node gives that step the job's CPUs, memory and devices, and ends it with the
//! job. The session moves in beside the step's one task, and lasts no longer than that task does.

use std::env;
use std::io::{BufRead, BufReader};
use std::os::unix::process::parent_id;
use std::process::{Child, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use drover_cgroup::{Fault, Lodging};
use drover_cli::common::Console;
use drover_sys::processes::{self, Process};
use nix::sched::{sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;

use super::{Berth, CONNECTION, JOINED, Visitor};

const WHILE_CONNECTED: Duration = Duration::from_millis(250);
/// Longer, since each look then reads every process.
const AFTERWARDS: Duration = Duration::from_secs(5);

pub fn keep(visitor: &Visitor, sshd: u32, console: &mut Console) -> Result<()> {
    let (berth, sshd) = (visitor.berth()?, Process::find(sshd).context("sshd has gone")?);
    let (mut srun, task) =
        start_step(visitor, &berth).with_context(|| format!("job {} has no place for you", berth.job))?;
    let unable = |Fault { stage, error }| anyhow!("cannot {stage}: {error}");
    let lodging = Lodging::beside(task.pid, berth.agent, &berth.node, berth.job).map_err(unable)?;
    lodging.admit(sshd.pid).map_err(unable)?;
    let pid = |process: Process| Pid::from_raw(process.pid.cast_signed());
    sched_setaffinity(pid(sshd), &sched_getaffinity(pid(task))?)?;
    writeln!(console, "{JOINED}");
    console.flush();

    while is_alive(task) {
        if is_alive(sshd) {
            std::thread::sleep(WHILE_CONNECTED);
        } else if lodging.has_others(task.pid) || !members(sshd).is_empty() {
            std::thread::sleep(AFTERWARDS);
        } else {
            break;
        }
    }
    // Again and again, since one may fork as another is killed.
    while let left @ [_, ..] = &members(sshd)[..] {
        left.iter().for_each(|process| process.signal(nix::libc::SIGKILL));
        std::thread::sleep(WHILE_CONNECTED);
    }
    // That closes the task's input, on which it ends.
    srun.wait()?;
    Ok(())
}

/// Returns srun, and the step's task.
fn start_step(visitor: &Visitor, Berth { job, node, .. }: &Berth) -> Result<(Child, Process)> {
    let mut srun = visitor.command("srun");
    srun.args(["--jobid", &job.to_string(), "--nodelist", node, "--job-name=ssh", "--nodes=1", "--ntasks=1"]);
    srun.args(["--external-launcher", "--mpi=none", "--cpu-bind=none", "--immediate=30", "--quiet"]);
    srun.args(["/bin/sh", "-c", "echo task $$; exec cat >/dev/null"]);
    let (output, input) = std::io::pipe()?;
    let child = srun.stdin(Stdio::piped()).stdout(input.try_clone()?).stderr(input).spawn()?;
    drop(srun);
    let (mut lines, mut complaint) = (BufReader::new(output).lines(), String::new());
    // A TaskProlog may print something first.
    while let Some(Ok(line)) = lines.next() {
        if let Some(task) = line.strip_prefix("task ").and_then(|pid| Process::find(pid.parse().ok()?)) {
            std::thread::spawn(|| lines.for_each(drop));
            return Ok((child, task));
        }
        complaint = line;
    }
    bail!("{complaint}")
}

fn is_alive(process: Process) -> bool {
    Process::find(process.pid).is_some_and(|now| now.started == process.started && !now.is_zombie)
}

/// The session's processes. Those that have lost their parents have the same foster parent as this one, while a job
/// that was submitted from the session, and so has its variables too, stays with its supervisor.
fn members(sshd: Process) -> Vec<Process> {
    let mark = env::var(CONNECTION).map(|value| format!("{CONNECTION}={value}"));
    let is_stray = |it: &Process| it.parent == parent_id() && mark.as_ref().is_ok_and(|mark| it.has_variable(mark));
    let is_other = |it: &Process| it.pid != std::process::id() && it.started >= sshd.started;
    let is_root = |it: &Process| (it.pid, it.started) == (sshd.pid, sshd.started) || is_other(it) && is_stray(it);
    processes::families(&processes::all(), is_root).into_iter().filter(|it| !it.is_zombie).collect()
}
