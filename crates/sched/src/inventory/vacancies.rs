//! The open nodes, sorted by how much room they have, so that a one-node job never looks at one that is too full.

use std::collections::BTreeMap;

use crate::NodeIndex;
use crate::node_set::{locate, members};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Room {
    pub class: usize,
    /// The one user who may add jobs, under `--exclusive=user`.
    pub owner: Option<u32>,
    pub cores: u64,
    pub gpus: u64,
    pub memory_mib: u64,
}

impl Room {
    fn is_beside(self, other: Self) -> bool {
        (self.class, self.owner) == (other.class, other.owner)
    }
}

/// Nodes with equal room share a bitmap word, so those of another partition are passed 64 at a time.
#[derive(Clone, Debug, Default)]
pub(crate) struct Vacancies(BTreeMap<(Room, usize), u64>);

impl Vacancies {
    pub fn insert(&mut self, room: Room, node: NodeIndex) {
        let (word, bit) = locate(node);
        *self.0.entry((room, word)).or_default() |= bit;
    }

    pub fn remove(&mut self, room: Room, node: NodeIndex) {
        let (word, bit) = locate(node);
        if let Some(bits) = self.0.remove(&(room, word)).map(|bits| bits & !bit).filter(|bits| *bits != 0) {
            self.0.insert((room, word), bits);
        }
    }

    /// The node of `least`'s class and owner with the least room that is enough, of those that `allowed` (a bitmap,
    /// word by word) and `fits` accept.
    pub fn tightest(
        &self,
        least: Room,
        allowed: &impl Fn(usize) -> u64,
        fits: &impl Fn(NodeIndex) -> bool,
    ) -> Option<NodeIndex> {
        self.search(least, u64::MAX, allowed, fits)
    }

    /// Like `tightest`, but the node with the most free cores.
    pub fn roomiest(
        &self,
        least: Room,
        allowed: &impl Fn(usize) -> u64,
        fits: &impl Fn(NodeIndex) -> bool,
    ) -> Option<NodeIndex> {
        let mut below = u64::MAX;
        loop {
            let (&(top, _), _) =
                self.0.range(..(Room { cores: below, gpus: 0, memory_mib: 0, ..least }, 0)).next_back()?;
            if !top.is_beside(least) || top.cores < least.cores {
                return None;
            }
            if let Some(node) = self.search(Room { cores: top.cores, ..least }, top.cores, allowed, fits) {
                return Some(node);
            }
            below = top.cores;
        }
    }

    fn search(
        &self,
        least: Room,
        most_cores: u64,
        allowed: &impl Fn(usize) -> u64,
        fits: &impl Fn(NodeIndex) -> bool,
    ) -> Option<NodeIndex> {
        let mut entries = self.0.range((least, 0)..);
        loop {
            let (&(room, word), bits) = entries.next()?;
            if !room.is_beside(least) || room.cores > most_cores {
                return None;
            }
            if room.gpus < least.gpus || room.memory_mib < least.memory_mib {
                let enough = Room { gpus: room.gpus.max(least.gpus), memory_mib: least.memory_mib, ..room };
                entries = self.0.range((enough, 0)..);
            } else if let Some(node) = members(word, bits & allowed(word)).find(|node| fits(*node)) {
                return Some(node);
            }
        }
    }
}
