//! Jobs in the queue.

use axum::http::Method;
use drover_cli::common::Clock;
use drover_cli::json::{self, object};
use drover_cli::scontrol::update_request;
use drover_cli::site::Site;
use drover_client::unexpected_reply;
use drover_model::{Code, Failure, JobFilter, JobRef, JobState};
use drover_wire::command::{Act, Action, ListJobs, reply, request};
use serde_json::Value;

use super::{Parameter, Route, SHOW, dated, found, shows_future, submit, text};
use crate::answer::Answer;
use crate::call::Call;
use crate::fields;
use crate::problem::{Problem, Result};

pub const JOB: &str = "slurm/job/{job_id}";
const IDS: Parameter = text("job_id", "Only these jobs");
const OF_JOBS: &[Parameter] = &[SHOW[0], SHOW[1], IDS];

pub static ROUTES: &[Route] = &[
    Route::get("slurm/jobs/", "get_jobs", "Jobs in the queue, as scontrol show job", OF_JOBS, "jobs", list),
    Route::get(JOB, "get_job", "A job, or the tasks of an array", SHOW, "jobs", list),
    Route::get("slurm/jobs/state/", "get_jobs_state", "The states of jobs", &[IDS], "job_states", states),
    Route {
        method: Method::POST,
        path: "slurm/job/submit",
        operation: "post_job_submit",
        summary: "Submit a batch job, as sbatch",
        parameters: &[],
        takes: "submission",
        gives: "submitted",
        handler: submit::submit,
    },
    Route {
        method: Method::POST,
        path: JOB,
        operation: "post_job",
        summary: "Change, hold or release a job, as scontrol update",
        parameters: &[],
        takes: "job_update",
        gives: "job_updated",
        handler: update,
    },
];

/// An empty filter would match every job, so an id must be there.
pub fn job_id(text: &str) -> Result<JobRef> {
    let id = text.parse::<JobRef>().ok().filter(|job| job.id > 0);
    id.ok_or_else(|| Code::InvalidJobId.because(format!("{text:?} is not an id such as 7 or 7_3")).into())
}

fn in_any_state(ids: Vec<JobRef>) -> ListJobs {
    let filter = JobFilter { states: JobState::any().map(i32::from).collect(), ..JobFilter::of(ids) };
    ListJobs { filter: Some(filter), hidden: true, ..ListJobs::default() }
}

fn list(call: &mut Call) -> Result<Answer> {
    shows_future(call)?;
    let ids = call.subject.as_deref().into_iter().chain(call.listed("job_id")).map(job_id).collect::<Result<_>>()?;
    let (facts, jobs) = call.client.jobs(ListJobs { estimate_starts: true, ..in_any_state(ids) })?;
    let nodes = call.client.nodes()?;
    let site = Site::new(&nodes);
    let answer = found(call, "job", "jobs", jobs.iter().map(|job| without_empty_resources(json::job(job, &site))))?;
    Ok(dated(answer.with("last_backfill", json::time(None)), &facts))
}

/// Slurm's schema requires members in `job_resources`, so clients made from it refuse a waiting job's empty one.
fn without_empty_resources(mut job: Value) -> Value {
    if let Some(members) = job.as_object_mut() {
        members.retain(|name, value| name != "job_resources" || value.as_object().is_some_and(|it| !it.is_empty()));
    }
    job
}

fn states(call: &mut Call) -> Result<Answer> {
    let ids = call.listed("job_id").into_iter().map(job_id).collect::<Result<_>>()?;
    Answer::list("jobs", call.client.jobs(in_any_state(ids))?.1.iter().map(json::job_state))
}

fn update(call: &mut Call) -> Result<Answer> {
    let job = job_id(call.subject())?;
    // Some clients send what they would submit.
    let body = std::mem::take(&mut call.body);
    let mut body = match body.get("job") {
        Some(Value::Object(inner)) if body.len() == 1 => inner.clone(),
        _ => body,
    };
    let hold = match body.remove("hold") {
        None | Some(Value::Null) => None,
        Some(Value::Bool(hold)) => Some(if hold { Action::Hold } else { Action::Release }),
        Some(_) => return Err(Problem::bad("hold", "it must be true or false")),
    };
    let settings = fields::settings(fields::JOB, &body, &mut call.console)?;
    if hold.is_none() || !settings.is_empty() {
        let words = [vec![format!("JobId={job}")], settings].concat();
        change(call, update_request(&words, &Clock::local())?, |_| false)?;
    }
    if let Some(action) = hold {
        let act = Act { action: action.into(), filter: Some(JobFilter::of(vec![job.clone()])), ..Act::default() };
        change(call, request::Body::Act(act), |_| false)?;
    }
    let result = object! {"job_id": job.id, "step_id": "", "error": "", "error_code": 0, "why": ""};
    Answer::list("results", [result])
}

/// The first refusal that matters is the error. Those of other tasks become warnings.
pub fn change(call: &mut Call, body: request::Body, is_harmless: impl Fn(&Failure) -> bool) -> Result {
    let Some(reply::Body::Acted(acted)) = call.ask(body)? else { return Err(unexpected_reply().into()) };
    let mut result = Ok(());
    for failure in acted.failures {
        if result.is_ok() && !is_harmless(&failure) {
            result = Err(failure.into());
        } else {
            call.console.warn(format_args!("job {}: {failure}", failure.job));
        }
    }
    result
}
