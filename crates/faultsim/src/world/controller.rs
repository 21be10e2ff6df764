//! The daemon around `control`: group commit, outages and restarts, as in `controller::owner`.

use std::collections::BTreeMap;
use std::mem::take;
use std::sync::Arc;

use drover_config::Config;
use drover_control::{Batch, Control, Effect, Errand, Event, View};
use drover_model::{Changes, Payload, Timestamp};
use drover_wire::agent::{Launch, Welcome, order};

use super::network::Frame;
use super::{Direction, Happening, World};
use crate::agenda::{Millis, SECOND, Slot};
use crate::faults::Fault;
use crate::site::EDITIONS;
use crate::trace::note;

pub struct Controller {
    pub is_running: bool,
    /// Absent in a daemon that runs from a failed commit until the disk works again.
    control: Option<Control>,
    commit: Option<(Batch, Slot)>,
    recovery: Option<Slot>,
    /// What commands are shown.
    pub view: Option<View>,
    /// The edition in slurm.conf, and the one in the configuration that `control` has.
    pub edition_on_file: &'static str,
    pub edition_in_force: String,
    /// By machine.
    pub sessions: BTreeMap<usize, usize>,
    /// The programs that run, each with the number of its call.
    pub errands: BTreeMap<Errand, u64>,
    pub calls: u64,
    /// `control` has not been asked for a batch since an event or a commit.
    is_stirred: bool,
    last_turn: Timestamp,
    pub next_commit_fails: bool,
}

impl Controller {
    pub fn new() -> Self {
        Self {
            is_running: false,
            control: None,
            commit: None,
            recovery: None,
            view: None,
            edition_on_file: EDITIONS[0],
            edition_in_force: String::new(),
            sessions: BTreeMap::new(),
            errands: BTreeMap::new(),
            calls: 0,
            is_stirred: false,
            last_turn: 0,
            next_commit_fails: false,
        }
    }

    pub fn takes_events(&self) -> bool {
        self.control.is_some()
    }

    /// The view, if it and the disk have all that `control` knows.
    pub fn settled_view(&self) -> Option<&View> {
        self.view.as_ref().filter(|_| self.takes_events() && self.commit.is_none() && !self.is_stirred)
    }
}

impl World {
    pub(super) fn start_controller(&mut self) {
        note!(self, "the controller starts");
        self.disk.epoch += 1;
        self.controller.is_running = true;
        self.restore(self.site.config(self.controller.edition_on_file));
        // It listens only once its first batch is on disk.
        let batch = self.take_batch().expect("a restored control has a first batch");
        self.commit_and_conclude(batch);
    }

    pub(super) fn reload_controller(&mut self) {
        note!(self, "the disk works again");
        self.controller.recovery = None;
        take(&mut self.controller.sessions).into_values().for_each(|session| self.close(session, Direction::Down));
        self.restore(self.controller.view.as_ref().expect("a daemon that runs has a view").config().clone());
    }

    fn restore(&mut self, config: Arc<Config>) {
        let now = self.agenda.clock();
        config.edition.name().clone_into(&mut self.controller.edition_in_force);
        self.controller.control = Some(Control::restore(config, self.disk.load(now), now));
        self.controller.is_stirred = true;
        self.recall_watchers();
        (0..self.machines.len()).for_each(|machine| self.note_absence(machine));
    }

    pub fn crash_controller(&mut self, downtime: Millis) {
        if !take(&mut self.controller.is_running) {
            return;
        }
        self.agenda.cancel(self.controller.recovery.take());
        self.lose_commit("a crash");
        self.controller.view = None;
        self.controller.errands.clear();
        self.stop_calls(None);
        take(&mut self.controller.sessions).into_values().for_each(|session| self.sever(session, Direction::Down));
        self.agenda.after(downtime, Happening::ControllerStarts);
    }

    /// Nobody hears of the commit under way, which may have reached the disk all the same.
    fn lose_commit(&mut self, cause: &'static str) {
        self.controller.control = None;
        if let Some((batch, slot)) = self.controller.commit.take() {
            self.agenda.cancel(Some(slot));
            let is_durable = self.dice.one_in(2);
            let fate = if is_durable { "the commit is durable" } else { "the commit is lost" };
            note!(self, "after {cause}, {fate}");
            self.marks.add(cause, fate);
            if is_durable {
                self.write(batch.changes);
            }
        }
    }

    pub fn tell_control(&mut self, event: Event) {
        if let Some(control) = &mut self.controller.control {
            self.controller.is_stirred = true;
            control.handle(event, self.agenda.clock());
        }
    }

    pub(super) fn next_controller_timer(&self) -> Option<Millis> {
        let control = self.controller.control.as_ref().filter(|_| self.controller.commit.is_none())?;
        Some(control.next_deadline()?.max(self.controller.last_turn + 1) * SECOND)
    }

    fn take_batch(&mut self) -> Option<Batch> {
        (self.controller.is_stirred, self.controller.last_turn) = (false, self.agenda.clock());
        self.controller.control.as_mut()?.take_batch(self.agenda.clock())
    }

    pub(super) fn take_turn(&mut self) {
        let is_due = self.controller.is_stirred || self.next_controller_timer().is_some_and(|it| it <= self.agenda.now);
        if self.controller.commit.is_some() || !is_due {
            return;
        }
        let Some(batch) = self.take_batch() else { return };
        if batch.changes.is_empty() {
            return self.conclude(batch.view, batch.effects);
        }
        let is_slow = self.weather.brings(Fault::SlowDisk) && self.dice.one_in(8);
        let time = self.dice.millis(1..=if is_slow { 4 * SECOND } else { 6 });
        self.tempt_fate(&batch.changes, time);
        self.controller.commit = Some((batch, self.agenda.after(time, Happening::CommitEnds)));
    }

    pub(super) fn end_commit(&mut self) {
        if !take(&mut self.controller.next_commit_fails) {
            let (batch, _) = self.controller.commit.take().expect("a commit that is lost does not end");
            self.controller.is_stirred = true;
            return self.commit_and_conclude(batch);
        }
        self.note_fault();
        self.lose_commit("a failed commit");
        self.refuse_waiting_requests();
        self.controller.sessions.clone().into_values().for_each(|session| self.admit(session));
        let outage = self.outage();
        self.controller.recovery = Some(self.agenda.after(outage, Happening::DiskRecovers));
    }

    fn commit_and_conclude(&mut self, Batch { changes, effects, view }: Batch) {
        if !(self.options.lying_disk && self.dice.one_in(20)) {
            self.write(changes);
        }
        self.conclude(view, effects);
    }

    fn write(&mut self, mut changes: Changes) {
        let (jobs, only_steps) = (take(&mut changes.jobs), changes.only_steps);
        for step in &changes.steps {
            note!(
                self,
                "disk: step {}.{} {} {:?} {:?}",
                step.job,
                step.id(),
                step.step().state().name(),
                step.runs,
                step.cause
            );
        }
        for (position, node) in changes.nodes.iter().enumerate() {
            note!(self, "disk: {node:?}");
            self.note_node_record(&changes.nodes[..=position]);
        }
        let closed = self.nodes_closed_throughout(&changes);
        if !(jobs.is_empty() && changes.nodes.is_empty()) {
            self.disk.last_change = self.agenda.now;
        }
        self.disk.write(changes);
        let mut started = Vec::new();
        for job in jobs {
            note!(self, "disk: job {} {} {:?}", job.label(), job.shown_state().name(), job.status);
            started.extend(self.check_record(&job, only_steps));
            self.disk.write_job(job);
        }
        self.check_commit(&started, &closed);
    }

    fn conclude(&mut self, view: View, effects: Vec<Effect>) {
        let config = view.config().clone();
        if self.controller.view.replace(view).is_some_and(|old| !Arc::ptr_eq(old.config(), &config)) {
            for session in self.controller.sessions.clone().into_values() {
                self.order(session, self.welcome());
            }
        }
        effects.into_iter().for_each(|effect| self.carry_out_for_control(effect));
    }

    fn carry_out_for_control(&mut self, effect: Effect) {
        match effect {
            Effect::Reply { ticket, reply } => self.on_reply(ticket as usize, *reply),
            Effect::Admit { session } => self.admit(session as usize),
            Effect::Refuse { failure, .. } => panic!("an agent of this very release was refused: {failure}"),
            Effect::Launch { session, launch, payload_id, .. } => {
                let payload = self.disk.payloads.get(&payload_id).map(|payload| Payload::clone(payload));
                self.order(session as usize, order::Body::Launch(Launch { payload, ..*launch }));
            }
            Effect::Order { session, order } => self.order(session as usize, *order),
            Effect::RunProgram { errand, program } => self.run_errand(errand, &program),
            Effect::StopProgram(errand) => drop(self.controller.errands.remove(&errand)),
            Effect::Buffer(call) => self.call_back_end(call),
            Effect::News { subject, .. } => self.tell_watchers(subject),
            Effect::Log(line) => note!(self, "log: {line}"),
            _ => {}
        }
    }

    /// The controller's end of a connection has read a frame.
    pub(super) fn hear_at_controller(&mut self, session: usize, frame: Frame) {
        let machine = self.connections[session].machine;
        let (node, id) = (self.machines[machine].name.to_owned(), session as u64);
        match frame {
            Frame::Register(register) => {
                if let Some(earlier) = self.controller.sessions.insert(machine, session) {
                    self.close(earlier, Direction::Down);
                }
                self.note_registration(machine, &register);
                let hello = self.machines[machine].hello();
                self.tell_control(Event::NodeConnected { node, session: id, hello, register });
                if !self.controller.takes_events() {
                    self.admit(session);
                }
            }
            Frame::Report(report) => self.tell_control(Event::NodeReported { node, session: id, report: *report }),
            Frame::Order(_) => unreachable!("orders go down"),
            Frame::End => self.end_session(session, 0),
        }
    }

    pub(super) fn end_session(&mut self, session: usize, silent_seconds: u32) {
        self.controller.sessions.retain(|_, open| *open != session);
        self.close(session, Direction::Down);
        let node = self.machines[self.connections[session].machine].name.to_owned();
        self.tell_control(Event::NodeDisconnected { node, session: session as u64, silent_seconds });
    }

    fn admit(&mut self, session: usize) {
        if !std::mem::replace(&mut self.connections[session].is_admitted, true) {
            self.order(session, self.welcome());
        }
    }

    fn welcome(&self) -> order::Body {
        let hooks = self.controller.view.as_ref().and_then(|view| view.config().hooks.for_nodes());
        order::Body::Welcome(Welcome { epoch: self.disk.epoch, hooks, ..Welcome::default() })
    }

    fn order(&mut self, session: usize, order: order::Body) {
        if self.connections[session].is_admitted {
            self.send(session, Direction::Down, Frame::Order(order.into()));
        }
    }
}
