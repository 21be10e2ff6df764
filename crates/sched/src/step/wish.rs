//! A step's request, with what it inherits filled in and what conflicts settled.

use std::collections::{BTreeMap, BTreeSet};

use drover_model::text::distribution::{self, OverNodes};
use drover_model::{Code, Failure, Memory, Resources, StepRequest};

use super::Within;
use super::gres::{self, Amount, Need};
use super::terms::Terms;
use crate::GPU;
use crate::place::Distribution;

/// Bounds the size of a layout.
const MOST_TASKS: u64 = 1 << 22;
/// Bounds the work of weighing one node.
const MOST_GRES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tasks {
    Total(u64),
    EachNode(u64),
    /// As many on each node as the job has room for.
    Fill,
}

#[derive(Clone, Debug)]
pub(super) struct Wish<'a> {
    pub request: &'a StepRequest,
    pub terms: Terms,
    pub tasks: Tasks,
    pub most_tasks_per_node: Option<u64>,
    pub overcommit: bool,
    /// Absent is the part of the job's memory that goes with its CPUs or GPUs.
    pub memory: Option<Memory>,
    pub gres: Vec<Need<'a>>,
    pub over_nodes: OverNodes,
    pub distribution: Distribution,
    /// Nodes are positions in the allocation. The step has all of `required`, and may have any of `optional`.
    pub required: Vec<usize>,
    pub optional: Vec<usize>,
    pub min_nodes: usize,
    pub max_nodes: usize,
    /// For `--distribution=arbitrary`: the node of each task.
    pub listed: Vec<usize>,
}

impl<'a> Wish<'a> {
    pub fn new(within: &Within<'a>, request: &'a StepRequest, terms: Terms) -> Result<Self, Failure> {
        let shape = request.shape();
        check(within, shape)?;
        let asked = distribution::Distribution::read(&shape.distribution);
        let is_jobs = within.made_for_step() || (request.memory_inherited && shape.memory == within.memory);
        let mut wish = Self {
            request,
            terms,
            tasks: Tasks::EachNode(1),
            most_tasks_per_node: None,
            overcommit: shape.overcommit || within.job.shape().overcommit || request.external_launcher,
            memory: shape.memory.filter(|_| !is_jobs && !request.external_launcher),
            gres: gres::needs(within, request),
            over_nodes: asked.nodes,
            distribution: Distribution::new(asked, within.selection.pack_nodes),
            required: Vec::new(),
            optional: Vec::new(),
            min_nodes: 0,
            max_nodes: 0,
            listed: Vec::new(),
        };
        wish.name_nodes(within)?;
        wish.tasks = wish.count_tasks(within)?;
        wish.count_nodes(within)?;
        let per_node =
            shape.tasks_per_node.map(u64::from).filter(|_| wish.listed.is_empty() && !within.made_for_step());
        // As in Slurm, a count for each node that cannot add up to the total gives way to it.
        wish.most_tasks_per_node = per_node.filter(|each| match wish.tasks {
            Tasks::Total(total) => each.saturating_mul(wish.max_nodes as u64) >= total,
            _ => false,
        });
        Ok(wish)
    }

    fn name_nodes(&mut self, within: &Within) -> Result<(), Failure> {
        let (shape, shares) = (self.request.shape(), &within.allocation.shares);
        let arbitrary = self.over_nodes == OverNodes::Arbitrary;
        let chosen_already = within.made_for_step();
        let mut open = vec![true; shares.len()];
        let mut mentions = Vec::new();
        if !(shape.required_nodes.is_empty() && shape.excluded_nodes.is_empty()) && (arbitrary || !chosen_already) {
            let positions: BTreeMap<&str, usize> = shares.iter().map(|share| share.node.as_str()).zip(0..).collect();
            let position = |name: &String| positions.get(name.as_str()).copied();
            expand(&shape.excluded_nodes)?.iter().filter_map(position).for_each(|node| open[node] = false);
            for name in expand(&shape.required_nodes)? {
                let outside = || format!("{name} is not in the job, whose nodes are {}", within.allocation.hostlist());
                mentions.push(position(&name).ok_or_else(|| Code::NodeConfiguration.because(outside()))?);
            }
        }
        let first = self.request.relative.filter(|_| !chosen_already).unwrap_or(0) as usize;
        open.iter_mut().take(first).for_each(|it| *it = false);
        if let Some(node) = mentions.iter().find(|node| !open[**node]) {
            let why = format!("{} is both asked for and left out; drop it from one option", shares[*node].node);
            return Err(Code::NodeConfiguration.because(why));
        }
        self.required.clone_from(&mentions);
        self.required.sort_unstable();
        self.required.dedup();
        self.required.iter().for_each(|node| open[*node] = false);
        self.optional = (0..shares.len()).filter(|node| open[*node]).collect();
        if arbitrary && !mentions.is_empty() {
            self.optional.clear();
            self.listed = mentions;
        }
        Ok(())
    }

    fn count_tasks(&mut self, within: &Within) -> Result<Tasks, Failure> {
        let (request, shape) = (self.request, self.request.shape());
        let total = shape.tasks.map(u64::from);
        if !self.listed.is_empty() {
            let listed = self.listed.len() as u64;
            let tasks = total.filter(|_| !request.tasks_inherited).unwrap_or(listed);
            if tasks > listed {
                let why = format!("--distribution=arbitrary lists a node for {listed} tasks, and the step has {tasks}");
                return Err(Code::InvalidDistribution.because(why));
            }
            self.listed.truncate(tasks as usize);
            self.required = Vec::from_iter(BTreeSet::from_iter(self.listed.iter().copied()));
            return Ok(Tasks::Total(tasks));
        }
        if within.made_for_step() && shape.tasks_per_node.or(shape.tasks_per_gpu).is_some() {
            return Ok(Tasks::Total(within.allocation.tasks().into()));
        }
        // A count that the job only worked out from its nodes does not bind a step that has other nodes or counts.
        let is_derived = request.tasks_inherited
            && within.job.shape().tasks.is_none()
            && shape.tasks == Some(within.allocation.tasks())
            && shape.tasks_per_node.is_some();
        let is_launcher = request.external_launcher;
        let per_gres = |need: &Need| match (need.amount, need.total, shape.tasks_per_gpu.filter(|_| need.name == GPU)) {
            (Amount::PerTask(each), Some(total), _) => Some(Tasks::Total((total / each).max(1))),
            (Amount::SharedBy(tasks), Some(total), _) => Some(Tasks::Total(total.saturating_mul(tasks))),
            (Amount::SharedBy(_), None, _) => Some(Tasks::Fill),
            (Amount::PerNode(each) | Amount::UpTo(each), _, Some(tasks @ 1..)) if !is_launcher => {
                Some(Tasks::EachNode(each.saturating_mul(tasks.into())))
            }
            _ => None,
        };
        let fills = self.terms.cpus_per_task.is_some() && !self.overcommit;
        let total = total.filter(|_| !(is_derived || (is_launcher && request.tasks_inherited)));
        let per_node = shape.tasks_per_node.filter(|_| !(is_launcher && request.tasks_per_node_inherited));
        Ok((total.map(Tasks::Total))
            .or(per_node.map(|each| Tasks::EachNode(each.into())))
            .or_else(|| self.gres.iter().find_map(per_gres))
            .unwrap_or(if fills { Tasks::Fill } else { Tasks::EachNode(1) }))
    }

    fn count_nodes(&mut self, within: &Within) -> Result<(), Failure> {
        let shape = self.request.shape();
        let (named, open) = (self.required.len(), self.required.len() + self.optional.len());
        let asked = shape.min_nodes.map(|nodes| nodes.max(1) as usize);
        let is_settled = within.made_for_step() || !self.listed.is_empty();
        let is_typed = asked.is_some() && !self.request.nodes_inherited && !is_settled;
        let (mut least, mut most) = match asked {
            _ if is_settled => (open, open),
            Some(least) if is_typed => (least, shape.max_nodes.map_or(open, |most| (most as usize).max(least))),
            None if named > 0 => (named, named),
            _ => {
                let nodes = asked.unwrap_or(open).max(named).min(open);
                (if self.distribution.packs() { 1 } else { nodes }, nodes)
            }
        };
        if least > open || open == 0 {
            let (nodes, left_out) = (within.allocation.hostlist(), within.allocation.shares.len() - open);
            let but = if left_out > 0 { format!(", of which the step leaves out {left_out}") } else { String::new() };
            let why = format!("the job has {nodes}{but}; ask for fewer nodes, or start a larger job");
            let phrase = format!("Only allocated {open} nodes asked for {}", least.max(1));
            return Err(Failure { phrase, ..Code::InvalidNodeCount.because(why) });
        }
        let mut limit = if let Tasks::Total(tasks) = self.tasks { tasks } else { u64::MAX };
        for need in &self.gres {
            let Amount::Total(total) = need.amount else { continue };
            if is_typed && total < limit.min(least as u64) {
                let why = format!("each of the step's {least} nodes needs a {}, and it asks for {total}", need.label());
                return Err(Code::InvalidGres.because(why));
            }
            limit = limit.min(total);
        }
        most = most.min(open).min(limit.try_into().unwrap_or(usize::MAX));
        least = least.min(most);
        if named > most {
            // More are named than it can use, so it picks among them.
            self.optional = std::mem::take(&mut self.required);
        }
        (self.min_nodes, self.max_nodes) = (least, most);
        let tasks = match self.tasks {
            Tasks::Total(tasks) => tasks,
            Tasks::EachNode(each) => each.saturating_mul(most as u64),
            Tasks::Fill => 1,
        };
        if !(1..=MOST_TASKS).contains(&tasks) {
            return Err(Code::InvalidTaskCount.because(format!("a step has 1 to {MOST_TASKS} tasks, not {tasks}")));
        }
        Ok(())
    }
}

fn check(within: &Within, shape: &Resources) -> Result<(), Failure> {
    if shape.gres.len() > MOST_GRES {
        return Err(Code::InvalidGres.because(format!("a step may ask for at most {MOST_GRES} generic resources")));
    }
    let of_nodes = || within.nodes.iter().map(|node| node.threads_per_core.max(1)).max().unwrap_or(1);
    let threads = || within.job.shape().threads_per_core.unwrap_or_else(of_nodes);
    if shape.threads_per_core.is_some_and(|asked| asked > threads()) {
        let why = format!("the job has {} on each core; lower --threads-per-core", threads());
        let phrase = "Cannot request more threads per core than the job allocation".to_owned();
        return Err(Failure { phrase, ..Code::NodeConfiguration.because(why) });
    }
    Ok(())
}

fn expand(hostlist: &str) -> Result<Vec<String>, Failure> {
    drover_hostlist::expand(hostlist).map_err(|error| Code::InvalidNodeName.because(error.to_string()))
}
