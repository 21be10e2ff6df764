//! Nodes and partitions as sinfo, scontrol and the JSON output describe them.

mod condition;
mod group;
mod node;
pub mod reservation;
mod state;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};

use drover_client::Nodes;
use drover_model::text::{size, weights};
use drover_model::{Partition, Tres, TresOrder};
use drover_wire::command::SiteFacts;

pub use condition::Condition;
pub use group::{Group, Tally};
pub use node::Node;
pub use state::{Base, Flag, NodeState};

use crate::common::Names;

/// A listing of nodes, indexed.
pub struct Site<'a> {
    pub facts: &'a SiteFacts,
    pub names: Names,
    by_name: HashMap<&'a str, Node<'a>>,
    gres_names: BTreeSet<&'a str>,
}

impl<'a> Site<'a> {
    pub fn new(listing: &'a Nodes) -> Self {
        let nodes = || listing.nodes.iter().map(Node::new);
        Self {
            facts: &listing.site,
            names: Names::default(),
            by_name: nodes().map(|node| (node.name(), node)).collect(),
            gres_names: nodes().flat_map(|node| &node.spec.gres).map(|gres| gres.name.as_str()).collect(),
        }
    }

    pub fn node(&self, name: &str) -> Option<Node<'a>> {
        self.by_name.get(name).copied()
    }

    pub fn nodes_of(&self, partition: &Partition) -> impl Iterator<Item = Node<'a>> {
        partition.nodes.iter().filter_map(|name| self.node(name))
    }

    /// What jobs hold of a node's generic resources, as in `gpu:a100:1(IDX:0)`. It names every kind that the site has.
    pub fn gres_used(&self, node: Node<'_>) -> String {
        let lacking = self.gres_names.iter().filter(|name| node.spec.gres.iter().all(|gres| gres.name != **name));
        node.gres_used().chain(lacking.map(|name| format!("{name}:0"))).collect::<Vec<_>>().join(",")
    }

    /// All that a partition's nodes have.
    pub fn partition_tres(&self, partition: &Partition) -> Tres {
        let tres = Tres::of_nodes(self.nodes_of(partition).map(|node| node.spec));
        let weights = weights::parse(&partition.billing_weights).unwrap_or_default();
        Tres { billing: tres.weighed(&weights, partition.billing_rule()) as u64, ..tres }
    }

    /// `cpu=8,mem=16000M,billing=8`.
    pub fn tres_text(&self, tres: &Tres) -> String {
        tres.to_text(&self.facts.tracked_tres, TresOrder::Queue, size::format_mib)
    }
}
