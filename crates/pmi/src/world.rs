//! Which rank is on which node.

use std::collections::BTreeSet;

use drover_model::text::mpi::MpiKind;
use prost::Message as _;

use crate::mail::Malformed;
use crate::protocol::{Block, Offer, Setup};

const MAX_RANKS: u64 = 1 << 24;

/// The tasks that one supervisor runs.
pub struct Place<'a> {
    pub node: &'a str,
    /// Anything that is the same for the nodes of one machine.
    pub machine: &'a str,
    pub ranks: Vec<u32>,
}

/// A `Setup` that has been checked.
#[derive(Clone, Debug)]
pub struct World {
    setup: Setup,
    size: u32,
}

impl World {
    /// Together, the ranks must count from 0. `None` if nothing is to be offered.
    pub fn new<'a>(kind: MpiKind, name: String, nodes: impl IntoIterator<Item = Place<'a>>) -> Option<Self> {
        let (offer, pmix_version) = match kind {
            MpiKind::Any => (Offer::Any, 0),
            MpiKind::None => return None,
            MpiKind::Pmi2 => (Offer::Pmi2, 0),
            MpiKind::Pmix(version) => (Offer::Pmix, version),
        };
        let (mut names, mut seen, mut places) = (Vec::new(), BTreeSet::new(), Vec::new());
        let (mut machines, mut shares_machine) = (BTreeSet::new(), false);
        for (position, Place { node, machine, ranks }) in (0u32..).zip(nodes) {
            // Two components of a step may be on one node, where each has its own server.
            names.push(if seen.insert(node) { node.to_owned() } else { format!("{node}-part{position}") });
            shares_machine |= !machines.insert(machine);
            places.extend(ranks.into_iter().map(|rank| (rank, position)));
        }
        places.sort_unstable();
        let mut blocks: Vec<Block> = Vec::new();
        for run in places.chunk_by(|left, right| left.1 == right.1) {
            let (node, ranks_each) = (run[0].1, run.len() as u32);
            match blocks.last_mut() {
                Some(last) if last.first_node + last.node_count == node && last.ranks_each == ranks_each => {
                    last.node_count += 1;
                }
                _ => blocks.push(Block { first_node: node, node_count: 1, ranks_each }),
            }
        }
        Self::check(Setup { offer: offer.into(), pmix_version, name, nodes: names, blocks, node: 0, shares_machine })
            .ok()
    }

    pub fn check(setup: Setup) -> Result<Self, Malformed> {
        let (nodes, mut size) = (setup.nodes.len() as u64, 0u64);
        for block in &setup.blocks {
            let ranks = u64::from(block.node_count) * u64::from(block.ranks_each);
            size = size.saturating_add(ranks);
            if ranks == 0 || u64::from(block.first_node) + u64::from(block.node_count) > nodes {
                return Err(Malformed);
            }
        }
        let is_word = |text: &String| {
            (1..=200).contains(&text.len())
                && text.bytes().all(|byte| byte.is_ascii_graphic() && !b",;=".contains(&byte))
        };
        let named = is_word(&setup.name) && !setup.nodes.iter().any(|node| node.contains([',', '\0']));
        let valid = named && (1..=MAX_RANKS).contains(&size) && u64::from(setup.node) < nodes;
        if valid { Ok(Self { setup, size: size as u32 }) } else { Err(Malformed) }
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        Self::check(Setup::decode(bytes).map_err(|_| Malformed)?)
    }

    /// What the launch on the node at `position` carries.
    pub fn encode_for(&self, position: usize) -> Vec<u8> {
        // Protobuf merges messages that lie end to end.
        [self.setup.encode_to_vec(), Setup { node: position as u32, ..Setup::default() }.encode_to_vec()].concat()
    }

    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    pub fn size(&self) -> u32 {
        self.size
    }

    /// The name of the node that this was sent to.
    pub fn node_name(&self) -> &str {
        &self.setup.nodes[self.setup.node as usize]
    }

    /// The position of each rank's node.
    pub fn places(&self) -> impl Iterator<Item = u32> {
        self.setup.blocks.iter().flat_map(|block| {
            let nodes = block.first_node..block.first_node + block.node_count;
            nodes.flat_map(|node| std::iter::repeat_n(node, block.ranks_each as usize))
        })
    }

    /// Ascending.
    pub fn local_ranks(&self) -> Vec<u32> {
        (0..).zip(self.places()).filter(|&(_, node)| node == self.setup.node).map(|(rank, _)| rank).collect()
    }

    /// The value of `PMI_process_mapping`, if it can be said in `max_bytes`.
    pub fn process_mapping(&self, max_bytes: usize) -> Option<String> {
        let blocks = &self.setup.blocks;
        let write = |blocks: &[Block]| {
            let each = blocks.iter().map(|b| format!(",({},{},{})", b.first_node, b.node_count, b.ranks_each));
            Some(format!("(vector{})", each.collect::<String>())).filter(|text| text.len() <= max_bytes)
        };
        // Readers start again at the first block until every rank has a place.
        let repeats = |&period: &usize| {
            let Some((last, body)) = blocks.split_last() else { return false };
            let whole = blocks[body.len() % period];
            body.iter().skip(period).zip(blocks).all(|(later, earlier)| later == earlier)
                && last.node_count <= whole.node_count
                && Block { node_count: whole.node_count, ..*last } == whole
        };
        write(blocks).or_else(|| write(&blocks[..(1..blocks.len().min(max_bytes / 8)).find(repeats)?]))
    }
}
