//! What one node of the job has left for a step, and which CPUs and devices the step gets there.

use drover_model::{Geometry, Granularity, GresShare, MemoryScope, NodeShare, NodeSpec, StepLayout};

use super::Within;
use super::gres::Amount;
use super::wish::Wish;
use crate::GPU;

/// What a node, or the step's nodes together, cannot give.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Lack {
    pub of: Resource,
    /// A position in the allocation; absent where it is the sum that falls short.
    pub node: Option<usize>,
    pub needed: u64,
    pub has: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Resource {
    Cpus,
    Memory,
    /// A position among the step's needs.
    Gres(usize),
}

/// A running step's part of a node.
pub(super) type Tenant<'a> = (&'a StepLayout, &'a NodeShare);

/// The CPUs that a step takes together: a core, or a thread where the site gives out threads.
struct Unit<'a> {
    cpus: &'a [u32],
    /// Another step holds it.
    held: bool,
}

pub(super) struct Room<'a> {
    pub position: usize,
    within: &'a Within<'a>,
    wish: &'a Wish<'a>,
    share: &'a NodeShare,
    spec: &'a NodeSpec,
    geometry: Geometry,
    units: Vec<Unit<'a>>,
    /// How many CPUs of a unit count, under `--threads-per-core`.
    threads: u64,
    open_units: u64,
    open_memory_mib: u64,
    /// What no other step holds.
    free_gres: Vec<GresShare>,
}

/// How much a step takes of a node, before it is decided which.
struct Portion {
    units: u64,
    memory_mib: u64,
}

impl<'a> Room<'a> {
    pub fn new(within: &'a Within<'a>, wish: &'a Wish<'a>, position: usize, tenants: &[Tenant]) -> Self {
        let (share, spec) = (&within.allocation.shares[position], within.nodes[position]);
        let geometry = spec.geometry();
        let size = if within.selection.granularity == Granularity::Cpu { 1 } else { geometry.cpus_per_core };
        let holding = |holds: fn(&StepLayout) -> bool| tenants.iter().filter(move |it| holds(it.0)).map(|it| it.1);
        let mut held: Vec<u32> = holding(|step| step.holds_cpus).flat_map(|it| &it.cpus).copied().collect();
        held.sort_unstable();
        let unit = |cpus: &'a [u32]| Unit { cpus, held: held.binary_search(&cpus[0]).is_ok() };
        let units: Vec<Unit> = share.cpus.chunk_by(|a, b| a / size == b / size).map(unit).collect();
        let threads = wish.request.shape().threads_per_core.or(within.job.shape().threads_per_core);
        let used_mib = holding(|step| step.holds_memory).map(|it| it.memory_mib).fold(0, u64::saturating_add);
        let mut free_gres = if wish.gres.is_empty() { Vec::new() } else { share.gres.clone() };
        let is_consumed = |taken: &&GresShare| !spec.gres.iter().any(|it| it.no_consume && it.name == taken.name);
        for taken in holding(|step| step.holds_gres).flat_map(|it| &it.gres).filter(is_consumed) {
            take_away(&mut free_gres, taken);
        }
        Self {
            position,
            within,
            wish,
            share,
            spec,
            geometry,
            threads: threads.unwrap_or(size).clamp(1, size).into(),
            open_units: units.iter().filter(|unit| !(unit.held && wish.terms.holds_cpus)).count() as u64,
            open_memory_mib: share.memory_mib.saturating_sub(if wish.terms.holds_memory { used_mib } else { 0 }),
            units,
            free_gres,
        }
    }

    /// How many of the need at `index` the step could have here.
    pub fn open_gres(&self, index: usize) -> u64 {
        self.wish.gres[index].count_in(if self.wish.terms.holds_gres { &self.free_gres } else { &self.share.gres })
    }

    /// The fewest of each need that so many tasks take.
    pub fn least_gres(&self, tasks: u64) -> Vec<u64> {
        let least = |need: &super::gres::Need| match need.amount {
            Amount::PerNode(each) => each,
            Amount::PerTask(each) => each.saturating_mul(tasks),
            Amount::Total(_) => 1,
            Amount::SharedBy(sharers) => tasks.div_ceil(sharers),
            Amount::UpTo(most) => need.count_in(&self.share.gres).min(most),
        };
        self.wish.gres.iter().map(least).collect()
    }

    pub fn lack(&self, tasks: u64) -> Option<Lack> {
        self.portion(tasks, &self.least_gres(tasks)).err()
    }

    /// The most tasks that fit, up to `limit`.
    pub fn capacity(&self, limit: u64) -> u64 {
        if self.lack(limit).is_none() {
            return limit;
        }
        let (mut fit, mut too_many) = (0, limit);
        while fit + 1 < too_many {
            let trial = fit.midpoint(too_many);
            if self.lack(trial).is_none() { fit = trial } else { too_many = trial }
        }
        fit
    }

    /// How many tasks have CPUs of their own.
    pub fn tasks_without_overcommit(&self) -> u64 {
        self.open_units * self.threads / self.cpus_per_task()
    }

    fn cpus_per_task(&self) -> u64 {
        self.wish.terms.cpus_per_task.unwrap_or(1).into()
    }

    fn portion(&self, tasks: u64, gres: &[u64]) -> Result<Portion, Lack> {
        let (wish, shape) = (self.wish, self.wish.request.shape());
        let enough = |of: Resource, needed: u64, has: u64| {
            if needed <= has { Ok(()) } else { Err(Lack { of, node: Some(self.position), needed, has }) }
        };
        for (index, count) in gres.iter().enumerate() {
            enough(Resource::Gres(index), *count, self.open_gres(index))?;
        }
        let is_gpu = wish.gres.iter().map(|need| need.name == GPU);
        let gpus = is_gpu.zip(gres).filter(|it| it.0).map(|it| *it.1).fold(0, u64::saturating_add);
        let per_gpu = shape.cpus_per_gpu.filter(|_| wish.terms.cpus_per_task.is_none()).unwrap_or(0);
        let cpus = tasks.saturating_mul(self.cpus_per_task()).max(gpus.saturating_mul(per_gpu.into()));
        let all = self.units.len() as u64;
        if !wish.overcommit && cpus > all * self.threads {
            enough(Resource::Cpus, cpus, self.open_units * self.threads)?;
        }
        let units =
            if wish.terms.exact { cpus.div_ceil(self.threads).max(self.cores_for(tasks)).min(all) } else { all };
        enough(Resource::Cpus, units * self.threads, self.open_units * self.threads)?;
        let memory_mib = self.memory_mib(units, gpus);
        if self.within.selection.memory_is_consumable {
            enough(Resource::Memory, memory_mib, self.open_memory_mib)?;
        }
        Ok(Portion { units, memory_mib })
    }

    /// Under `--ntasks-per-core`.
    fn cores_for(&self, tasks: u64) -> u64 {
        let asked = self.wish.request.shape().tasks_per_core.or(self.within.job.shape().tasks_per_core);
        let per_core = asked.or(self.within.selection.one_task_per_core.then_some(1));
        per_core.filter(|it| *it > 0).map_or(0, |per_core| tasks.div_ceil(per_core.into()))
    }

    fn memory_mib(&self, units: u64, gpus: u64) -> u64 {
        let all = self.share.memory_mib;
        let part = |some: u64, of: u64| {
            (u128::from(all) * u128::from(some.min(of))).checked_div(of.into()).map_or(all, |mib| mib as u64)
        };
        let Some(asked) = self.wish.memory else {
            return match self.within.memory.filter(|memory| memory.mib > 0).map(|memory| memory.scope()) {
                Some(MemoryScope::Cpu) => part(units, self.units.len() as u64),
                Some(MemoryScope::Gpu) if gpus > 0 => part(gpus, self.share.gres_count(GPU)),
                _ => all,
            };
        };
        let mib = match asked.scope() {
            _ if asked.mib == 0 => all,
            MemoryScope::Node => asked.mib,
            MemoryScope::Cpu => asked.mib.saturating_mul(units * self.threads),
            MemoryScope::Gpu if gpus == 0 => all,
            MemoryScope::Gpu => asked.mib.saturating_mul(gpus),
        };
        // A variable may describe another job, and is no reason to refuse a step.
        if self.wish.request.memory_inherited { mib.min(all) } else { mib }
    }

    /// The step's share of the node, with `gres` of each of its needs.
    pub fn take(&self, tasks: u64, gres: &[u64]) -> Result<NodeShare, Lack> {
        let portion = self.portion(tasks, gres)?;
        let gres = self.pick_gres(gres)?;
        Ok(NodeShare {
            node: self.share.node.clone(),
            cpus: self.pick_cpus(portion.units, &gres),
            tasks: tasks as u32,
            memory_mib: portion.memory_mib,
            gres,
            ..NodeShare::default()
        })
    }

    /// What is free goes first, so that steps that overlap do so as little as they can.
    fn pick_gres(&self, counts: &[u64]) -> Result<Vec<GresShare>, Lack> {
        let mut picked = Vec::<GresShare>::new();
        let mut held = Vec::new();
        if !self.wish.terms.holds_gres && !counts.is_empty() {
            held.clone_from(&self.share.gres);
            self.free_gres.iter().for_each(|free| take_away(&mut held, free));
        }
        let mut stocks: Vec<GresShare> = self.free_gres.iter().cloned().chain(held).collect();
        for (index, (need, count)) in self.wish.gres.iter().zip(counts).enumerate() {
            let mut left = *count;
            for stock in stocks.iter_mut().filter(|stock| need.accepts(stock)) {
                let more = left.min(stock.count);
                let devices: Vec<u32> = stock.devices.drain(..stock.devices.len().min(more as usize)).collect();
                (left, stock.count) = (left - more, stock.count - more);
                match picked.iter_mut().find(|it| it.name == stock.name && it.kind == stock.kind) {
                    Some(alike) => {
                        alike.count += more;
                        alike.devices.extend(devices);
                        alike.devices.sort_unstable();
                    }
                    None if more > 0 => picked.push(GresShare { count: more, devices, ..stock.clone() }),
                    None => {}
                }
            }
            if left > 0 {
                let (of, node) = (Resource::Gres(index), Some(self.position));
                return Err(Lack { of, node, needed: *count, has: count - left });
            }
        }
        Ok(picked)
    }

    /// Free units close to the step's devices go first. Tasks take turns over the sockets, each keeping to one.
    fn pick_cpus(&self, count: u64, gres: &[GresShare]) -> Vec<u32> {
        if count == self.units.len() as u64 {
            return self.share.cpus.clone();
        }
        let devices =
            gres.iter().flat_map(|it| it.devices.iter().map(|at| self.spec.devices(&it.name).nth(*at as usize)));
        let devices: Vec<_> = devices.flatten().collect();
        let per_task = self.cpus_per_task().div_ceil(self.threads) as usize;
        let socket_of = |unit: &Unit| self.geometry.socket_of(unit.cpus[0]);
        let mut units: Vec<&Unit> = self.units.iter().collect();
        units.sort_by_key(|unit| unit.held);
        let mut ranked = Vec::with_capacity(units.len());
        for socket in units.chunk_by(|a, b| a.held == b.held && socket_of(a) == socket_of(b)) {
            let far = !devices.iter().any(|device| self.geometry.is_near(device, socket[0].cpus[0]));
            for (turn, task) in socket.chunks(per_task).enumerate() {
                let rank =
                    if self.wish.distribution.fills_sockets { (false, 0) } else { (task.len() < per_task, turn) };
                ranked.extend(task.iter().map(|unit| ((unit.held, far, rank), unit.cpus)));
            }
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        let mut cpus: Vec<u32> = ranked.iter().take(count as usize).flat_map(|(_, cpus)| *cpus).copied().collect();
        cpus.sort_unstable();
        cpus
    }
}

fn take_away(stocks: &mut [GresShare], taken: &GresShare) {
    let mut counted = taken.count.saturating_sub(taken.devices.len() as u64);
    for stock in stocks.iter_mut().filter(|stock| stock.name == taken.name && stock.kind == taken.kind) {
        let before = stock.devices.len() as u64;
        stock.devices.retain(|device| !taken.devices.contains(device));
        let fewer = counted.min(stock.count.saturating_sub(before));
        counted -= fewer;
        stock.count = stock.count.saturating_sub(fewer + before - stock.devices.len() as u64);
    }
}
