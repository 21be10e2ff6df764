//! HealthCheckProgram. Its exit changes nothing: a check that finds a fault drains its node with scontrol.

use std::sync::Arc;

use drover_config::CheckedState;
use drover_model::Timestamp;
use drover_sched::NodeIndex;
use drover_wire::agent::{HookKey, RunHook, order};

use crate::Control;
use crate::state::Timer;

#[derive(Clone, Default)]
pub(crate) struct Health {
    /// Its agent has just started, and gets no work until the check has ended.
    pub is_awaited: bool,
    /// How the last check failed, if it did.
    pub failure: String,
}

impl Control {
    /// For an agent that has connected and has not been checked yet.
    pub(crate) fn check_new_agent(&mut self, name: &str, has_booted: bool) {
        if self.site.config.hooks.health_check.runs_at_start(has_booted) && self.check_health(name) {
            self.links.get_mut(name).map(Arc::make_mut).into_iter().for_each(|link| link.health.is_awaited = true);
        }
    }

    /// Returns whether the node was told.
    fn check_health(&mut self, name: &str) -> bool {
        let session = self.links.get(name).filter(|link| link.runs_hooks).and_then(|link| link.session);
        let check = RunHook { key: Some(HookKey::default()), variables: Vec::new() };
        session.map(|session| self.order(session, order::Body::RunHook(check))).is_some()
    }

    pub(super) fn on_health_checked(&mut self, name: &str, failure: String) {
        let Some(link) = self.links.get_mut(name).map(Arc::make_mut) else { return };
        let old = std::mem::replace(&mut link.health, Health { is_awaited: false, failure: failure.clone() });
        if !failure.is_empty() && failure != old.failure {
            self.log(format!("node {name}: its health check has failed: {failure:?}"));
        }
        if let Some(node) = self.site.inventory.index(name).filter(|_| old.is_awaited) {
            self.review_node(node);
        }
    }

    /// Checks fall at multiples of the interval, so that a restart or a reconfiguration does not put them off.
    pub(crate) fn plan_health_checks(&mut self, last: Timestamp) {
        let settings = &self.site.config.hooks.health_check;
        let Some(period) = settings.period().map(i64::from) else { return };
        let due = if settings.cycles { last.max(self.now - period) + 1 } else { (self.now / period + 1) * period };
        self.index.timers.set(Timer::HealthChecks(due), Some(due));
    }

    /// Under CYCLE, each second of the interval has its share of the nodes.
    pub(crate) fn on_health_timer(&mut self, due: Timestamp) {
        let site = self.site.clone();
        let (settings, count) = (&site.config.hooks.health_check, site.nodes.len());
        let (second, period) = match settings.period().filter(|_| settings.cycles) {
            Some(period) => (due.rem_euclid(period.into()) as usize, period as usize),
            None => (0, 1),
        };
        for node in second * count / period..(second + 1) * count / period {
            if settings.states.is_empty() || settings.states.iter().any(|state| self.is_in(node, *state)) {
                self.check_health(&site.nodes[node].name);
            }
        }
        self.plan_health_checks(due);
    }

    fn is_in(&self, node: NodeIndex, state: CheckedState) -> bool {
        let (spec, (allocated, ..)) = (&self.site.nodes[node], self.index.inventory.in_use(node));
        let is_drained = || self.node_records.get(&spec.name).is_some_and(|record| record.drain);
        match state {
            CheckedState::Any => true,
            CheckedState::Allocated => allocated >= spec.cpus,
            CheckedState::Mixed => (1..spec.cpus).contains(&allocated),
            CheckedState::Idle => allocated == 0,
            CheckedState::UndrainedIdle => allocated == 0 && !is_drained(),
        }
    }
}
