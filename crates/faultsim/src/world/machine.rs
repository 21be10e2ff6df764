//! A compute node, and the daemon around `node`, as in `agent::agent`.

use std::collections::BTreeMap;

use drover_model::{Ability, Inability, LaunchFailure, SelfTest};
use drover_node::{Effect, Event, Node};
use drover_wire::Hello;
use drover_wire::agent::{Order, Register, Report, RunKey, order, report};

use super::network::Frame;
use super::{Call, Direction, Happening, Process, World};
use crate::agenda::{Millis, SECOND, Slot};
use crate::dice::Dice;
use crate::faults::Fault;
use crate::site::MODES;
use crate::trace::note;

/// What an agent says that it cannot do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limitation {
    /// Its release lacks this capability.
    Lacks(&'static str),
    NoTerminals,
}

pub struct Agent {
    pub node: Node,
    pub connection: Option<usize>,
    /// `--booted`, until a controller has been told.
    says_booted: bool,
    start_time: i64,
}

pub struct Machine {
    pub name: &'static str,
    pub limitation: Option<Limitation>,
    /// What it had before the repairs.
    pub first_limitation: Option<Limitation>,
    pub is_on: bool,
    /// SuspendProgram has switched it off.
    pub is_asleep: bool,
    pub shutdown: Option<Slot>,
    pub mode: &'static str,
    /// The one that it boots into.
    pub next_mode: &'static str,
    pub boots: u32,
    pub agent: Option<Agent>,
    pub agents_started: u32,
    /// Those that have a marker in this boot.
    pub processes: BTreeMap<RunKey, Process>,
    pub cut_off_until: Millis,
    /// The boot, start of an agent or dialling that comes next.
    next_try: Option<Slot>,
}

impl Machine {
    pub fn new(name: &'static str, dice: &mut Dice) -> Self {
        let limitations = ["batch", "steps", "hooks", "buffers", "boots"].map(Limitation::Lacks);
        let limitation =
            dice.one_in(10).then(|| dice.any_of(limitations.into_iter().chain([Limitation::NoTerminals]))).flatten();
        Self {
            name,
            limitation,
            first_limitation: limitation,
            is_on: false,
            is_asleep: false,
            shutdown: None,
            mode: MODES[0],
            next_mode: dice.pick(&MODES),
            boots: 0,
            agent: None,
            agents_started: 0,
            processes: BTreeMap::new(),
            cut_off_until: 0,
            next_try: None,
        }
    }

    /// It lacks something, or is not coming back before the repairs.
    pub fn is_broken(&self) -> bool {
        self.limitation.is_some() || (self.agent.is_none() && !self.is_asleep && self.next_try.is_none())
    }

    pub fn boot_id(&self) -> String {
        format!("boot-{}", self.boots)
    }

    pub fn hello(&self) -> Hello {
        let mut hello = Hello::ours();
        hello.capabilities.retain(|name| !matches!(self.limitation, Some(Limitation::Lacks(it)) if it == name));
        hello
    }

    fn self_test(&self) -> SelfTest {
        let failure = || Some(LaunchFailure { stage: "open a terminal".to_owned(), ..self.failure() });
        let terminals = self.limitation.filter(|it| *it == Limitation::NoTerminals);
        let inability = terminals.map(|_| Inability { ability: Ability::Terminal.into(), failure: failure() });
        SelfTest { inabilities: inability.into_iter().collect() }
    }

    pub fn failure(&self) -> LaunchFailure {
        LaunchFailure {
            node: self.name.to_owned(),
            stage: "start a supervisor".to_owned(),
            errno: 1,
            cause: "Operation not permitted".to_owned(),
            remedy: "Repair it".to_owned(),
        }
    }
}

impl World {
    /// Replaces whatever the machine was going to try next. With no delay, it waits for the repairs.
    pub(super) fn plan_try(&mut self, machine: usize, delay: Option<Millis>, happening: Happening) {
        self.agenda.cancel(self.machines[machine].next_try);
        self.machines[machine].next_try = delay.map(|delay| self.agenda.after(delay, happening));
    }

    pub(super) fn boot(&mut self, index: usize) {
        let machine = &mut self.machines[index];
        (machine.is_on, machine.boots) = (true, machine.boots + 1);
        (machine.is_asleep, machine.mode) = (false, machine.next_mode);
        note!(self, "{} boots into {}, with {:?}", machine.name, machine.mode, machine.limitation);
        self.start_agent(index);
        if self.dice.one_in(2) {
            self.machines[index].agent.iter_mut().for_each(|agent| agent.says_booted = true);
        }
    }

    pub fn power_off(&mut self, machine: usize, downtime: Option<Millis>) {
        self.note_absence(machine);
        self.agenda.cancel(self.machines[machine].shutdown.take());
        self.stop_calls(Some(machine));
        if let Some(connection) = self.machines[machine].agent.take().and_then(|agent| agent.connection) {
            self.abandon(connection, Direction::Up);
        }
        std::mem::take(&mut self.machines[machine].processes).into_values().for_each(|it| self.agenda.cancel(it.end));
        self.machines[machine].is_on = false;
        self.plan_try(machine, downtime, Happening::Boot(machine));
    }

    pub(super) fn start_agent(&mut self, index: usize) {
        let machine = &mut self.machines[index];
        note!(self, "the agent of {} starts", machine.name);
        let markers = machine.processes.iter().map(|(key, process)| (*key, process.outcome.clone()));
        let node = Node::new(machine.boot_id(), markers);
        machine.agent = Some(Agent { node, connection: None, says_booted: false, start_time: self.agenda.clock() });
        machine.agents_started += 1;
        self.plan_try(index, Some(1), Happening::Dial(index));
    }

    pub fn crash_agent(&mut self, machine: usize, downtime: Option<Millis>) {
        let Some(agent) = self.machines[machine].agent.take() else { return };
        self.note_absence(machine);
        self.stop_calls(Some(machine));
        agent.connection.into_iter().for_each(|connection| self.sever(connection, Direction::Up));
        self.plan_try(machine, downtime, Happening::AgentStarts(machine));
    }

    pub(super) fn dial(&mut self, index: usize) {
        let stall = self.machines[index].cut_off_until - self.agenda.now;
        if stall > 0 || !self.controller.is_running {
            let pause = stall.max(0) + self.dice.millis(10..=4 * SECOND);
            return self.plan_try(index, Some(pause), Happening::Dial(index));
        }
        let connection = self.connect(index);
        let machine = &mut self.machines[index];
        let instance = machine.agents_started.into();
        let (boot_id, self_test) = (machine.boot_id(), Some(machine.self_test()));
        let agent = machine.agent.as_mut().expect("only an agent dials");
        agent.connection = Some(connection);
        let (runs, booted, start_time) = (agent.node.runs().collect(), agent.says_booted, agent.start_time);
        let unchecked = agent.node.is_unchecked();
        let register =
            Register { boot_id, booted, instance, unchecked, start_time, runs, self_test, ..Register::default() };
        self.send(connection, Direction::Up, Frame::Register(register.into()));
    }

    pub(super) fn hang_up(&mut self, machine: usize) {
        let Some(connection) = self.machines[machine].agent.as_mut().and_then(|it| it.connection.take()) else {
            return;
        };
        self.note_absence(machine);
        self.close(connection, Direction::Up);
        self.tell_agent(machine, Event::Disconnected);
        let pause = self.dice.millis(10..=100);
        self.plan_try(machine, Some(pause), Happening::Dial(machine));
    }

    pub(super) fn hear_at_agent(&mut self, machine: usize, frame: Frame) {
        let Frame::Order(order) = frame else { return self.hang_up(machine) };
        self.check_order(machine, &order);
        if let order::Body::Grant(grant) = &*order {
            // srun comes for its grant, unless it has died.
            if self.weather.brings(Fault::CommandDies) && self.dice.one_in(10) {
                self.tell_agent_after(machine, Millis::from(grant.open_seconds + 5) * SECOND, Event::Tick);
            } else {
                let latency = self.latency();
                self.tell_agent_after(machine, latency, Event::Opened(grant.key.unwrap_or_default()));
            }
        }
        let is_resumption = matches!(*order, order::Body::Resume(_));
        self.tell_agent(machine, Event::Order(Order { body: Some(*order) }));
        if is_resumption {
            // The heartbeats that matter to a grant which nobody has opened.
            [1, 70].into_iter().for_each(|seconds| self.tell_agent_after(machine, seconds * SECOND, Event::Tick));
        }
    }

    fn tell_agent_after(&mut self, machine: usize, delay: Millis, event: Event) {
        self.agenda.after(delay, self.for_agent(machine, event));
    }

    /// It is lost with the agent that now runs.
    pub(super) fn for_agent(&self, machine: usize, event: Event) -> Happening {
        Happening::Agent(machine, self.machines[machine].agents_started, event.into())
    }

    pub(super) fn tell_agent(&mut self, machine: usize, event: Event) {
        if let Event::HookEnded(ended) = &event {
            self.note_hook_ended(machine, ended);
        }
        let Some(agent) = &mut self.machines[machine].agent else { return };
        let mut effects = Vec::new();
        agent.node.handle(event, self.agenda.clock(), &mut effects);
        effects.into_iter().for_each(|effect| self.carry_out_for_node(machine, effect));
    }

    fn carry_out_for_node(&mut self, machine: usize, effect: Effect) {
        match effect {
            Effect::Configure(_) => self.machines[machine].agent.iter_mut().for_each(|it| it.says_booted = false),
            Effect::HangUp(reason) => panic!("an agent turned its only controller away: {reason}"),
            Effect::LookUp { key, .. } => {
                let latency = self.latency() - 1;
                self.tell_agent_after(machine, latency, Event::AccountFound(key));
            }
            Effect::Start(launch) => {
                self.check_launch(machine, &launch);
                self.start_process(machine, launch.key.unwrap_or_default(), launch.share.unwrap_or_default());
            }
            Effect::StartStep(grant) => {
                self.check_grant(machine, &grant);
                self.start_process(machine, grant.key.unwrap_or_default(), grant.share.unwrap_or_default());
            }
            Effect::Control(key, control) => self.control_process(machine, key, &control),
            Effect::Report(outcome) => self.report(machine, report::Body::Ended(outcome)),
            Effect::RunHook(order) => self.run_hook(machine, order.key.unwrap_or_default()),
            Effect::ReportHook(ended) => self.report(machine, report::Body::HookEnded(ended)),
            Effect::ReadModes(_) => self.read_modes(machine),
            Effect::SetModes { modes, .. } => self.set_modes(machine, &modes),
            Effect::Reboot(order) => self.run_reboot_program(machine, order.serial),
            Effect::TellOfBoot(body) => self.report(machine, body),
            Effect::Stage(stage) => {
                let call = Call { job: stage.job, serial: stage.serial, step: stage.step(), machine: Some(machine) };
                self.begin_call(call, stage.seconds);
            }
            Effect::Release(key) => {
                self.check_release(machine, key);
                self.machines[machine].processes.remove(&key);
            }
            _ => {}
        }
    }

    pub(super) fn report(&mut self, machine: usize, body: report::Body) {
        if let Some(connection) = self.machines[machine].agent.as_ref().and_then(|agent| agent.connection) {
            self.send(connection, Direction::Up, Frame::Report(Report { body: Some(body) }.into()));
        }
    }

    /// The machine's agent, if neither it nor the controller has anything more to hear from the other.
    pub fn settled_agent(&self, machine: usize) -> Option<&Agent> {
        let agent = self.machines[machine].agent.as_ref().filter(|_| self.controller.settled_view().is_some())?;
        self.connections[agent.connection?].is_quiet().then_some(agent)
    }
}
