//! A request with its defaults applied and its implied counts worked out.

use drover_model::text::distribution;
use drover_model::{Failure, Granularity, Memory, Partition, Resources, Sharing};

use super::{GresNeed, gres};
use crate::NodeIndex;
use crate::inventory::Site;
use crate::place::Distribution;

/// Slurm counts a node's tasks in 16 bits, and nothing else bounds `--overcommit`.
const MOST_OVERCOMMITTED_TASKS: u64 = u16::MAX as u64;

/// Nodes are filled in slots. A slot is one task, or under `--ntasks-per-gpu` one GPU with its tasks.
#[derive(Clone, Debug)]
pub(crate) struct Shape {
    pub uid: u32,
    pub min_nodes: usize,
    pub max_nodes: usize,
    /// Take `max_nodes` if there are so many, rather than as few as will do.
    pub wants_many_nodes: bool,
    /// Sorted. Each has its number of tasks under `--distribution=arbitrary`.
    pub required: Vec<(NodeIndex, Option<u64>)>,
    pub contiguous: bool,
    pub least_loaded: bool,

    pub tasks: Option<u64>,
    pub tasks_per_slot: u64,
    pub tasks_per_node: Option<u64>,
    pub tasks_per_socket: Option<u64>,
    pub tasks_per_core: Option<u64>,
    pub distribution: Distribution,

    pub granularity: Granularity,
    pub exclusive_to_user: bool,
    pub overcommit: bool,
    pub cpus_per_task: u64,
    pub cpus_per_gpu: u64,
    pub min_cpus_per_node: u64,
    pub min_cpus: u64,
    /// The least sockets, cores per socket and threads per core of a node; 0 is any.
    pub min_topology: [u32; 3],
    /// The partition's name and its MaxCPUsPerNode.
    pub cpu_cap: Option<(String, u32)>,

    pub memory: Option<Memory>,
    pub memory_is_consumable: bool,
    /// On one node.
    pub most_memory_mib: u64,
    pub most_memory_per_cpu: Option<u64>,
    pub tmp_disk_mib: u64,
    pub gres: Vec<GresNeed>,
}

/// How much of a job goes on one node.
#[derive(Clone, Debug, Default)]
pub(crate) struct Part {
    pub slots: u64,
    /// Its share of each need's `total`; empty if no need has one.
    pub gres: Vec<u64>,
}

impl Shape {
    pub(super) fn new(site: &Site, resources: &Resources, partition: &Partition, uid: u32) -> Result<Self, Failure> {
        let selection = &site.selection;
        let given = |count: Option<u32>| count.filter(|count| *count > 0).map(u64::from);
        let whole = partition.exclusive || resources.sharing() == Sharing::Exclusive || resources.reboot;
        let max_nodes = resources.max_nodes.filter(|nodes| *nodes > 0);
        let spreads = resources.spread && given(resources.tasks).is_some();
        let default_cpus_per_gpu = partition.default_cpus_per_gpu.or(selection.default_cpus_per_gpu);
        let default_cpus_per_gpu = default_cpus_per_gpu.filter(|_| resources.cpus_per_task.is_none());
        let topology = [resources.sockets_per_node, resources.cores_per_socket, resources.threads_per_core];
        let mut shape = Self {
            uid,
            // As sbatch has it, fewer tasks than nodes means fewer nodes.
            min_nodes: given(resources.min_nodes).unwrap_or(1).min(given(resources.tasks).unwrap_or(u64::MAX)) as usize,
            max_nodes: max_nodes.map_or(usize::MAX, |nodes| nodes as usize),
            wants_many_nodes: (spreads || max_nodes.is_some()) && !resources.use_min_nodes,
            required: Vec::new(),
            contiguous: resources.contiguous,
            least_loaded: partition.least_loaded || selection.least_loaded,
            tasks: given(resources.tasks),
            tasks_per_slot: 1,
            tasks_per_node: given(resources.tasks_per_node),
            tasks_per_socket: given(resources.tasks_per_socket),
            tasks_per_core: given(resources.tasks_per_core).or(selection.one_task_per_core.then_some(1)),
            distribution: Distribution::new(
                distribution::Distribution::read(&resources.distribution),
                selection.pack_nodes,
            ),
            granularity: if whole { Granularity::Node } else { selection.granularity },
            exclusive_to_user: partition.exclusive_user || resources.sharing() == Sharing::ExclusiveUser,
            overcommit: resources.overcommit,
            cpus_per_task: given(resources.cpus_per_task).unwrap_or(1),
            cpus_per_gpu: given(resources.cpus_per_gpu.or(default_cpus_per_gpu)).unwrap_or(0),
            min_cpus_per_node: given(resources.min_cpus_per_node).unwrap_or(1),
            min_cpus: given(resources.min_cpus).unwrap_or(0),
            min_topology: topology.map(Option::unwrap_or_default),
            cpu_cap: partition.max_cpus_per_node.map(|cpus| (partition.name.clone(), cpus)),
            memory: resources.memory,
            memory_is_consumable: selection.memory_is_consumable,
            most_memory_mib: u64::MAX,
            most_memory_per_cpu: None,
            tmp_disk_mib: resources.tmp_disk_mib,
            gres: gres::needs(site, resources)?,
        };
        shape.reconcile_gres()?;
        if let Some(tasks_per_gpu) = given(resources.tasks_per_gpu) {
            shape.tie_tasks_to_gpus(tasks_per_gpu)?;
        }
        shape.check_gpu_options(resources)?;
        Ok(shape)
    }

    pub fn is_exclusive(&self) -> bool {
        self.granularity == Granularity::Node
    }

    /// The slots of the whole job; 0 if it takes what its nodes give.
    pub fn slots(&self) -> u64 {
        let for_cpus = if self.overcommit { 0 } else { self.min_cpus.div_ceil(self.cpus_per_task) };
        self.tasks.unwrap_or(0).max(for_cpus).div_ceil(self.tasks_per_slot)
    }

    pub fn most_slots_per_node(&self) -> u64 {
        let bound = if self.overcommit { MOST_OVERCOMMITTED_TASKS } else { u64::MAX };
        let by_gres = self.gres.iter().filter(|need| need.per_node > 0);
        let by_gres = by_gres.filter_map(|need| need.per_node.checked_div(need.per_slot));
        by_gres.fold(self.tasks_per_node.unwrap_or(bound).min(bound) / self.tasks_per_slot, u64::min)
    }

    /// What every node of the job takes on.
    pub fn least_part(&self) -> Part {
        let slots = if self.tasks.is_none() { self.tasks_per_node.unwrap_or(1) } else { 1 };
        Part { slots, gres: self.totals(|total| total.min(1)) }
    }

    /// The job on one node.
    pub fn whole_part(&self) -> Part {
        Part { slots: self.slots().max(self.least_part().slots), gres: self.totals(|total| total) }
    }

    fn totals(&self, share: fn(u64) -> u64) -> Vec<u64> {
        let any = self.gres.iter().any(|need| need.total > 0);
        if any { self.gres.iter().map(|need| share(need.total)).collect() } else { Vec::new() }
    }

    /// Each need, with how much of it the part takes.
    pub fn gres_for<'a>(&'a self, part: &'a Part) -> impl Iterator<Item = (&'a GresNeed, u64)> {
        self.gres.iter().enumerate().map(|(position, need)| {
            let of_total = part.gres.get(position).copied().unwrap_or(0);
            (need, need.per_slot.saturating_mul(part.slots).max(need.per_node).max(of_total))
        })
    }

    pub fn gpus_for(&self, part: &Part) -> u64 {
        self.gres_for(part).filter(|(need, _)| need.is_gpu()).fold(0, |sum, (_, count)| sum.saturating_add(count))
    }

    /// The tasks for which CPUs are set aside. As in Slurm, `--ntasks-per-node` has them on every node.
    pub fn tasks_with_cpus(&self, part: &Part) -> u64 {
        let tasks = part.slots.saturating_mul(self.tasks_per_slot).max(self.tasks_per_node.unwrap_or(0));
        if self.overcommit { 1 } else { tasks }
    }

    /// Before rounding up to cores or sockets.
    pub fn cpus_for(&self, part: &Part) -> u64 {
        let for_tasks = self.tasks_with_cpus(part).saturating_mul(self.cpus_per_task);
        for_tasks.max(self.gpus_for(part).saturating_mul(self.cpus_per_gpu)).max(self.min_cpus_per_node)
    }
}
