//! What goes wrong, and when.

use drover_model::Changes;

use crate::agenda::{Millis, SECOND};
use crate::dice::Dice;
use crate::site::{NODE_TIMEOUT, NODES, node_index};
use crate::trace::note;
use crate::world::{BUSY_TIME, Happening, World};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    ControllerCrashes,
    CommitFails,
    AgentCrashes,
    PowerFails,
    ConnectionBreaks,
    Partition,
    /// An salloc or srun is killed, or never opens its grant.
    CommandDies,
    /// Messages are late.
    Lag,
    SlowDisk,
    /// Requests and replies are lost, and requests are repeated.
    RequestsStray,
    /// A run cannot be started, runs out of memory or loses its supervisor.
    RunFails,
    Unkillable,
    /// One of the site's own: a hook, a helper, or a call to a buffer's back end.
    ProgramFails,
    ProgramHangs,
}

/// These strike at a moment.
const BLOWS: [Fault; 7] = [
    Fault::ControllerCrashes,
    Fault::CommitFails,
    Fault::AgentCrashes,
    Fault::PowerFails,
    Fault::ConnectionBreaks,
    Fault::Partition,
    Fault::CommandDies,
];
/// These are a risk in whatever is done.
const HAZARDS: [Fault; 7] = [
    Fault::ProgramFails,
    Fault::ProgramHangs,
    Fault::Lag,
    Fault::SlowDisk,
    Fault::RequestsStray,
    Fault::RunFails,
    Fault::Unkillable,
];

/// The faults that a run has. By default, none.
#[derive(Debug, Default)]
pub struct Weather {
    blows: Vec<Fault>,
    hazards: Vec<Fault>,
    /// Jobs are cancelled and requeued just as they change.
    meddling: bool,
}

impl Weather {
    pub fn choose(dice: &mut Dice) -> Self {
        Self { blows: dice.some_of(&BLOWS), hazards: dice.some_of(&HAZARDS), meddling: !dice.one_in(3) }
    }

    pub fn brings(&self, fault: Fault) -> bool {
        self.hazards.contains(&fault) || self.blows.contains(&fault)
    }
}

impl World {
    pub fn plan_faults(&mut self) {
        for _ in 0..self.dice.number(0..=5) {
            let (time, machine) = (self.dice.millis(0..=BUSY_TIME), self.dice.up_to(NODES.len() - 1));
            self.plan_blow(time, machine);
        }
    }

    fn plan_blow(&mut self, delay: Millis, machine: usize) {
        if let Some(fault) = self.dice.any_of(&self.weather.blows) {
            self.agenda.after(delay, Happening::Fault(*fault, machine));
        }
    }

    /// Mistakes hide in the few milliseconds around a commit, which chance alone would seldom hit.
    pub fn tempt_fate(&mut self, changes: &Changes, commit_time: Millis) {
        let Some(job) = self.dice.any_of(&changes.jobs) else { return };
        let delay = self.dice.millis(0..=commit_time + 6);
        if self.dice.one_in(12) {
            let own = self.dice.any_of(job.shares()).map(|share| node_index(&share.node));
            let machine = own.unwrap_or_else(|| self.dice.up_to(NODES.len() - 1));
            self.plan_blow(delay, machine);
        }
        if self.weather.meddling && self.dice.one_in(14) {
            self.agenda.after(delay - 2, Happening::Meddling(job.id()));
        }
    }

    /// Brief, or on either side of the time after which a node is lost.
    pub fn outage(&mut self) -> Millis {
        let longest = self.dice.pick(&[20, 2 * SECOND, NODE_TIMEOUT * SECOND, 3 * NODE_TIMEOUT * SECOND]);
        self.dice.millis(1..=longest)
    }

    pub fn strike(&mut self, fault: Fault, machine: usize) {
        if !self.weather.brings(fault) {
            return;
        }
        note!(self, "fault: {fault:?} ({})", NODES[machine]);
        self.note_fault();
        let outage = self.outage();
        let downtime = Some(outage).filter(|_| !self.dice.one_in(8));
        match fault {
            Fault::ControllerCrashes => self.crash_controller(outage),
            Fault::CommitFails => self.controller.next_commit_fails = true,
            Fault::AgentCrashes => self.crash_agent(machine, downtime),
            Fault::PowerFails if self.machines[machine].is_asleep => {}
            Fault::PowerFails => {
                self.note_trouble(machine);
                self.power_off(machine, downtime);
            }
            Fault::ConnectionBreaks => {
                let connection = self.machines[machine].agent.as_ref().and_then(|agent| agent.connection);
                connection.into_iter().for_each(|connection| self.reset(connection));
            }
            Fault::Partition => self.partition(machine, outage),
            Fault::CommandDies => self.kill_a_watcher(),
            _ => unreachable!("a hazard does not strike"),
        }
    }
}
