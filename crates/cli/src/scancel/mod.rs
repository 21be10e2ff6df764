//! `scancel`: cancels or signals jobs.

mod options;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use drover_client::{Client, unexpected_reply};
use drover_model::{Code, Failure, Job, JobFilter, JobRef};
use drover_wire::command::{ListJobs, reply, request};
use options::Options;
pub use options::TABLE;

use crate::common::{Console, Error, Result, check_clusters, read_options, run};

pub fn main(words: Vec<OsString>) -> ExitCode {
    run("scancel", |console| {
        let (choices, operands) = read_options(&TABLE, words, console)?;
        let options = Options::read(&choices, &operands)?;
        let client = Client::find()?;
        if let Some(wanted) = &options.clusters {
            check_clusters(&client, wanted)?;
        }
        let mut jobs = options.filter.jobs.clone();
        if options.interactive || (options.verbose && jobs.is_empty()) {
            jobs = choose(&client, &options, console)?;
            if jobs.is_empty() {
                return Ok(());
            }
        }
        act(&client, &options, jobs, console)
    })
}

/// Lists the jobs that match, and keeps those that the user confirms.
fn choose(client: &Client, options: &Options, console: &mut Console) -> Result<Vec<JobRef>> {
    let query = ListJobs { filter: Some(options.filter.clone()), hidden: true, ..ListJobs::default() };
    let (_, mut jobs) = client.jobs(query).map_err(|failure| Error::during("Kill job error", failure))?;
    jobs.retain(|job| !job.status.state().has_ended());
    jobs.sort_by_key(|job| (job.submitted_id(), job.task()));
    if jobs.is_empty() && options.verbose {
        console.report(&Error::new("No active jobs match ALL job filters", ""));
    }
    let mut chosen = Vec::new();
    for job in &jobs {
        for target in targets(job, &options.filter) {
            if !options.interactive || confirm(job, &target, options, console) {
                chosen.push(target);
            }
        }
    }
    Ok(chosen)
}

/// Names as much of `job` as the filter does, and no other task of its array.
fn targets(job: &Job, filter: &JobFilter) -> Vec<JobRef> {
    let own = job.waiting_tasks().cloned().or_else(|| job.task().map(|task| [task].into_iter().collect()));
    let part = |named: &JobRef| {
        let tasks = match (&own, &named.tasks) {
            (Some(own), Some(wanted)) => Some(own.split(wanted).0),
            (own, _) => own.clone(),
        };
        JobRef { id: job.submitted_id(), tasks, step: named.step, het_offset: job.status.het.map(|het| het.offset) }
    };
    if filter.jobs.is_empty() {
        return vec![part(&JobRef::default())];
    }
    filter.jobs.iter().filter(|named| named.names(job)).map(part).collect()
}

fn confirm(job: &Job, target: &JobRef, options: &Options, console: &mut Console) -> bool {
    let verb = if options.cancels() { "Cancel" } else { "Signal" };
    let kind = if target.step.is_some() { "step_id" } else { "job_id" };
    let (name, partitions) = (&job.request.name, job.partitions().join(","));
    loop {
        write!(console, "{verb} {kind}={target} name={name} partition={partitions} [y/n]? ");
        console.flush();
        let mut answer = String::new();
        match (io::stdin().read_line(&mut answer), answer.trim_start().bytes().next()) {
            (Ok(_), Some(b'y' | b'Y')) => return true,
            (Ok(0) | Err(_), _) | (_, Some(b'n' | b'N')) => return false,
            _ => {}
        }
    }
}

fn act(client: &Client, options: &Options, jobs: Vec<JobRef>, console: &mut Console) -> Result {
    for job in jobs.iter().filter(|_| options.verbose) {
        let kind = if job.step.is_some() { "step" } else { "job" };
        match options.signal.filter(|_| !options.cancels()) {
            None => console.note(format_args!("Terminating {kind} {job}")),
            Some(signal) => console.note(format_args!("Signal {signal} to {kind} {job}")),
        }
    }
    let Some(reply::Body::Acted(acted)) = client.call(request::Body::Act(options.act(jobs)))?.body else {
        return Err(unexpected_reply().into());
    };
    let mut result = Ok(());
    for failure in acted.failures {
        let is_harmless = is_harmless(&failure, options);
        if !is_harmless {
            result = Err(Error::exit(1));
        }
        if !is_harmless || options.verbose {
            let kind = if failure.job.contains('.') { "job step" } else { "job" };
            console.report(&Error::during(format!("Kill job error on {kind} id {}", failure.job), failure));
        }
    }
    result
}

/// To end a job that is already gone is no failure. To signal one is, unless `--quiet` says otherwise.
fn is_harmless(failure: &Failure, options: &Options) -> bool {
    let is_gone = matches!(failure.code(), Code::InvalidJobId | Code::AlreadyFinished | Code::AlreadyCompleting);
    let ends_job = options.cancels() && !failure.job.contains('.');
    is_gone && (ends_job || options.quiet)
}
