//! The record of what the cluster had, and of when its nodes were out of service.

use drover_model::{NodeEvent, NodeRecord, NodeSpec, Tres, TresAmounts, TresOrder};

use crate::Control;

impl Control {
    /// Gives each node whose record is about to be committed an event. The store drops one that says nothing new.
    pub(crate) fn note_node_events(&mut self) {
        let events: Vec<_> = self.out.changes.nodes.iter().map(|record| self.event_of(record)).collect();
        self.out.changes.node_events.extend(events);
    }

    fn event_of(&self, record: &NodeRecord) -> NodeEvent {
        let states = [(record.drain, "DRAIN"), (record.down, "DOWN"), (record.fail, "FAIL")];
        let state = states.into_iter().find(|(holds, _)| *holds).map_or("", |(_, name)| name);
        NodeEvent {
            node: record.name.clone(),
            start_time: self.now,
            state: format!("{state}{}", if record.lost && !state.is_empty() { "*" } else { "" }),
            reason: record.reason.clone(),
            reason_uid: Some(record.reason_uid),
            tres: self.tres_of(self.site.inventory.index(&record.name).map(|node| &self.site.nodes[node])),
            ..NodeEvent::default()
        }
    }

    /// Opens an event for the cluster if it has other nodes or resources than `last` says.
    pub(crate) fn note_cluster_event(&mut self, last: Option<&NodeEvent>) {
        let event = NodeEvent {
            start_time: self.now,
            reason: "Cluster Registered TRES".to_owned(),
            tres: self.tres_of(&self.site.nodes),
            cluster_nodes: self.site.hostlist(0..self.site.nodes.len()),
            ..NodeEvent::default()
        };
        if !last.is_some_and(|last| last.is_like(&event)) {
            self.out.changes.node_events.push(event);
        }
    }

    fn tres_of<'a>(&self, nodes: impl IntoIterator<Item = &'a NodeSpec>) -> TresAmounts {
        let mut sum = Tres::default();
        for node in nodes {
            (sum.nodes, sum.cpus) = (sum.nodes + 1, sum.cpus + u64::from(node.cpus));
            sum.memory_mib = sum.memory_mib.saturating_add(node.memory_mib);
            node.gres.iter().for_each(|gres| sum.add_gres(&gres.name, &gres.kind, gres.count));
        }
        sum.billing = sum.cpus;
        let entries = sum.entries(&self.site.config.tracked_tres, TresOrder::Alphabetical);
        entries.into_iter().map(|(name, amount)| (name.to_owned(), amount)).collect()
    }
}
