//! Once the cluster has come to rest, the reason that each waiting job shows is true. And none jumps its own reason.

use drover_model::{DependencyKind, Hold, Job, JobId, JobState, Reservation};

use super::require;
use crate::site::{CHEM_CPUS, MIN_JOB_AGE, NODE_CPUS, NODES, URGENT_GPUS, pool};
use crate::world::World;

impl World {
    pub(super) fn check_reasons_are_true(&self, queue: &[Job]) {
        let reasons = || queue.iter().map(|job| (job.label(), &job.status.reason)).collect::<Vec<_>>();
        for job in queue.iter().filter(|job| job.status.state() == JobState::Pending) {
            // Components start together, so one's reason is everyone's.
            let mut family = queue.iter().filter(|other| job.family().contains(&other.id()));
            let is_true = family.any(|component| self.is_true(component));
            require!("reasons", is_true, "{} waits for ever, for no true reason: {:?}", job.label(), reasons());
        }
    }

    /// Nothing runs now, so what is taken is held by a job that is suspended.
    fn is_true(&self, job: &Job) -> bool {
        let is_anything_taken = self.disk.holders().next().is_some();
        let is_a_node_missing = (0..NODES.len()).any(|machine| self.is_out_of_service(machine));
        let (shape, reason) = (job.request.shape(), job.status.reason.as_str());
        let (nodes, is_whole) = (shape.min_nodes.unwrap_or(1), shape.sharing > 0 || shape.reboot);
        match reason.split(',').next().unwrap_or_default() {
            _ if job.status.hold() != Hold::None => true,
            _ if job.buffer().is_some_and(|buffer| buffer.is_stuck) => reason.starts_with("burst_buffer/"),
            "DependencyNeverSatisfied" => self.awaited_by(job).any(|other| self.disappoints(job, other)),
            "Dependency" => self.awaited_by(job).any(|other| !other.is_finished() || other.buffer().is_some()),
            "JobArrayTaskLimit" => self.disk.holders().any(|other| other.submitted_id() == job.submitted_id()),
            "Resources" | "Priority" => is_anything_taken || is_a_node_missing,
            "Licenses" => self.disk.holders().any(|other| !other.request.shape().licenses.is_empty()),
            "ReqNodeNotAvail" | "Nodes required for job are DOWN" | "BadConstraints" => is_a_node_missing,
            "BurstBufferResources" => {
                let requests = job.family().filter_map(|id| self.disk.job(id)?.request.buffer.as_ref());
                let is_too_large = requests.map(|request| request.bytes).sum::<u64>() > pool().bytes;
                is_too_large || self.disk.last_attempts().any(|other| other.buffer().is_some())
            }
            "Cleaning" => job.buffer().is_some_and(|buffer| buffer.failures > 0),
            "ReservationDeleted" => self.reservation_of(job).is_none(),
            "AssocGrpCpuLimit" => {
                let each = if is_whole { NODE_CPUS } else { shape.cpus_per_task.unwrap_or(1) };
                is_anything_taken || nodes * each > CHEM_CPUS || job.status.het.is_some()
            }
            "QOSGrpGRES" => {
                let each = if is_whole { URGENT_GPUS } else { shape.gres.iter().map(|it| it.count).sum() };
                is_anything_taken || u64::from(nodes) * each > URGENT_GPUS || job.status.het.is_some()
            }
            "AssocMaxJobsLimit" => is_anything_taken || job.status.het.is_some(),
            _ => false,
        }
    }

    fn is_out_of_service(&self, index: usize) -> bool {
        let machine = &self.machines[index];
        let is_closed = self.disk.nodes.get(machine.name).is_some_and(|it| it.down || it.drain || it.fail);
        is_closed || machine.is_broken()
    }

    fn reservation_of(&self, job: &Job) -> Option<&Reservation> {
        self.disk.reservations.values().find(|it| it.name == job.request.reservation && !it.retired)
    }

    /// The attempts of the jobs that its `--dependency` names.
    fn awaited_by<'a>(&'a self, job: &'a Job) -> impl Iterator<Item = &'a Job> {
        let named = job.request.dependency.split_once(':').and_then(|(_, id)| id.parse::<JobId>().ok());
        self.disk.attempts().filter(move |other| match named {
            Some(id) => other.submitted_id() == id,
            None if job.request.dependency.is_empty() || other.submitted_id() == job.submitted_id() => false,
            None => (other.request.uid(), &other.request.name) == (job.request.uid(), &job.request.name),
        })
    }

    fn disappoints(&self, job: &Job, awaited: &Job) -> bool {
        let wants_failure = job.request.dependency.starts_with(DependencyKind::AfterNotOk.name());
        // A requeue of a job that has finished writes over how it ended.
        let state = awaited.status.state();
        awaited.is_finished() && (state == JobState::Requeued || (state == JobState::Completed) == wants_failure)
    }

    /// A job that has just been given resources was not held, and its time and its dependency had come.
    pub(super) fn check_turn_had_come(&self, job: &Job) {
        let (label, request) = (job.label(), &job.request);
        require!("reasons", request.begin.is_none_or(|begin| begin <= self.agenda.clock()), "{label} began early");
        let is_met: fn(&Job) -> bool = match request.dependency.split(':').next() {
            Some("afterany") => Job::is_finished,
            Some("afterok") => |other| matches!(other.status.state(), JobState::Completed | JobState::Requeued),
            _ => return,
        };
        // How a job ended is forgotten with it.
        let is_forgotten =
            |other: &Job| other.is_finished() && other.status.end_time < Some(self.agenda.clock() - MIN_JOB_AGE);
        let is_met = self.awaited_by(job).any(|other| is_met(other) || is_forgotten(other));
        require!("reasons", is_met, "{label} started in spite of {}", request.dependency);
    }
}
