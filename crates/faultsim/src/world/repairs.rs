//! What an administrator does after the storm, so that no job has an excuse left.

use drover_model::{Hold, JobRef, JobState, Power};
use drover_wire::command::{Action, NodeChange};

use super::{Machine, World};
use crate::site::NODES;
use crate::workload::{act, change_node};

/// One repair can call for another: a job that is resumed may be preempted, say.
const MAX_ROUNDS: usize = 12;

impl World {
    /// Returns whether that led to anything.
    pub(super) fn repair(&mut self) -> bool {
        let began = self.agenda.now;
        if !self.stuck.is_empty() || self.machines.iter().any(Machine::is_broken) {
            self.note_fault();
        }
        for end in std::mem::take(&mut self.stuck) {
            self.agenda.after(1, end);
        }
        for _ in 0..MAX_ROUNDS {
            (0..NODES.len()).for_each(|machine| self.repair_machine(machine));
            if self.agenda.next_time().is_some() {
                self.settle();
            }
            if !self.lift_obstacles() {
                return self.agenda.now > began;
            }
        }
        panic!("nodes and jobs still need an administrator, long after the last fault");
    }

    fn repair_machine(&mut self, index: usize) {
        let stuck = self.machines[index].processes.iter().filter(|(_, it)| it.is_stuck && it.outcome.is_none());
        for key in stuck.map(|(key, _)| *key).collect::<Vec<_>>() {
            self.plan_exit(index, key, Some(1));
        }
        // The controller learns of an upgrade only from a node that is awake.
        let is_upgraded = self.machines[index].limitation.take().is_some();
        if is_upgraded {
            self.crash_agent(index, None);
        }
        let machine = &self.machines[index];
        let should_sleep = self.disk.nodes.get(machine.name).is_some_and(|it| it.cycle().power() != Power::On);
        if should_sleep && !is_upgraded {
            if !machine.is_asleep {
                self.shut_down(index, false);
            }
        } else if !machine.is_on || should_sleep {
            self.shut_down(index, false);
            self.boot(index);
        } else if machine.agent.is_none() {
            self.start_agent(index);
        }
    }

    /// Returns whether there were any.
    fn lift_obstacles(&mut self) -> bool {
        let out = self.disk.nodes.values().filter(|record| record.down || record.drain || record.fail);
        let nodes = out.map(|record| change_node(&record.name, NodeChange::Resume));
        let jobs = self.disk.last_attempts().filter_map(|job| match job.status.state() {
            JobState::Suspended => Some(act(Action::Resume, JobRef::exactly(job))),
            _ => {
                let is_held = job.status.hold() != Hold::None && !job.is_finished();
                let is_kept = job.buffer().is_some_and(|buffer| buffer.is_stuck);
                (is_held || is_kept).then(|| act(Action::Release, JobRef::exactly(job)))
            }
        });
        let requests: Vec<_> = nodes.chain(jobs).collect();
        let any = !requests.is_empty();
        requests.into_iter().for_each(|request| self.ask(0, request));
        any
    }
}
