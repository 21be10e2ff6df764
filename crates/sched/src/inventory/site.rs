//! The parts of an inventory that only a reconfiguration changes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use drover_model::{NodeSpec, Partition, Selection};

use super::{Hardware, Usage};
use crate::place::Network;
use crate::{Lookup, NodeIndex, NodeSet};

#[derive(Debug)]
pub(crate) struct Site {
    pub selection: Selection,
    pub network: Network,
    pub names: Vec<String>,
    pub indexes: Lookup<String, NodeIndex>,
    /// Lightest first.
    pub classes: Vec<Class>,
    pub class_of: Vec<usize>,
    /// The nodes of each weight, lightest first.
    pub tiers: Vec<(u32, NodeSet)>,
    pub features: BTreeMap<String, NodeSet>,
    /// The features that some node has only in a mode, and whether a helper sets it.
    pub modes: BTreeMap<String, bool>,
    pub gres_names: BTreeSet<String>,
}

#[derive(Debug)]
pub(crate) struct Class {
    pub hardware: Hardware,
    pub nodes: NodeSet,
    pub idle: Arc<Usage>,
}

impl Site {
    pub fn new(nodes: &[NodeSpec], selection: &Selection, gres_types: &[String]) -> Self {
        let mut alike = BTreeMap::<Hardware, NodeSet>::new();
        let mut tiers = BTreeMap::<u32, NodeSet>::new();
        let mut features = BTreeMap::<String, NodeSet>::new();
        let mut modes = BTreeMap::<String, bool>::new();
        for (node, spec) in nodes.iter().enumerate() {
            alike.entry(Hardware::of(spec)).or_default().insert(node);
            tiers.entry(spec.weight).or_default().insert(node);
            spec.modes.iter().for_each(|it| *modes.entry(it.name.clone()).or_default() |= !it.helper.is_empty());
            spec.features.iter().for_each(|feature| features.entry(feature.clone()).or_default().insert(node));
        }
        let class = |(hardware, nodes)| Class { idle: Arc::new(Usage::idle(&hardware)), hardware, nodes };
        let classes: Vec<Class> = alike.into_iter().map(class).collect();
        let mut class_of = vec![0; nodes.len()];
        for (number, class) in classes.iter().enumerate() {
            class.nodes.iter().for_each(|node| class_of[node] = number);
        }
        let stocked = classes.iter().flat_map(|class| &class.hardware.stocks).map(|stock| &stock.name);
        let indexes: Lookup<_, _> = nodes.iter().map(|spec| spec.name.clone()).zip(0..).collect();
        Self {
            network: Network::new(&selection.switches, |name| indexes.get(name).copied()),
            selection: selection.clone(),
            names: nodes.iter().map(|spec| spec.name.clone()).collect(),
            indexes,
            gres_names: gres_types.iter().chain(stocked).cloned().collect(),
            classes,
            class_of,
            tiers: tiers.into_iter().collect(),
            features,
            modes,
        }
    }

    pub fn class(&self, node: NodeIndex) -> &Class {
        &self.classes[self.class_of[node]]
    }

    /// The classes that have a node in `nodes`, with their numbers.
    pub fn classes_in<'a>(&'a self, nodes: &'a NodeSet) -> impl Iterator<Item = (usize, &'a Class)> + Clone {
        self.classes.iter().enumerate().filter(|(_, class)| class.nodes.intersects(nodes))
    }

    pub fn pool(&self, partition: &Partition) -> Pool {
        let nodes: NodeSet = partition.nodes.iter().filter_map(|name| self.indexes.get(name).copied()).collect();
        let cpus = || nodes.iter().map(|node| u64::from(self.class(node).hardware.cpus()));
        let (cpus, most_cpus) = (cpus().sum(), cpus().max().unwrap_or(0));
        let rules = Partition { nodes: Vec::new(), ..partition.clone() };
        Pool(Arc::new(Members { rules, nodes, cpus, most_cpus }))
    }
}

/// A partition's nodes and its rules for placement. It holds only for the inventory that made it, and its clones.
#[derive(Clone, Debug)]
pub struct Pool(pub(crate) Arc<Members>);

#[derive(Debug)]
pub(crate) struct Members {
    /// Without its list of names.
    pub rules: Partition,
    pub nodes: NodeSet,
    pub cpus: u64,
    /// Those of the largest node.
    pub most_cpus: u64,
}
