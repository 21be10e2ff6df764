//! Commands that act on jobs.

use std::time::Duration;
use std::{fs, thread};

use drover_client::unexpected_reply;
use drover_model::text::time::format_duration;
use drover_model::{Code, Failure, JobFilter, JobRef, JobState};
use drover_wire::command::{Act, Action, ListJobs, reply, request};

use super::options::Volume;
use super::session::{Session, unsupported};
use super::words::{self, Pair, abbreviates};
use crate::common::{Clock, Error, Result};

const READINESS_POLL: Duration = Duration::from_millis(500);

/// What a list of jobs such as `7,8_[1-3] name=train` asks for.
#[derive(Debug, Default, PartialEq)]
pub struct JobList {
    pub ids: Vec<JobRef>,
    pub names: Vec<String>,
    pub incomplete_only: bool,
    pub special_exit: bool,
    /// The words that name no job. As in Slurm, they do not stop the others.
    pub mistakes: Vec<Failure>,
}

impl JobList {
    pub fn read(action: Action, arguments: &[String]) -> Result<Self> {
        let is_requeue = matches!(action, Action::Requeue | Action::RequeueHold);
        let mut list = Self::default();
        for word in arguments {
            match Pair::of(word) {
                Pair { key, value: None, .. } if is_requeue && abbreviates(key, "incomplete", 4) => {
                    list.incomplete_only = true;
                }
                Pair { key, value: Some(state), .. } if is_requeue && abbreviates(key, "state", 5) => {
                    list.special_exit = abbreviates(state, "SpecialExit", 2) || state.eq_ignore_ascii_case("SE");
                    if !list.special_exit || action == Action::Requeue {
                        let advice = "write scontrol requeuehold State=SpecialExit JOB";
                        return Err(Error::new(format_args!("Invalid state specification {word}"), advice).bare());
                    }
                }
                Pair { key, value: Some(name), .. }
                    if abbreviates(key, "jobname", 4) || abbreviates(key, "name", 4) =>
                {
                    list.names.push(name.to_owned());
                }
                Pair { key, value, .. } => {
                    match parse_ids(value.filter(|_| abbreviates(key, "jobid", 3)).unwrap_or(word)) {
                        Ok(ids) => list.ids.extend(ids),
                        Err(failure) => list.mistakes.push(failure),
                    }
                }
            }
        }
        Ok(list)
    }
}

/// Never gives an empty list, which in a filter would stand for every job.
pub fn parse_ids(text: &str) -> Result<Vec<JobRef>, Failure> {
    let parsed = JobRef::parse_list(&text.split_whitespace().collect::<Vec<_>>().join(",")).and_then(|ids| match ids {
        ids if ids.is_empty() => Err(Code::InvalidJobId.because("it is empty; was the variable that holds it set?")),
        ids if ids.iter().any(|id| id.step.is_some()) => Err(Code::InvalidJobId.because("name the job, not its step")),
        ids => Ok(ids),
    });
    parsed.map_err(|failure| Failure { job: text.to_owned(), ..failure })
}

pub fn act(session: &mut Session, action: Action, arguments: &[String]) -> Result {
    let list = JobList::read(action, arguments)?;
    if list.ids.is_empty() && list.names.is_empty() && list.mistakes.is_empty() {
        return words::count(&arguments.join(" "), &[], 1, 1);
    }
    for mistake in list.mistakes {
        session.fail(&refusal(mistake));
    }
    let by_name = JobFilter { names: list.names, ..JobFilter::default() };
    for filter in [JobFilter::of(list.ids), by_name].into_iter().filter(|filter| *filter != JobFilter::default()) {
        let (filter, incomplete_only, special_exit) = (Some(filter), list.incomplete_only, list.special_exit);
        change(
            session,
            request::Body::Act(Act { action: action.into(), filter, incomplete_only, special_exit, ..Act::default() }),
        )?;
    }
    Ok(())
}

/// Sends a request that changes jobs, and reports each that was refused.
pub fn change(session: &mut Session, body: request::Body) -> Result {
    let failures = match session.client()?.call(body).map(|reply| reply.body) {
        Ok(Some(reply::Body::Acted(acted))) => {
            if session.settings.volume == Volume::Verbose {
                session.console.note(format_args!("jobs changed: {}", acted.changed));
            }
            acted.failures
        }
        Ok(_) => vec![unexpected_reply()],
        Err(failure) => vec![failure],
    };
    for failure in failures {
        session.fail(&session.unless_quiet(failure.code(), refusal(failure)));
    }
    Ok(())
}

/// Slurm words the refusal of an array's tasks differently from that of a job.
pub fn refusal(Failure { phrase, detail, job, .. }: Failure) -> Error {
    let phrase = match job.as_str() {
        "" => phrase,
        tasks if tasks.contains('_') => {
            let unthrottled = tasks.split('%').next().unwrap_or(tasks);
            format!("{}: {phrase}", unthrottled.replace(['[', ']'], ""))
        }
        _ => format!("{phrase} for job {job}"),
    };
    Error::new(phrase, detail).bare()
}

pub fn notify(session: &mut Session, arguments: &[String]) -> Result {
    const CONTEXT: &str = "job notify failure";
    let ids = parse_ids(&arguments[0]).map_err(|failure| session.refusal(CONTEXT, failure))?;
    let (filter, message) = (Some(JobFilter::of(ids)), arguments[1..].join(" "));
    let act = Act { action: Action::Notify.into(), filter, message, ..Act::default() };
    let Some(reply::Body::Acted(acted)) = session.call(CONTEXT, request::Body::Act(act))? else {
        return Err(unexpected_reply().into());
    };
    acted.failures.into_iter().for_each(|failure| session.fail(&session.refusal(CONTEXT, failure)));
    Ok(())
}

/// `write batch_script JOB [FILE]`.
pub fn write(session: &mut Session, arguments: &[String]) -> Result {
    const CONTEXT: &str = "job script retrieval failed";
    let (what, arguments) = (&arguments[0], &arguments[1..]);
    if abbreviates(what, "config", 1) {
        return Err(unsupported("write config", "use scontrol show config, show nodes and show partitions"));
    }
    if !abbreviates(what, "batch_script", 1) {
        return Err(Error::new(format_args!("invalid write argument:{what}"), "write batch_script JOB [FILE]").bare());
    }
    words::count(what, arguments, 1, 2)?;
    let job: JobRef = arguments[0].parse().map_err(|failure| session.refusal(CONTEXT, failure))?;
    let Some(reply::Body::Payload(payload)) = session.call(CONTEXT, request::Body::Payload(job.clone()))? else {
        return Err(unexpected_reply().into());
    };
    let path = arguments.get(1).cloned().unwrap_or_else(|| format!("slurm-{job}.sh"));
    if path == "-" {
        session.console.put(payload.script);
        return Ok(());
    }
    fs::write(&path, payload.script)
        .map_err(|cause| Error::new(format_args!("failed to open file `{path}`"), cause))?;
    session.inform(&format!("batch script for job {job} written to {path}"));
    Ok(())
}

pub fn wait_until_ready(session: &mut Session, arguments: &[String]) -> Result {
    let id = &arguments[0];
    let problem = |failure: Failure| Error::new(format_args!("Problem running job {id}"), failure).unlabelled();
    let (client, ids) = (session.client()?, parse_ids(id).map_err(problem)?);
    let query = ListJobs { filter: Some(JobFilter::of(ids)), hidden: true, ..ListJobs::default() };
    let mut has_spoken = false;
    loop {
        let (_, jobs) = client.jobs(query.clone()).map_err(problem)?;
        let is_any = |state| jobs.iter().any(|job| job.status.state() == state);
        if !is_any(JobState::Configuring) && (is_any(JobState::Running) || is_any(JobState::Suspended)) {
            session.console.note(format_args!("Nodes are ready for job {id}"));
            return Ok(());
        }
        if !is_any(JobState::Configuring) {
            let why = "wait_job is for a job that has its nodes; to wait for a job's end, use sbatch --wait";
            return Err(Error::new(format_args!("Job {id} no longer running"), why).unlabelled());
        }
        if !std::mem::replace(&mut has_spoken, true) {
            session.console.note("Waiting for nodes to boot");
        }
        thread::sleep(READINESS_POLL);
    }
}

pub fn list_completing(session: &mut Session, _: &[String]) -> Result {
    let filter = JobFilter { states: vec![JobState::Completing.into()], ..JobFilter::default() };
    let query = ListJobs { filter: Some(filter), hidden: session.settings.all, ..ListJobs::default() };
    let listing = session.client()?.jobs(query);
    let (site, jobs) = listing.map_err(|failure| session.refusal("slurm_load_jobs error", failure))?;
    let clock = Clock::local();
    for job in jobs {
        let end = job.status.end_time.unwrap_or(site.now);
        let (id, since, nodes) = (job.id(), format_duration((site.now - end).max(0)), job.node_list());
        let end = clock.format(end);
        writeln!(session.console, "JobId={id} EndTime={end} CompletingTime={since} Nodes(COMPLETING)={nodes} ");
    }
    Ok(())
}
