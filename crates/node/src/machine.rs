use std::collections::BTreeMap;

use drover_model::text::signal;
use drover_model::{Exit, Identity, Timestamp};
use drover_wire::agent::order::Body;
use drover_wire::agent::{Grant, Launch, Outcome, RunKey, Terminate, Welcome};

use crate::boots::Boots;
use crate::hooks::Hooks;
use crate::{Control, Effect, Event};

/// Beyond this many orders for a run that has not started, the oldest are dropped.
const MAX_DEFERRED: usize = 64;

#[derive(Debug)]
enum Run {
    /// It has no marker yet. `deferred` is what its supervisor is to be told.
    Unstarted {
        work: Work,
        deferred: Vec<Control>,
    },
    Running,
    Ended(Box<Outcome>),
}

#[derive(Debug)]
enum Work {
    /// It waits for its command, with no deadline while its job is suspended.
    Offered(Box<Grant>, Option<Timestamp>),
    /// For these two, the owner's account is being looked up.
    Step(Box<Grant>),
    Script(Box<Launch>),
}

/// How far a run has got.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing<'a> {
    Unknown,
    Granted(&'a Grant),
    Preparing,
    Running,
    Ended(&'a Outcome),
}

/// What one agent knows of its runs and of its controller.
#[derive(Debug)]
pub struct Node {
    boot_id: String,
    highest_epoch: u64,
    /// The controller on the present connection has been accepted.
    welcomed: bool,
    runs: BTreeMap<RunKey, Run>,
    boots: Boots,
    hooks: Hooks,
}

impl Node {
    /// `markers` are the runs that earlier agents left in this boot, with the outcomes of those that have ended.
    pub fn new(boot_id: String, markers: impl IntoIterator<Item = (RunKey, Option<Outcome>)>) -> Self {
        let run = |outcome: Option<Outcome>| outcome.map_or(Run::Running, |outcome| Run::Ended(outcome.into()));
        let runs = markers.into_iter().map(|(key, outcome)| (key, run(outcome))).collect();
        Self { boot_id, highest_epoch: 0, welcomed: false, boots: Boots::default(), hooks: Hooks::default(), runs }
    }

    /// Every run that has been accepted and not yet forgotten.
    pub fn runs(&self) -> impl Iterator<Item = RunKey> {
        self.runs.keys().copied()
    }

    pub fn standing(&self, key: RunKey) -> Standing<'_> {
        match self.runs.get(&key) {
            None => Standing::Unknown,
            Some(Run::Unstarted { work: Work::Offered(grant, _), .. }) => Standing::Granted(grant),
            Some(Run::Unstarted { .. }) => Standing::Preparing,
            Some(Run::Running) => Standing::Running,
            Some(Run::Ended(outcome)) => Standing::Ended(outcome),
        }
    }

    /// No health check has ended since this agent started.
    pub fn is_unchecked(&self) -> bool {
        !self.hooks.was_checked
    }

    pub fn is_running_anything(&self) -> bool {
        self.runs.values().any(|run| matches!(run, Run::Running))
    }

    pub fn handle(&mut self, event: Event, now: Timestamp, out: &mut Vec<Effect>) {
        match event {
            // An order from a later release has no body here.
            Event::Order(order) => order.body.into_iter().for_each(|body| self.on_order(body, now, out)),
            Event::Disconnected => self.welcomed = false,
            Event::Opened(key) => self.on_opened(key, out),
            Event::ModesRead(read) => self.boots.on_modes_read(read, out),
            Event::ModesSet { failure } => self.boots.on_modes_set(failure, out),
            Event::RebootFailed(news) => self.boots.on_reboot_news(news, out),
            Event::Tick => self.on_tick(now, out),
            Event::AccountFound(key) => self.on_account_found(key, out),
            Event::HookEnded(ended) => {
                if self.hooks.on_ended(&ended, out) && self.welcomed {
                    out.push(Effect::ReportHook(ended));
                }
            }
            Event::Ended(outcome) => match outcome.key.and_then(|key| self.runs.get(&key)) {
                Some(Run::Unstarted { .. } | Run::Running) => self.end(outcome, out),
                Some(Run::Ended(_)) | None => {}
            },
        }
    }

    fn on_order(&mut self, order: Body, now: Timestamp, out: &mut Vec<Effect>) {
        match order {
            Body::Welcome(welcome) => self.on_welcome(welcome, out),
            Body::Refused(failure) => self.hang_up(format!("the controller refused this node: {failure}"), out),
            _ if !self.welcomed => {}
            Body::Describe(node) => out.push(Effect::Describe(node)),
            Body::ReadModes(order) => self.boots.on_read_order(order, out),
            Body::Reboot(order) if order.boot_id == self.boot_id => self.boots.on_reboot_order(order, out),
            Body::Reboot(_) => {}
            Body::Stage(stage) => out.push(Effect::Stage(stage.into())),
            Body::Launch(launch) => self.on_launch(launch, out),
            Body::Grant(grant) => self.on_grant(grant, now),
            Body::Terminate(order) => self.on_terminate(order, now, out),
            Body::Signal(order) => self.control(order.key, Control::Signal(order), out),
            Body::Suspend(key) => self.control(Some(key), Control::Suspend, out),
            Body::Resume(key) => self.control(Some(key), Control::Resume, out),
            Body::Notify(order) => self.control(order.key, Control::Notify(order), out),
            Body::Forget(key) => self.on_forget(key, out),
            // The agent itself sees to a restart, and to questions.
            Body::Alive(_) | Body::Restart(_) | Body::Inspect(_) => {}
            Body::RunHook(order) => self.hooks.on_order(order, out),
            Body::ForgetHook(key) => self.hooks.forget(key),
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
        self.hooks.is_serial = welcome.hooks.as_ref().is_some_and(|hooks| hooks.serial);
        out.push(Effect::Configure(welcome));
        if !std::mem::replace(&mut self.welcomed, true) {
            out.extend(self.runs.values().filter_map(|run| match run {
                Run::Ended(outcome) => Some(Effect::Report(Outcome::clone(outcome))),
                Run::Unstarted { .. } | Run::Running => None,
            }));
            out.extend(self.hooks.ended().cloned().map(Effect::ReportHook));
        }
    }

    fn hang_up(&mut self, reason: String, out: &mut Vec<Effect>) {
        self.welcomed = false;
        out.push(Effect::HangUp(reason));
    }

    fn on_launch(&mut self, launch: Launch, out: &mut Vec<Effect>) {
        let (Some(key), Some(owner)) = (launch.key, &launch.owner) else { return };
        if launch.boot_id == self.boot_id && !self.runs.contains_key(&key) {
            out.push(look_up(key, owner));
            self.runs.insert(key, Run::Unstarted { work: Work::Script(launch.into()), deferred: Vec::new() });
        }
    }

    fn on_grant(&mut self, grant: Grant, now: Timestamp) {
        let (Some(key), Some(_)) = (grant.key, &grant.owner) else { return };
        if grant.boot_id == self.boot_id {
            let deadline = Some(now + Timestamp::from(grant.open_seconds));
            let work = Work::Offered(grant.into(), deadline);
            self.runs.entry(key).or_insert(Run::Unstarted { work, deferred: Vec::new() });
        }
    }

    fn on_opened(&mut self, key: RunKey, out: &mut Vec<Effect>) {
        if let Some(Run::Unstarted { work, .. }) = self.runs.get_mut(&key)
            && let Work::Offered(grant, _) = work
        {
            out.extend(grant.owner.as_ref().map(|owner| look_up(key, owner)));
            *work = Work::Step(std::mem::take(grant));
        }
    }

    fn on_tick(&mut self, now: Timestamp, out: &mut Vec<Effect>) {
        let mut overdue = Vec::new();
        for (&key, run) in &mut self.runs {
            let Run::Unstarted { work: Work::Offered(grant, deadline), deferred } = run else { continue };
            let last = deferred.iter().rfind(|control| matches!(control, Control::Suspend | Control::Resume));
            if last == Some(&Control::Suspend) {
                *deadline = None;
            } else if *deadline.get_or_insert(now + Timestamp::from(grant.open_seconds)) < now {
                overdue.push(key);
            }
        }
        for key in overdue {
            let exit = Some(Exit { code: 0, signal: signal::KILL });
            self.end(Outcome { key: Some(key), exit, end_time: now, abandoned: true, ..Outcome::default() }, out);
        }
    }

    fn on_account_found(&mut self, key: RunKey, out: &mut Vec<Effect>) {
        let Some(run) = self.runs.get_mut(&key) else { return };
        let (start, deferred) = match std::mem::replace(run, Run::Running) {
            Run::Unstarted { work: Work::Script(launch), deferred } => (Effect::Start(launch), deferred),
            Run::Unstarted { work: Work::Step(grant), deferred } => (Effect::StartStep(grant), deferred),
            unchanged => return *run = unchanged,
        };
        out.push(start);
        out.extend(deferred.into_iter().map(|control| Effect::Control(key, control)));
    }

    fn on_terminate(&mut self, order: Terminate, now: Timestamp, out: &mut Vec<Effect>) {
        let Some(key) = order.key else { return };
        let unstarted = Outcome { key: Some(key), end_time: now, ..Outcome::default() };
        match self.runs.get(&key) {
            None => self.end(Outcome { lost: true, ..unstarted }, out),
            Some(Run::Unstarted { .. }) => {
                let signal = if order.immediately { signal::KILL } else { signal::TERM };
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
            Some(Run::Unstarted { deferred, .. }) => {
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

fn look_up(key: RunKey, owner: &Identity) -> Effect {
    Effect::LookUp { key, uid: owner.uid, gid: owner.gid }
}
