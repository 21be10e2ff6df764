//! All that surrounds the two state machines, and the course of a run: faults, then calm, then repairs.

mod buffers;
mod clients;
mod controller;
mod disk;
mod machine;
mod network;
mod power;
mod processes;
mod programs;
mod repairs;

use std::collections::BTreeMap;

use drover_control::Errand;
use drover_model::JobId;
use drover_wire::agent::RunKey;

pub use buffers::Call;
pub use clients::{Clients, script_of};
pub use controller::Controller;
pub use disk::Disk;
pub use machine::{Limitation, Machine};
pub use network::{Connection, Direction};
pub use processes::Process;

use crate::agenda::{Agenda, BEGINNING, Millis, SECOND};
use crate::dice::Dice;
use crate::faults::{Fault, Weather};
use crate::promises::Facts;
use crate::site::{NODES, Site};
use crate::trace::note;
use crate::workload::Workload;
use crate::{Marks, Options};

/// Users and faults are busy for about this long.
pub const BUSY_TIME: Millis = 240 * SECOND;
/// Longer than any time limit, deadline or pause. A cluster that has not changed for so long has come to rest.
const QUIET_TIME: Millis = 700 * SECOND;
/// Longer than all the work of a run takes, one job after another. A teardown that fails is tried for ever.
const LONGEST_SETTLING: Millis = 4 * 3600 * SECOND;
/// Far more than any run needs, so that one which goes round in circles fails and does not hang.
const MAX_TURNS: u32 = 50_000;

#[derive(Debug)]
pub enum Happening {
    /// A user or an administrator does something.
    Deed,
    /// Somebody cancels or requeues this job.
    Meddling(JobId),
    Fault(Fault, usize),
    RequestArrives(usize),
    RequestOverdue(usize),
    Attend(usize),
    ControllerStarts,
    DiskRecovers,
    CommitEnds,
    /// With the number of the call.
    ErrandEnds(Errand, u64, programs::Fate),
    CallEnds(Call, u64, programs::Fate),
    Surveyed(programs::Fate),
    Delivery(usize, Direction),
    /// One end of a connection may have heard nothing for too long.
    Silence(usize, Direction),
    Boot(usize),
    /// With whether it boots again.
    Shutdown(usize, bool),
    AgentStarts(usize),
    Dial(usize),
    /// For the agent that has this number among those of its machine.
    Agent(usize, u32, Box<drover_node::Event>),
    Exit(usize, RunKey),
}

pub struct World {
    pub options: Options,
    pub dice: Dice,
    pub agenda: Agenda<Happening>,
    pub site: Site,
    pub weather: Weather,
    pub workload: Workload,
    pub controller: Controller,
    pub disk: Disk,
    pub machines: Vec<Machine>,
    /// Each has its position for its session.
    pub connections: Vec<Connection>,
    pub clients: Clients,
    /// The number of the last call that a machine or the controller has made for each job's buffer.
    pub buffer_calls: BTreeMap<(Option<usize>, JobId), u64>,
    /// The ends of programs that will not end before the repairs.
    pub stuck: Vec<Happening>,
    pub facts: Facts,
    pub marks: Marks,
    pub trace: Option<String>,
    turns: u32,
}

impl World {
    pub fn new(seed: u64, options: Options) -> Self {
        let mut dice = Dice::new(seed);
        let site = Site::choose(&mut dice);
        Self {
            options,
            agenda: Agenda::new(),
            site,
            weather: Weather::choose(&mut dice),
            workload: Workload::choose(&mut dice),
            controller: Controller::new(),
            disk: Disk::new(site.account_records()),
            machines: NODES.iter().map(|name| Machine::new(name, &mut dice)).collect(),
            connections: Vec::new(),
            clients: Clients::default(),
            buffer_calls: BTreeMap::new(),
            stuck: Vec::new(),
            facts: Facts::default(),
            marks: Marks::default(),
            trace: options.trace.then(String::new),
            turns: 0,
            dice,
        }
    }

    pub fn run(&mut self) {
        note!(self, "{:?} {:?} {:?}", self.site, self.weather, self.workload);
        self.start_controller();
        (0..NODES.len()).for_each(|machine| self.boot(machine));
        self.plan_deeds();
        self.plan_faults();
        self.run_until(|world| world.agenda.now >= BEGINNING + BUSY_TIME);

        // What is broken stays broken, so only deadlines can end the waits for it.
        note!(self, "the faults stop");
        self.weather = Weather::default();
        self.settle();
        self.check_waits_have_ended();

        note!(self, "all that is broken is repaired");
        if self.repair() {
            self.check_waits_have_ended();
        }
        self.check_all_is_done();
    }

    fn settle(&mut self) {
        let began = self.agenda.now;
        self.run_until(|world| {
            let is_quiet = world.agenda.now >= world.disk.last_change.max(began) + QUIET_TIME;
            let is_endless = world.agenda.now >= began + LONGEST_SETTLING;
            world.agenda.next_time().is_none() && (is_quiet || is_endless || !world.has_work())
        });
    }

    /// Returns early if nothing is left to happen.
    fn run_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        loop {
            while let Some(happening) = self.agenda.take_due() {
                self.count_turn();
                self.happen(happening);
            }
            self.take_turn();
            let next = self.agenda.next_time().into_iter().chain(self.next_controller_timer()).min();
            let Some(next) = next.filter(|_| !is_done(self)) else { return };
            if next >= self.agenda.now + SECOND {
                self.check_at_rest();
            }
            self.count_turn();
            self.agenda.now = next;
        }
    }

    fn has_work(&self) -> bool {
        self.disk.has_open_jobs() || self.disk.nodes.values().any(|it| it.cycle().boot.is_some())
    }

    fn count_turn(&mut self) {
        self.turns += 1;
        assert!(self.turns < MAX_TURNS, "the cluster never comes to rest");
    }

    fn happen(&mut self, happening: Happening) {
        match happening {
            Happening::Deed => self.do_deed(),
            Happening::Meddling(job) => self.meddle(job),
            Happening::Fault(fault, machine) => self.strike(fault, machine),
            Happening::RequestArrives(request) => self.on_request(request),
            Happening::RequestOverdue(request) => self.send_request(request),
            Happening::Attend(watcher) => self.attend(watcher),
            Happening::ControllerStarts => self.start_controller(),
            Happening::DiskRecovers => self.reload_controller(),
            Happening::CommitEnds => self.end_commit(),
            Happening::ErrandEnds(errand, call, fate) => self.end_errand(errand, call, fate),
            Happening::CallEnds(call, number, fate) => self.end_call(call, number, fate),
            Happening::Surveyed(fate) => self.end_survey(fate),
            Happening::Delivery(connection, direction) => self.deliver(connection, direction),
            Happening::Silence(connection, direction) => self.notice_silence(connection, direction),
            Happening::Boot(machine) => self.boot(machine),
            Happening::Shutdown(machine, boots_again) => self.shut_down(machine, boots_again),
            Happening::AgentStarts(machine) => self.start_agent(machine),
            Happening::Dial(machine) => self.dial(machine),
            Happening::Agent(machine, agent, event) if self.machines[machine].agents_started == agent => {
                self.tell_agent(machine, *event);
            }
            Happening::Agent(..) => {}
            Happening::Exit(machine, key) => self.end_process(machine, key),
        }
    }
}
