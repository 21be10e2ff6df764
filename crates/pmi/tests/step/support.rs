use std::collections::BTreeMap;
use std::time::Duration;

use drover_model::text::mpi::MpiKind;
use drover_pmi::protocol::message::Body;
use drover_pmi::{Effect, Hub, HubEffect, Inbox, Place, Server, Verdict, World, encode};

pub const INIT: &str = "cmd=init pmi_version=1 pmi_subversion=1";

/// Each inner slice holds the ranks of a node.
pub fn world(nodes: &[&[u32]]) -> World {
    let names: Vec<String> = (1..=nodes.len()).map(|number| format!("n{number}")).collect();
    let places = names.iter().zip(nodes).map(|(node, ranks)| Place { node, machine: node, ranks: ranks.to_vec() });
    World::new(MpiKind::Pmi2, "step".to_owned(), places).expect("it has ranks")
}

/// In PMI-2's spelling.
pub fn counted(command: &str) -> String {
    if command.is_empty() { String::new() } else { format!("{:<6}{command}", command.len()) }
}

pub struct Step {
    pub hub: Hub,
    servers: Vec<Server>,
    places: Vec<u32>,
    heard: BTreeMap<u64, Vec<u8>>,
    now: Duration,
    pub to_pmix: Vec<(u32, Body)>,
    pub warnings: Vec<String>,
    pub verdict: Option<Verdict>,
}

impl Step {
    pub fn new(nodes: &[&[u32]], tolerates_deaths: bool) -> Self {
        let world = world(nodes);
        let server = |position| Server::new(World::decode(&world.encode_for(position)).expect("it was checked"));
        let mut servers: Vec<Server> = (0..nodes.len()).map(server).collect();
        let places: Vec<u32> = world.places().collect();
        (0u32..).zip(&places).for_each(|(rank, &node)| servers[node as usize].on_connected(rank.into(), Some(rank)));
        let (hub, heard, now) = (Hub::new(world, tolerates_deaths), BTreeMap::new(), Duration::ZERO);
        Self { hub, servers, places, heard, now, to_pmix: Vec::new(), warnings: Vec::new(), verdict: None }
    }

    pub fn joined(nodes: &[&[u32]]) -> Self {
        let mut step = Self::new(nodes, false);
        (0..step.places.len() as u32).for_each(|rank| drop(step.ask(rank, INIT)));
        step
    }

    fn server(&mut self, rank: u32) -> &mut Server {
        &mut self.servers[self.places[rank as usize] as usize]
    }

    pub fn reconnect_by_port(&mut self, rank: u32) {
        self.server(rank).on_connected(rank.into(), None);
    }

    pub fn ask(&mut self, rank: u32, line: &str) -> String {
        self.write(rank, format!("{line}\n").as_bytes());
        self.heard(rank)
    }

    pub fn write(&mut self, rank: u32, bytes: &[u8]) {
        self.server(rank).on_bytes(rank.into(), bytes);
        self.settle();
    }

    pub fn heard(&mut self, rank: u32) -> String {
        String::from_utf8_lossy(&self.heard.remove(&rank.into()).unwrap_or_default()).trim_end().to_owned()
    }

    pub fn pmix_says(&mut self, node: usize, body: Body) {
        encode(true, body).chunks(3).for_each(|piece| self.hub.on_bytes(node, piece, self.now));
        self.settle();
    }

    pub fn end(&mut self, rank: u32, code: u8) {
        self.server(rank).on_closed(rank.into());
        self.hub.on_task_ended(rank, code, self.now);
    }

    /// The hub is woken only when it asks to be.
    pub fn pass(&mut self, seconds: u64) {
        let end = self.now + Duration::from_secs(seconds);
        while let Some(deadline) = self.hub.deadline().filter(|&deadline| deadline <= end) {
            self.now = self.now.max(deadline);
            self.hub.on_time(self.now);
        }
        self.now = end;
        self.settle();
    }

    fn settle(&mut self) {
        loop {
            for (node, server) in self.servers.iter_mut().enumerate() {
                for effect in server.take_effects() {
                    match effect {
                        Effect::Write(client, bytes) => self.heard.entry(client).or_default().extend(bytes),
                        Effect::Close(client) => self.heard.entry(client).or_default().extend(b"closed"),
                        Effect::ToHub(body) => self.hub.on_bytes(node, &encode(false, body), self.now),
                    }
                }
            }
            let effects = self.hub.take_effects();
            if effects.is_empty() {
                return;
            }
            for effect in effects {
                match effect {
                    HubEffect::Send(nodes, bytes) => nodes.into_iter().for_each(|node| self.deliver(node, &bytes)),
                    HubEffect::Warn(line) => self.warnings.push(line),
                    HubEffect::EndStep(verdict) => assert_eq!(self.verdict.replace(verdict), None),
                }
            }
        }
    }

    fn deliver(&mut self, node: u32, bytes: &[u8]) {
        for message in Inbox::default().feed(bytes).expect("the hub made it") {
            let body = message.body.expect("the hub made it");
            if message.pmix { self.to_pmix.push((node, body)) } else { self.servers[node as usize].on_message(body) }
        }
    }
}
