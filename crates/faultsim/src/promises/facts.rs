//! What really happened, as far as the checkers need to know.

use std::collections::{BTreeMap, BTreeSet};

use drover_model::{BATCH_STEP, Cycle, Gate, JobId, NodeRecord, Power};
use drover_wire::agent::{Outcome, Register, RunKey};
use drover_wire::command::{NodeChange, PowerChange, request};

use crate::agenda::{Millis, SECOND};
use crate::site::{NODE_TIMEOUT, NODES, node_index};
use crate::world::{Machine, World};

/// The longest outage, and then the longest that it can go unnoticed.
const AFTERMATH: Millis = 5 * NODE_TIMEOUT * SECOND;

pub type Attempt = (JobId, u32);

#[derive(Default)]
pub struct Facts {
    /// When each attempt was given resources.
    pub allocated: BTreeMap<Attempt, Millis>,
    /// When the work of a gate first succeeded for an attempt, on a machine or on the controller's.
    pub passed: BTreeMap<(Attempt, (Gate, Option<usize>)), Millis>,
    /// The start time with which each attempt was first stored as running.
    pub launched: BTreeMap<Attempt, i64>,
    pub buffers: BTreeMap<JobId, super::buffers::Buffer>,
    last_fault: Option<Millis>,
    /// Each run that a supervisor has been given, with its machine, which is of no account for a script.
    pub started: BTreeSet<(RunKey, Option<usize>)>,
    /// How each script really ended.
    pub outcomes: BTreeMap<Attempt, Outcome>,
    /// The request to which each job id was the answer.
    pub acknowledged: BTreeMap<JobId, usize>,
    nodes: [NodeFacts; NODES.len()],
}

#[derive(Default)]
struct NodeFacts {
    /// Since when its link may have been broken.
    away_since: Option<Millis>,
    /// When something last happened for which a job may lose this node.
    last_trouble: Option<Millis>,
    /// The controller has still to learn of that.
    is_news: bool,
    /// It has been told to go down in this boot, and the controller has heard of no later one.
    doomed_boot: Option<String>,
    /// An administrator has sent RESUME or IDLE in this boot.
    was_resumed: bool,
    /// That has ended the wait for a reboot or a power-down, as in Slurm. The node may go down all the same.
    is_vouched_for: bool,
    /// Its last boot that the controller has heard of, when that was, and its mode.
    known_boot: (String, Millis, &'static str),
}

impl World {
    pub fn note_fault(&mut self) {
        self.facts.last_fault = Some(self.agenda.now);
    }

    pub fn note_gate_passed(&mut self, attempt: Attempt, gate: Gate, machine: Option<usize>) {
        self.facts.passed.entry((attempt, (gate, machine))).or_insert(self.agenda.now);
    }

    /// Whether anything has gone wrong that could have reached this attempt.
    pub(super) fn has_met_a_fault(&self, attempt: Attempt) -> bool {
        let since = self.facts.allocated.get(&attempt).copied().unwrap_or(self.agenda.now);
        let is_lasting = !self.stuck.is_empty() || self.machines.iter().any(Machine::is_broken);
        is_lasting || self.facts.last_fault.is_some_and(|time| time >= since - AFTERMATH)
    }

    pub fn note_trouble(&mut self, machine: usize) {
        let facts = &mut self.facts.nodes[machine];
        (facts.last_trouble, facts.is_news) = (Some(self.agenda.now), true);
    }

    pub fn note_going_down(&mut self, machine: usize) {
        self.facts.nodes[machine].doomed_boot = Some(self.machines[machine].boot_id());
    }

    /// When the controller heard of the machine's boot, and its mode. None if it has been told to go down since.
    pub(super) fn standing_boot(&self, machine: usize) -> Option<(Millis, &'static str)> {
        let NodeFacts { doomed_boot, is_vouched_for, known_boot: (_, time, mode), .. } = &self.facts.nodes[machine];
        (doomed_boot.is_none() || *is_vouched_for).then_some((*time, *mode))
    }

    /// The last of `records` is about to be written, after the others.
    pub fn note_node_record(&mut self, records: &[NodeRecord]) {
        let Some((record, earlier)) = records.split_last() else { return };
        let old = earlier.iter().rfind(|it| it.name == record.name).or(self.disk.nodes.get(&record.name));
        let old = old.map_or(Cycle::at_rest(), NodeRecord::cycle);
        let (new, now, facts) = (record.cycle(), self.agenda.clock(), &mut self.facts.nodes[node_index(&record.name)]);
        let is_awaited = old.is_reboot_issued() && old.boot.iter().any(|it| !it.returned && it.deadline > Some(now));
        let is_cut_short = (is_awaited && new.boot.is_none()) || new.off_time < old.off_time;
        let is_told_anew = new.boots > old.boots || new.off_time > old.off_time;
        facts.is_vouched_for = (facts.is_vouched_for && !is_told_anew) || (is_cut_short && facts.was_resumed);
    }

    pub fn note_shutdown(&mut self, machine: usize) {
        if self.facts.nodes[machine].is_vouched_for {
            self.note_fault();
            self.note_trouble(machine);
        }
    }

    pub fn note_absence(&mut self, machine: usize) {
        self.facts.nodes[machine].away_since.get_or_insert(self.agenda.now);
    }

    pub fn note_registration(&mut self, machine: usize, register: &Register) {
        if !self.controller.takes_events() {
            return;
        }
        // After a power-down any connection counts as a boot, even from a machine that has failed to go down.
        let has_woken = self.disk.nodes.get(NODES[machine]).is_some_and(|it| it.cycle().power() == Power::Off);
        if self.is_long_away(machine) || has_woken || register.booted || self.facts.nodes[machine].is_news {
            self.note_trouble(machine);
        }
        let is_whole = self.connections.iter().rfind(|it| it.machine == machine).is_some_and(|it| it.is_whole());
        let facts = &mut self.facts.nodes[machine];
        facts.doomed_boot.take_if(|boot| has_woken || *boot != register.boot_id);
        if facts.known_boot.0 != register.boot_id {
            (facts.was_resumed, facts.is_vouched_for) = (false, false);
        }
        if has_woken || facts.known_boot.0 != register.boot_id {
            facts.known_boot = (register.boot_id.clone(), self.agenda.now, self.machines[machine].mode);
        }
        (facts.away_since, facts.is_news) = (facts.away_since.filter(|_| !is_whole), false);
    }

    pub fn note_outcome(&mut self, machine: usize, outcome: &Outcome) {
        if outcome.lost || outcome.node_at_fault {
            self.note_trouble(machine);
        }
        if let Some(key) = outcome.key.filter(|key| key.step == BATCH_STEP) {
            self.facts.outcomes.insert((key.job, key.attempt), outcome.clone());
        }
    }

    pub fn note_request(&mut self, request: &request::Body) {
        if let request::Body::UpdateNodes(update) = request {
            self.facts.nodes[node_index(&update.nodes)].was_resumed |=
                matches!(update.change(), NodeChange::Resume | NodeChange::Idle);
        }
        if let request::Body::UpdateNodes(update) = request
            && (update.change() == NodeChange::Down || update.evicts || update.power() == PowerChange::DownForce)
        {
            self.note_fault();
            self.note_trouble(node_index(&update.nodes));
        }
    }

    /// The daemons' clock has whole seconds.
    fn is_long_away(&self, machine: usize) -> bool {
        self.facts.nodes[machine].away_since.is_some_and(|since| self.agenda.now - since >= (NODE_TIMEOUT - 1) * SECOND)
    }

    /// Whether a job that has had the node since `since` may have lost it.
    pub(super) fn may_have_failed(&self, machine: usize, since: Millis) -> bool {
        // A job can be placed on a node that has failed, until the controller hears of it.
        let unnoticed = since - NODE_TIMEOUT * SECOND;
        self.is_long_away(machine) || self.facts.nodes[machine].last_trouble.is_some_and(|time| time >= unnoticed)
    }
}
