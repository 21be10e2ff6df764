//! Nodes that boot and power down.
//!
//! Commands, jobs and agents only change a node's `Cycle`. `tend_nodes` then does whatever that calls for, so a
//! controller that has just started carries on from the records alone.

mod admin;
mod boots;
mod modes;
mod policy;
mod programs;
mod saving;

use std::collections::BTreeMap;

use drover_model::{Cycle, NodeProgram, Power, Timestamp};
use drover_sched::NodeIndex;

pub(super) use modes::{check_active, set_active};
pub(crate) use policy::PowerPolicy;

use crate::Control;
use crate::state::Timer;

/// What need not outlive the controller.
#[derive(Default)]
pub(crate) struct PowerDesk {
    /// For each node whose `owed` program has been asked for, the serial of that run.
    asked: BTreeMap<String, u64>,
    runs: u64,
    resumes: Allowance,
    suspends: Allowance,
}

/// So many nodes a minute.
#[derive(Clone, Copy, Default)]
struct Allowance {
    minute: Timestamp,
    used: u32,
}

impl Allowance {
    /// Takes the next turn, and returns its time.
    fn book(&mut self, rate: u32, now: Timestamp) -> Timestamp {
        if rate == 0 || now >= self.minute + 60 {
            *self = Self { minute: now, used: 0 };
        } else if self.used >= rate {
            *self = Self { minute: self.minute + 60, used: 0 };
        }
        self.used += 1;
        self.minute.max(now)
    }
}

impl Control {
    /// Looks at each node that has changed, or whose time has come. Returns whether that changed any.
    /// An empty node counts as idle only if `is_settled`: the scheduler has passed it over.
    pub(crate) fn tend_nodes(&mut self, is_settled: bool) -> bool {
        if !self.site.power.has_work {
            return false;
        }
        if !self.out.changes.reservations.is_empty() {
            self.review_reserved_nodes();
        }
        let edits = self.out.changes.nodes.len();
        let nodes = self.index.stale_nodes.clone();
        for &node in &nodes {
            let due = self.tend_node(node, is_settled);
            self.index.timers.set(Timer::Power(node), due);
        }
        self.run_owed_programs(&nodes);
        self.out.changes.nodes.len() > edits
    }

    /// Takes at most one step. Returns when to look again, if nothing else happens.
    fn tend_node(&mut self, node: NodeIndex, is_settled: bool) -> Option<Timestamp> {
        let cycle = self.cycle(node);
        let is_empty = self.index.jobs_by_node[node].is_empty();
        let is_enabled = self.site.config.power.is_enabled();
        match cycle.power() {
            Power::GoingDown if self.now < cycle.off_time => return Some(cycle.off_time),
            Power::GoingDown => self.finish_power_down(node),
            _ if !is_enabled
                && (cycle.power_down_requested || (cycle.power() == Power::Off && cycle.boot.is_none())) =>
            {
                self.edit_cycle(node, |cycle| (cycle.power, cycle.power_down_requested) = (Power::On.into(), false));
            }
            Power::Off if cycle.power_down_requested && is_empty => return self.power_down(node),
            _ if cycle.boot.is_some() => return self.tend_boot(node),
            Power::Off => {}
            Power::On if is_enabled && self.is_unborn(node) => self.edit_cycle(node, |it| it.set_power(Power::Off)),
            Power::On if is_empty && cycle.power_down_requested => return self.power_down(node),
            Power::On if is_empty && cycle.reboot.is_some() => self.begin_requested_reboot(node),
            Power::On if is_settled => return self.tend_idleness(node),
            Power::On => {}
        }
        None
    }

    /// A cloud node is down until it is first needed.
    fn is_unborn(&self, node: NodeIndex) -> bool {
        let spec = &self.site.nodes[node];
        let is_known = || self.node_records.get(&spec.name).is_some_and(|record| !record.boot_id.is_empty());
        spec.is_cloud() && !self.links.contains_key(&spec.name) && !is_known()
    }

    pub(crate) fn cycle(&self, node: NodeIndex) -> &Cycle {
        self.node_records.get(&self.site.nodes[node].name).map_or(Cycle::at_rest(), |record| record.cycle())
    }

    fn edit_cycle(&mut self, node: NodeIndex, change: impl FnOnce(&mut Cycle)) {
        self.edit_node(node, |record| change(record.cycle_mut()));
    }

    /// The program is run at the end of `tend_nodes`, once for all the nodes that need it.
    fn owe(&mut self, node: NodeIndex, program: NodeProgram) {
        self.power.asked.remove(&self.site.nodes[node].name);
        self.edit_cycle(node, |cycle| cycle.set_owed(program));
    }
}
