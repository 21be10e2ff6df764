//! The commands of PMI-2.

use super::text::{Breach, Command, Reply};
use super::{Client, ClientId, Effect, MAPPING_KEY, NO_SPAWN, Server, Wait};
use crate::protocol::NamingVerb;
use crate::table::Table;

impl Server {
    pub(super) fn obey_two(
        &mut self,
        id: ClientId,
        client: &mut Client,
        command: &Command,
    ) -> Result<Option<Reply>, Breach> {
        let (name, reply) = (command.require("cmd")?, Reply::counted(command));
        if name == b"fullinit" {
            let rank = self.identify(client, command.number("srcid").or(command.number("pmirank")))?;
            self.join(client, rank);
            let reply = reply.with_number("rank", rank).with_number("size", self.world.size());
            let fixed = [
                ("pmi-version", "2"),
                ("pmi-subversion", "0"),
                ("appnum", "0"),
                ("debugged", "FALSE"),
                ("pmiverbose", "FALSE"),
            ];
            return Ok(Some(fixed.iter().fold(reply, |reply, (key, value)| reply.with(key, value)).done()));
        }
        let rank = client.joined_rank()?;
        Ok(Some(match name {
            b"job-getid" => reply.with("jobid", &self.world.setup().name).done(),
            b"kvs-put" => reply.result(self.put(command.require("key")?, command.require("value")?)),
            b"kvs-get" => reply.found("value", self.shared.get(command.require("key")?)),
            b"kvs-fence" => {
                self.enter_barrier(rank)?;
                return client.park(Wait::Barrier, reply);
            }
            b"ring" => {
                for side in ["ring-left", "ring-right"] {
                    self.put(&ring_key(side, rank), command.require(side)?)?;
                }
                self.enter_barrier(rank)?;
                return client.park(Wait::Ring, reply);
            }
            b"info-getjobattr" => reply.found("value", self.job_attribute(command.require("key")?)),
            b"info-getnodeattr" => match self.node_attribute(command.require("key")?) {
                None if command.is_true("wait") => {
                    return client.park(Wait::NodeAttribute(command.require("key")?.to_vec()), reply);
                }
                value => reply.found("value", value),
            },
            b"info-putnodeattr" => {
                reply.result(self.put_node_attribute(id, client, command.require("key")?, command.require("value")?))
            }
            b"name-publish" | b"name-unpublish" | b"name-lookup" => {
                let verb = match name {
                    b"name-publish" => NamingVerb::Publish,
                    b"name-unpublish" => NamingVerb::Unpublish,
                    _ => NamingVerb::Lookup,
                };
                self.ask_names(id, verb, command.require("name")?, command);
                return client.park(Wait::Naming, reply);
            }
            b"finalize" => {
                self.finalize(client, rank);
                reply.done()
            }
            b"abort" => {
                self.abort(rank, command);
                return Ok(None);
            }
            b"spawn" => reply.refused(NO_SPAWN),
            _ => reply.refused("srun does not offer this"),
        }))
    }

    fn job_attribute(&self, key: &[u8]) -> Option<Vec<u8>> {
        match key {
            MAPPING_KEY => self.shared.get(key).filter(|mapping| !mapping.is_empty()).map(<[u8]>::to_vec),
            b"universeSize" => Some(self.world.size().to_string().into_bytes()),
            b"hasNameServ" => Some(b"TRUE".to_vec()),
            _ => None,
        }
    }

    fn node_attribute(&self, key: &[u8]) -> Option<Vec<u8>> {
        match key {
            b"localRanksCount" => Some(self.local_ranks.len().to_string().into_bytes()),
            b"localRanks" => {
                Some(self.local_ranks.iter().map(u32::to_string).collect::<Vec<_>>().join(",").into_bytes())
            }
            _ => self.node_attributes.get(key).map(<[u8]>::to_vec),
        }
    }

    fn put_node_attribute(
        &mut self,
        id: ClientId,
        giver: &mut Client,
        key: &[u8],
        value: &[u8],
    ) -> Result<(), &'static str> {
        self.node_attributes.put(key, value)?;
        let awaited = Wait::NodeAttribute(key.to_vec());
        for (&id, client) in self.clients.iter_mut().chain([(&id, giver)]) {
            let answers = client.parked.extract_if(.., |(wait, _)| *wait == awaited);
            self.effects
                .extend(answers.map(|(_, reply)| Effect::Write(id, reply.found("value", Some(value)).into_bytes())));
        }
        Ok(())
    }
}

/// No client's key has a NUL in it.
fn ring_key(side: &str, rank: u32) -> Vec<u8> {
    format!("\0{side}{rank}").into_bytes()
}

/// Answers `ring` with the rank's place, and what the ranks beside it offered.
pub(super) fn with_neighbours(reply: Reply, shared: &Table, rank: u32, size: u32) -> Reply {
    let offered = |side, by: u32| shared.get(&ring_key(side, by % size)).unwrap_or_default();
    reply
        .with_number("ring-count", rank)
        .with("ring-left", offered("ring-right", rank + size - 1))
        .with("ring-right", offered("ring-left", rank + 1))
}
