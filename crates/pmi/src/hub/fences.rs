//! The fences that some nodes have entered and others have not.

use std::collections::{BTreeMap, VecDeque};

use crate::mail::MAX_EXCHANGE_BYTES;

/// What keeping a node's entry costs beyond its data.
const ENTRY_BYTES: usize = 64;

/// Whether it is PMIx's, and its ranks. None is all.
type Group = (bool, Vec<u32>);
/// The nodes that took part, and what they brought.
type Completed = (Vec<u32>, Vec<u8>);

#[derive(Default)]
pub struct Fences {
    open: BTreeMap<Group, Open>,
    bytes: usize,
}

/// A node may be several fences ahead of another.
struct Open {
    brought: BTreeMap<u32, VecDeque<Vec<u8>>>,
    /// How many of those queues are empty.
    missing: usize,
}

impl Fences {
    /// Notes that a barrier of all ranks has begun.
    pub fn announce(&mut self, pmix: bool, places: &[u32]) {
        self.open.entry((pmix, Vec::new())).or_insert_with(|| Open::among(places.iter().copied()));
    }

    pub fn enter(
        &mut self,
        node: u32,
        pmix: bool,
        ranks: &[u32],
        data: Vec<u8>,
        places: &[u32],
    ) -> Result<Option<Completed>, &'static str> {
        let cost = |data: &Vec<u8>| data.len() + size_of_val(ranks) + ENTRY_BYTES;
        if self.bytes + cost(&data) > MAX_EXCHANGE_BYTES {
            return Err("the ranks have brought more than 128 MiB to their fences");
        }
        let nodes: Option<Vec<u32>> = ranks.iter().map(|&rank| places.get(rank as usize).copied()).collect();
        let nodes = nodes.ok_or("a fence names a rank that the step does not have")?;
        let group = (pmix, ranks.to_vec());
        let among = || Open::among(if ranks.is_empty() { places } else { &nodes }.iter().copied());
        let open = self.open.entry(group.clone()).or_insert_with(among);
        let queue = open.brought.get_mut(&node).ok_or("a fence has no rank of the node that entered it")?;
        self.bytes += cost(&data);
        open.missing -= usize::from(queue.is_empty());
        queue.push_back(data);
        if open.missing > 0 {
            return Ok(None);
        }
        let parts: Vec<Vec<u8>> = open.brought.values_mut().filter_map(VecDeque::pop_front).collect();
        self.bytes -= parts.iter().map(cost).sum::<usize>();
        open.missing = open.brought.values().filter(|queue| queue.is_empty()).count();
        let nodes: Vec<u32> = open.brought.keys().copied().collect();
        if open.missing == nodes.len() {
            self.open.remove(&group);
        }
        Ok(Some((nodes, parts.concat())))
    }

    /// Whether a fence cannot end without this rank.
    pub fn awaits(&self, rank: u32, node: u32) -> bool {
        self.open.iter().any(|((_, ranks), open)| {
            (ranks.is_empty() || ranks.contains(&rank)) && open.brought.get(&node).is_some_and(VecDeque::is_empty)
        })
    }
}

impl Open {
    fn among(nodes: impl Iterator<Item = u32>) -> Self {
        let brought: BTreeMap<_, _> = nodes.map(|node| (node, VecDeque::new())).collect();
        Self { missing: brought.len(), brought }
    }
}
