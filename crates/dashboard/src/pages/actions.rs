//! Holding, releasing and cancelling a job.

use drover_client::unexpected_reply;
use drover_model::{Failure, Hold, Job, JobFilter, JobRef};
use drover_wire::command::{Act, Action, Identified, reply, request};
use serde_json::{Value, json};

use super::Call;

/// Which buttons to show. The controller still decides who may press them.
pub fn rights(caller: &Identified, job: &Job) -> Value {
    let (is_own, coordinates) = (caller.uid == job.request.uid(), caller.coordinated.contains(&job.request.account));
    let governs = caller.is_operator || (coordinates && !is_own);
    json!({ "cancel": is_own || governs, "hold": governs || (is_own && job.status.hold() != Hold::Admin) })
}

pub fn act(call: &Call) -> Result<Value, Failure> {
    let action = match call.text("action") {
        "hold" => Action::Hold,
        "release" => Action::Release,
        "cancel" => Action::Cancel,
        _ => return Err(call.unknown("action")),
    };
    let job: JobRef = call.text("id").parse()?;
    if job.step.is_some() {
        return Err(call.unknown("id"));
    }
    let act = Act { action: action.into(), filter: Some(JobFilter::of(vec![job])), ..Act::default() };
    let reply::Body::Acted(acted) = call.ask(request::Body::Act(act))? else { return Err(unexpected_reply()) };
    call.kept.jobs.forget(call.caller.uid);
    match acted.failures.into_iter().next() {
        Some(failure) if acted.changed == 0 => Err(failure),
        _ => Ok(json!({ "changed": acted.changed })),
    }
}
