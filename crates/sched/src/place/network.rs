//! Keeping a job under few switches: the lowest that has room, and beneath it the fewest leaves.

use drover_model::{Allocation, Switch};

use crate::{Demand, Inventory, NodeIndex, NodeSet};

#[derive(Debug, Default)]
pub(crate) struct Network {
    /// The nodes under each switch, with its height.
    switches: Vec<(u32, NodeSet)>,
}

impl Network {
    pub fn new(switches: &[Switch], index: impl Fn(&str) -> Option<NodeIndex>) -> Self {
        let entry = |switch: &Switch| (switch.level, switch.nodes.iter().filter_map(|name| index(name)).collect());
        Self { switches: switches.iter().map(entry).collect() }
    }

    fn leaves(&self) -> impl Iterator<Item = &NodeSet> {
        self.switches.iter().filter(|(level, _)| *level == 0).map(|(_, nodes)| nodes)
    }

    /// Improves on `loose`, which ignores the network. `place` finds room outside the nodes that it is given.
    pub fn tighten(
        &self,
        inventory: &Inventory,
        demand: &Demand,
        loose: Allocation,
        place: impl Fn(&NodeSet) -> Option<Allocation>,
    ) -> Option<Allocation> {
        if self.switches.is_empty() || loose.shares.len() == 1 {
            return Some(loose);
        }
        let mut open = demand.candidates().clone();
        open.intersect_with(&inventory.open);
        let room = |nodes: &NodeSet| nodes.common(&open).count();
        let within = |nodes: &NodeSet| {
            let mut outside = demand.candidates().clone();
            outside.subtract(nodes);
            // A job that takes as many nodes as it can get must not be shrunk to fit a switch.
            place(&outside).filter(|it| !demand.shape.wants_many_nodes || it.shares.len() >= loose.shares.len())
        };
        // The fullest switch that will do, so that emptier ones stay whole for larger jobs.
        let mut ranked: Vec<_> = self.switches.iter().map(|(level, nodes)| (*level, room(nodes), nodes)).collect();
        ranked.retain(|(_, room, _)| *room as u64 >= demand.totals().nodes.into());
        ranked.sort_by_key(|(level, room, _)| (*level, *room));
        let lowest = ranked.into_iter().find_map(|(.., nodes)| Some((nodes, within(nodes)?)));
        let best = lowest.map_or(loose.clone(), |(top, allocation)| {
            let mut leaves: Vec<_> = self.leaves().filter(|leaf| leaf.is_subset(top)).collect();
            leaves.sort_by_cached_key(|leaf| std::cmp::Reverse(room(leaf)));
            let under = |count: usize| within(&leaves[..count].iter().flat_map(|leaf| leaf.iter()).collect());
            let counts: Vec<usize> = (1..leaves.len()).collect();
            counts
                .get(counts.partition_point(|count| under(*count).is_none()))
                .and_then(|count| under(*count))
                .unwrap_or(allocation)
        });
        let nodes: NodeSet = best.shares.iter().filter_map(|share| inventory.index(&share.node)).collect();
        let spanned = self.leaves().filter(|leaf| leaf.intersects(&nodes)).count();
        demand.max_switches.is_none_or(|most| spanned <= most as usize).then_some(best)
    }
}
