//! `drover why`: what a job waits for, or what it died of, in sentences.

mod buffers;
mod causes;
mod fate;
mod memory;
mod policy;
mod waiting;

use std::collections::BTreeMap;

use drover_model::text::time::format_short_duration;
use drover_model::{FailedStep, Job, JobId, JobRef, JobState, NodeInfo, Stream, Timestamp};

pub(super) use self::fate::fate;
use super::View;
use crate::Caller;
use crate::gates::keeper;

/// Longer lists end with a count of the rest.
const MAX_NAMED: usize = 5;

impl View {
    /// Explains some records: one job's attempts, or the tasks of an array.
    pub fn why(&self, jobs: &[Job], caller: &Caller, now: Timestamp) -> Vec<String> {
        let mut by_state: BTreeMap<&str, Vec<&Job>> = BTreeMap::new();
        for job in jobs {
            by_state.entry(job.shown_state().name()).or_default().push(job);
        }
        let mut lines = Vec::new();
        if jobs.len() <= MAX_NAMED {
            jobs.iter().for_each(|job| self.explain(job, caller, now, &mut lines));
        } else {
            let tasks = |jobs: &[&Job]| jobs.iter().map(|job| u64::from(job.multiplicity())).sum::<u64>();
            let counts: Vec<_> = by_state.iter().map(|(state, jobs)| format!("{} {state}", tasks(jobs))).collect();
            lines.push(format!("Job {} has {}. One of each follows.", jobs[0].submitted_id(), counts.join(", ")));
            by_state.values().for_each(|jobs| self.explain(jobs[0], caller, now, &mut lines));
        }
        lines
    }

    fn explain(&self, job: &Job, caller: &Caller, now: Timestamp, lines: &mut Vec<String>) {
        let (label, nodes) = (job.label(), job.node_list());
        let elapsed = format_short_duration(job.elapsed(now));
        match job.status.state() {
            JobState::Pending => {
                self.explain_wait(job, caller, now, lines);
                return self.explain_buffer(job, now, lines);
            }
            JobState::Suspended if job.status.awaits_cpus => {
                lines.push(format!("Job {label} is suspended while other jobs use its CPUs on {nodes}, and resumes by itself."));
            }
            JobState::Suspended => lines.push(format!(
                "Job {label} was suspended on {nodes} by an administrator, who can undo that with `scontrol resume {label}`."
            )),
            JobState::Configuring => lines.push(format!("Job {label} has been given {nodes}, and is CONFIGURING.")),
            JobState::Running | JobState::Completing => {
                let left = job.status.end_time.map(|end| format!(", with {} left", format_short_duration((end - now).max(0))));
                lines.push(format!("Job {label} has been running on {nodes} for {elapsed}{}.", left.unwrap_or_default()));
            }
            _ => lines.push(format!("Job {label} {}.", fate(job, &elapsed))),
        }
        self.explain_buffer(job, now, lines);
        lines.extend(self.causes(job));
        lines.extend(memory::kills(job).take(MAX_NAMED));
        lines.extend(self.explain_gate(job, now));
        if job.status.completing && job.gate().is_none() {
            let kill_wait = self.config().kill_wait;
            lines.push(format!(
                "It is COMPLETING until its processes are gone; they are killed {kill_wait} s after TERM."
            ));
        }
        if let Some(preemption) = job.status.preemption.filter(|_| !job.status.state().has_ended()) {
            let left = format_short_duration((preemption.deadline - now).max(0));
            lines.push(format!("Job {} has preempted it, and its grace time ends in {left}.", preemption.by));
        }
        if job.status.next_attempt.is_some() {
            lines.push("It goes back in the queue, and its script starts again from the top.".to_owned());
        }
        let away = job
            .shares()
            .iter()
            .filter_map(|share| self.node(&share.node))
            .filter(|info| !info.responding && info.cycle().is_steady());
        lines.extend(self.explain_boots(job, now));
        for info in away.filter(|_| !job.is_finished()).take(MAX_NAMED) {
            let (name, timeout) = (node_name(info), self.config().node_timeout);
            lines.push(format!("Node {name} is not responding. It counts as lost after SlurmdTimeout, {timeout} s."));
        }
        self.explain_steps(job, lines);
        if job.status.script.is_some()
            && job.status.state() != JobState::Completed
            && job.status.launch_failure.is_none()
        {
            lines.push(format!("Its errors go to {}.", job.path(Stream::Error)));
        }
    }

    pub(super) fn explain_gate(&self, job: &Job, now: Timestamp) -> Option<String> {
        let passage = job.status.passage.as_ref()?;
        let (gate, awaited) = (passage.gate().name(), keeper(passage.gate())?.awaited(self, job));
        let nodes = drover_hostlist::fold(passage.nodes.iter().map(String::as_str));
        let nodes = if nodes.is_empty() { nodes } else { format!(" ({nodes})") };
        let [waited, left] = [now - passage.since, passage.deadline - now].map(|it| format_short_duration(it.max(0)));
        Some(format!(
            "The job has been at the {gate} gate for {waited}, and waits for {awaited}{nodes}. The deadline is in {left}."
        ))
    }

    fn explain_steps(&self, job: &Job, lines: &mut Vec<String>) {
        if let Some(first) = self.steps.waiting(job.id()).next() {
            let (label, others) = (job.step_label(first.step()), self.steps.waiting(job.id()).count() - 1);
            let more = if others > 0 { format!(" {others} more wait after it.") } else { String::new() };
            lines.push(format!("Step {label} waits: {}.{more}", first.obstacle.trim_end_matches('.')));
        }
        // Of a job that srun made, this is the failure that has just been told.
        let is_news = |failed: &&FailedStep| failed.failure != job.status.launch_failure;
        if let Some(FailedStep { step, failure: Some(failure) }) = job.status.failed_step.as_ref().filter(is_news) {
            let (label, failure) = (job.label(), failure.to_string());
            lines.push(format!(
                "Step {label}.{} failed: {}.",
                JobRef::step_name(*step),
                failure.trim_end_matches(['.', ' '])
            ));
        }
    }

    pub(super) fn name_holders(&self, test: impl Fn(&Job) -> bool) -> String {
        let holders: Vec<_> = self.holders().filter(|job| test(job)).collect();
        let is_private = self.config().accounting.private.jobs;
        let owner = |job: &Job| if is_private { String::new() } else { format!(" ({})", job.request.user_name) };
        let mut names: Vec<_> =
            holders.iter().take(MAX_NAMED).map(|job| format!("job {}{}", job.label(), owner(job))).collect();
        match holders.len() {
            0 => names.push("no job".to_owned()),
            count if count > MAX_NAMED => names.push(format!("and {} more", count - MAX_NAMED)),
            _ => {}
        }
        names.join(", ")
    }

    pub(super) fn label(&self, id: JobId) -> String {
        self.jobs.get(id).map_or_else(|| id.to_string(), |job| job.label())
    }

    pub(super) fn node(&self, name: &str) -> Option<&NodeInfo> {
        self.nodes.get(self.site.inventory.index(name)?).map(AsRef::as_ref)
    }
}

pub(super) fn node_name(info: &NodeInfo) -> &str {
    info.spec.as_ref().map_or("", |spec| &spec.name)
}
