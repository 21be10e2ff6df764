//! What a pending job waits for, and who has it.

use drover_model::text::time::format_short_duration;
use drover_model::{Condition, DependencyKind, Hold, Job, JobId, JobRef, JobState, Timestamp};

use super::{MAX_NAMED, node_name};
use crate::queue::{Fit, Obstacle};
use crate::view::reasons::Wait;
use crate::{Caller, View};

impl View {
    pub(super) fn explain_wait(&self, job: &Job, caller: &Caller, now: Timestamp, lines: &mut Vec<String>) {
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
        Obstacle::Resources if job.request.shape().sharing() == drover_model::Sharing::Exclusive => {
            format!("is first in line, and waits for {} whole node(s) of partition {partitions}", job.node_count())
        }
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
