//! The site's programs, on the controller and on nodes. They take their time, fail and hang.

use drover_control::{Errand, Event, Program, ProgramResult};
use drover_model::Gate;
use drover_wire::agent::{Hook, HookEnded, HookKey};

use super::{Happening, World};
use crate::agenda::{Millis, SECOND};
use crate::faults::Fault;
use crate::site::HOOK_SECONDS;
use crate::trace::note;

/// How a program is going to end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Succeeds,
    Fails,
    /// It hangs, and is killed when its time is up.
    TimesOut,
    /// It hangs, and nobody hears of it before the repairs.
    Sticks,
}

impl Fate {
    pub fn failure(self) -> Option<String> {
        match self {
            Self::Succeeds => None,
            Self::Fails => Some("exited with status 1".to_owned()),
            Self::TimesOut | Self::Sticks => Some("was killed".to_owned()),
        }
    }
}

impl World {
    /// Only where `control` keeps the deadline itself can a program be left to stick.
    pub(super) fn choose_fate(&mut self, can_stick: bool) -> Fate {
        let fate = if self.weather.brings(Fault::ProgramFails) && self.dice.one_in(14) {
            Fate::Fails
        } else if self.weather.brings(Fault::ProgramHangs) && self.dice.one_in(14) {
            if can_stick && self.dice.one_in(2) { Fate::Sticks } else { Fate::TimesOut }
        } else {
            return Fate::Succeeds;
        };
        self.note_fault();
        fate
    }

    /// `end` happens when a program that is allowed `seconds` has met its fate.
    pub(super) fn plan_end(&mut self, fate: Fate, seconds: u32, end: Happening) {
        let delay = match fate {
            Fate::Sticks => return self.stuck.push(end),
            Fate::TimesOut => Millis::from(seconds) * SECOND,
            Fate::Succeeds | Fate::Fails => {
                let longest = self.dice.pick(&[5, 5, 3 * SECOND]);
                self.dice.millis(1..=longest)
            }
        };
        self.agenda.after(delay, end);
    }

    /// A `control` that was loaded again asks for programs that still run, and gets their results.
    pub(super) fn run_errand(&mut self, errand: Errand, program: &Program) {
        if self.controller.errands.contains_key(&errand) {
            return;
        }
        let fate = self.choose_fate(true);
        note!(self, "{errand:?} begins, and {fate:?}");
        match &errand {
            Errand::Hook { job, attempt, gate, .. } => {
                self.marks.add("hooks", gate.name());
                self.check_gate_begins((*job, *attempt), *gate, None);
            }
            Errand::Nodes { program, nodes, .. } if fate == Fate::Succeeds => self.run_node_program(*program, nodes),
            Errand::Nodes { .. } => {}
        }
        self.controller.calls += 1;
        self.controller.errands.insert(errand.clone(), self.controller.calls);
        // The programs for nodes are allowed an hour, which is no different from sticking.
        let seconds = program.seconds.min(10 * HOOK_SECONDS);
        self.plan_end(fate, seconds, Happening::ErrandEnds(errand, self.controller.calls, fate));
    }

    pub(super) fn end_errand(&mut self, errand: Errand, call: u64, fate: Fate) {
        if self.controller.errands.get(&errand) != Some(&call) {
            return;
        }
        note!(self, "{errand:?} ends");
        self.controller.errands.remove(&errand);
        if let (Errand::Hook { job, attempt, gate, .. }, Fate::Succeeds) = (&errand, fate) {
            self.note_gate_passed((*job, *attempt), *gate, None);
        }
        let timed_out = matches!(fate, Fate::TimesOut | Fate::Sticks);
        let result = ProgramResult { failure: fate.failure(), timed_out, ..ProgramResult::default() };
        self.tell_control(Event::ProgramEnded { errand, result });
    }

    pub(super) fn run_hook(&mut self, machine: usize, key: HookKey) {
        let fate = self.choose_fate(gate_of(key).is_some());
        self.marks.add("hooks", gate_of(key).map_or("HealthCheckProgram", Gate::name));
        note!(self, "{} begins {key:?}, which {fate:?}", self.machines[machine].name);
        gate_of(key).into_iter().for_each(|gate| self.check_gate_begins((key.job, key.attempt), gate, Some(machine)));
        let ended = HookEnded { key: Some(key), failure: fate.failure().unwrap_or_default() };
        self.plan_end(fate, HOOK_SECONDS, self.for_agent(machine, drover_node::Event::HookEnded(ended)));
    }

    pub(super) fn note_hook_ended(&mut self, machine: usize, ended: &HookEnded) {
        if let Some(key) = ended.key.filter(|_| ended.failure.is_empty()) {
            gate_of(key)
                .into_iter()
                .for_each(|gate| self.note_gate_passed((key.job, key.attempt), gate, Some(machine)));
        }
    }
}

fn gate_of(key: HookKey) -> Option<Gate> {
    match key.hook() {
        Hook::HealthCheck => None,
        Hook::Prolog => Some(Gate::NodeProlog),
        Hook::Epilog => Some(Gate::NodeEpilog),
    }
}
