//! Scripts and tasks under their supervisors, which outlive an agent.

use drover_model::{BATCH_STEP, Exit, NodeShare};
use drover_node::{Control, Event};
use drover_wire::agent::{Outcome, RunKey};

use super::{Happening, World};
use crate::agenda::{Millis, SECOND, Slot};
use crate::faults::Fault;
use crate::site::KILL_WAIT;
use crate::trace::note;

/// Past every time limit.
const FOR_EVER: Millis = 30 * 24 * 3600 * SECOND;
const SIGKILL: u32 = 9;
const SIGTERM: u32 = 15;

pub struct Process {
    pub share: NodeShare,
    /// How it is going to end, and when.
    fate: Outcome,
    pub end: Option<Slot>,
    /// Its work that is left, while it is suspended.
    pub paused: Option<Millis>,
    /// It has been told to stop.
    pub is_doomed: bool,
    /// It has been sent KILL with no TERM before it.
    pub is_killed: bool,
    /// Not even KILL ends it before the repairs.
    pub is_stuck: bool,
    /// Its marker says this once it is gone.
    pub outcome: Option<Outcome>,
}

impl Process {
    /// It is alive, and not among those for which the controller stops waiting: the killed, and what will not die.
    pub fn counts(&self) -> bool {
        self.outcome.is_none() && !self.is_killed && !(self.is_doomed && self.is_stuck)
    }
}

impl World {
    pub(super) fn start_process(&mut self, machine: usize, key: RunKey, share: NodeShare) {
        note!(self, "{} starts {key:?}", self.machines[machine].name);
        let code = u32::from(self.dice.one_in(5));
        let mut fate = Outcome { key: Some(key), exit: Some(Exit { code, signal: 0 }), ..Outcome::default() };
        let longest = if key.step == BATCH_STEP { 100 } else { 30 };
        let mut work = match self.dice.number(0..=9) {
            0 => self.dice.millis(1..=20),
            1 => FOR_EVER,
            _ => self.dice.seconds(1..=longest),
        };
        if self.weather.brings(Fault::RunFails) && self.dice.one_in(8) {
            fate.exit = None;
            match self.dice.number(0..=3) {
                0 => fate.lost = true,
                1 => fate.out_of_memory = true,
                how => (fate.failure, fate.node_at_fault, work) = (Some(self.machines[machine].failure()), how == 2, 1),
            }
        }
        let is_stuck = self.weather.brings(Fault::Unkillable) && self.dice.one_in(12);
        if is_stuck || fate.exit.is_none() {
            self.note_fault();
        }
        let (end, paused, outcome) = (None, None, None);
        let process = Process { share, fate, end, paused, is_doomed: false, is_killed: false, is_stuck, outcome };
        self.machines[machine].processes.insert(key, process);
        self.plan_exit(machine, key, Some(work).filter(|work| *work != FOR_EVER && !is_stuck));
    }

    pub(super) fn plan_exit(&mut self, machine: usize, key: RunKey, delay: Option<Millis>) {
        let process = self.machines[machine].processes.get_mut(&key).expect("it has just been seen");
        self.agenda.cancel(process.end);
        process.end = delay.map(|delay| self.agenda.after(delay, Happening::Exit(machine, key)));
    }

    pub(super) fn control_process(&mut self, machine: usize, key: RunKey, control: &Control) {
        let process = self.machines[machine].processes.get_mut(&key);
        let process = process.filter(|it| it.outcome.is_none()).expect("only a run that is alive is given orders");
        let left = process.end.map(|end| end.time - self.agenda.now);
        let delay = match control {
            Control::Terminate(order) => {
                let is_deaf = order.immediately || self.dice.one_in(4);
                let delay = if is_deaf && !order.immediately { KILL_WAIT * SECOND } else { self.dice.millis(1..=40) };
                (process.is_doomed, process.is_killed) = (true, process.is_killed || order.immediately);
                if process.is_stuck || left.is_some_and(|left| left <= delay) {
                    return;
                }
                let exit = Some(Exit { code: 0, signal: if is_deaf { SIGKILL } else { SIGTERM } });
                process.fate = Outcome { key: Some(key), exit, ..Outcome::default() };
                Some(delay)
            }
            Control::Suspend if !process.is_doomed && process.paused.is_none() => {
                process.paused = Some(left.unwrap_or(FOR_EVER));
                None
            }
            Control::Resume if !process.is_doomed && process.paused.is_some() => {
                process.paused.take().filter(|work| *work != FOR_EVER)
            }
            _ => return,
        };
        self.plan_exit(machine, key, delay);
    }

    pub(super) fn end_process(&mut self, machine: usize, key: RunKey) {
        let process = self.machines[machine].processes.get_mut(&key).expect("a marker outlasts its processes");
        let outcome = Outcome { end_time: self.agenda.clock(), ..process.fate.clone() };
        (process.end, process.outcome) = (None, Some(outcome.clone()));
        note!(self, "{} ends {outcome:?}", self.machines[machine].name);
        self.note_outcome(machine, &outcome);
        self.tell_agent(machine, Event::Ended(outcome));
    }
}
