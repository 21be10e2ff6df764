//! `drover why`, on a job's burst buffer.

use drover_model::BufferStep::*;
use drover_model::text::capacity::{self, approximate};
use drover_model::text::time::format_short_duration;
use drover_model::{BufferKind, Job, JobBuffer, Timestamp};

use super::MAX_NAMED;
use crate::View;
use crate::buffers::Hitch;

impl View {
    /// The rest of a sentence about a job that waits.
    pub(super) fn describe_buffer_wait(&self, job: &Job, hitch: Option<&Hitch>) -> String {
        let config = &self.config().buffers;
        match (job.buffer_step(), hitch) {
            (Some(Create | Destroy), _) => "waits for its persistent burst buffers".to_owned(),
            (Some(step), _) if step <= StagedIn => "waits for its data to be staged in, and holds no node".to_owned(),
            (Some(_), _) => "waits for its earlier burst buffer to be emptied and torn down".to_owned(),
            (_, None | Some(Hitch::Obstacle(_))) => "waits for a burst buffer".to_owned(),
            (_, Some(Hitch::Limit(rule, held))) => format!(
                "waits for a burst buffer, because the limit is {} and other buffers hold {held} MiB of that",
                rule.title(self.accounts())
            ),
            (_, Some(Hitch::NoPool(_))) if job.buffer_kind() != config.kind => {
                format!("asked for burst_buffer/{}, which is no longer the BurstBufferType", job.buffer_kind().name())
            }
            (_, Some(Hitch::NoPool(pool))) => {
                format!("waits for the burst buffer pool {pool}, which is not among those of `scontrol show burst`")
            }
            (_, Some(Hitch::Space(pool, bytes))) => self.describe_lack(pool, *bytes),
            (_, Some(Hitch::Behind(id))) => {
                format!("waits its turn for a burst buffer, behind job {}", self.label(*id))
            }
            (_, Some(Hitch::Missing(name))) => {
                format!("waits for the persistent buffer {name}, which no job has created (#BB create_persistent)")
            }
            (_, Some(Hitch::Busy(name))) => format!("waits for other jobs to finish with the persistent buffer {name}"),
            (_, Some(Hitch::TasksAhead)) => format!(
                "waits for tasks that have their burst buffers to start; up to {} are staged ahead (bb_array_stage_cnt)",
                config.staged_tasks
            ),
            (_, Some(Hitch::Crowded)) => "waits for other jobs to finish staging in".to_owned(),
            (_, Some(Hitch::Components)) => "waits to stage in together with its other components".to_owned(),
        }
    }

    fn describe_lack(&self, name: &str, bytes: u64) -> String {
        let (total, free) = self.buffers.pool(name).map_or((0, 0), |pool| (pool.bytes, self.buffers.free(pool)));
        let [asked, total, free] = [bytes, total, free].map(capacity::format);
        let jobs = self.jobs.with_buffers().filter(|job| job.buffer().is_some_and(|it| it.pool == name));
        let persistent = self.buffers.persistent.values().filter(|buffer| buffer.pool == name);
        let holders = jobs.map(|job| format!("job {}", job.label())).chain(persistent.map(|it| it.name.clone()));
        let is_private = self.config().buffers.private_data || self.config().accounting.private.jobs;
        let holders: Vec<_> = holders.filter(|_| !is_private).take(MAX_NAMED).collect();
        let by =
            if holders.is_empty() { String::new() } else { format!("; its holders include {}", holders.join(", ")) };
        format!("waits for {asked} of the burst buffer pool {name}, which has {free} of {total} free{by}")
    }

    pub(super) fn explain_buffer(&self, job: &Job, now: Timestamp, lines: &mut Vec<String>) {
        let label = job.label();
        if job.status.buffer_failure.is_some() {
            lines.push(format!("Its burst buffer failed: {}.", job.buffer_complaint().trim_end_matches('.')));
        }
        let Some(buffer) = job.buffer() else { return };
        let (step, place) = (buffer.step(), place(job, buffer));
        if buffer.is_stuck {
            let again = if step.stages_out() { "stages it out again" } else { "sets it up afresh" };
            return lines.push(format!(
                "The buffer is kept {place}. `scontrol release {label}` {again}, and `scancel --hurry {label}` discards it."
            ));
        }
        let deed = match step {
            StagedIn | Mounted => return lines.push(format!("Its burst buffer is ready, {place}.")),
            Create => format!("The persistent buffer {} is being created", buffer.persistent),
            Destroy => format!("The persistent buffer {} is being destroyed", buffer.persistent),
            Teardown if buffer.pause_until > now => {
                let pause = format_short_duration(buffer.pause_until - now);
                let remedy = format!("an operator's `scancel --hurry {label}` writes the buffer off");
                return lines.push(format!("The teardown is tried again in {pause}; {remedy}."));
            }
            _ => format!("Its burst buffer, {place}, is {} ({})", job.buffer_state(), step.name()),
        };
        let left = buffer.deadline.map(|end| format!(", with {} left", format_short_duration((end - now).max(0))));
        lines.push(format!("{deed}{}.", left.unwrap_or_default()));
        if job.buffer_kind() == BufferKind::Directory && buffer.deadline.is_some() {
            lines.push(self.describe_copying(job, &buffer.node));
        }
    }

    fn describe_copying(&self, job: &Job, node: &str) -> String {
        match self.buffers.progress.get(&job.id()) {
            _ if self.links.get(node).is_some_and(|link| link.session.is_none()) => {
                format!("Node {node}, which worked on it, is away. It goes on there, or soon on another node.")
            }
            _ if !self.links.contains_key(node) => "It waits for a node whose agent can stage data.".to_owned(),
            None => format!("Node {node} works on it."),
            Some(done) => format!(
                "Node {node} has copied {} of {} ({}%), and {} of {} files.",
                approximate(done.bytes),
                approximate(done.total_bytes),
                (u128::from(done.bytes) * 100 / u128::from(done.total_bytes.max(1))).min(100),
                done.files,
                done.total_files
            ),
        }
    }
}

fn place(job: &Job, buffer: &JobBuffer) -> String {
    match (buffer.path.as_str(), buffer.pool.as_str()) {
        ("", "") => format!("under the token {}", job.id()),
        ("", pool) => format!("in the pool {pool} under the token {}", job.id()),
        (path, _) => format!("in {path}"),
    }
}
