//! A node's PMI-1 and PMI-2 server: bytes from ranks and messages from the hub in, effects out.

mod one;
mod text;
mod two;

use std::collections::{BTreeMap, BTreeSet};

use prost::Message as _;

use self::text::{Breach, Command, Reply, Version};
use crate::protocol::message::Body;
use crate::protocol::{Abort, Failure, Fence, Naming, NamingVerb, Pairs};
use crate::table::{MAX_VALUE_BYTES, Table};
use crate::world::World;

/// The caller's number for a connection, which it never uses again.
pub type ClientId = u64;

const MAPPING_KEY: &[u8] = b"PMI_process_mapping";
const NO_SPAWN: &str = "srun cannot add ranks to a step; use mpirun";
/// How many answers one client may be waiting for. Only threads of PMI-2 have more than one.
const MAX_PARKED: usize = 64;

#[derive(Debug, PartialEq)]
pub enum Effect {
    Write(ClientId, Vec<u8>),
    Close(ClientId),
    ToHub(Body),
}

#[derive(Debug, Default)]
struct Client {
    /// A client of the port says it later.
    rank: Option<u32>,
    version: Version,
    joined: bool,
    unread: Vec<u8>,
    /// The answers that it waits for, oldest first.
    parked: Vec<(Wait, Reply)>,
    /// A PMI-1 request of several lines that is being read.
    spawn: Option<one::Spawn>,
}

#[derive(Debug, PartialEq)]
enum Wait {
    Barrier,
    Ring,
    NodeAttribute(Vec<u8>),
    Naming,
}

pub struct Server {
    world: World,
    local_ranks: Vec<u32>,
    clients: BTreeMap<ClientId, Client>,
    shared: Table,
    /// What was put here since the last barrier.
    fresh: Table,
    node_attributes: Table,
    in_barrier: BTreeSet<u32>,
    effects: Vec<Effect>,
}

impl Server {
    pub fn new(world: World) -> Self {
        let mut shared = Table::default();
        // An empty value says that the mapping is unknown.
        let _ = shared.put(MAPPING_KEY, world.process_mapping(MAX_VALUE_BYTES - 1).unwrap_or_default().as_bytes());
        Self {
            local_ranks: world.local_ranks(),
            world,
            clients: BTreeMap::new(),
            shared,
            fresh: Table::default(),
            node_attributes: Table::default(),
            in_barrier: BTreeSet::new(),
            effects: Vec::new(),
        }
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    pub fn on_connected(&mut self, id: ClientId, rank: Option<u32>) {
        self.clients.insert(id, Client { rank, ..Client::default() });
    }

    pub fn on_closed(&mut self, id: ClientId) {
        self.clients.remove(&id);
    }

    pub fn on_bytes(&mut self, id: ClientId, bytes: &[u8]) {
        let Some(mut client) = self.clients.remove(&id) else { return };
        client.unread.extend_from_slice(bytes);
        if let Err(breach) = self.serve(id, &mut client) {
            if let (Some(rank), true) = (client.rank, client.joined) {
                let cause = format!("task {rank} broke the PMI protocol: {breach}");
                self.tell(Body::Failure(Failure::new(
                    cause,
                    "If its programs are to run on their own, use --mpi=none",
                )));
            }
            return self.effects.push(Effect::Close(id));
        }
        self.clients.insert(id, client);
    }

    fn serve(&mut self, id: ClientId, client: &mut Client) -> Result<(), Breach> {
        let mut start = 0;
        while let Some((command, length)) = Command::parse(client.version, &client.unread[start..])? {
            start += length;
            let reply = match client.version {
                Version::One => self.obey_one(id, client, &command)?,
                Version::Two => self.obey_two(id, client, &command)?,
            };
            self.effects.extend(reply.map(|reply| Effect::Write(id, reply.into_bytes())));
        }
        client.unread.drain(..start);
        Ok(())
    }

    pub fn on_message(&mut self, body: Body) {
        match body {
            Body::Fence(fence) => self.release(&fence.data),
            Body::Naming(answer) => self.on_naming(&answer),
            _ => {}
        }
    }

    fn tell(&mut self, body: Body) {
        self.effects.push(Effect::ToHub(body));
    }

    fn identify(&self, client: &mut Client, claimed: Option<u32>) -> Result<u32, Breach> {
        client.rank = client.rank.or(claimed).filter(|rank| self.local_ranks.binary_search(rank).is_ok());
        client.rank.ok_or("it names no rank of this node")
    }

    fn join(&mut self, client: &mut Client, rank: u32) {
        if !std::mem::replace(&mut client.joined, true) {
            self.tell(Body::Joined(rank));
        }
    }

    /// The next program on an inherited socket starts afresh.
    fn finalize(&mut self, client: &mut Client, rank: u32) {
        (client.joined, client.version) = (false, Version::One);
        self.tell(Body::Finalized(rank));
    }

    fn abort(&mut self, rank: u32, command: &Command) {
        let text = command.get("message").or(command.get("msg")).unwrap_or_default();
        let code = command.number("exitcode").unwrap_or(1);
        self.tell(Body::Abort(Abort { rank, code, text: String::from_utf8_lossy(text).into_owned() }));
    }

    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<(), &'static str> {
        self.shared.put(key, value).and_then(|()| self.fresh.put(key, value))
    }

    fn enter_barrier(&mut self, rank: u32) -> Result<(), Breach> {
        if !self.in_barrier.insert(rank) {
            return Err("two of its processes are in a barrier at once");
        }
        if self.in_barrier.len() == self.local_ranks.len() {
            let data = Pairs { pairs: std::mem::take(&mut self.fresh).into_pairs() }.encode_to_vec();
            self.tell(Body::Fence(Fence { ranks: Vec::new(), data }));
        } else if self.in_barrier.len() == 1 {
            self.tell(Body::Waiting(true));
        }
        Ok(())
    }

    fn release(&mut self, data: &[u8]) {
        let pairs = Pairs::decode(data).unwrap_or_default().pairs;
        if let Err(why) = pairs.iter().try_for_each(|pair| self.shared.put(&pair.key, &pair.value)) {
            return self.tell(Body::Failure(Failure::new(why, "Use --mpi=pmix, which fetches on demand")));
        }
        self.in_barrier.clear();
        for (&id, client) in &mut self.clients {
            for (wait, reply) in client.parked.extract_if(.., |(wait, _)| matches!(wait, Wait::Barrier | Wait::Ring)) {
                let reply = match (wait, client.rank) {
                    (Wait::Ring, Some(rank)) => two::with_neighbours(reply, &self.shared, rank, self.world.size()),
                    _ => reply,
                };
                self.effects.push(Effect::Write(id, reply.done().into_bytes()));
            }
        }
    }

    fn ask_names(&mut self, client: ClientId, verb: NamingVerb, service: &[u8], command: &Command) {
        let (service, port) = (service.to_vec(), command.get("port").map(<[u8]>::to_vec));
        self.tell(Body::Naming(Naming { verb: verb.into(), client, service, port }));
    }

    fn on_naming(&mut self, answer: &Naming) {
        let Some(client) = self.clients.get_mut(&answer.client) else { return };
        let Some((_, reply)) = client.parked.extract_if(.., |(wait, _)| *wait == Wait::Naming).next() else { return };
        let reply = match (answer.verb(), &answer.port, client.version) {
            (NamingVerb::Lookup, Some(port), Version::One) => reply.found("port", Some(port)),
            // MPICH's client reads `port`, and Slurm's reads `value`.
            (NamingVerb::Lookup, Some(port), Version::Two) => reply.found("port", Some(port)).with("value", port),
            (_, Some(_), _) => reply.done(),
            (NamingVerb::Publish, None, _) => reply.refused("the name is taken or too long"),
            (_, None, _) => reply.refused("no such name"),
        };
        self.effects.push(Effect::Write(answer.client, reply.into_bytes()));
    }
}

impl Client {
    fn joined_rank(&self) -> Result<u32, Breach> {
        self.rank.filter(|_| self.joined).ok_or("it did not begin with init")
    }

    /// Keeps an answer for later, so there is none now.
    fn park(&mut self, wait: Wait, reply: Reply) -> Result<Option<Reply>, Breach> {
        self.parked.push((wait, reply));
        if self.parked.len() > MAX_PARKED { Err("it asks without waiting for answers") } else { Ok(None) }
    }
}
