//! A job's output and its use over time, which its nodes are asked for.

use std::ops::ControlFlow;
use std::sync::Arc;

use drover_control::Caller;
use drover_model::{Code, Failure, Job, JobRef, JobState, NodeShare, Stream};
use drover_wire::inspect::{
    MAX_CHUNK_BYTES, MAX_POINTS, OutputChunk, OutputQuery, ReadFile, ReadSamples, SamplePoint, Samples, answer,
    question,
};

use crate::requests::{check_shown, each_stored, find};
use crate::shared::{Shared, now, off_loop};

/// The other nodes of a larger job are named as missing.
const MAX_NODES_ASKED: usize = 1024;
/// Enough to tell an array from one job, and to get past that job's earlier attempts.
const MAX_RECORDS: usize = 1000;

pub async fn read_output(
    shared: &Arc<Shared>,
    caller: &Arc<Caller>,
    query: OutputQuery,
) -> Result<OutputChunk, Failure> {
    let (job, is_final) = attempt(shared, caller, query.job.unwrap_or_default(), query.attempt).await?;
    if !job.has_script() {
        let detail = format!("job {} has no script: its output went to the salloc or srun that made it", job.label());
        return Err(Code::BatchOnly.because(detail));
    }
    if job.request.migration.is_some() && job.has_started() && job.is_finished() && job.status.script.is_none() {
        let detail = format!("job {} ran under Slurm, which did not keep the path of its output", job.label());
        return Err(Code::NotSupported.because(detail));
    }
    let path = job.path(if query.errors { Stream::Error } else { Stream::Output });
    let is_shared = job.path(Stream::Error) == job.path(Stream::Output);
    let about = OutputChunk { path, attempt: job.status.attempt, is_final, is_shared, ..OutputChunk::default() };
    let Some(node) = job.batch_host().filter(|_| has_run(&job)) else {
        return Ok(OutputChunk { is_missing: true, ..about });
    };
    // The owner chooses the path, so it must never be opened with more than the owner's rights or the caller's own.
    let reader = if caller.identity.uid == 0 { job.request.owner.clone() } else { Some(caller.identity.clone()) };
    let max_bytes = if query.max_bytes == 0 { MAX_CHUNK_BYTES } else { query.max_bytes };
    let asked = ReadFile { reader, path: about.path.clone(), offset: query.offset, max_bytes };
    let explained = |failure: Failure| {
        let detail = format!("cannot read {} on {node}: {}", about.path.escape_debug(), failure.detail);
        Failure { detail, ..failure }
    };
    match shared.agents.ask(node, caller.identity.uid, question::Body::File(asked)).await.map_err(explained)? {
        answer::Body::File(OutputChunk { offset, data, size, is_missing, .. }) => {
            Ok(OutputChunk { node: node.to_owned(), offset, data, size, is_missing, ..about })
        }
        _ => Err(Code::Protocol.because(format!("{node} answered another question"))),
    }
}

pub async fn read_samples(shared: &Arc<Shared>, caller: &Arc<Caller>, name: JobRef) -> Result<Samples, Failure> {
    let (job, _) = attempt(shared, caller, name, None).await?;
    let interval = shared.view().config().containment.seconds_between_samples();
    let Some(from) = job.status.start_time.filter(|_| job.has_launched() && interval > 0) else {
        return Ok(Samples::default());
    };
    // The latest interval of a job that runs has not been sampled yet.
    let until = job.status.end_time.filter(|_| job.status.state().has_ended()).unwrap_or(now() - i64::from(interval));
    let seconds = u32::try_from(until - from).unwrap_or(0);
    let step_seconds = seconds.div_ceil(MAX_POINTS).max(interval);
    let (id, attempt, count) = (job.id(), job.status.attempt, seconds / step_seconds);
    let ask = |share: &NodeShare| {
        let gpus = share.gres.iter().filter(|gres| gres.name == "gpu").flat_map(|gres| gres.devices.clone()).collect();
        let asked = question::Body::Samples(ReadSamples { job: id, attempt, from, step_seconds, count, gpus });
        let (shared, node, uid) = (shared.clone(), share.node.clone(), caller.identity.uid);
        tokio::spawn(async move { shared.agents.ask(&node, uid, asked).await })
    };
    let (asked, others) = job.shares().split_at(job.shares().len().min(MAX_NODES_ASKED));
    let (mut points, mut missing) = (Vec::new(), Vec::new());
    for (answer, share) in asked.iter().map(ask).collect::<Vec<_>>().into_iter().zip(asked) {
        match answer.await {
            Ok(Ok(answer::Body::Samples(part))) => add(&mut points, part.points.into_iter().take(count as usize)),
            _ => missing.push(share),
        }
    }
    let nodes_missing = drover_hostlist::fold(missing.into_iter().chain(others).map(|share| share.node.as_str()));
    Ok(Samples { step_seconds, points, nodes_missing })
}

fn add(total: &mut Vec<SamplePoint>, part: impl Iterator<Item = SamplePoint>) {
    for (index, point) in part.enumerate() {
        let Some(sum) = total.get_mut(index) else {
            total.push(point);
            continue;
        };
        sum.cpus += point.cpus;
        sum.memory_kib = sum.memory_kib.saturating_add(point.memory_kib);
        sum.gpus = sum.gpus.into_iter().chain(point.gpus).reduce(|a, b| a + b);
        sum.gpu_memory_mib = sum.gpu_memory_mib.into_iter().chain(point.gpu_memory_mib).reduce(u64::saturating_add);
    }
}

/// Until then, a file at its path is some other job's.
fn has_run(job: &Job) -> bool {
    job.status.script.is_some() && job.status.launch_failure.is_none()
}

/// The attempt to look at, and whether the job has finished for good.
async fn attempt(
    shared: &Arc<Shared>,
    caller: &Arc<Caller>,
    name: JobRef,
    wanted: Option<u32>,
) -> Result<(Job, bool), Failure> {
    let share = shared.quotas.reads.take(caller.identity.uid, 1).await;
    let (shared, caller) = (shared.clone(), caller.clone());
    off_loop(move || {
        let _share = share;
        let mut records = find(&shared, &name, MAX_RECORDS)?;
        check_shown(&shared, &caller, &name, &records)?;
        if let Some(leader) = records.iter().find(|job| job.status.het.is_some()).map(Job::submitted_id) {
            records.retain(|job| job.id() == leader || name.het_offset.is_some() || name.id != leader);
        }
        let latest = records.iter().max_by_key(|job| job.status.attempt);
        let is_one = |job: &&Job| job.multiplicity() == 1 && records.iter().all(|other| other.id() == job.id());
        let Some(latest) = latest.filter(is_one) else {
            let (id, task) = (name.id, records.iter().filter_map(Job::task).min().unwrap_or(1));
            return Err(Code::InvalidJobId.because(format!("job {name} is an array; name one task, as in {id}_{task}")));
        };
        let is_final = latest.is_finished() && latest.status.next_attempt.is_none();
        let is_final = is_final && latest.status.state() != JobState::Requeued;
        let fits = |job: &Job| wanted.map_or(job.has_launched(), |wanted| job.status.attempt == wanted);
        let mut chosen = Some(latest.clone()).filter(fits);
        if chosen.is_none() && latest.status.attempt > 0 {
            each_stored(&shared, &name, true, |job| {
                let is_later = chosen.as_ref().is_none_or(|it| it.status.attempt < job.status.attempt);
                if job.id() == latest.id() && fits(&job) && is_later {
                    chosen = Some(job);
                }
                ControlFlow::Continue(())
            })?;
        }
        match (chosen, wanted) {
            (None, Some(wanted)) => Err(Code::InvalidJobId.because(format!("job {name} has had no restart {wanted}"))),
            (chosen, _) => Ok((chosen.unwrap_or_else(|| latest.clone()), is_final)),
        }
    })
    .await
}
