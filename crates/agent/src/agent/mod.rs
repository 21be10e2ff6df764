//! The event loop: it turns what happens into events for `node`.

mod effects;
mod findings;

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::iter::Cycle;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use drover_model::Inability;
use drover_net::Credentials;
use drover_node::{Event, Node};
use drover_supervisor::{Zygote, now};
use drover_wire::ClusterDir;
use drover_wire::agent::{HookEnded, Open, Order, Outcome, Register, Report, RunKey, Welcome, open, order, report};
use rustix::io::Errno;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, Interval, MissedTickBehavior};
use tracing::{info, warn};

use crate::accounts::{Accounts, Answer, Owner};
use crate::boots::Boots;
use crate::commands::Upstream;
use crate::hooks::Hooks;
use crate::inspection::Inspector;
use crate::link::{Change, Link};
use crate::runs::{News, Runs};
use crate::self_test::{SelfTester, is_probe};
use crate::staging::Staging;
use crate::streams::{Caller, Lobby, Verdict, Waiting, port};
use crate::{Arrival, commands, containment, hardware};

/// Senders wait while this many messages are unread.
const INBOX_MESSAGES: usize = 1024;

/// What the agent's other tasks tell it.
pub enum Message {
    Account(Owner, Answer),
    Supervisor(Box<News>),
    Stream(Box<Waiting>),
    StreamOverdue,
    Staging(report::Body),
    Inspected(Box<drover_wire::inspect::Answer>),
    /// Why this agent cannot become the installed binary.
    NotRestarted(String),
    Boot(Box<Event>),
    HookEnded(HookEnded),
    HooksMissing(Vec<Inability>),
}

pub struct Agent<'a> {
    dir: &'a ClusterDir,
    spool: PathBuf,
    zygote: &'a Zygote,
    node: Node,
    runs: Runs<'a>,
    accounts: Accounts,
    boots: Boots,
    hooks: Hooks,
    lobby: Lobby,
    staging: Staging,
    inspector: Inspector,
    /// The commands that have taken up grants, until their supervisors start.
    launchers: HashMap<RunKey, Caller>,
    tester: SelfTester,
    /// What the controller on this connection has been told that the warden and the hooks cannot do.
    unenforced: Vec<Inability>,
    link: Link,
    /// The part of each registration that does not change.
    registration: Register,
    /// Whether a controller has accepted this node.
    in_touch: watch::Sender<bool>,
    last_complaint: String,
    heartbeat: Interval,
    /// Is 0 at each beat that may not be left out, such as the first after a welcome.
    rests: Cycle<RangeInclusive<u32>>,
    inbox: mpsc::Receiver<Message>,
    to_inbox: mpsc::Sender<Message>,
}

impl<'a> Agent<'a> {
    pub async fn start(
        dir: &'a ClusterDir,
        name: &str,
        Arrival { booted, description }: Arrival,
        credentials: Credentials,
        zygote: &'a Zygote,
    ) -> anyhow::Result<Self> {
        let boot_id = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").context("cannot read the boot id")?;
        let boot_id = boot_id.trim().to_owned();
        let (sender, inbox) = mpsc::channel(INBOX_MESSAGES);
        let hardware = hardware::detect_hardware();
        let warden = containment::warden(dir, name, hardware.gres.clone());
        let mut runs = Runs::open(dir, name, zygote, warden, sender.clone())?;
        let found = runs.adopt(&boot_id).await.context("cannot find the jobs that are already on this node")?;
        info!("the agent of {name} has started, and found {} jobs", found.len());
        if drover_sys::users::own_uid() != 0 {
            info!("without root, this agent can run only its own user's jobs");
        }
        let in_touch = watch::Sender::new(false);
        tokio::spawn(crate::renewal::keep_fresh(credentials.clone(), in_touch.subscribe()));
        let upstream = Arc::new(Upstream::new(name, credentials.clone(), in_touch.subscribe()));
        let (stream_host, stream_port) = port::listen(&dir.spool(name), upstream.clone(), sender.clone())?;
        commands::listen(dir, upstream, sender.clone())?;
        Ok(Self {
            dir,
            spool: dir.spool(name),
            zygote,
            node: Node::new(boot_id.clone(), found),
            runs,
            to_inbox: sender.clone(),
            boots: Boots::new(dir, name, sender.clone()),
            hooks: Hooks::new(dir, name, sender.clone()),
            staging: Staging::new(sender.clone()),
            inspector: Inspector::new(&dir.spool(name), !hardware.gres.is_empty(), sender.clone()),
            accounts: Accounts::new(sender),
            lobby: Lobby::default(),
            launchers: HashMap::new(),
            tester: SelfTester::default(),
            unenforced: Vec::new(),
            link: Link::new(credentials),
            registration: Register {
                boot_id,
                booted,
                description,
                instance: RandomState::new().hash_one(name).max(1),
                hardware: Some(hardware),
                start_time: now(),
                stream_host,
                stream_port: stream_port.into(),
                ..Register::default()
            },
            in_touch,
            last_complaint: String::new(),
            heartbeat: every(Welcome::default().heartbeat_period()),
            rests: (0..=0).cycle(),
            inbox,
        })
    }

    /// Serves until it is told to stop, and says whether it leaves no job running.
    pub async fn serve(mut self) -> anyhow::Result<bool> {
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let (zygote, mut child_changed) = (self.zygote, signal(SignalKind::child())?);
        let zygote_gone = async { while !zygote.has_gone() && child_changed.recv().await.is_some() {} };
        // Made once, so that each turn of the loop does not register it anew.
        let mut stop = std::pin::pin!(async {
            tokio::select! {
                _ = terminate.recv() => Ok(()),
                _ = interrupt.recv() => Ok(()),
                () = zygote_gone => bail!("the process that starts jobs was killed; start this agent again"),
            }
        });
        self.test_first().await;
        loop {
            let watches_gpus = self.inspector.gpus.has_gpus() && self.node.is_running_anything();
            // The link comes last, so that it sends all the outcomes that are ready together.
            tokio::select! {
                biased;
                stopped = &mut stop => break stopped?,
                _ = self.heartbeat.tick() => self.on_heartbeat(),
                () = self.inspector.gpus.look(self.runs.warden.sample_interval()), if watches_gpus => {}
                Some(message) = self.inbox.recv() => self.on_message(message),
                change = self.link.next() => self.on_link_change(change),
            }
            self.admit_streams();
        }
        self.runs.dismiss_idle(Duration::ZERO);
        let is_idle = !self.node.is_running_anything();
        info!("the agent stops{}", if is_idle { "" } else { "; its jobs go on, and the next agent will find them" });
        Ok(is_idle)
    }

    fn on_heartbeat(&mut self) {
        self.runs.tidy();
        self.inspector.tidy();
        self.hooks.look_for_missing();
        self.staging.tidy(*self.in_touch.borrow());
        self.handle(Event::Tick);
        self.test_if_due();
        // A stage must stop soon after the controller is lost, so its node never rests.
        if self.rests.next() != Some(0) && !self.link.awaits_answer() && self.staging.is_idle() {
            return;
        }
        if self.link.count_heartbeat() {
            self.hang_up("the controller has stopped answering".to_owned());
        } else {
            self.link.queue(&Report { body: Some(report::Body::Load(hardware::load(&self.spool))) });
        }
    }

    fn on_message(&mut self, message: Message) {
        match message {
            Message::Supervisor(news) => self.runs.hear(*news).into_iter().for_each(|outcome| self.on_outcome(outcome)),
            Message::Boot(event) => self.handle(*event),
            Message::Stream(waiting) => self.lobby.waiting.push(*waiting),
            // Streams are looked at after every message.
            Message::StreamOverdue => {}
            Message::NotRestarted(why) => {
                warn!("cannot restart: {why}");
                self.link.queue(&Report { body: Some(report::Body::NotRestarted(why)) });
            }
            Message::Inspected(answer) => self.link.queue(&Report { body: Some(report::Body::Inspected(*answer)) }),
            Message::HookEnded(ended) => self.handle(Event::HookEnded(ended)),
            Message::HooksMissing(missing) => {
                self.hooks.note_missing(missing);
                self.note_unenforced();
            }
            Message::Staging(news) => {
                self.staging.remember(&news);
                self.link.queue(&Report { body: Some(news) });
            }
            Message::Account(owner, answer) => {
                let too_slow = matches!(answer, Answer::TooSlow);
                for key in self.accounts.learn(owner, answer) {
                    let event = if too_slow {
                        let (stage, remedy) = (format!("look up user {}", owner.0), "Check its directory service");
                        Event::Ended(self.runs.node_fault(key, &stage, &Errno::TIMEDOUT.into(), remedy))
                    } else {
                        Event::AccountFound(key)
                    };
                    self.handle(event);
                }
            }
        }
    }

    fn on_outcome(&mut self, mut outcome: Outcome) {
        if !outcome.key.is_some_and(is_probe) {
            if outcome.failure.is_some() && !outcome.node_at_fault {
                self.tester.suspect();
            }
            if outcome.node_at_fault {
                self.runs.warden.review();
                self.note_unenforced();
            }
            if let Some((key, usage)) = outcome.key.zip(outcome.usage.as_mut()) {
                usage.gpus = self.inspector.gpus.used_by(key);
            }
            self.handle(Event::Ended(outcome));
        } else if self.tester.on_outcome(outcome, &mut self.runs) {
            self.report_findings();
        }
    }

    /// Passes on or refuses each stream that need wait no longer.
    fn admit_streams(&mut self) {
        let mut position = 0;
        while let Some(waiting) = self.lobby.waiting.get(position) {
            let key = waiting.caller.key();
            match self.lobby.judge(waiting, self.node.standing(key)) {
                Verdict::Wait => position += 1,
                Verdict::Join => {
                    self.runs.join(self.lobby.waiting.remove(position).caller, self.inspector.gpus.used_by(key))
                }
                Verdict::Refuse(failure) => self.lobby.waiting.remove(position).caller.refuse(failure),
                Verdict::Over(outcome) => self.lobby.waiting.remove(position).caller.tell(&outcome),
                Verdict::Start => {
                    self.launchers.insert(key, self.lobby.waiting.remove(position).caller);
                    self.handle(Event::Opened(key));
                    // An earlier one may have waited for this.
                    position = 0;
                }
            }
        }
    }

    fn on_link_change(&mut self, change: Change) {
        match change {
            Change::Connected => {
                self.unenforced.clear();
                self.registration.unchecked = self.node.is_unchecked();
                let (runs, load) = (self.node.runs().collect(), Some(hardware::load(&self.spool)));
                let register =
                    Register { runs, load, self_test: Some(self.tester.findings.clone()), ..self.registration.clone() };
                self.link.queue(&Open { purpose: Some(open::Purpose::Register(register)) });
            }
            Change::Order(Order { body: Some(order::Body::Restart(release)) }) => self.restart(release),
            Change::Order(Order { body: Some(order::Body::Inspect(question)) }) => {
                self.inspector.ask(question, &self.runs.warden)
            }
            Change::Order(order) => self.handle(Event::Order(order)),
            Change::Broken(error) => self.hang_up(format!("lost the controller: {error}")),
        }
    }

    fn restart(&self, release: String) {
        info!("asked to become Drover {release:?}");
        let (link, inbox) = (self.dir.bin().join("drover"), self.to_inbox.clone());
        tokio::task::spawn_blocking(move || {
            if let Err(why) = drover_sys::successor::appoint(&link, &release) {
                drop(inbox.blocking_send(Message::NotRestarted(why)));
            }
        });
    }

    fn hang_up(&mut self, reason: String) {
        if reason != self.last_complaint {
            warn!("{reason}");
            self.last_complaint = reason;
        }
        self.link.redial();
        self.in_touch.send_if_modified(|in_touch| std::mem::replace(in_touch, false));
        self.handle(Event::Disconnected);
    }
}

fn every(period: Duration) -> Interval {
    let mut interval = tokio::time::interval_at(Instant::now() + period, period);
    interval.set_missed_tick_behavior(MissedTickBehavior::Delay);
    interval
}
