//! Machines that change modes, reboot and sleep when they are told to.

use drover_model::{Mode, NodeProgram};
use drover_node::Event;
use drover_wire::agent::{ModesRead, Rebooting};

use super::programs::Fate;
use super::{Happening, World};
use crate::agenda::SECOND;
use crate::site::{HOOK_SECONDS, MODES, node_index};
use crate::trace::note;

impl World {
    pub(super) fn read_modes(&mut self, machine: usize) {
        let fate = self.choose_fate(false);
        let active = fate.failure().is_none().then(|| self.machines[machine].mode.to_owned());
        let read = ModesRead { active: active.into_iter().collect(), failure: fate.failure().unwrap_or_default() };
        self.plan_end(fate, HOOK_SECONDS / 2, self.for_agent(machine, Event::ModesRead(read)));
    }

    /// A helper can fail and say nothing of it.
    pub(super) fn set_modes(&mut self, machine: usize, modes: &[Mode]) {
        let fate = if modes.is_empty() { Fate::Succeeds } else { self.choose_fate(false) };
        let wanted = MODES.into_iter().find(|name| modes.iter().any(|mode| mode.name == *name));
        if let Some(wanted) = wanted.filter(|_| fate == Fate::Succeeds) {
            self.machines[machine].next_mode = wanted;
        }
        let failure = fate.failure().filter(|_| self.dice.one_in(2));
        self.plan_end(fate, HOOK_SECONDS / 2, self.for_agent(machine, Event::ModesSet { failure }));
    }

    pub(super) fn run_reboot_program(&mut self, machine: usize, serial: u64) {
        self.marks.add("programs", NodeProgram::Reboot.key());
        match self.choose_fate(false) {
            Fate::Succeeds => self.plan_shutdown(machine, true),
            Fate::Fails => {
                let news = Rebooting { serial, failure: "it failed".to_owned(), is_hopeless: self.dice.one_in(2) };
                self.agenda.after(1, self.for_agent(machine, Event::RebootFailed(news)));
            }
            Fate::TimesOut | Fate::Sticks => {}
        }
    }

    /// What a program that the controller has just begun does to the machines of a hostlist.
    pub(super) fn run_node_program(&mut self, program: NodeProgram, nodes: &str) {
        for machine in drover_hostlist::expand(nodes).expect("it is a hostlist").iter().map(|name| node_index(name)) {
            self.marks.add("programs", program.key());
            match program {
                NodeProgram::Suspend => self.plan_shutdown(machine, false),
                NodeProgram::Resume if self.machines[machine].is_asleep => {
                    let delay = self.dice.seconds(1..=30);
                    self.plan_try(machine, Some(delay), Happening::Boot(machine));
                }
                // It was never switched off, so nothing comes of switching it on.
                NodeProgram::Resume if self.machines[machine].shutdown.is_none() => self.note_fault(),
                NodeProgram::Resume | NodeProgram::Reboot => self.plan_shutdown(machine, true),
                NodeProgram::ResumeFail | NodeProgram::None => {}
            }
        }
    }

    /// Its agent goes on for a while, so that a job which does not wait for the boot has somewhere to go wrong.
    fn plan_shutdown(&mut self, machine: usize, boots_again: bool) {
        if self.machines[machine].is_on {
            self.note_going_down(machine);
            let delay = self.dice.millis(1..=4 * SECOND);
            self.agenda.cancel(self.machines[machine].shutdown);
            self.machines[machine].shutdown = Some(self.agenda.after(delay, Happening::Shutdown(machine, boots_again)));
        }
    }

    pub(super) fn shut_down(&mut self, machine: usize, boots_again: bool) {
        note!(self, "{} shuts down", self.machines[machine].name);
        self.note_shutdown(machine);
        self.crash_agent(machine, None);
        let downtime = boots_again.then(|| self.dice.seconds(1..=30));
        self.power_off(machine, downtime);
        self.machines[machine].is_asleep = !boots_again;
    }
}
