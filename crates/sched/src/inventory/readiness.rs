//! Which nodes would have to be powered up or rebooted for a job.

use std::collections::BTreeMap;

use drover_model::{Allocation, NodeInfo, Power};

use super::Inventory;
use crate::demand::Choice;
use crate::{Demand, NodeIndex, NodeSet};

#[derive(Clone, Debug, Default)]
pub(crate) struct Readiness {
    /// Powered down, and not wanted yet.
    asleep: NodeSet,
    booting: NodeSet,
    /// Those that count against `max_powered_nodes`.
    powered: NodeSet,
    rebootable: NodeSet,
    /// For each mode, the nodes that offer it and are not in it, and those of them that cannot be put into it now.
    inactive: BTreeMap<String, (NodeSet, NodeSet)>,
}

/// What a job waits for if it is given a node, from least to most.
#[derive(Clone, Copy)]
pub(crate) enum Delay {
    None,
    BootUnderWay,
    PowerUp,
    Reboot,
}

impl Delay {
    pub const ALL: [Self; 4] = [Self::None, Self::BootUnderWay, Self::PowerUp, Self::Reboot];
}

impl Inventory {
    /// Takes in whether the node is available, whether it is up, and its modes.
    pub fn set_condition(&mut self, node: NodeIndex, info: &NodeInfo) {
        self.set_available(node, info.takes_work());
        let (cycle, readiness) = (info.cycle(), &mut self.readiness);
        let is_asleep = cycle.power() == Power::Off && cycle.boot.is_none();
        readiness.asleep.set(node, is_asleep);
        readiness.booting.set(node, cycle.boot.is_some());
        readiness.powered.set(node, !is_asleep && !info.is_dormant());
        readiness.rebootable.set(node, info.can_reboot);
        let Some(spec) = &info.spec else { return };
        for mode in &spec.modes {
            let is_inactive = !cycle.expected_modes().contains(&mode.name);
            // A cloud node keeps its modes until it is powered down.
            let is_free = match (spec.is_cloud(), mode.needs_no_reboot) {
                (true, _) => is_asleep,
                (false, true) => is_asleep || info.can_switch_modes || cycle.boot.is_some(),
                (false, false) => info.can_reboot,
            };
            let (inactive, stuck) = readiness.inactive.entry(mode.name.clone()).or_default();
            inactive.set(node, is_inactive);
            stuck.set(node, is_inactive && (mode.helper.is_empty() || !is_free));
        }
    }

    /// Makes a node of an inventory that has been told no conditions available for anything.
    pub fn set_at_disposal(&mut self, node: NodeIndex) {
        self.set_available(node, true);
        self.readiness.rebootable.insert(node);
    }

    /// Takes the nodes of an allocation to be in its modes, as they will be by the time it is launched.
    pub fn expect_modes(&mut self, allocation: &Allocation) {
        for mode in &allocation.modes {
            let nodes: NodeSet = allocation.shares.iter().filter_map(|share| self.index(&share.node)).collect();
            self.readiness.inactive.get_mut(mode).into_iter().for_each(|(inactive, _)| inactive.subtract(&nodes));
        }
    }

    /// The nodes of an allocation that would have to boot, or finish booting, before the job is launched.
    pub fn unready<'a>(&'a self, demand: &'a Demand, room: &'a Allocation) -> impl Iterator<Item = NodeIndex> + 'a {
        let Readiness { asleep, booting, inactive, .. } = &self.readiness;
        let lacks_mode = move |node| room.modes.iter().filter_map(|it| inactive.get(it)).any(|it| it.0.contains(node));
        let nodes = room.shares.iter().filter_map(|share| self.index(&share.node));
        nodes.filter(move |&node| demand.reboots || asleep.contains(node) || booting.contains(node) || lacks_mode(node))
    }

    /// No node could hold the job up.
    pub(crate) fn is_prompt_for(&self, demand: &Demand) -> bool {
        self.readiness.asleep.is_empty() && self.readiness.booting.is_empty() && !demand.could_need_reboot()
    }

    /// The choice's nodes that are in the wrong mode, and those of them that must stay so.
    fn in_wrong_mode(&self, demand: &Demand, choice: &Choice) -> (NodeSet, NodeSet) {
        let (mut wrong, mut stuck) = (NodeSet::default(), NodeSet::default());
        for (inactive, fixed) in choice.modes.iter().filter_map(|mode| self.readiness.inactive.get(mode)) {
            wrong.union_with(inactive);
            stuck.union_with(if demand.may_change_modes { fixed } else { inactive });
        }
        if demand.reboots {
            let awake = || choice.nodes.iter().filter(|node| !self.readiness.asleep.contains(*node));
            awake().for_each(|node| wrong.insert(node));
            awake().filter(|node| !self.readiness.rebootable.contains(*node)).for_each(|node| stuck.insert(node));
        }
        (wrong, stuck)
    }

    /// The choice's available nodes outside `excluded` that could be made ready, were they empty.
    pub(crate) fn usable(&self, demand: &Demand, choice: &Choice, excluded: &NodeSet) -> NodeSet {
        let mut nodes = choice.nodes.clone();
        nodes.intersect_with(&self.available);
        nodes.subtract(excluded);
        nodes.subtract(&self.in_wrong_mode(demand, choice).1);
        if let Some(most) = self.site.selection.max_powered_nodes {
            let mut asleep = nodes.clone();
            asleep.intersect_with(&self.readiness.asleep);
            nodes.subtract(&asleep);
            let required = demand.shape.required.iter().map(|(node, _)| *node).filter(|node| asleep.contains(*node));
            let by_weight = self.site.tiers.iter().flat_map(|(_, tier)| tier.common(&asleep));
            let mut room = (most as usize).saturating_sub(self.readiness.powered.len());
            for node in required.chain(by_weight) {
                if room > 0 && !nodes.contains(node) {
                    nodes.insert(node);
                    room -= 1;
                }
            }
        }
        nodes
    }

    /// The nodes that the job could have now, by their `Delay`. Only an empty node is rebooted.
    pub(crate) fn by_delay(&self, demand: &Demand, choice: &Choice, excluded: &NodeSet) -> [NodeSet; 4] {
        let (wrong, mut layers) = (self.in_wrong_mode(demand, choice).0, <[NodeSet; 4]>::default());
        for node in self.usable(demand, choice, excluded).common(&self.open) {
            let delay = match (wrong.contains(node), self.readiness.booting.contains(node)) {
                (true, false) if self.usage[node].is_idle() => Delay::Reboot,
                (true, _) => continue,
                (false, true) => Delay::BootUnderWay,
                (false, false) if self.readiness.asleep.contains(node) => Delay::PowerUp,
                (false, false) => Delay::None,
            };
            layers[delay as usize].insert(node);
        }
        layers
    }
}
