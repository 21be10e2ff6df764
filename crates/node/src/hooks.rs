//! The site's prologs, epilogs and health check on this node: which may start, and whose end is still to be told.

use std::collections::BTreeMap;

use drover_wire::agent::{Hook, HookEnded, HookKey, RunHook};

use crate::Effect;

/// The rest wait. There are at most two for each job on the node.
const MAX_RUNNING: usize = 256;

#[derive(Debug, Default)]
pub(crate) struct Hooks {
    /// PrologFlags=Serial.
    pub is_serial: bool,
    /// In the order in which they came.
    waiting: Vec<RunHook>,
    /// Each with its end, once it has one.
    started: BTreeMap<HookKey, Option<HookEnded>>,
    /// A health check has ended since this agent started.
    pub was_checked: bool,
}

fn prolog_of(key: HookKey) -> HookKey {
    HookKey { hook: Hook::Prolog.into(), ..key }
}

impl Hooks {
    pub fn on_order(&mut self, order: RunHook, out: &mut Vec<Effect>) {
        let Some(key) = order.key else { return };
        if self.started.contains_key(&key) || self.waiting.iter().any(|other| other.key == order.key) {
            return;
        }
        if key.hook() == Hook::Epilog {
            self.waiting.retain(|other| other.key != Some(prolog_of(key)));
        }
        self.waiting.push(order);
        self.start_what_may(out);
    }

    /// Returns whether it is news.
    pub fn on_ended(&mut self, ended: &HookEnded, out: &mut Vec<Effect>) -> bool {
        let Some(key) = ended.key.filter(|key| self.is_running(*key)) else { return false };
        self.was_checked |= key.hook() == Hook::HealthCheck;
        self.started.insert(key, Some(ended.clone()));
        self.start_what_may(out);
        true
    }

    pub fn forget(&mut self, key: HookKey) {
        if !self.is_running(key) {
            self.started.remove(&key);
        }
    }

    pub fn ended(&self) -> impl Iterator<Item = &HookEnded> {
        self.started.values().flatten()
    }

    fn is_running(&self, key: HookKey) -> bool {
        self.started.get(&key) == Some(&None)
    }

    fn start_what_may(&mut self, out: &mut Vec<Effect>) {
        while let Some(position) = self.next() {
            let order = self.waiting.remove(position);
            self.started.extend(order.key.map(|key| (key, None)));
            out.push(Effect::RunHook(order));
        }
    }

    /// A prolog is never cut short, so the epilog of a job that was cancelled meanwhile waits for it.
    fn next(&self) -> Option<usize> {
        let running = self.started.iter().filter(|(key, end)| end.is_none() && key.hook() != Hook::HealthCheck);
        let has_room = running.count() < if self.is_serial { 1 } else { MAX_RUNNING };
        self.waiting.iter().map(|order| order.key.unwrap_or_default()).position(|key| match key.hook() {
            Hook::HealthCheck => true,
            Hook::Prolog => has_room,
            Hook::Epilog => has_room && !self.is_running(prolog_of(key)),
        })
    }
}
