//! The site's settings for power saving, node by node.

use std::collections::BTreeMap;

use drover_config::Config;
use drover_model::{Allocation, NodeProgram, NodeRecord, NodeSpec, Partition, PartitionPower, UNLIMITED};
use drover_sched::{Demand, Inventory, NodeIndex, NodeSet};

use crate::state::Site;

const DEFAULT_RESUME_TIMEOUT: u32 = 60;

pub(crate) struct PowerPolicy {
    /// Else no node can need tending.
    pub has_work: bool,
    pub always_up: NodeSet,
    /// Each with how many of its nodes are kept idle.
    pub spares: Vec<(NodeSet, u32)>,
}

impl PowerPolicy {
    pub fn new(
        config: &Config,
        nodes: &[NodeSpec],
        inventory: &Inventory,
        partitions: &[Partition],
        records: &BTreeMap<String, NodeRecord>,
    ) -> Self {
        let power = &config.power;
        let is_unfinished = |record: &NodeRecord| {
            let cycle = record.cycle();
            let is_awaited = cycle.reboot.is_some() || cycle.power_down_requested || cycle.owed() != NodeProgram::None;
            is_awaited || !cycle.is_steady() || cycle.idle_since.is_some()
        };
        let has_work = power.is_enabled()
            || !power.reboot_program.is_empty()
            || nodes.iter().any(|node| !node.modes.is_empty())
            || records.values().any(is_unfinished);
        let excluded = partitions.iter().filter(|partition| power.excluded_partitions.contains(&partition.name));
        let mut always_up: NodeSet = excluded.flat_map(|it| &it.nodes).filter_map(|it| inventory.index(it)).collect();
        let mut spares = Vec::new();
        for group in &power.excluded_nodes {
            let members = group.names.iter().flat_map(|name| crate::nodes::members(config, nodes, inventory, name));
            match group.count {
                Some(count) => spares.push((members.collect(), count)),
                None => members.for_each(|node| always_up.insert(node)),
            }
        }
        Self { has_work, always_up, spares }
    }
}

impl Site {
    /// The highest that any of the node's partitions sets.
    fn of_partitions(&self, node: NodeIndex, setting: fn(PartitionPower) -> Option<u32>) -> Option<u32> {
        self.partitions_of(node).iter().filter_map(|name| setting(self.partition(name)?.power?)).max()
    }

    /// None if idleness never powers the node down.
    pub(super) fn suspend_time(&self, node: NodeIndex) -> Option<u32> {
        let own = self.nodes[node].suspend_time.or_else(|| self.of_partitions(node, |it| it.suspend_time));
        let applies = self.config.power.is_enabled() && !self.power.always_up.contains(node);
        Some(own.unwrap_or(self.config.power.suspend_time)).filter(|seconds| applies && *seconds != UNLIMITED)
    }

    /// How long a job that is given `room` now may hold it before its own time begins.
    pub(crate) fn boot_minutes(&self, inventory: &Inventory, demand: &Demand, room: &Allocation) -> u32 {
        if !self.power.has_work {
            return 0;
        }
        let seconds = inventory.unready(demand, room).map(|node| self.resume_timeout(node)).max();
        u32::try_from(seconds.unwrap_or_default()).unwrap_or(u32::MAX).div_ceil(60)
    }

    pub(super) fn suspend_timeout(&self, node: NodeIndex) -> i64 {
        self.of_partitions(node, |it| it.suspend_timeout).unwrap_or(self.config.power.suspend_timeout).into()
    }

    pub(super) fn resume_timeout(&self, node: NodeIndex) -> i64 {
        let set = self.of_partitions(node, |it| it.resume_timeout).or(self.config.power.resume_timeout);
        set.or(self.config.helpers.boot_seconds).unwrap_or(DEFAULT_RESUME_TIMEOUT).into()
    }
}
