//! An attempt launches at most once, and ends with a recorded outcome. Only a requeue makes a new attempt: one that
//! was asked for, or that follows preemption, a failed gate or a lost node.

use drover_model::{BATCH_STEP, Job, JobState};
use drover_wire::agent::RunKey;
use drover_wire::command::{Action, request};

use super::require;
use crate::site::{Preemption, node_index};
use crate::world::World;

impl World {
    pub(super) fn check_first_start(&mut self, machine: usize, key: RunKey) {
        let is_script = key.step == BATCH_STEP;
        self.marks.add("runs", if is_script { "script" } else { "step" });
        let is_first = self.facts.started.insert((key, (!is_script).then_some(machine)));
        require!("attempts", is_first, "{key:?} was launched twice");
        let is_stored = self.disk.attempt(key.job, key.attempt).is_some_and(Job::has_started);
        require!("attempts", is_stored, "{key:?} was launched before its start was on disk");
        self.check_was_launched(machine, key);
        self.note_results(key.job, key.attempt);
    }

    /// A marker is all that keeps an outcome, and all that stops a second launch.
    pub fn check_release(&self, machine: usize, key: RunKey) {
        let node = self.machines[machine].name;
        let is_gone = self.machines[machine].processes.get(&key).is_none_or(|process| process.outcome.is_some());
        require!("attempts", is_gone, "{node} dropped the marker of {key:?}, which is alive");
        let is_owed = match self.disk.steps.get(&key) {
            Some(step) => step.runs.iter().any(|run| run.node == node),
            None => key.step == BATCH_STEP && self.disk.attempt(key.job, key.attempt).is_none_or(Job::awaits_script),
        };
        require!("attempts", !is_owed, "{node} dropped the marker of {key:?} before its outcome was on disk");
    }

    pub(super) fn check_attempt(&self, job: &Job, old: Option<&Job>) {
        let (label, attempt, state) = (job.label(), job.status.attempt, job.status.state());
        match old {
            Some(old) if old.is_finished() => {
                let stands = job.is_finished() && (state == old.status.state() || state == JobState::Requeued);
                require!("attempts", stands, "{label} had finished, and is now {}", job.shown_state().name());
            }
            Some(old) => {
                require!("attempts", job.has_started() || !old.has_started(), "{label} has lost its allocation");
                let is_revived = old.status.state().has_ended() && !state.has_ended();
                require!("attempts", !is_revived, "{label} had ended, and is now {}", state.name());
            }
            None if attempt > 0 => self.check_requeue(job),
            None => {}
        }
        if state.has_ended() && old.is_none_or(|old| old.status.state() != state) {
            self.check_ending(job);
        }
    }

    fn check_requeue(&self, next: &Job) {
        let (label, attempt) = (next.label(), next.status.attempt);
        let last = self.disk.attempt(next.id(), attempt - 1).filter(|last| last.is_finished());
        require!("attempts", last.is_some(), "{label} has attempt {attempt} before the last one has finished");
        let is_forced = |Job { status, .. }: &Job| {
            // A component follows the one that has failed, and may not record why.
            let has_failed_a_gate =
                status.stopped_at.is_some() && (status.launch_failure.is_some() || status.het.is_some());
            has_failed_a_gate || matches!(status.state(), JobState::Preempted | JobState::NodeFail)
        };
        let asked_for = self.disk.jobs[&next.id()].iter().filter(|job| !is_forced(job)).count();
        let family: Vec<_> = next.family().filter_map(|id| self.disk.job(id)).collect();
        let requests = self.clients.requests.iter().filter(|request| match &request.body {
            request::Body::Act(act) if matches!(act.action(), Action::Requeue | Action::RequeueHold) => {
                let mut names = act.filter.iter().flat_map(|filter| &filter.jobs);
                !request.editions.is_empty() && names.any(|name| family.iter().any(|job| name.names(job)))
            }
            _ => false,
        });
        require!("attempts", asked_for <= requests.count(), "{label} has attempt {attempt}, which nobody asked for");
    }

    /// The recorded end is one that happened.
    fn check_ending(&self, job: &Job) {
        let (label, status, key) = (job.label(), &job.status, (job.id(), job.status.attempt));
        match status.state() {
            _ if status.stopped_at.is_some() && status.launch_failure.is_some() => {
                let (failure, has_cause) = (&status.launch_failure, self.has_met_a_fault(key));
                require!("attempts", has_cause, "{label} has failed a gate where all was well: {failure:?}");
            }
            JobState::NodeFail if status.stopped_at.is_some() && status.het.is_some() => {}
            JobState::Completed | JobState::Failed if status.script.is_some() => {
                let outcome = self.facts.outcomes.get(&key);
                let is_true = outcome.is_some_and(|it| it.failure.is_some() || it.exit == status.exit);
                require!("attempts", is_true, "{label} is recorded with {:?}, but had {outcome:?}", status.exit);
            }
            JobState::NodeFail => {
                let since = self.facts.allocated.get(&key).copied().unwrap_or(self.agenda.now);
                let has_failed = self.may_have_failed(node_index(&status.failed_node), since);
                require!("attempts", has_failed, "{label} lost {}, which was sound", status.failed_node);
            }
            JobState::Preempted => {
                require!(
                    "attempts",
                    self.site.preemption != Preemption::Off,
                    "{label} was preempted, against the rules"
                );
            }
            _ => {}
        }
    }

    pub(super) fn check_nothing_is_left(&self) {
        for machine in &self.machines {
            let runs = machine.agent.iter().flat_map(|agent| agent.node.runs());
            let left: Vec<_> = runs.chain(machine.processes.keys().copied()).collect();
            require!("attempts", left.is_empty(), "{} still has {left:?}", machine.name);
        }
        for (key, step) in &self.disk.steps {
            require!("attempts", step.has_ended(), "step {key:?} has no outcome");
        }
        for job in self.disk.attempts().filter(|job| job.has_started()) {
            let has_outcome = job.is_finished() && job.status.end_time.is_some() && !job.awaits_script();
            require!("attempts", has_outcome, "attempt {} of {} has no outcome", job.status.attempt, job.label());
        }
    }
}
