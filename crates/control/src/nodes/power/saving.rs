//! Powering nodes down.

use drover_config::ExcludedState;
use drover_model::{NodeProgram, Power, Timestamp};
use drover_sched::NodeIndex;

use crate::Control;

/// How often a node that is idle but for a burst buffer's copy is looked at again.
const STAGING_CHECK_SECONDS: i64 = 10;

impl Control {
    /// For a node that is up. Returns when it will have been idle for long enough.
    pub(super) fn tend_idleness(&mut self, node: NodeIndex) -> Option<Timestamp> {
        let is_idle = self.index.jobs_by_node[node].is_empty() && !self.is_dormant(node);
        let allowed = self.site.suspend_time(node).filter(|_| is_idle);
        let recorded = self.cycle(node).idle_since;
        let since = allowed.map(|_| recorded.unwrap_or(self.now));
        if since != recorded {
            self.edit_cycle(node, |cycle| cycle.idle_since = since);
        }
        let due = since? + i64::from(allowed?);
        if due > self.now {
            return Some(due);
        }
        // A job that has yet to be tried may need it.
        if self.has_pass_to_finish() {
            return Some(self.now + 1);
        }
        if self.is_staging(&self.site.nodes[node].name) {
            return Some(self.now + STAGING_CHECK_SECONDS);
        }
        // Whatever lifts an exclusion changes the node, or makes another idle with a time of its own.
        if self.is_in_excluded_state(node) || self.is_needed_as_spare(node) { None } else { self.power_down(node) }
    }

    fn is_in_excluded_state(&self, node: NodeIndex) -> bool {
        let states = &self.site.config.power.excluded_states;
        if states.is_empty() {
            return false;
        }
        let (info, record) = (self.node_info(node), self.node_record(node));
        let reservations = || {
            let active = self.calendar.iter().filter(|it| it.is_active(self.now));
            active.filter(|it| it.shares.iter().any(|share| share.node == record.name))
        };
        states.iter().any(|state| match state {
            ExcludedState::Cloud => self.site.nodes[node].is_cloud(),
            ExcludedState::Down => record.down,
            ExcludedState::Drain => record.drain,
            ExcludedState::Dynamic => self.site.is_dynamic(node),
            ExcludedState::Fail => record.fail,
            ExcludedState::Invalid => info.invalid,
            ExcludedState::Maintenance => reservations().any(|it| it.has("MAINT")),
            ExcludedState::NotResponding => !info.responding,
            ExcludedState::Reserved => reservations().next().is_some(),
        })
    }

    /// A reservation may have ended that was keeping some up.
    pub(crate) fn review_reserved_nodes(&mut self) {
        let is_reservation = |it: &ExcludedState| matches!(it, ExcludedState::Maintenance | ExcludedState::Reserved);
        if self.site.config.power.excluded_states.iter().any(is_reservation) {
            self.index.stale_nodes.extend(0..self.site.nodes.len());
        }
    }

    /// `SuspendExcNodes=NODES:COUNT`.
    fn is_needed_as_spare(&self, node: NodeIndex) -> bool {
        let is_spare = |node: NodeIndex| {
            let record = self.node_records.get(&self.site.nodes[node].name);
            record.is_some_and(|it| it.cycle().is_steady() && !(it.down || it.drain || it.fail))
                && self.index.jobs_by_node[node].is_empty()
        };
        let mut groups = self.site.power.spares.iter().filter(|(nodes, _)| nodes.contains(node));
        is_spare(node)
            && groups.any(|(nodes, count)| nodes.iter().filter(|it| is_spare(*it)).nth(*count as usize).is_none())
    }

    /// Returns when to try again, if SuspendRate stands in the way.
    pub(super) fn power_down(&mut self, node: NodeIndex) -> Option<Timestamp> {
        let mut allowance = self.power.suspends;
        let turn = allowance.book(self.site.config.power.suspend_rate, self.now);
        if turn > self.now {
            return Some(turn);
        }
        self.power.suspends = allowance;
        let (off_time, resets) = (self.now + self.site.suspend_timeout(node), self.site.config.power.idle_on_suspend);
        self.edit_node(node, |record| {
            let cycle = record.cycle_mut();
            cycle.set_power(Power::GoingDown);
            (cycle.off_time, cycle.power_down_requested, cycle.idle_since) = (off_time, false, None);
            let drained_for_reboot = cycle.reboot.take().is_some_and(|it| it.asap && !it.drained_before);
            cycle.boot = None;
            if std::mem::take(&mut cycle.power_down_forced) || resets {
                (record.down, record.drain, record.fail) = (false, false, false);
            }
            record.drain &= !drained_for_reboot;
        });
        self.owe(node, NodeProgram::Suspend);
        None
    }

    /// A controller that has just started runs an unfinished SuspendProgram again, so SuspendTimeout begins again too.
    pub(super) fn resume_power_down(&mut self, node: NodeIndex) {
        if self.cycle(node).owed() != NodeProgram::Suspend {
            return;
        }
        let off_time = self.now + self.site.suspend_timeout(node);
        self.edit_cycle(node, |cycle| {
            cycle.set_power(Power::GoingDown);
            cycle.off_time = off_time;
            cycle.boot.iter_mut().for_each(|boot| boot.start_time = boot.start_time.max(off_time));
        });
    }

    pub(super) fn finish_power_down(&mut self, node: NodeIndex) {
        let spec = &self.site.nodes[node];
        let link = self.links.get(&spec.name).filter(|link| link.session.is_some());
        // Another agent has come meanwhile, and stayed: the node has been down and is back.
        if let Some(instance) = link.map(|it| it.instance).filter(|it| *it != 0 && *it != self.cycle(node).agent) {
            self.edit_cycle(node, |cycle| cycle.agent = instance);
            return self.note_return(node);
        }
        let is_cloud = spec.is_cloud();
        self.edit_node(node, |record| {
            record.cycle_mut().set_power(Power::Off);
            if is_cloud {
                record.cycle_mut().modes.clear();
                record.whereabouts = None;
            }
        });
    }
}
