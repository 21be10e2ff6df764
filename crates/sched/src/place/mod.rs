//! Finds room for a demand: first the nodes, then each node's part, then the cores and devices of each part.

mod distribution;
mod fit;
mod network;
mod several;
mod share;
mod single;

use drover_model::{Allocation, NodeShare};

pub(crate) use distribution::Distribution;
pub(crate) use fit::{Fit, Lack};
pub(crate) use network::Network;
use several::Search;

use crate::demand::{Choice, Part, Shape};
use crate::inventory::{Delay, Hardware, Site, Usage};
use crate::{Demand, Inventory, NodeIndex, NodeSet};

pub(crate) fn now(inventory: &Inventory, demand: &Demand, excluded: &NodeSet) -> Option<Allocation> {
    if demand.over_limit().is_some() {
        return None;
    }
    let outside = |closed: &NodeSet| {
        if inventory.is_prompt_for(demand) {
            return demand.choices.iter().find_map(|choice| place_choice(inventory, demand, choice, closed, &[]));
        }
        let (preferred, others) = demand.choices.split_at(demand.preferred);
        [preferred, others].into_iter().find_map(|choices| with_least_delay(inventory, demand, choices, closed))
    };
    inventory.site.network.tighten(inventory, demand, outside(excluded)?, |also_closed| {
        let mut closed = also_closed.clone();
        closed.union_with(excluded);
        outside(&closed)
    })
}

/// Whether the job would fit on the nodes of `within` if nothing ran there.
pub(crate) fn fits_when_empty(site: &Site, shape: &Shape, choices: &[Choice], within: &NodeSet) -> bool {
    choices.iter().any(|choice| {
        let mut nodes = choice.nodes.clone();
        nodes.intersect_with(within);
        Search { site, shape, choice, nodes, layers: &[], usage: |node| &*site.class(node).idle }.run().is_some()
    })
}

/// Turns to nodes that must boot only if those that are ready will not do.
fn with_least_delay(
    inventory: &Inventory,
    demand: &Demand,
    choices: &[Choice],
    excluded: &NodeSet,
) -> Option<Allocation> {
    let layers: Vec<_> = choices.iter().map(|choice| inventory.by_delay(demand, choice, excluded)).collect();
    Delay::ALL.into_iter().find_map(|delay| {
        let mut gaining = choices.iter().zip(&layers).filter(|(_, layers)| !layers[delay as usize].is_empty());
        gaining.find_map(|(choice, layers)| {
            let (layers, mut closed) = (&layers[..=delay as usize], choice.nodes.clone());
            layers.iter().for_each(|layer| closed.subtract(layer));
            let allocation = place_choice(inventory, demand, choice, &closed, layers)?;
            Some(Allocation { modes: choice.modes.clone(), ..allocation })
        })
    })
}

fn place_choice(
    inventory: &Inventory,
    demand: &Demand,
    choice: &Choice,
    excluded: &NodeSet,
    layers: &[NodeSet],
) -> Option<Allocation> {
    let (site, shape) = (&*inventory.site, &*demand.shape);
    // On nodes lighter than `below`, if that is given.
    let on_several = |below: Option<u32>| {
        // The index tells at once if no node has room for even the least, where the search would try each.
        single::choose(inventory, demand, &shape.least_part(), &choice.nodes, excluded)?;
        let mut nodes = choice.nodes.clone();
        nodes.intersect_with(&inventory.open);
        nodes.subtract(excluded);
        let too_heavy = site.tiers.iter().filter(|(weight, _)| below.is_some_and(|below| *weight >= below));
        too_heavy.for_each(|(_, tier)| nodes.subtract(tier));
        let offers =
            Search { site, shape, choice, nodes, layers, usage: |node: NodeIndex| &*inventory.usage[node] }.run()?;
        let parts = distribution::divide(shape, &offers);
        Some(allocate(inventory, demand, offers.iter().map(|offer| offer.node).zip(&parts)))
    };
    let one_will_do = shape.min_nodes == 1 && (shape.max_nodes == 1 || !shape.wants_many_nodes);
    if !one_will_do || !shape.required.is_empty() || !choice.counts.is_empty() {
        return on_several(None);
    }
    let whole = shape.whole_part();
    let Some(node) = single::choose(inventory, demand, &whole, &choice.nodes, excluded) else {
        return (shape.max_nodes > 1).then(|| on_several(None))?;
    };
    // Weight comes before compactness: several light nodes are better than one heavy one.
    let weight = site.class(node).hardware.weight;
    let has_lighter = demand.classes.first().is_some_and(|class| site.classes[*class].hardware.weight < weight);
    let lighter = if has_lighter && shape.max_nodes > 1 { on_several(Some(weight)) } else { None };
    lighter.or_else(|| Some(allocate(inventory, demand, std::iter::once((node, &whole)))))
}

fn allocate<'a>(
    inventory: &Inventory,
    demand: &Demand,
    parts: impl Iterator<Item = (NodeIndex, &'a Part)> + Clone,
) -> Allocation {
    let (site, shape) = (&*inventory.site, &*demand.shape);
    let batch_share = demand.batch_nodes.as_ref().and_then(|it| parts.clone().position(|(node, _)| it.contains(node)));
    let share = |(node, part): (NodeIndex, &Part)| {
        Fit::new(shape, &site.class(node).hardware, &inventory.usage[node]).share(&site.names[node], part)
    };
    let mut shares: Vec<NodeShare> = parts.map(share).collect();
    if let (Some(tasks), [only]) = (shape.tasks, &mut shares[..]) {
        only.tasks = tasks as u32;
    } else if let Some(tasks) = shape.tasks {
        let room: Vec<u64> = shares.iter().map(|share| share.tasks.into()).collect();
        let dealt = shape.distribution.deal(tasks, &room);
        shares.iter_mut().zip(dealt).for_each(|(share, tasks)| share.tasks = tasks as u32);
    }
    let capped_partition = shape.cpu_cap.as_ref().map(|(name, _)| name.clone()).unwrap_or_default();
    Allocation { shares, batch_share: batch_share.unwrap_or(0) as u32, capped_partition, modes: Vec::new() }
}

/// The share of a node's cores that is in use, in 65,536ths.
fn load(hardware: &Hardware, usage: &Usage) -> u32 {
    ((hardware.cores() - usage.free_cores) << 16) / hardware.cores()
}
