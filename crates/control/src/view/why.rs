//! `drover why`: what a job waits for, or what it died of, in sentences.

use std::collections::BTreeMap;

use drover_model::text::signal;
use drover_model::text::time::format_short_duration;
use drover_model::{
    Condition, DependencyKind, Exit, FailedStep, Hold, Job, JobId, JobRef, JobState, NodeInfo, Stream, Timestamp,
};

use super::View;
use super::reasons::Wait;
use crate::Caller;
use crate::gates::keeper;
use crate::queue::{Fit, Obstacle};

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
            lines.push(format!("Job {} has {}. The first of each follows.", jobs[0].submitted_id(), counts.join(", ")));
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
        lines.extend(super::memory::kills(job).take(MAX_NAMED));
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

    fn explain_wait(&self, job: &Job, caller: &Caller, now: Timestamp, lines: &mut Vec<String>) {
        let (label, id) = (job.label(), job.submitted_id());
        let release =
            format!("`scontrol release {}`", if job.task().is_some() { label.clone() } else { id.to_string() });
        let wait = self.wait(job, now);
        let sentence = match &wait {
            None => "is about to be considered".to_owned(),
            Some(Wait::Held(Hold::Admin)) => format!("is held by an administrator, who can let it go with {release}"),
            Some(Wait::Held(_)) => {
                format!("is held. Its owner, {}, can let it go with {release}", job.request.user_name)
            }
            Some(Wait::HopelessDependency) => format!(
                "can never start, because a dependency has failed. Cancel it, or run `scontrol update JobId={id} Dependency=`"
            ),
            Some(Wait::Dependency) => "waits for its dependency".to_owned(),
            Some(Wait::BeginTime) => {
                let left = format_short_duration(job.status.eligible_time.unwrap_or(now) - now);
                format!("was asked not to begin for another {left} (--begin)")
            }
            Some(Wait::Buffer(hitch)) => self.describe_buffer_wait(job, hitch.as_ref()),
            Some(Wait::Throttle) => {
                let throttle = job.status.array.as_ref().map_or(0, |part| part.throttle);
                format!("waits for other tasks of its array, which may run only {throttle} at once")
            }
            Some(Wait::Obstacle(obstacle)) => describe(job, obstacle, |id| self.label(id)),
        };
        lines.push(format!("Job {label} {sentence}."));
        if let Some(failure) = &job.status.earlier_failure {
            lines.push(format!("It was requeued because {}.", failure.to_string().trim_end_matches(['.', ' '])));
        }
        if job.status.awaits_accrual {
            lines.push("It gains no priority with age until a limit on accruing jobs has room for it.".to_owned());
        }
        if let Some(ids) = job.het_id_set() {
            lines.push(format!("It starts only together with the other components, {ids}, when all have room."));
        }
        if job.status.attempt > 0 {
            lines.push(format!("It has been requeued; `sacct -D -j {}` shows how each run ended.", job.id()));
        }
        let conditions = job.status.dependency.iter().flat_map(|dependency| &dependency.conditions);
        lines.extend(conditions.take(MAX_NAMED).map(|condition| self.describe_condition(job, condition)));
        if let Some(Wait::Obstacle(obstacle)) = &wait {
            self.explain_obstacle(job, caller, obstacle, now, lines);
        }
    }

    /// Says who has what the job needs.
    fn explain_obstacle(
        &self,
        job: &Job,
        caller: &Caller,
        obstacle: &Obstacle,
        now: Timestamp,
        lines: &mut Vec<String>,
    ) {
        match obstacle {
            Obstacle::NodesUnavailable(nodes) => {
                let names = drover_hostlist::expand(nodes).unwrap_or_default();
                let infos = names.iter().filter_map(|name| self.node(name)).take(MAX_NAMED);
                let trouble = |info| self.unreadiness(info, job, now).unwrap_or_else(|| self.ailment(info));
                lines.extend(infos.map(|info| format!("Node {} {}.", node_name(info), trouble(info))));
            }
            Obstacle::Reservation => {
                lines.extend(self.describe_reservation(job, caller, &job.request.reservation, now))
            }
            Obstacle::Reserved { name, .. } => lines.extend(self.describe_reservation(job, caller, name, now)),
            Obstacle::Licenses => {
                for wanted in &job.request.shape().licenses {
                    let (name, total) = (&wanted.name, self.site.license_total(&wanted.name).unwrap_or_default());
                    let used = self.licenses_used.get(name).copied().unwrap_or_default();
                    let has_it = |job: &Job| job.request.shape().licenses.iter().any(|it| it.name == *name);
                    let holders = self.name_holders(has_it);
                    lines.push(format!(
                        "It needs {} of {name}; {used} of {total} are in use, by {holders}.",
                        wanted.count
                    ));
                    lines.extend(self.describe_kept_licenses(job, caller, name).take(MAX_NAMED));
                }
                lines.extend(self.describe_start(job, now));
            }
            Obstacle::Limit(rule) => self.explain_limit(job, rule, now, lines),
            Obstacle::Resources | Obstacle::Priority(_) => {
                if let Obstacle::Priority(ahead) = obstacle {
                    self.explain_rank(job, *ahead, now, lines);
                }
                let fits: Vec<_> =
                    job.request.partitions.iter().map(|name| Fit::new(&self.site, &job.request, name)).collect();
                let is_candidate =
                    |node| fits.iter().flat_map(|fit| &fit.demand).any(|it| it.candidates().contains(node));
                let in_the_way = |job: &Job| {
                    job.shares().iter().filter_map(|it| self.site.inventory.index(&it.node)).any(is_candidate)
                };
                lines.push(format!("The nodes that could run it are in use by {}.", self.name_holders(in_the_way)));
                lines.extend(self.explain_transitions(is_candidate, now));
                lines.extend(self.describe_start(job, now));
            }
            _ => {}
        }
    }

    fn describe_start(&self, job: &Job, now: Timestamp) -> Option<String> {
        let wait = format_short_duration(self.forecast(now).get(&job.id())?.start? - now);
        Some(format!("It should start within {wait}, or sooner if those end before their limits."))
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

    fn describe_condition(&self, job: &Job, condition: &Condition) -> String {
        let tasks = condition.task.map(|task| [task].into_iter().collect());
        let target = JobRef { id: condition.job, tasks, ..JobRef::default() };
        let need = match condition.kind() {
            DependencyKind::Singleton => {
                return format!(
                    "It waits for {}'s earlier jobs named {:?} to end.",
                    job.request.user_name, job.request.name
                );
            }
            DependencyKind::After if condition.delay_minutes > 0 => {
                format!("have started {} minutes before", condition.delay_minutes)
            }
            DependencyKind::After => "start".to_owned(),
            DependencyKind::AfterOk => "succeed".to_owned(),
            DependencyKind::AfterNotOk => "fail".to_owned(),
            DependencyKind::AfterCorr => "succeed in the task with the same index".to_owned(),
            DependencyKind::AfterAny => "end".to_owned(),
            DependencyKind::AfterBurstBuffer => "end and stage out".to_owned(),
        };
        let found = self.jobs.find(&target);
        let telling = found.iter().find(|job| job.status.state() != JobState::Completed).or(found.first());
        let state = telling.map_or("has ended".to_owned(), |job| format!("is {}", job.shown_state().name()));
        format!("It needs job {target} to {need}, and that job {state}.")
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

fn describe(job: &Job, obstacle: &Obstacle, label: impl Fn(JobId) -> String) -> String {
    let partitions = job.request.partitions.join(",");
    match obstacle {
        Obstacle::Unfit(failure) => format!("no longer fits the cluster: {}", failure.detail),
        Obstacle::OverLimit(failure) => format!("is over a limit of its partition: {}", failure.detail),
        Obstacle::PartitionClosed(_) => format!("waits for an administrator to bring partition {partitions} up"),
        Obstacle::NodesUnavailable(nodes) => format!("needs nodes that are out of service, among {nodes}"),
        Obstacle::Reservation => format!("waits for its reservation, {}, to begin", job.request.reservation),
        Obstacle::ReservationGone => format!(
            "asked for the reservation {}, which is over. Cancel it, or run `scontrol update JobId={} Reservation=`",
            job.request.reservation,
            job.submitted_id()
        ),
        Obstacle::Reserved { .. } => "needs nodes that a reservation has before the job would end".to_owned(),
        Obstacle::Limit(rule) => format!("is held back by a limit ({})", rule.reason()),
        Obstacle::Barred(_, words) => {
            format!("cannot start, because {words}. Change it with `scontrol update JobId={}`", job.submitted_id())
        }
        Obstacle::Licenses => "waits for licences".to_owned(),
        Obstacle::Resources => {
            let (cpus, nodes) = (job.cpu_count(), job.node_count());
            let memory = job.status.requested.unwrap_or_default().memory_mib;
            format!(
                "is first in line, and waits for {cpus} CPU(s) and {memory} MiB on {nodes} node(s) of partition {partitions}"
            )
        }
        Obstacle::Priority(ahead) => format!("waits its turn in partition {partitions}, behind job {}", label(*ahead)),
    }
}

/// How an attempt ended, as the rest of a sentence.
pub(super) fn fate(job: &Job, elapsed: &str) -> String {
    let status = &job.status;
    let when = if job.has_launched() { format!("after {elapsed}") } else { "before it started".to_owned() };
    let program = if job.has_script() { "script" } else { "command" };
    if let Some(failure) = &status.launch_failure {
        return format!("never ran: {}", failure.to_string().trim_end_matches(['.', ' ']));
    }
    match (status.state(), status.exit.unwrap_or_default()) {
        (JobState::Completed, _) if !job.has_started() => "completed without nodes".to_owned(),
        (JobState::Completed, _) => format!("completed on {} {when}", job.node_list()),
        (JobState::Cancelled, _) => match status.cancelled_by {
            Some(uid) if uid == job.request.uid() => {
                format!("was cancelled by its owner, {}, {when}", job.request.user_name)
            }
            Some(uid) => format!("was cancelled by an administrator (uid {uid}) {when}"),
            None => "was cancelled because its dependency could never be met".to_owned(),
        },
        (JobState::Timeout, _) if !status.spent_budget.is_empty() => {
            format!("was stopped {when}, because {} was used up", status.spent_budget)
        }
        (JobState::Timeout, _) => format!("reached its time limit {when}; ask for more with --time"),
        (JobState::Deadline, _) => "was dropped because it could no longer end by its --deadline".to_owned(),
        (JobState::NodeFail, _) => format!("lost node {} {when}; `drover doctor` may say why", status.failed_node),
        (JobState::Preempted, _) => format!("was preempted by job {} {when}", status.preemption.unwrap_or_default().by),
        (JobState::Requeued, _) => format!("was requeued {when}"),
        (JobState::Failed, _) if !job.has_started() => {
            format!("gave up because of --immediate, while it waited for {}", status.reason)
        }
        (JobState::Failed, Exit { signal: number @ 1.., .. }) => {
            format!("was killed by signal {number} ({}) {when}", signal::name(number).unwrap_or("real-time"))
        }
        (JobState::Failed, Exit { code: 127, .. }) => {
            format!("failed {when}: its {program} exited with code 127, which is a shell's \"command not found\"")
        }
        (JobState::Failed, Exit { code, .. }) => format!("failed {when}: its {program} exited with code {code}"),
        (state, _) => format!("ended as {} {when}", state.name()),
    }
}
