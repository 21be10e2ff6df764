//! Moving jobs from gate to gate.

use std::sync::Arc;

use drover_model::{Gate, Job, JobId, JobState, Passage, Timestamp};
use drover_sched::NodeIndex;

use super::{Setback, Verdict, keeper};
use crate::jobs::Ending;
use crate::{Control, RESTART_GRACE_SECONDS};

impl Control {
    /// Takes in a job that has just been given its allocation. One that needs no gate is launched at once.
    pub(crate) fn admit_to_gates(&mut self, mut job: Job) -> Arc<Job> {
        let Some(passage) = self.first_passage(&job, &Gate::ENTRIES) else { return self.launch(job) };
        job.status.set_state(JobState::Configuring);
        if passage.gate() != Gate::Components {
            let allocated = format!("allocated {}", job.node_list());
            job.status.note(self.now, None, allocated);
        }
        self.stand(job, passage)
    }

    /// Takes in an attempt whose processes are gone.
    pub(crate) fn leave_through_gates(&mut self, job: Job) {
        let gates: &[Gate] = if job.has_started() { &Gate::EXITS } else { &[] };
        self.leave_through(job, gates);
    }

    fn leave_through(&mut self, mut job: Job, gates: &[Gate]) {
        let Some(passage) = self.first_passage(&job, gates) else { return self.finish(job) };
        job.status.completing = true;
        self.stand(job, passage);
    }

    fn first_passage(&self, job: &Job, gates: &[Gate]) -> Option<Passage> {
        gates.iter().find_map(|&gate| {
            let deadline = self.now + i64::from(keeper(gate)?.seconds_allowed(self, job)?);
            let shares = job.shares().iter().filter(|_| matches!(gate, Gate::NodeProlog | Gate::NodeEpilog));
            Some(Passage {
                gate: gate.into(),
                since: self.now,
                deadline,
                nodes: shares.map(|it| it.node.clone()).collect(),
            })
        })
    }

    fn stand(&mut self, mut job: Job, passage: Passage) -> Arc<Job> {
        if job.status.state() == JobState::Configuring {
            job.status.reason = if passage.gate() == Gate::NodeProlog { "Prolog" } else { "" }.to_owned();
            // Others plan with its end, which each gate puts off.
            self.start_clock(&mut job);
        }
        job.status.passage = Some(passage);
        self.out.gates_due.insert(job.id(), true);
        self.put(job)
    }

    /// Has the keeper of the job's gate look at it again, before this batch is taken.
    pub(crate) fn review_gate(&mut self, id: JobId) {
        if self.jobs.get(id).is_some_and(|job| job.gate().is_some()) {
            self.out.gates_due.entry(id).or_default();
        }
    }

    pub(crate) fn review_gates_on(&mut self, node: NodeIndex) {
        self.index.jobs_by_node[node].clone().into_iter().for_each(|id| self.review_gate(id));
    }

    /// Returns whether any job was due to be looked at.
    pub(crate) fn attend_gates(&mut self) -> bool {
        let any = !self.out.gates_due.is_empty();
        while let Some((id, has_arrived)) = self.out.gates_due.pop_first() {
            if let Some(job) = self.jobs.get(id).filter(|_| has_arrived).cloned() {
                job.gate().and_then(keeper).into_iter().for_each(|keeper| keeper.arrive(self, &job));
            }
            self.attend_gate(id);
        }
        any
    }

    fn attend_gate(&mut self, id: JobId) {
        let Some(job) = self.jobs.get(id).cloned() else { return };
        let (Some(gate), attempt) = (job.gate(), job.status.attempt) else { return };
        match keeper(gate).map_or(Verdict::Pass, |keeper| keeper.attend(self, &job)) {
            Verdict::Pass => self.settle_gate(id, attempt, gate, Ok(())),
            Verdict::Fail(setback) => self.settle_gate(id, attempt, gate, Err(setback)),
            Verdict::Wait(nodes) => {
                if self.standing_at(id, attempt, gate).is_some_and(|job| job.awaited_nodes() != nodes) {
                    self.await_nodes(id, nodes);
                }
            }
        }
    }

    pub(crate) fn await_nodes(&mut self, id: JobId, nodes: Vec<String>) {
        self.edit(id, |job| {
            if let Some(passage) = &mut job.status.passage {
                passage.nodes = nodes;
            }
        });
    }

    pub(crate) fn standing_at(&self, id: JobId, attempt: u32, gate: Gate) -> Option<&Arc<Job>> {
        self.jobs.get(id).filter(|job| job.status.attempt == attempt && job.gate() == Some(gate))
    }

    /// A late or repeated result is normal, and changes nothing.
    pub(crate) fn settle_gate(&mut self, id: JobId, attempt: u32, gate: Gate, result: Result<(), Setback>) {
        let Some(mut job) = self.standing_at(id, attempt, gate).map(|job| Job::clone(job)) else { return };
        match &result {
            Ok(()) if gate == Gate::Components => return self.launch_components(&job),
            Ok(()) => job.status.note(
                self.now,
                None,
                format!("{} the {} gate", if gate.is_exit() { "left" } else { "passed" }, gate.name()),
            ),
            Err(setback) => {
                let text = format!("failed at the {} gate: {}", gate.name(), setback.failure);
                self.log(format!("job {}: {text:?}", job.label()));
                job.status.note(self.now, None, text);
            }
        }
        let after = |gates: &'static [Gate]| gates.rsplit(|other| *other == gate).next().unwrap_or_default();
        match result {
            _ if job.status.completing => self.leave_through(job, after(&Gate::EXITS)),
            Err(setback) => self.end(&job, Ending::Setback(setback)),
            Ok(()) => drop(match self.first_passage(&job, after(&Gate::ENTRIES)) {
                Some(passage) => self.stand(job, passage),
                None => self.launch(job),
            }),
        }
    }

    /// The leader comes last, since its launch starts the script or the step.
    fn launch_components(&mut self, job: &Job) {
        for id in job.family().rev() {
            if let Some(component) = self.jobs.get(id).filter(|it| it.gate() == Some(Gate::Components)) {
                self.launch(Job::clone(component));
            }
        }
    }

    pub(crate) fn on_gate_deadline(&mut self, job: &Job, gate: Gate) {
        let (id, attempt) = (job.id(), job.status.attempt);
        self.attend_gate(id);
        if let Some((job, keeper)) = self.standing_at(id, attempt, gate).cloned().zip(keeper(gate)) {
            let setback = keeper.overdue(self, &job);
            self.settle_gate(id, attempt, gate, Err(setback));
        }
    }

    /// Takes an attempt that is ending away from its entry gate, and returns that gate. It has run for no time.
    pub(crate) fn turn_back(&mut self, job: &mut Job) -> Option<Gate> {
        let gate = job.status.passage.take()?.gate();
        job.status.set_stopped_at(gate);
        job.status.start_time = Some(self.now);
        job.status.reason.clear();
        Some(gate)
    }

    /// For a controller that has just started.
    pub(crate) fn extend_gate_deadlines(&mut self) {
        for id in self.index.holders.clone() {
            let Some(passage) = self.jobs.get(id).and_then(|job| job.status.passage.as_ref()) else { continue };
            let earliest = self.now + (passage.deadline - passage.since).min(RESTART_GRACE_SECONDS);
            self.put_off_gate_deadline(id, earliest);
        }
    }

    pub(crate) fn put_off_gate_deadline(&mut self, id: JobId, earliest: Timestamp) {
        if self.jobs.get(id).and_then(|job| job.status.passage.as_ref()).is_some_and(|it| it.deadline < earliest) {
            self.edit(id, |job| job.status.passage.iter_mut().for_each(|passage| passage.deadline = earliest));
        }
    }

    /// Adds to a job's history. `JobStatus::note` does so for a copy that is about to be stored.
    pub(crate) fn note(&mut self, id: JobId, text: impl Into<String>) {
        self.note_by(id, None, text);
    }

    pub(crate) fn note_by(&mut self, id: JobId, uid: Option<u32>, text: impl Into<String>) {
        let now = self.now;
        self.amend(id, |status| status.note(now, uid, text));
        (self.out.stale, self.out.jobs_moved) = (true, true);
    }
}
