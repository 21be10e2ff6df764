//! Nodes that share a line of sinfo.

use drover_model::Partition;

use super::{Base, Flag, Node};

#[derive(Clone, Copy, Debug)]
pub struct Group<'a> {
    /// The first in which its nodes were met, and that one's place in the configuration.
    pub partition: &'a Partition,
    pub position: usize,
    /// Ordered by name. There are none on the line of a partition that has no node to show.
    pub nodes: &'a [Node<'a>],
}

/// Nodes or CPUs, by whether they are at work, free, or out of service.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub allocated: u64,
    pub idle: u64,
    pub other: u64,
}

impl Tally {
    pub fn total(self) -> u64 {
        self.allocated + self.idle + self.other
    }
}

impl<'a> Group<'a> {
    pub fn first(self) -> Option<Node<'a>> {
        self.nodes.first().copied()
    }

    /// The least and the most of something, or the default twice if there are no nodes.
    pub fn range<T: Ord + Default>(self, of: impl Fn(Node<'a>) -> T) -> (T, T) {
        let values = || self.nodes.iter().map(|node| of(*node));
        (values().min().unwrap_or_default(), values().max().unwrap_or_default())
    }

    pub fn node_tally(self) -> Tally {
        self.tally(|node| (u32::from(node.state().is_busy()) * node.info.multiplicity(), node.info.multiplicity()))
    }

    pub fn cpu_tally(self) -> Tally {
        self.tally(|node| (node.info.allocated_cpus, node.spec.cpus))
    }

    /// `count` gives what is in use on a node, and all that it has.
    fn tally(self, count: impl Fn(Node<'a>) -> (u32, u32)) -> Tally {
        self.nodes.iter().fold(Tally::default(), |mut tally, node| {
            let ((used, all), state) = (count(*node), node.state());
            let is_out = state.has(Flag::Drain) || matches!(state.base, Base::Down | Base::Future);
            tally.allocated += u64::from(used);
            *(if is_out { &mut tally.other } else { &mut tally.idle }) += u64::from(all.saturating_sub(used));
            tally
        })
    }
}
