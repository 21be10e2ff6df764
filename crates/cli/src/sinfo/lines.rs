//! Which nodes are shown, and which of them share a line.

use std::collections::HashMap;
use std::slice;

use drover_client::Nodes;
use drover_model::Partition;

use super::fields::{Splits, Value};
use super::options::Options;
use crate::site::{Base, Flag, Group, Node, Site};
use crate::table::{Cell, Field};

/// What a [`Group`] borrows.
pub struct Line<'a> {
    partition: &'a Partition,
    position: usize,
    nodes: Vec<Node<'a>>,
}

impl Line<'_> {
    pub fn group(&self) -> Group<'_> {
        Group { partition: self.partition, position: self.position, nodes: &self.nodes }
    }
}

/// A line for each partition that is shown, with all of its nodes that are.
pub fn by_partition<'a>(listing: &'a Nodes, site: &Site<'a>, options: &Options) -> Vec<Line<'a>> {
    let shown = listing.partitions.iter().enumerate().filter_map(|(position, info)| {
        let partition = info.partition.as_ref()?;
        let is_shown = match &options.partitions {
            Some(names) => names.contains(&partition.name),
            None => options.shows_hidden || !info.hidden_from_caller,
        };
        is_shown.then_some((position, partition))
    });
    let nodes = |partition| site.nodes_of(partition).filter(|node| is_shown(*node, options)).collect();
    shown.map(|(position, partition)| Line { partition, position, nodes: nodes(partition) }).collect()
}

fn is_shown(node: Node<'_>, options: &Options) -> bool {
    let state = node.state();
    let is_dead = state.has(Flag::NotResponding);
    (options.shows_future || state.base != Base::Future)
        && (if is_dead { !options.only_responding } else { !options.only_dead })
        && options.nodes.as_ref().is_none_or(|names| names.contains(node.name()))
        && options.states.as_ref().is_none_or(|filter| filter.admits(state))
}

/// Regroups the nodes of `partitions`, so that those on one line agree in `columns`.
pub fn regroup<'a>(
    partitions: &'a [Line<'a>],
    columns: &[&Field<Value>],
    site: &'a Site<'a>,
    options: &Options,
) -> Vec<Line<'a>> {
    let splits =
        |value: &&Value| value.splits == Splits::Always || (value.splits == Splits::WhenExact && options.is_exact);
    let keys: Vec<&Value> = columns.iter().map(|field| &field.value).filter(splits).collect();
    let shows_empty =
        columns.iter().any(|field| "PR".contains(field.letter)) && !options.is_per_node && !options.lists_reasons;
    let mut lines: Vec<Line<'a>> = Vec::new();
    let mut places: HashMap<Vec<Cell<'a>>, usize> = HashMap::new();
    for Line { partition, position, nodes } in partitions {
        let blank = || Line { partition, position: *position, nodes: Vec::new() };
        lines.extend((shows_empty && nodes.is_empty()).then(blank));
        for node in nodes {
            let alone = Group { partition, position: *position, nodes: slice::from_ref(node) };
            let key = || keys.iter().map(|value| (value.read)(alone, site)).collect();
            let place = if options.is_per_node { lines.len() } else { *places.entry(key()).or_insert(lines.len()) };
            lines.extend((place == lines.len()).then(blank));
            lines[place].nodes.push(*node);
        }
    }
    for line in &mut lines {
        line.nodes.sort_by(|a, b| drover_hostlist::compare(a.name(), b.name()));
        line.nodes.dedup_by_key(|node| node.name());
    }
    lines
}
