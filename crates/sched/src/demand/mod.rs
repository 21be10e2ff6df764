//! Turns a request into what placement needs, or says why no nodes could ever meet it.

mod features;
mod gres;
mod memory;
mod modes;
mod nodes;
mod refusal;
mod shape;

use std::sync::Arc;

use drover_model::{Code, Failure, Memory, Resources, Totals};

pub(crate) use features::Choice;
use features::union;
pub(crate) use gres::GresNeed;
pub(crate) use shape::{Part, Shape};

use crate::NodeSet;
use crate::inventory::{Members, Site};
use crate::place::{self, Fit};

/// One user's request, checked against one partition. It holds only for the inventory that made it, and its clones.
#[derive(Clone, Debug)]
pub struct Demand {
    pub(crate) shape: Arc<Shape>,
    /// To be tried in order. Their nodes are all large enough.
    pub(crate) choices: Arc<[Choice]>,
    /// How many of the choices come from `--prefer`.
    pub(crate) preferred: usize,
    /// `--reboot`.
    pub(crate) reboots: bool,
    pub(crate) may_change_modes: bool,
    /// The classes of the candidates, lightest first.
    pub(crate) classes: Arc<[usize]>,
    /// Where `--batch` would have the script run.
    pub(crate) batch_nodes: Option<Arc<NodeSet>>,
    pub(crate) max_switches: Option<u32>,
    candidates: Arc<NodeSet>,
    totals: Totals,
    over_limit: Option<Arc<Failure>>,
}

impl Demand {
    pub(crate) fn new(site: &Site, resources: &Resources, pool: &Members, uid: u32) -> Result<Self, Failure> {
        let partition = &pool.rules;
        let mut shape = Shape::new(site, resources, partition, uid)?;
        let allowed = shape.settle_lists(site, resources, pool)?;
        let constraint = modes::choices(&resources.constraint, site, &allowed)?;
        let counted_nodes = constraint.iter().map(Choice::counted_nodes).min().unwrap_or(0);
        let preferred = features::preferred(&resources.prefer, site, &allowed)?;
        let batch_nodes = features::batch_nodes(resources, site, &allowed)?;
        let preferred_count = preferred.len();
        let mut choices: Vec<Choice> = preferred.into_iter().chain(constraint).collect();
        shape.settle_node_range(counted_nodes)?;

        let memory_limit = shape.settle_memory(&site.selection, partition);
        let node_limit = shape.meet_node_limits(pool);
        let mut over_limit = memory_limit;
        if pool.nodes.is_empty() {
            over_limit = Some(Code::NodeConfiguration.because(format!("partition {} has no nodes", partition.name)));
        } else if over_limit.is_none() {
            keep_nodes_with_room(site, &shape, &shape.least_part(), &mut choices, &partition.name)?;
        }
        let totals = totals(site, &shape, pool, &union(&choices));
        over_limit = over_limit.or(node_limit).or_else(|| cpu_limit(&shape, pool, totals));
        if over_limit.is_none() {
            over_limit = check_whole_job(site, &mut shape, &mut choices, pool)?;
        }

        let candidates = union(&choices);
        Ok(Self {
            classes: site.classes_in(&candidates).map(|(number, _)| number).collect(),
            candidates: Arc::new(candidates),
            shape: Arc::new(shape),
            choices: choices.into(),
            preferred: preferred_count,
            reboots: resources.reboot,
            may_change_modes: true,
            batch_nodes: batch_nodes.map(Arc::new),
            max_switches: resources.max_switches.filter(|most| *most > 0),
            totals,
            over_limit: over_limit.map(Arc::new),
        })
    }

    /// For a user who may have only the modes that nodes are in.
    pub fn in_present_modes(self) -> Self {
        Self { may_change_modes: false, ..self }
    }

    pub fn could_need_reboot(&self) -> bool {
        self.reboots || self.choices.iter().any(|choice| !choice.modes.is_empty())
    }

    /// The least that the job needs.
    pub fn totals(&self) -> Totals {
        self.totals
    }

    /// The memory in force, defaults and maxima applied. With none, a job has all of its nodes' memory.
    pub fn memory(&self) -> Option<Memory> {
        self.shape.memory
    }

    /// After MaxMemPerCPU has raised it.
    pub fn cpus_per_task(&self) -> u32 {
        narrow(self.shape.cpus_per_task)
    }

    /// The partition limit that keeps the job from being placed. Its code is `InvalidNodeCount` for Slurm's
    /// PartitionNodeLimit, `InvalidMemory` for its MaxMemPerLimit, and another for its PartitionConfig.
    pub fn over_limit(&self) -> Option<&Failure> {
        self.over_limit.as_deref()
    }

    /// Every node that the job might be given.
    pub fn candidates(&self) -> &NodeSet {
        &self.candidates
    }
}

fn narrow<T: TryInto<u32>>(number: T) -> u32 {
    number.try_into().unwrap_or(u32::MAX)
}

/// Drops the nodes that are too small for `part`, and fails if none is left.
fn keep_nodes_with_room(
    site: &Site,
    shape: &Shape,
    part: &Part,
    choices: &mut [Choice],
    partition: &str,
) -> Result<(), Failure> {
    let mut nodes = union(choices);
    if shape.required.len() == shape.max_nodes {
        nodes.intersect_with(&shape.required.iter().map(|(node, _)| *node).collect());
    }
    let mut with_room = nodes.clone();
    for (_, class) in site.classes_in(&nodes) {
        if Fit::new(shape, &class.hardware, &class.idle).lack(part).is_some() {
            with_room.subtract(&class.nodes);
        }
    }
    if with_room.is_empty() {
        return Err(refusal::no_node(site, shape, part, &nodes, partition));
    }
    choices.iter_mut().for_each(|choice| choice.nodes.intersect_with(&with_room));
    Ok(())
}

/// Fails unless the job fits on an empty cluster. Then applies MaxNodes, and says if that is what stops it.
fn check_whole_job(
    site: &Site,
    shape: &mut Shape,
    choices: &mut [Choice],
    pool: &Members,
) -> Result<Option<Failure>, Failure> {
    let partition = &pool.rules;
    if shape.max_nodes == 1 {
        keep_nodes_with_room(site, shape, &shape.whole_part(), choices, &partition.name)?;
    }
    if !place::fits_when_empty(site, shape, choices, &pool.nodes) {
        return Err(refusal::no_set(site, shape, choices, &partition.name));
    }
    let Some(most) = partition.max_nodes.filter(|most| (*most as usize) < shape.max_nodes) else { return Ok(None) };
    shape.max_nodes = most as usize;
    Ok((!place::fits_when_empty(site, shape, choices, &pool.nodes)).then(|| nodes::too_many_nodes(pool, most)))
}

fn cpu_limit(shape: &Shape, pool: &Members, totals: Totals) -> Option<Failure> {
    let needed = u64::from(totals.cpus).max(shape.min_cpus);
    let why = || format!("the job needs {needed} CPUs, and partition {} has {}", pool.rules.name, pool.cpus);
    (needed > pool.cpus).then(|| Code::InvalidCpuCount.because(why()))
}

fn totals(site: &Site, shape: &Shape, pool: &Members, candidates: &NodeSet) -> Totals {
    let (least, whole) = (shape.least_part(), shape.whole_part());
    let on_every_node = |amount: u64| amount.saturating_mul(shape.min_nodes as u64);
    let gpus = shape.gpus_for(&whole).max(on_every_node(shape.gpus_for(&least)));
    let cpus = match shape.tasks {
        Some(tasks) if !shape.overcommit => tasks.saturating_mul(shape.cpus_per_task),
        _ => on_every_node(shape.cpus_for(&least)),
    };
    let cpus = cpus.max(on_every_node(shape.min_cpus_per_node)).max(gpus.saturating_mul(shape.cpus_per_gpu));
    let cpus = cpus.max(shape.min_cpus);
    let nodes = if pool.most_cpus == 0 { 0 } else { cpus.div_ceil(pool.most_cpus) }.max(shape.min_nodes as u64);
    let all_memory = candidates.iter().next().map_or(0, |node| site.class(node).hardware.memory_mib);
    let memory_mib = shape.memory_for(cpus, gpus, 0).max(shape.memory_for(0, 0, all_memory).saturating_mul(nodes));
    Totals { nodes: narrow(nodes), cpus: narrow(cpus), memory_mib }
}
