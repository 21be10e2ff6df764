//! Chooses a set of nodes that together can take a job.

use std::cmp::Reverse;

use super::{Fit, load};
use crate::demand::{Choice, Part, Shape};
use crate::inventory::{Site, Usage};
use crate::{NodeIndex, NodeSet};

/// The least and the most of a job that a node would take.
#[derive(Clone, Debug)]
pub(super) struct Offer {
    pub node: NodeIndex,
    pub least_slots: u64,
    pub most: Part,
}

/// The sum of some offers. Wide, so that taking one away is exact.
struct Tally {
    slots: u128,
    gres: Vec<u128>,
}

impl Tally {
    fn new(shape: &Shape) -> Self {
        Self { slots: 0, gres: vec![0; shape.gres.len()] }
    }

    fn add(&mut self, offer: &Offer) {
        self.slots += u128::from(offer.most.slots);
        self.gres.iter_mut().zip(&offer.most.gres).for_each(|(sum, amount)| *sum += u128::from(*amount));
    }

    fn remove(&mut self, offer: &Offer) {
        self.slots -= u128::from(offer.most.slots);
        self.gres.iter_mut().zip(&offer.most.gres).for_each(|(sum, amount)| *sum -= u128::from(*amount));
    }

    fn covers(&self, shape: &Shape) -> bool {
        self.slots >= shape.slots().into()
            && self.gres.iter().zip(&shape.gres).all(|(sum, need)| *sum >= need.total.into())
    }
}

pub(super) struct Search<'a, U> {
    pub site: &'a Site,
    pub shape: &'a Shape,
    pub choice: &'a Choice,
    /// The choice's nodes that may be used.
    pub nodes: NodeSet,
    /// Those of an earlier one are taken first, whatever their weights. With none, all are alike.
    pub layers: &'a [NodeSet],
    pub usage: U,
}

impl<'a, U: Fn(NodeIndex) -> &'a Usage> Search<'a, U> {
    /// The offers taken, in the order of the configuration.
    pub fn run(&self) -> Option<Vec<Offer>> {
        let shape = self.shape;
        if self.nodes.len() < shape.min_nodes {
            return None;
        }
        let required: Vec<Offer> =
            shape.required.iter().map(|&(node, tasks)| self.required(node, tasks)).collect::<Option<_>>()?;
        if shape.contiguous {
            return self.consecutive(&required);
        }
        let layers = if self.layers.is_empty() { std::slice::from_ref(&self.nodes) } else { self.layers };
        let by_weight = layers.iter().flat_map(|layer| self.site.tiers.iter().flat_map(|(_, tier)| tier.common(layer)));
        let by_weight = by_weight.filter(|node| self.nodes.contains(*node));
        let first_come = if shape.least_loaded {
            let mut nodes: Vec<NodeIndex> = by_weight.clone().collect();
            nodes.sort_by_key(|&node| {
                let layer = self.layers.iter().position(|layer| layer.contains(node));
                (layer, self.weight(node), load(&self.site.class(node).hardware, (self.usage)(node)))
            });
            self.gather(&required, nodes.iter().filter_map(|node| self.offer(*node)))
        } else {
            self.gather(&required, by_weight.clone().filter_map(|node| self.offer(node)))
        };
        // If the limit on nodes was what stopped it, larger ones may do.
        let mut chosen = first_come.or_else(|| {
            let worth_trying = shape.max_nodes < self.nodes.len() && required.len() < shape.max_nodes;
            let offers = worth_trying.then(|| by_weight.filter_map(|node| self.offer(node)).collect::<Vec<_>>())?;
            self.largest_of_the_lightest(&required, &offers)
        })?;
        chosen.sort_unstable_by_key(|offer| offer.node);
        Some(chosen)
    }

    fn weight(&self, node: NodeIndex) -> u32 {
        self.site.class(node).hardware.weight
    }

    fn fit(&self, node: NodeIndex) -> Fit<'a> {
        Fit::new(self.shape, &self.site.class(node).hardware, (self.usage)(node))
    }

    fn offer(&self, node: NodeIndex) -> Option<Offer> {
        let (fit, least) = (self.fit(node), self.shape.least_part());
        fit.holds(&least).then(|| Offer { node, least_slots: least.slots, most: fit.most(&least) })
    }

    fn required(&self, node: NodeIndex, tasks: Option<u64>) -> Option<Offer> {
        let mut offer = self.nodes.contains(node).then(|| self.offer(node))??;
        if let Some(slots) = tasks.map(|tasks| tasks.div_ceil(self.shape.tasks_per_slot)) {
            if offer.most.slots < slots {
                return None;
            }
            (offer.least_slots, offer.most.slots) = (slots, slots);
        }
        Some(offer)
    }

    fn is_full(&self, nodes: usize, tally: &Tally) -> bool {
        nodes >= self.shape.max_nodes || (!self.shape.wants_many_nodes && self.is_enough(nodes, tally))
    }

    fn is_enough(&self, nodes: usize, tally: &Tally) -> bool {
        (self.shape.min_nodes..=self.shape.max_nodes).contains(&nodes) && tally.covers(self.shape)
    }

    /// Takes the required nodes, then those that feature counts call for, then others in turn until it has enough.
    fn gather(&self, required: &[Offer], offers: impl Iterator<Item = Offer> + Clone) -> Option<Vec<Offer>> {
        let mut chosen = required.to_vec();
        // A node counts for one feature only, so the scarcest feature chooses first.
        let mut counts: Vec<_> = self.choice.counts.iter().collect();
        counts.sort_by_cached_key(|(nodes, count)| nodes.common(&self.nodes).count().saturating_sub(*count));
        let mut counted = NodeSet::default();
        for (nodes, count) in counts {
            let mut pool = required.iter().cloned().chain(offers.clone());
            for _ in 0..*count {
                let offer = pool.find(|offer| nodes.contains(offer.node) && !counted.contains(offer.node))?;
                counted.insert(offer.node);
                if required.binary_search_by_key(&offer.node, |offer| offer.node).is_err() {
                    chosen.push(offer);
                }
            }
        }
        let mut tally = Tally::new(self.shape);
        chosen.iter().for_each(|offer| tally.add(offer));
        let taken: NodeSet = chosen.iter().map(|offer| offer.node).collect();
        let mut others = offers.filter(|offer| !taken.contains(offer.node));
        while !self.is_full(chosen.len(), &tally) {
            let Some(offer) = others.next() else { break };
            tally.add(&offer);
            chosen.push(offer);
        }
        self.is_enough(chosen.len(), &tally).then_some(chosen)
    }

    /// `offers` is sorted by weight. Heavier nodes come in only if the largest of the lighter ones will not do.
    fn largest_of_the_lightest(&self, required: &[Offer], offers: &[Offer]) -> Option<Vec<Offer>> {
        let of_all = self.largest(required, offers)?;
        let tier_ends: Vec<usize> = (1..offers.len())
            .filter(|&end| self.weight(offers[end - 1].node) != self.weight(offers[end].node))
            .collect();
        let first_enough = tier_ends.partition_point(|&end| self.largest(required, &offers[..end]).is_none());
        tier_ends.get(first_enough).and_then(|&end| self.largest(required, &offers[..end])).or(Some(of_all))
    }

    /// Tries the nodes with the most tasks first, and then those with the most of each job-wide resource.
    fn largest(&self, required: &[Offer], offers: &[Offer]) -> Option<Vec<Offer>> {
        let totals = (0..self.shape.gres.len()).filter(|&position| self.shape.gres[position].total > 0);
        std::iter::once(None).chain(totals.map(Some)).find_map(|leading| {
            let mut sorted: Vec<&Offer> = offers.iter().collect();
            sorted
                .sort_by_key(|&Offer { most, .. }| Reverse((leading.map(|it| most.gres[it]), most.slots, &most.gres)));
            self.gather(required, sorted.into_iter().cloned())
        })
    }

    /// `--contiguous`: slides a window along each unbroken run of nodes, and keeps the best that is enough.
    fn consecutive(&self, required: &[Offer]) -> Option<Vec<Offer>> {
        let offer = |node| match required.binary_search_by_key(&node, |offer| offer.node) {
            Ok(position) => Some(required[position].clone()),
            Err(_) => self.offer(node),
        };
        let offers: Vec<Offer> = self.nodes.iter().filter_map(offer).collect();
        let mut windows = Vec::new();
        for run in offers.chunk_by(|a, b| a.node + 1 == b.node) {
            let (mut tally, mut end) = (Tally::new(self.shape), 0);
            let mut weight = 0;
            for start in 0..run.len() {
                let reaches =
                    |end: usize| end > start && required.last().is_none_or(|last| last.node <= run[end - 1].node);
                while end < run.len() && !(reaches(end) && self.is_full(end - start, &tally)) {
                    tally.add(&run[end]);
                    weight += u64::from(self.weight(run[end].node));
                    end += 1;
                }
                let begins_in_time = required.first().is_none_or(|first| first.node >= run[start].node);
                if begins_in_time && reaches(end) && self.is_enough(end - start, &tally) {
                    windows.push((weight / (end - start) as u64, &run[start..end]));
                }
                tally.remove(&run[start]);
                weight -= u64::from(self.weight(run[start].node));
            }
        }
        let wants_many = self.shape.wants_many_nodes;
        windows.sort_by_key(|(weight, window)| (Reverse(wants_many.then_some(window.len())), *weight));
        // The window is all required, so this checks the feature counts and adds nothing.
        windows.into_iter().find_map(|(_, window)| self.gather(window, std::iter::empty()))
    }
}
