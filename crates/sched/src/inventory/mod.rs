//! What the nodes have, and what jobs hold of it.

mod hardware;
mod readiness;
mod site;
mod usage;
mod vacancies;

use std::sync::Arc;

use drover_model::{Allocation, Failure, GresShare, NodeSpec, Partition, Resources, Selection};

pub(crate) use hardware::{Hardware, Stock};
pub(crate) use readiness::Delay;
use readiness::Readiness;
pub use site::Pool;
pub(crate) use site::{Members, Site};
use usage::Change;
pub(crate) use usage::Usage;
pub(crate) use vacancies::Room;
use vacancies::Vacancies;

use crate::{Demand, NodeIndex, NodeSet, place};

/// A clone shares every node with its original until one of them changes it, so planning on a copy is cheap.
#[derive(Clone, Debug)]
pub struct Inventory {
    pub(crate) site: Arc<Site>,
    pub(crate) usage: Vec<Arc<Usage>>,
    available: NodeSet,
    /// Available, and able to take one more job.
    pub(crate) open: NodeSet,
    pub(crate) vacancies: Vacancies,
    readiness: Readiness,
}

impl Inventory {
    /// Every node is empty and unavailable.
    pub fn new(nodes: &[NodeSpec], selection: &Selection, gres_types: &[String]) -> Self {
        let site = Arc::new(Site::new(nodes, selection, gres_types));
        let usage = (0..nodes.len()).map(|node| Arc::clone(&site.class(node).idle)).collect();
        let (available, open, vacancies, readiness) = Default::default();
        Self { site, usage, available, open, vacancies, readiness }
    }

    pub fn index(&self, name: &str) -> Option<NodeIndex> {
        self.site.indexes.get(name).copied()
    }

    /// Says whether new work may go to the node. What it holds stays held.
    pub fn set_available(&mut self, node: NodeIndex, available: bool) {
        self.unlist(node);
        self.available.set(node, available);
        self.list(node);
    }

    pub fn pool(&self, partition: &Partition) -> Pool {
        self.site.pool(partition)
    }

    /// Fails if no nodes of the pool could ever meet the request, available or not.
    pub fn demand(&self, resources: &Resources, pool: &Pool, uid: u32) -> Result<Demand, Failure> {
        Demand::new(&self.site, resources, &pool.0, uid)
    }

    /// Finds room now, on available nodes outside `excluded`.
    pub fn place(&self, demand: &Demand, excluded: &NodeSet) -> Option<Allocation> {
        place::now(self, demand, excluded)
    }

    /// Nodes, CPUs and devices that the configuration no longer has are passed over.
    pub fn claim(&mut self, allocation: &Allocation, uid: u32) {
        self.apply(Change::Claim, allocation, uid);
    }

    pub fn release(&mut self, allocation: &Allocation, uid: u32) {
        self.apply(Change::Release, allocation, uid);
    }

    /// The candidates that are unavailable or cannot be made ready, if the demand would not fit without them even with every other node empty.
    pub fn unavailable(&self, demand: &Demand) -> Option<NodeSet> {
        let (candidates, mut usable) = (demand.candidates(), NodeSet::default());
        if demand.over_limit().is_some() || (self.is_prompt_for(demand) && candidates.is_subset(&self.available)) {
            return None;
        }
        for choice in demand.choices.iter() {
            let nodes = self.usable(demand, choice, &NodeSet::default());
            if place::fits_when_empty(&self.site, &demand.shape, std::slice::from_ref(choice), &nodes) {
                return None;
            }
            usable.union_with(&nodes);
        }
        // Where each node would do for one of several modes, none is more to blame than another.
        let mut lacking = candidates.clone();
        lacking.subtract(&usable);
        Some(if lacking.is_empty() { candidates.clone() } else { lacking })
    }

    /// The CPUs, memory (MiB) and generic resources that jobs hold. Memory that is not consumable is never held.
    pub fn in_use(&self, node: NodeIndex) -> (u32, u64, Vec<GresShare>) {
        let usage = &self.usage[node];
        (usage.cpus, self.held_memory(usage), usage.gres(&self.site.class(node).hardware))
    }

    fn held_memory(&self, usage: &Usage) -> u64 {
        if self.site.selection.memory_is_consumable { usage.memory_mib() } else { 0 }
    }

    fn apply(&mut self, change: Change, allocation: &Allocation, uid: u32) {
        for share in &allocation.shares {
            let Some(node) = self.index(&share.node) else { continue };
            self.unlist(node);
            let hardware = &self.site.class(node).hardware;
            Arc::make_mut(&mut self.usage[node]).apply(change, hardware, share, uid, &allocation.capped_partition);
            self.list(node);
        }
    }

    fn room(&self, node: NodeIndex) -> Room {
        let (usage, hardware) = (&self.usage[node], &self.site.class(node).hardware);
        Room {
            class: self.site.class_of[node],
            owner: usage.owner(),
            cores: usage.free_cores.into(),
            gpus: usage.free_gpus(hardware),
            memory_mib: hardware.memory_mib.saturating_sub(self.held_memory(usage)),
        }
    }

    fn unlist(&mut self, node: NodeIndex) {
        if self.open.contains(node) {
            self.open.remove(node);
            self.vacancies.remove(self.room(node), node);
        }
    }

    fn list(&mut self, node: NodeIndex) {
        if self.available.contains(node) && self.usage[node].is_open() {
            self.open.insert(node);
            self.vacancies.insert(self.room(node), node);
        }
    }
}
