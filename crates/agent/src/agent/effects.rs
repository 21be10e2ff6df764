//! Handing an event to `node`, and carrying out what it asks for.

use std::collections::VecDeque;

use drover_model::BATCH_STEP;
use drover_node::{Effect, Event, Standing};
use drover_supervisor::now;
use drover_wire::agent::{Grant, Report, Welcome, report};
use tracing::{info, warn};

use super::{Agent, every};
use crate::configuration;

impl Agent<'_> {
    pub(super) fn handle(&mut self, event: Event) {
        let mut events = VecDeque::from([event]);
        let mut effects = Vec::new();
        while let Some(event) = events.pop_front() {
            self.node.handle(event, now(), &mut effects);
            events.extend(effects.drain(..).filter_map(|effect| self.carry_out(effect)));
        }
        let node = &self.node;
        for (key, launcher) in self.launchers.extract_if(|&key, _| node.standing(key) != Standing::Preparing) {
            if let Standing::Ended(outcome) = node.standing(key) {
                launcher.tell(outcome);
            }
        }
    }

    /// Returns the event that follows at once, if there is one.
    fn carry_out(&mut self, effect: Effect) -> Option<Event> {
        match effect {
            Effect::Configure(welcome) => self.configure(welcome),
            Effect::Describe(node) => {
                self.runs.warden.describe(node);
                self.note_unenforced();
            }
            Effect::Stage(stage) => {
                self.staging
                    .begin(*stage)
                    .into_iter()
                    .for_each(|answer| self.link.queue(&Report { body: Some(answer) }));
            }
            Effect::HangUp(reason) => self.hang_up(reason),
            Effect::LookUp { key, uid, gid } => {
                return self.accounts.ask((uid, gid), key).then_some(Event::AccountFound(key));
            }
            Effect::Start(launch) => {
                self.inspector.watch(launch.key.unwrap_or_default(), launch.share.as_ref(), &self.runs.warden);
                let account = launch.owner.as_ref().and_then(|owner| self.accounts.get((owner.uid, owner.gid)));
                return self.runs.start(*launch, account).err().map(|outcome| Event::Ended(*outcome));
            }
            Effect::StartStep(grant) => return self.start_step(*grant),
            Effect::Control(key, control) => self.runs.control(key, control),
            Effect::Report(outcome) => {
                if outcome.key.is_some_and(|key| key.step != BATCH_STEP) {
                    self.lobby.remember(&outcome);
                }
                self.link.queue(&Report { body: Some(report::Body::Ended(outcome)) });
            }
            Effect::ReadModes(order) => self.boots.read_modes(order),
            Effect::SetModes { modes, seconds } => self.boots.set_modes(modes, seconds),
            Effect::Reboot(order) => self.boots.reboot(order),
            Effect::TellOfBoot(body) => self.link.queue(&Report { body: Some(body) }),
            Effect::RunHook(order) => return self.hooks.run(order).map(Event::HookEnded),
            Effect::ReportHook(ended) => self.link.queue(&Report { body: Some(report::Body::HookEnded(ended)) }),
            Effect::Release(key) => {
                self.inspector.gpus.forget(key);
                self.runs.release(key);
            }
        }
        None
    }

    fn start_step(&mut self, grant: Grant) -> Option<Event> {
        let key = grant.key.unwrap_or_default();
        self.inspector.watch(key, grant.share.as_ref(), &self.runs.warden);
        let account = grant.owner.as_ref().and_then(|owner| self.accounts.get((owner.uid, owner.gid)));
        let mut launcher = self.launchers.remove(&key);
        let started = self.runs.start_step(grant, &mut launcher, account);
        self.launchers.extend(launcher.map(|launcher| (key, launcher)));
        started.err().map(|outcome| Event::Ended(*outcome))
    }

    fn configure(&mut self, welcome: Welcome) {
        if self.link.note_welcome(&welcome) {
            info!("registered with the cluster {:?}, at epoch {}", welcome.cluster, welcome.epoch);
            self.in_touch.send_replace(true);
            self.last_complaint.clear();
        }
        // The controller now knows of this boot.
        self.registration.booted = false;
        if let Err(error) = configuration::install(self.dir, &welcome.files) {
            warn!("jobs will find an old configuration, or none: {error:#}");
        }
        self.heartbeat = every(welcome.heartbeat_period());
        self.rests = (0..=welcome.spare_beats).cycle();
        self.hooks.configure(&welcome);
        self.runs.configure(self.dir, welcome);
        self.note_unenforced();
    }
}
