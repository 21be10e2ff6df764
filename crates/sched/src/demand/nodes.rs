//! Which nodes a request names, and how many it may have.

use std::collections::BTreeMap;

use drover_model::{Code, Failure, Resources};

use super::Shape;
use crate::inventory::{Members, Site};
use crate::{NodeIndex, NodeSet};

/// With repeats, in the order written.
fn named(site: &Site, list: &str) -> Result<Vec<NodeIndex>, Failure> {
    if list.is_empty() {
        return Ok(Vec::new());
    }
    let names = drover_hostlist::expand(list).map_err(|error| Code::InvalidNodeName.because(error.to_string()))?;
    let unknown = |name| Code::InvalidNodeName.because(format!("there is no node {name:?}; `sinfo -N` lists them"));
    names.iter().map(|name| site.indexes.get(name).copied().ok_or_else(|| unknown(name))).collect()
}

fn as_count(number: u64) -> usize {
    number.try_into().unwrap_or(usize::MAX)
}

impl Shape {
    /// Applies `--nodelist` and `--exclude`, and gives the nodes of the pool that are left.
    pub(super) fn settle_lists(
        &mut self,
        site: &Site,
        resources: &Resources,
        pool: &Members,
    ) -> Result<NodeSet, Failure> {
        let excluded: NodeSet = named(site, &resources.excluded_nodes)?.into_iter().collect();
        let mut mentions = BTreeMap::<NodeIndex, u64>::new();
        named(site, &resources.required_nodes)?.into_iter().for_each(|node| *mentions.entry(node).or_default() += 1);
        for &node in mentions.keys() {
            let name = &site.names[node];
            if excluded.contains(node) {
                return Err(Code::InvalidNodeName.because(format!("{name} is in both --nodelist and --exclude")));
            }
            if !pool.nodes.contains(node) {
                let why = format!("{name} is not in partition {}; choose its partition with -p", pool.rules.name);
                return Err(Code::NodeConfiguration.because(why));
            }
        }
        if self.distribution.arbitrary && !mentions.is_empty() {
            self.follow_list(mentions.len(), mentions.values().sum())?;
        }
        self.settle_most_nodes(pool.rules.min_nodes as usize);
        if mentions.len() > self.max_nodes {
            // A list that is longer than the job is a list to choose from.
            return Ok(mentions.into_keys().collect());
        }
        self.min_nodes = self.min_nodes.max(mentions.len());
        let arbitrary = self.distribution.arbitrary;
        self.required = mentions.into_iter().map(|(node, tasks)| (node, arbitrary.then_some(tasks))).collect();
        let mut nodes = pool.nodes.clone();
        nodes.subtract(&excluded);
        Ok(nodes)
    }

    /// `--distribution=arbitrary`: the list decides the numbers of nodes and tasks.
    fn follow_list(&mut self, nodes: usize, tasks: u64) -> Result<(), Failure> {
        if self.tasks.is_some_and(|asked| asked != tasks) || !(self.min_nodes..=self.max_nodes).contains(&nodes) {
            let why = format!(
                "--distribution=arbitrary lists {tasks} tasks on {nodes} nodes, and other options ask for other numbers"
            );
            return Err(Code::InvalidTaskCount.because(why));
        }
        (self.tasks, self.min_nodes, self.max_nodes) = (Some(tasks), nodes, nodes);
        Ok(())
    }

    /// Every node runs at least one task, unless the partition's MinNodes calls for more nodes than that.
    fn settle_most_nodes(&mut self, partition_least: usize) {
        if let Some(tasks) = self.tasks {
            let slots = as_count(tasks / self.tasks_per_slot);
            self.max_nodes = self.max_nodes.min(slots.max(partition_least));
        }
    }

    /// Narrows the range of node counts to those that the tasks and generic resources allow.
    pub(super) fn settle_node_range(&mut self, counted_nodes: usize) -> Result<(), Failure> {
        if self.min_nodes > self.max_nodes {
            let why = format!(
                "the job needs {} nodes, and its --nodes or its tasks allow {}",
                self.min_nodes, self.max_nodes
            );
            return Err(Code::InvalidNodeCount.because(why));
        }
        if counted_nodes > self.max_nodes {
            let why = format!("the constraint counts {counted_nodes} nodes, and the job can have {}", self.max_nodes);
            return Err(Code::NodeConfiguration.because(why));
        }
        let most_slots = self.most_slots_per_node();
        let for_tasks = as_count(self.slots().div_ceil(most_slots.max(1)));
        if most_slots < self.least_part().slots || for_tasks > self.max_nodes {
            let most = most_slots.saturating_mul(self.tasks_per_slot);
            let why = format!("the tasks do not fit on the job's nodes at {most} to a node; ask for more nodes");
            return Err(Code::NodeConfiguration.because(why));
        }
        self.min_nodes = self.min_nodes.max(counted_nodes).max(for_tasks);
        for need in self.gres.iter().filter(|need| need.total > 0) {
            if as_count(need.total) < self.min_nodes {
                let (total, label, nodes) = (need.total, need.label(), self.min_nodes);
                let why = format!("{total} {label} cannot cover {nodes} nodes; each node needs at least one");
                return Err(Code::InvalidGres.because(why));
            }
            self.max_nodes = self.max_nodes.min(as_count(need.total));
        }
        Ok(())
    }

    /// Applies the partition's MinNodes. Gives the limit on nodes that the request breaks, if it breaks one.
    pub(super) fn meet_node_limits(&mut self, pool: &Members) -> Option<Failure> {
        let (name, least) = (&pool.rules.name, pool.rules.min_nodes as usize);
        let over = |why: String| Some(Code::InvalidNodeCount.because(why));
        if self.max_nodes < least {
            return over(format!("partition {name} takes jobs of at least {least} nodes (MinNodes)"));
        }
        self.min_nodes = self.min_nodes.max(least);
        let can_grow = self.wants_many_nodes || self.slots() > 0 || self.gres.iter().any(|need| need.total > 0);
        if !can_grow {
            self.max_nodes = self.min_nodes;
        }
        let (needed, members) = (self.min_nodes, pool.nodes.len());
        match pool.rules.max_nodes {
            Some(most) if needed > most as usize => Some(too_many_nodes(pool, most)),
            _ if needed > members => over(format!("the job needs {needed} nodes, and partition {name} has {members}")),
            _ => None,
        }
    }
}

pub(super) fn too_many_nodes(pool: &Members, most: u32) -> Failure {
    let name = &pool.rules.name;
    Code::InvalidNodeCount
        .because(format!("the job needs more than the {most} nodes that partition {name} allows (MaxNodes)"))
}
