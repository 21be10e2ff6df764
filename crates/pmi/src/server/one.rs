//! The commands of PMI-1, with which PMI-2 also begins.

use super::text::{Breach, Command, Reply, Version};
use super::{Client, ClientId, Effect, NO_SPAWN, Server, Wait};
use crate::protocol::NamingVerb;
use crate::table::{MAX_KEY_BYTES, MAX_VALUE_BYTES};

const MAX_NAME_BYTES: usize = 256;

/// One of a series of requests to spawn, of which only the last is answered.
#[derive(Debug, Default)]
pub(super) struct Spawn {
    number: u32,
    count: u32,
}

impl Server {
    pub(super) fn obey_one(
        &mut self,
        id: ClientId,
        client: &mut Client,
        command: &Command,
    ) -> Result<Option<Reply>, Breach> {
        if client.spawn.is_some() || command.get("mcmd").is_some() {
            return Ok(read_spawn(client, command));
        }
        let name = command.require("cmd")?;
        if name == b"initack" {
            return self.introduce(id, client, command).map(Some);
        }
        if name == b"init" {
            return self.init(client, command).map(Some);
        }
        let rank = client.joined_rank()?;
        let mut ask_names = |verb, answer| {
            self.ask_names(id, verb, command.require("service")?, command);
            client.park(Wait::Naming, Reply::line(answer))
        };
        Ok(Some(match name {
            b"publish_name" => return ask_names(NamingVerb::Publish, "publish_result"),
            b"unpublish_name" => return ask_names(NamingVerb::Unpublish, "unpublish_result"),
            b"lookup_name" => return ask_names(NamingVerb::Lookup, "lookup_result"),
            b"get_maxes" => Reply::line("maxes")
                .done()
                .with_number("kvsname_max", MAX_NAME_BYTES)
                .with_number("keylen_max", MAX_KEY_BYTES)
                .with_number("vallen_max", MAX_VALUE_BYTES),
            b"get_appnum" => Reply::line("appnum").done().with("appnum", "0"),
            b"get_universe_size" => Reply::line("universe_size").done().with_number("size", self.world.size()),
            b"get_my_kvsname" => Reply::line("my_kvsname").done().with("kvsname", &self.world.setup().name),
            b"put" => Reply::line("put_result").result(self.put(command.require("key")?, command.require("value")?)),
            b"get" => Reply::line("get_result").found("value", self.shared.get(command.require("key")?)),
            b"barrier_in" => {
                self.enter_barrier(rank)?;
                return client.park(Wait::Barrier, Reply::line("barrier_out"));
            }
            b"finalize" => {
                self.finalize(client, rank);
                Reply::line("finalize_ack").done()
            }
            b"abort" => {
                self.abort(rank, command);
                return Ok(None);
            }
            _ => return Err("it sent a command that PMI-1 does not have"),
        }))
    }

    /// Tells a client of the port what others find in their environment.
    fn introduce(&mut self, id: ClientId, client: &mut Client, command: &Command) -> Result<Reply, Breach> {
        let rank = self.identify(client, command.number("pmiid"))?;
        let set = |key, value: u32| Reply::line("set").with_number(key, value);
        let lines = [Reply::line("initack"), set("size", self.world.size()), set("rank", rank)];
        self.effects.push(Effect::Write(id, lines.map(Reply::into_bytes).concat()));
        Ok(set("debug", 0))
    }

    fn init(&mut self, client: &mut Client, command: &Command) -> Result<Reply, Breach> {
        let speaks = |version, subversion| {
            Reply::line("response_to_init").with("pmi_version", version).with("pmi_subversion", subversion)
        };
        Ok(match command.number("pmi_version") {
            Some(1) => {
                let rank = self.identify(client, None)?;
                self.join(client, rank);
                speaks("1", "1").done()
            }
            Some(2) => {
                client.version = Version::Two;
                speaks("2", "0").done()
            }
            _ => speaks("2", "0").refused("unknown version"),
        })
    }
}

fn read_spawn(client: &mut Client, line: &Command) -> Option<Reply> {
    let spawn = client.spawn.get_or_insert_default();
    spawn.number = line.number("spawnssofar").unwrap_or(spawn.number);
    spawn.count = line.number("totspawns").unwrap_or(spawn.count);
    let ended = client.spawn.take_if(|_| line.get("endcmd").is_some())?;
    (ended.number >= ended.count).then(|| Reply::line("spawn_result").refused(NO_SPAWN))
}
