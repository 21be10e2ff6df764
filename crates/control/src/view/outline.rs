//! The nodes as plain `sinfo` needs them: one entry for all that look alike.

use std::collections::BTreeMap;

use drover_model::{NodeInfo, Timestamp};
use drover_sched::NodeSet;
use drover_wire::command::PartitionInfo;

use super::View;
use crate::Caller;

impl View {
    /// The entries, in the order of their first nodes, and partitions that list the entries as their nodes.
    pub fn outline(&self, caller: &Caller, now: Timestamp) -> (Vec<NodeInfo>, Vec<PartitionInfo>) {
        let (planned, mut reserved) = (self.planned_nodes(now), BTreeMap::<_, NodeSet>::new());
        for (name, keeping) in self.reserved_nodes(now) {
            reserved.entry(keeping).or_default().extend(self.site.inventory.index(name));
        }
        let mut entries = Vec::new();
        for kind in self.kinds.values() {
            let mut free = kind.nodes.clone();
            let mut parts: Vec<_> = reserved.iter().map(|(keeping, nodes)| (*keeping, free.take(nodes))).collect();
            parts.push((Default::default(), free));
            for ((reservation, in_maintenance), mut nodes) in parts {
                let booked = if kind.is_empty_of_jobs() { nodes.take(&planned) } else { NodeSet::default() };
                for (planned, nodes) in [(true, booked), (false, nodes)] {
                    let Some(first) = nodes.iter().next() else { continue };
                    let (reservation, entry) = (reservation.to_owned(), kind.entry(&self.site, &nodes));
                    entries.push((first, NodeInfo { reservation, in_maintenance, planned, ..entry }));
                }
            }
        }
        entries.sort_unstable_by_key(|(first, _)| *first);
        let entries: Vec<_> = entries.into_iter().map(|(_, entry)| entry).collect();
        let mut partitions = self.describe_partitions(&self.site.bare_partitions, caller);
        for partition in partitions.iter_mut().filter_map(|info| info.partition.as_mut()) {
            let members = entries.iter().filter(|entry| entry.partitions.contains(&partition.name));
            partition.nodes = members.filter_map(|entry| Some(entry.spec.as_ref()?.name.clone())).collect();
        }
        (entries, partitions)
    }
}
