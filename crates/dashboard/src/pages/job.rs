//! One job: what it is, what happened to it, and what it uses and writes.

use std::collections::BTreeMap;

use drover_client::unexpected_reply;
use drover_model::{Code, Failure, HistoryFilter, Hold, Job, JobFilter, JobRef, Step, Timestamp};
use drover_wire::command::{SiteFacts, reply, request};
use drover_wire::inspect::OutputQuery;
use serde_json::{Value, json};

use super::listing::Row;
use super::{Call, actions};

/// The last so many are shown.
const MAX_STEPS: usize = 100;
const MAX_EVENTS: usize = 100;
const OUTPUT_BYTES: u32 = 64 << 10;

fn named(call: &Call) -> Result<JobRef, Failure> {
    Ok(JobRef { step: None, ..call.text("id").parse()? })
}

pub fn details(call: &Call) -> Result<Value, Failure> {
    let name = named(call)?;
    // It comes first, since its refusals say best why a job cannot be shown.
    let reply::Body::Lines(why) = call.ask(request::Body::Why(name.clone()))? else { return Err(unexpected_reply()) };
    let reply::Body::JobHistory(history) = call.ask(request::Body::JobHistory(name.clone()))? else {
        return Err(unexpected_reply());
    };
    let (job, now, states) = records(call, &name)?;
    let (request, steps) = (&job.request, Vec::from_iter(job.steps()));
    let events = &history.entries[history.entries.len().saturating_sub(MAX_EVENTS)..];
    let users = drover_cli::common::Names::default();
    let event = |it: &drover_wire::command::HistoryEntry| json!({ "time": it.time, "job": it.job, "text": it.text, "user": it.uid.map(|uid| users.user(uid)) });
    let shown_steps = steps[steps.len().saturating_sub(MAX_STEPS)..].iter().map(|it| step(&job, it, now));
    Ok(json!({
        "now": now, "job": Row::of(&job, now).document(), "why": why.names, "states": Value::from_iter(states),
        "isHeld": job.status.hold() != Hold::None, "hasScript": job.has_script(), "restarts": job.status.attempt,
        "exit": job.status.exit.filter(|_| job.is_finished()).map(|exit| exit.to_string()),
        "may": actions::rights(&call.caller, &job), "qos": request.qos, "workDir": request.work_dir, "command": request.submit_line,
        "steps": shown_steps.collect::<Value>(), "stepCount": steps.len(),
        "history": events.iter().map(event).collect::<Value>(),
        "isHistoryCut": history.partial || events.len() < history.entries.len(),
    }))
}

/// Of the records that `name` names, the one that is most alive; the time; and how many are in each state.
fn records(call: &Call, name: &JobRef) -> Result<(Job, Timestamp, BTreeMap<&'static str, u64>), Failure> {
    let (mut chosen, mut states) = (None::<(Row, Job)>, BTreeMap::new());
    let mut note = |site: &SiteFacts, job: Job| {
        *states.entry(job.shown_state().name()).or_default() += u64::from(job.multiplicity());
        let row = Row::of(&job, site.now);
        if chosen.as_ref().is_none_or(|(best, _)| row.phase < best.phase) {
            chosen = Some((row, job));
        }
    };
    // The store has every task and every step that has ended, which the queue may have let go.
    let stored =
        HistoryFilter { jobs: Some(JobFilter::of(vec![name.clone()])), with_steps: true, ..HistoryFilter::default() };
    let now = call.client.history(stored, &mut note)?.now;
    let (_, job) =
        chosen.ok_or_else(|| Code::InvalidJobId.because(format!("this cluster has no record of job {name}")))?;
    Ok((job, now, states))
}

fn step(job: &Job, step: &Step, now: Timestamp) -> Value {
    let usage = step.usage.filter(|_| step.state().has_ended());
    json!({
        "id": job.step_label(step), "name": step.name, "state": step.state().name(), "nodes": step.nodes,
        "tasks": step.tasks, "elapsed": step.elapsed(now),
        "cpuSeconds": usage.map(|it| it.user_cpu_us.saturating_add(it.system_cpu_us) as f64 / 1e6),
        "peakMib": usage.map(|it| it.peak_kib.max(it.max_rss_kib) as f64 / 1024.0),
    })
}

pub fn samples(call: &Call) -> Result<Value, Failure> {
    let reply::Body::Samples(samples) = call.ask(request::Body::ReadSamples(named(call)?))? else {
        return Err(unexpected_reply());
    };
    let points = samples.points.iter().map(
        |it| json!({ "time": it.time, "cpus": it.cpus, "memoryMib": it.memory_kib as f64 / 1024.0, "gpus": it.gpus }),
    );
    Ok(json!({ "step": samples.step_seconds, "points": points.collect::<Value>(), "missing": samples.nodes_missing }))
}

/// Without an offset, the end of the file.
pub fn output(call: &Call) -> Result<Value, Failure> {
    let query = OutputQuery {
        job: Some(named(call)?),
        errors: call.text("stream") == "errors",
        offset: call.number("offset")?,
        max_bytes: OUTPUT_BYTES,
        ..OutputQuery::default()
    };
    let reply::Body::Output(chunk) = call.ask(request::Body::ReadOutput(query))? else {
        return Err(unexpected_reply());
    };
    // A character that the end of the chunk has cut in two is left for the next one.
    let is_last = chunk.is_final && chunk.offset.saturating_add(chunk.data.len() as u64) >= chunk.size;
    let cut = chunk.data.utf8_chunks().last().filter(|_| !is_last).map_or(0, |last| last.invalid().len());
    let whole = &chunk.data[..chunk.data.len() - cut];
    Ok(json!({
        "text": String::from_utf8_lossy(whole), "offset": chunk.offset,
        "next": chunk.offset.saturating_add(whole.len() as u64), "size": chunk.size, "path": chunk.path,
        "attempt": chunk.attempt, "isLast": is_last, "isShared": chunk.is_shared, "isMissing": chunk.is_missing,
    }))
}
