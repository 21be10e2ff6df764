//! Cancelling and signalling jobs, as `scancel` does.

use axum::http::Method;
use drover_cli::common::uid_named;
use drover_cli::json::{self, object};
use drover_client::unexpected_reply;
use drover_model::text::signal;
use drover_model::{Code, Failure, JobFilter, JobRef, JobState};
use drover_wire::command::{Act, Action, SignalScope, reply, request};
use serde_json::Value;

use super::jobs::{JOB, change, job_id};
use super::{Route, text};
use crate::answer::Answer;
use crate::call::Call;
use crate::fields;
use crate::problem::{Problem, Result};

pub static ROUTES: &[Route] = &[
    Route {
        method: Method::DELETE,
        path: JOB,
        operation: "delete_job",
        summary: "Cancel or signal a job, as scancel",
        parameters: &[text("signal", "Send this, and do not cancel"), text("flags", "BATCH_JOB, FULL_JOB or HURRY")],
        takes: "",
        gives: "job_signalled",
        handler: signal_one,
    },
    Route {
        method: Method::DELETE,
        path: "slurm/jobs/",
        operation: "delete_jobs",
        summary: "Cancel or signal the jobs that match every field, as scancel",
        parameters: &[],
        takes: "job_choice",
        gives: "job_signalled",
        handler: signal_many,
    },
];

fn signal_one(call: &mut Call) -> Result<Answer> {
    let filter = JobFilter::of(vec![job_id(call.subject())?]);
    let act = act(filter, &call.listed("signal").join(","), &call.listed("flags").join(","))?;
    let cancels = act.action() == Action::Cancel;
    change(call, request::Body::Act(act), |failure| cancels && has_ended(failure))?;
    Answer::list("status", [])
}

fn signal_many(call: &mut Call) -> Result<Answer> {
    // A field that was passed over would leave more jobs to match than were meant.
    if let Some(name) = call.body.keys().find(|name| fields::JOB_CHOICE.iter().all(|field| field.name != *name)) {
        return Err(Problem::bad(name, "there is no such field; see /openapi/v3"));
    }
    let (mut filter, mut signal, mut flags) = (JobFilter::default(), String::new(), String::new());
    for (field, text) in fields::given(fields::JOB_CHOICE, &call.body, &mut call.console)? {
        match field.name {
            "signal" => signal = text,
            "flags" => flags = text,
            name => narrow(&mut filter, name, text)?,
        }
    }
    let names_no_job = filter.jobs.is_empty() && call.body.get("jobs").is_some_and(|jobs| !jobs.is_null());
    if filter == JobFilter::default() || names_no_job {
        return Err(Problem::bad("jobs", "name some jobs, or leave this out and give a filter such as user_name"));
    }
    let act = act(filter, &signal, &flags)?;
    let cancels = act.action() == Action::Cancel;
    let Some(reply::Body::Acted(acted)) = call.ask(request::Body::Act(act))? else {
        return Err(unexpected_reply().into());
    };
    Answer::list("status", acted.failures.into_iter().filter(|it| !(cancels && has_ended(it))).map(status))
}

fn narrow(filter: &mut JobFilter, field: &str, text: String) -> Result {
    let bad = |why: String| Problem::bad(field, why);
    match field {
        "account" => filter.accounts = vec![text],
        "job_name" => filter.names = vec![text],
        "partition" => filter.partitions = text.split(',').map(str::to_owned).collect(),
        "qos" => filter.qos = vec![text],
        "reservation" => filter.reservations = vec![text],
        "wckey" => filter.wckeys = vec![text],
        "jobs" => {
            filter.jobs = JobRef::parse_list(&text).map_err(|failure| bad(failure.detail))?;
            if filter.jobs.is_empty() || filter.jobs.iter().any(|job| job.id == 0) {
                return Err(bad("ids count from 1".to_owned()));
            }
        }
        "nodes" => {
            filter.nodes = drover_hostlist::expand(&text).map_err(|why| bad(why.to_string()))?;
            if filter.nodes.is_empty() {
                return Err(bad("it names no node".to_owned()));
            }
        }
        "job_state" => {
            let state = |name| JobState::named(name).map(i32::from).ok_or_else(|| bad(format!("{name:?} is no state")));
            filter.states = text.split(',').map(state).collect::<Result<_>>()?;
        }
        _ if !filter.uids.is_empty() => return Err(bad("give user_id or user_name, and not both".to_owned())),
        _ => filter.uids = vec![uid_named(&text).ok_or_else(|| bad("there is no such user".to_owned()))?],
    }
    Ok(())
}

/// With no signal, or with KILL for more than the script, it cancels.
fn act(filter: JobFilter, signal: &str, flags: &str) -> Result<Act> {
    let named = (!signal.is_empty()).then(|| signal::parse(signal));
    let signal = named.transpose().map_err(|why| Problem::bad("signal", why))?;
    let (mut scope, mut hurry) = (SignalScope::Steps, false);
    for flag in flags.split_terminator(',') {
        match flag.to_ascii_uppercase().as_str() {
            "BATCH_JOB" => scope = scope.max(SignalScope::Script),
            "FULL_JOB" => scope = SignalScope::Everything,
            "HURRY" => hurry = true,
            _ => {
                return Err(Problem::unsupported(
                    "flags",
                    format_args!("{flag:?} is not BATCH_JOB, FULL_JOB or HURRY"),
                ));
            }
        }
    }
    let cancels = signal.is_none_or(|signal| signal == signal::KILL && scope != SignalScope::Script);
    let action = if cancels { Action::Cancel } else { Action::Signal }.into();
    let signal = signal.unwrap_or_default();
    Ok(Act { action, filter: Some(filter), signal, scope: scope.into(), hurry, ..Act::default() })
}

fn has_ended(failure: &Failure) -> bool {
    matches!(failure.code(), Code::AlreadyFinished | Code::AlreadyCompleting)
}

fn status(failure: Failure) -> Value {
    let Problem { number, phrase, description, source, .. } = failure.into();
    let id = source.parse::<JobRef>().map_or(0, |job| job.id);
    object! {
        "error": object! {"string": phrase, "code": number, "message": description},
        "step_id": source,
        "job_id": json::number(id),
    }
}
