//! The jobs, steps and processes on this machine.

use drover_client::Client;
use drover_model::{EXTERN_STEP, Job, JobFilter, JobRef, JobState, Step};
use drover_sys::processes;
use drover_wire::command::ListJobs;

use super::session::Session;
use crate::common::{Clock, Error, Result};
use crate::{running_step, sstat};

/// A process of a step. A task's first has its number on the node, and in the step.
struct Member {
    pid: u32,
    task: Option<(usize, u32)>,
}

/// The jobs that run on some nodes of this machine.
struct Local {
    client: Client,
    nodes: Vec<String>,
    jobs: Vec<Job>,
}

impl Local {
    fn find(session: &Session, job: Option<&JobRef>, node: Option<&String>) -> Result<Self> {
        let client = session.client()?;
        let folders = std::fs::read_dir(client.directory().nodes()).into_iter().flatten().flatten();
        let mut nodes: Vec<String> = folders.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        nodes.retain(|name| node.is_none_or(|wanted| wanted == name));
        if nodes.is_empty() {
            let phrase =
                format!("{} is not a node of this machine", node.cloned().unwrap_or_else(drover_sys::hostname));
            return Err(Error::new(
                phrase,
                "run this on the node itself; `squeue --steps --nodelist=NODE` works anywhere",
            ));
        }
        let states = [JobState::Running, JobState::Suspended, JobState::Completing].map(i32::from).to_vec();
        let named = job.map(|job| JobRef { step: None, ..job.clone() });
        let filter = Some(JobFilter { states, nodes: nodes.clone(), ..JobFilter::of(Vec::from_iter(named)) });
        let (_, jobs) = client.jobs(ListJobs { filter, hidden: true, with_steps: true, ..ListJobs::default() })?;
        Ok(Self { client, nodes, jobs })
    }

    fn steps(&self) -> impl Iterator<Item = (&Job, Step)> {
        let is_here = |step: &Step| {
            drover_hostlist::expand(&step.nodes).is_ok_and(|all| all.iter().any(|it| self.nodes.contains(it)))
        };
        self.jobs.iter().flat_map(move |job| job.live_steps().into_iter().filter(is_here).map(move |step| (job, step)))
    }

    /// Nothing, for a step that has just ended or is another user's.
    fn members(&self, job: &Job, step: &Step) -> Vec<Member> {
        let granted =
            (step.id != EXTERN_STEP).then(|| running_step::find(&self.client, job.id(), step.id).ok()).flatten();
        let mut places = granted.as_ref().map(running_step::places).unwrap_or_default();
        places.retain(|place| self.nodes.iter().any(|node| node == place.name()));
        let (tasks, all) = (sstat::measure(&self.client, &places, "").unwrap_or_default(), processes::all());
        let mut members = Vec::new();
        for (local, (_, task)) in tasks.chunk_by(|a, b| a.0 == b.0).flat_map(|on_node| on_node.iter().enumerate()) {
            let family = processes::families(&all, |process| process.pid == task.pid);
            members.extend(
                family.iter().map(|it| Member { pid: it.pid, task: (it.pid == task.pid).then_some((local, task.id)) }),
            );
        }
        members
    }
}

pub fn list_jobs(session: &mut Session, node: &[String]) -> Result {
    let local = Local::find(session, None, node.first())?;
    if local.jobs.is_empty() {
        return Err(no_steps());
    }
    writeln!(session.console, "JOBID");
    local.jobs.iter().for_each(|job| writeln!(session.console, "{}", job.id()));
    Ok(())
}

pub fn list_steps(session: &mut Session, node: &[String]) -> Result {
    let local = Local::find(session, None, node.first())?;
    local.steps().next().ok_or_else(no_steps)?;
    writeln!(session.console, "JOBID    STEPID");
    local.steps().for_each(|(job, step)| writeln!(session.console, "{:<8} {}", job.id(), JobRef::step_name(step.id)));
    Ok(())
}

/// `listpids [JOB[.STEP]|*] [NODE]`.
pub fn list_pids(session: &mut Session, arguments: &[String]) -> Result {
    let named: Option<JobRef> = arguments.first().filter(|word| *word != "*").map(|word| word.parse()).transpose()?;
    let (local, wanted) = (Local::find(session, named.as_ref(), arguments.get(1))?, named.and_then(|job| job.step));
    let mut lines = String::new();
    for (job, step) in local.steps().filter(|(_, step)| wanted.is_none_or(|id| id == step.id)) {
        for Member { pid, task } in local.members(job, &step) {
            let (own, global) = task.map_or(("-".into(), "-".into()), |(own, all)| (own.to_string(), all.to_string()));
            lines += &format!("{pid:<8} {:<8} {:<8} {own:<7} {global:<8}\n", job.id(), JobRef::step_name(step.id));
        }
    }
    if lines.is_empty() {
        return Err(no_steps());
    }
    write!(session.console, "PID      JOBID    STEPID   LOCALID GLOBALID\n{lines}");
    Ok(())
}

pub fn describe_pid(session: &mut Session, pid: &[String]) -> Result {
    let (local, pid) = (Local::find(session, None, None)?, pid[0].parse::<u32>().ok());
    let found = local.steps().find(|(job, step)| local.members(job, step).iter().any(|it| Some(it.pid) == pid));
    let unknown = || Error::new("Failed to locate job for requested pid", "`scontrol listpids` lists yours").bare();
    let (job, clock) = (found.ok_or_else(unknown)?.0, Clock::local());
    let end = job.status.end_time.unwrap_or(clock.now() + 365 * 24 * 3600);
    let time = jiff::Timestamp::from_second(end).unwrap_or_default().to_zoned(clock.zone().clone());
    writeln!(session.console, "Slurm JobId={} ends at {}", job.id(), time.strftime("%a %b %e %T %Y"));
    writeln!(session.console, "slurm_get_rem_time is {}", end - clock.now());
    Ok(())
}

fn no_steps() -> Error {
    Error::new("No job steps exist on this node.", "").bare()
}
