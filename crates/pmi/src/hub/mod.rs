//! srun's part: it joins the nodes' fences, routes their questions, and keeps the published names.

mod fences;
mod watch;

use std::collections::BTreeMap;
use std::time::Duration;

use self::fences::Fences;
use self::watch::Watch;
use crate::mail::{Inbox, encode};
use crate::protocol::message::Body;
use crate::protocol::{Fence, Fetch, Naming, NamingVerb, Offer};
use crate::table::Table;
use crate::world::World;

const MAX_QUOTED_CHARS: usize = 1000;

#[derive(Debug, PartialEq, Eq)]
pub enum HubEffect {
    /// The same bytes for the nodes at these positions.
    Send(Vec<u32>, Vec<u8>),
    Warn(String),
    /// It comes at most once.
    EndStep(Verdict),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Verdict {
    pub why: String,
    /// For srun to exit with.
    pub code: u8,
}

/// Times are counted from any one moment.
pub struct Hub {
    world: World,
    /// The position of each rank's node.
    places: Vec<u32>,
    inboxes: Vec<Inbox>,
    fences: Fences,
    /// The rank that each unanswered fetch is about, by asker and serial.
    fetches: BTreeMap<(u32, u64), u32>,
    names: Table,
    watch: Watch,
    has_ended: bool,
    effects: Vec<HubEffect>,
}

impl Hub {
    /// With `tolerates_deaths`, a rank that fails ends the step only if the others are known to wait for it.
    pub fn new(world: World, tolerates_deaths: bool) -> Self {
        Self {
            places: world.places().collect(),
            inboxes: world.setup().nodes.iter().map(|_| Inbox::default()).collect(),
            fences: Fences::default(),
            fetches: BTreeMap::new(),
            names: Table::default(),
            watch: Watch::new(world.size(), tolerates_deaths),
            has_ended: false,
            effects: Vec::new(),
            world,
        }
    }

    pub fn world(&self) -> &World {
        &self.world
    }

    pub fn take_effects(&mut self) -> Vec<HubEffect> {
        std::mem::take(&mut self.effects)
    }

    pub fn on_bytes(&mut self, position: usize, bytes: &[u8], now: Duration) {
        let Some(inbox) = self.inboxes.get_mut(position) else { return };
        match inbox.feed(bytes) {
            Ok(messages) => {
                for message in messages {
                    message.body.into_iter().for_each(|body| self.on_message(position as u32, message.pmix, body, now));
                }
            }
            Err(malformed) => self.fail(position as u32, &malformed.to_string()),
        }
    }

    /// `code` is as a shell would report it.
    pub fn on_task_ended(&mut self, rank: u32, code: u8, now: Duration) {
        self.watch.on_ended(rank, code, now);
    }

    /// When to call [`Self::on_time`].
    pub fn deadline(&self) -> Option<Duration> {
        self.watch.deadline().filter(|_| !self.has_ended)
    }

    pub fn on_time(&mut self, now: Duration) {
        if self.deadline().is_none_or(|deadline| now < deadline) {
            return;
        }
        let is_awaited = |rank: u32| {
            self.fences.awaits(rank, self.places[rank as usize]) || self.fetches.values().any(|&about| about == rank)
        };
        if let Some(loss) = self.watch.find_loss(now, is_awaited) {
            let why = format!("{} {}", self.task(loss.rank), loss.what);
            return self.end(why, loss.code);
        }
        if let Some(rank) = self.watch.find_leaver(now) {
            let what = "exited without calling MPI_Finalize. If the other ranks wait for it, they will wait for ever";
            self.effects.push(HubEffect::Warn(format!("{} {what}", self.task(rank))));
        }
        self.effects.extend(self.watch.find_latecomers(now).map(HubEffect::Warn));
    }

    fn on_message(&mut self, node: u32, pmix: bool, body: Body, now: Duration) {
        match body {
            Body::Joined(rank) => self.watch.on_joined(rank, now),
            Body::Finalized(rank) => self.watch.on_finalized(rank),
            Body::Waiting(_) => self.fences.announce(pmix, &self.places),
            Body::Fence(fence) => self.on_fence(node, pmix, fence),
            Body::Abort(abort) => {
                let quoted = quote(&abort.text);
                let colon = if quoted.is_empty() { "" } else { ": " };
                let why = format!("{} called MPI_Abort with code {}{colon}{quoted}", self.task(abort.rank), abort.code);
                // The task may be a shell, which is to outlive its programs. A lone rank exits by itself.
                if self.world.size() == 1 && self.world.setup().offer() == Offer::Any {
                    return self.effects.push(HubEffect::Warn(why));
                }
                // Only the low byte survives an exit, and a failure must not come out as 0.
                self.end(why, if abort.code == 0 { 0 } else { (abort.code as u8).max(1) });
            }
            Body::Failure(failure) => self.fail(node, &format!("{}. {}", failure.cause, failure.remedy)),
            Body::Fetch(fetch) => match self.places.get(fetch.rank as usize) {
                Some(&holder) => {
                    self.fetches.insert((node, fetch.serial), fetch.rank);
                    self.send(holder, pmix, Body::Fetch(Fetch { asker: node, ..fetch }));
                }
                None => self.send(node, pmix, Body::Fetched(fetch)),
            },
            Body::Fetched(fetch) => {
                self.fetches.remove(&(fetch.asker, fetch.serial));
                self.send(fetch.asker, pmix, Body::Fetched(fetch));
            }
            Body::Naming(question) => {
                let port = self.name(&question);
                self.send(node, pmix, Body::Naming(Naming { port, ..question }));
            }
            Body::Setup(_) | Body::Loaded(_) => {}
        }
    }

    fn on_fence(&mut self, node: u32, pmix: bool, fence: Fence) {
        match self.fences.enter(node, pmix, &fence.ranks, fence.data, &self.places) {
            Ok(Some((nodes, data))) => {
                self.effects
                    .push(HubEffect::Send(nodes, encode(pmix, Body::Fence(Fence { ranks: fence.ranks, data }))));
            }
            Ok(None) => {}
            Err(why) => self.fail(node, why),
        }
    }

    fn name(&mut self, question: &Naming) -> Option<Vec<u8>> {
        let known = self.names.get(&question.service).map(<[u8]>::to_vec);
        match question.verb() {
            NamingVerb::Lookup => known,
            NamingVerb::Unpublish => self.names.remove(&question.service),
            NamingVerb::Publish => {
                question.port.clone().filter(|port| known.is_none() && self.names.put(&question.service, port).is_ok())
            }
        }
    }

    fn send(&mut self, node: u32, pmix: bool, body: Body) {
        if (node as usize) < self.inboxes.len() {
            self.effects.push(HubEffect::Send(vec![node], encode(pmix, body)));
        }
    }

    fn task(&self, rank: u32) -> String {
        let node = self.places.get(rank as usize).map_or("?", |&node| &self.world.setup().nodes[node as usize]);
        format!("{node}: task {rank}")
    }

    fn fail(&mut self, node: u32, text: &str) {
        let why = format!("{}: {}", self.world.setup().nodes[node as usize], quote(text));
        // A lone rank may well go on by itself, and has nobody to keep waiting.
        if self.world.size() == 1 { self.effects.push(HubEffect::Warn(why)) } else { self.end(why, 1) }
    }

    fn end(&mut self, why: String, code: u8) {
        if !std::mem::replace(&mut self.has_ended, true) {
            self.effects.push(HubEffect::EndStep(Verdict { why, code }));
        }
    }
}

/// A program's words as part of one line.
fn quote(text: &str) -> String {
    let plain = |character: char| if character.is_control() { ' ' } else { character };
    text.trim().chars().take(MAX_QUOTED_CHARS).map(plain).collect()
}
