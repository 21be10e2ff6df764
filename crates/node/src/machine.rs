use std::collections::BTreeMap;

use drover_model::{Exit, Timestamp};
use drover_wire::agent::order::Body;
use drover_wire::agent::{Launch, Outcome, RunKey, Terminate, Welcome};

use crate::{Control, Effect, Event};

/// Beyond this many orders for a run that has not started, the oldest are dropped.
const MAX_DEFERRED: usize = 64;
const SIGKILL: u32 = 9;
const SIGTERM: u32 = 15;

#[derive(Debug)]
enum Run {
    /// Its owner's account is being looked up.
    Preparing {
        launch: Box<Launch>,
        deferred: Vec<Control>,
    },
    Running,
    Ended(Box<Outcome>),
}

/// What one agent knows of its runs and of its controller.
#[derive(Debug)]
pub struct Node {
    boot_id: String,
    highest_epoch: u64,
    /// The controller on the present connection has been accepted.
    welcomed: bool,
    runs: BTreeMap<RunKey, Run>,
}

impl Node {
    /// `markers` are the runs that earlier agents left in this boot, with the outcomes of those that have ended.
    pub fn new(boot_id: String, markers: impl IntoIterator<Item = (RunKey, Option<Outcome>)>) -> Self {
        let run = |outcome: Option<Outcome>| outcome.map_or(Run::Running, |outcome| Run::Ended(outcome.into()));
        let runs = markers.into_iter().map(|(key, outcome)| (key, run(outcome))).collect();
        Self { boot_id, highest_epoch: 0, welcomed: false, runs }
    }

    /// Every run that has been accepted and not yet forgotten.
    pub fn runs(&self) -> impl Iterator<Item = RunKey> {
        self.runs.keys().copied()
    }

    pub fn is_running_anything(&self) -> bool {
        self.runs.values().any(|run| matches!(run, Run::Running))
    }

    pub fn handle(&mut self, event: Event, now: Timestamp, out: &mut Vec<Effect>) {
        match event {
            // An order from a later release has no body here.
            Event::Order(order) => order.body.into_iter().for_each(|body| self.on_order(body, now, out)),
            Event::Disconnected => self.welcomed = false,
            Event::AccountFound(key) => self.on_account_found(key, out),
            Event::Ended(outcome) => match outcome.key.and_then(|key| self.runs.get(&key)) {
                Some(Run::Preparing { .. } | Run::Running) => self.end(outcome, out),
                Some(Run::Ended(_)) | None => {}
            },
        }
    }

    fn on_order(&mut self, order: Body, now: Timestamp, out: &mut Vec<Effect>) {
        match order {
            Body::Welcome(welcome) => self.on_welcome(welcome, out),
            Body::Refused(failure) => self.hang_up(format!("the controller refused this node: {failure}"), out),
            _ if !self.welcomed => {}
            Body::Launch(launch) => self.on_launch(launch, out),
            Body::Terminate(order) => self.on_terminate(order, now, out),
            Body::Signal(order) => self.control(order.key, Control::Signal(order), out),
            Body::Suspend(key) => self.control(Some(key), Control::Suspend, out),
            Body::Resume(key) => self.control(Some(key), Control::Resume, out),
            Body::Notify(order) => self.control(order.key, Control::Notify(order), out),
            Body::Forget(key) => self.on_forget(key, out),
            Body::Alive(_) | Body::Grant(_) => {}
        }
    }

    fn on_welcome(&mut self, welcome: Welcome, out: &mut Vec<Effect>) {
        if welcome.epoch < self.highest_epoch {
            let (theirs, seen) = (welcome.epoch, self.highest_epoch);
            let reason = format!(
                "the controller has epoch {theirs}, but one with epoch {seen} has been here; \
                 stop the older controller, or restart this agent if its state was restored from a backup"
            );
            return self.hang_up(reason, out);
        }
        self.highest_epoch = welcome.epoch;
        out.push(Effect::Configure(welcome));
        if !std::mem::replace(&mut self.welcomed, true) {
            out.extend(self.runs.values().filter_map(|run| match run {
                Run::Ended(outcome) => Some(Effect::Report(Outcome::clone(outcome))),
                Run::Preparing { .. } | Run::Running => None,
            }));
        }
    }

    fn hang_up(&mut self, reason: String, out: &mut Vec<Effect>) {
        self.welcomed = false;
        out.push(Effect::HangUp(reason));
    }

    fn on_launch(&mut self, launch: Launch, out: &mut Vec<Effect>) {
        let (Some(key), Some(owner)) = (launch.key, &launch.owner) else { return };
        if launch.boot_id == self.boot_id && !self.runs.contains_key(&key) {
            out.push(Effect::LookUp { key, uid: owner.uid, gid: owner.gid });
            self.runs.insert(key, Run::Preparing { launch: launch.into(), deferred: Vec::new() });
        }
    }

    fn on_account_found(&mut self, key: RunKey, out: &mut Vec<Effect>) {
        let Some(run) = self.runs.get_mut(&key) else { return };
        match std::mem::replace(run, Run::Running) {
            Run::Preparing { launch, deferred } => {
                out.push(Effect::Start(launch));
                out.extend(deferred.into_iter().map(|control| Effect::Control(key, control)));
            }
            unchanged @ (Run::Running | Run::Ended(_)) => *run = unchanged,
        }
    }

    fn on_terminate(&mut self, order: Terminate, now: Timestamp, out: &mut Vec<Effect>) {
        let Some(key) = order.key else { return };
        let unstarted = Outcome { key: Some(key), end_time: now, ..Outcome::default() };
        match self.runs.get(&key) {
            None => self.end(Outcome { lost: true, ..unstarted }, out),
            Some(Run::Preparing { .. }) => {
                let signal = if order.immediately { SIGKILL } else { SIGTERM };
                self.end(Outcome { exit: Some(Exit { code: 0, signal }), ..unstarted }, out);
            }
            Some(Run::Running) => out.push(Effect::Control(key, Control::Terminate(order))),
            // The outcome is already on its way over this connection.
            Some(Run::Ended(_)) => {}
        }
    }

    fn control(&mut self, key: Option<RunKey>, control: Control, out: &mut Vec<Effect>) {
        let Some(key) = key else { return };
        match self.runs.get_mut(&key) {
            Some(Run::Preparing { deferred, .. }) => {
                if deferred.len() == MAX_DEFERRED {
                    deferred.remove(0);
                }
                deferred.push(control);
            }
            Some(Run::Running) => out.push(Effect::Control(key, control)),
            Some(Run::Ended(_)) | None => {}
        }
    }

    fn on_forget(&mut self, key: RunKey, out: &mut Vec<Effect>) {
        // A run that still has processes is never forgotten, whatever the controller believes.
        if let Some(Run::Ended(_)) = self.runs.get(&key) {
            self.runs.remove(&key);
            out.push(Effect::Release(key));
        }
    }

    fn end(&mut self, outcome: Outcome, out: &mut Vec<Effect>) {
        if self.welcomed {
            out.push(Effect::Report(outcome.clone()));
        }
        self.runs.insert(outcome.key.unwrap_or_default(), Run::Ended(outcome.into()));
    }
}
