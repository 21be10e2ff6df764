//! How much of a job one node can take.

use drover_model::Granularity;

use crate::demand::{Part, Shape};
use crate::inventory::{Hardware, Usage};

/// What a node is short of. In the order checked, and then by how close the node comes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lack {
    Topology { has: [u32; 3] },
    TmpDisk { has: u64 },
    Gres { need: usize, has: u64, needed: u64 },
    Cpus { has: u64, needed: u64 },
    Tasks { has: u64, needed: u64 },
    CpuCap { has: u64, needed: u64 },
    Memory { has: u64, needed: u64 },
}

/// What a part takes of a node.
#[derive(Clone, Copy, Debug)]
pub(super) struct Footprint {
    /// Rounded up to whole sockets or the whole node, where jobs hold those.
    pub cores: u64,
    pub cpus: u64,
    pub memory_mib: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Fit<'a> {
    pub(super) shape: &'a Shape,
    pub(super) hardware: &'a Hardware,
    pub(super) usage: &'a Usage,
}

impl<'a> Fit<'a> {
    pub fn new(shape: &'a Shape, hardware: &'a Hardware, usage: &'a Usage) -> Self {
        Self { shape, hardware, usage }
    }

    pub(super) fn holds(&self, part: &Part) -> bool {
        let Self { shape, usage, .. } = self;
        (usage.is_idle() || !shape.is_exclusive())
            && usage.admits(shape.uid, shape.exclusive_to_user)
            && self.lack(part).is_none()
    }

    pub fn lack(&self, part: &Part) -> Option<Lack> {
        let Self { shape, hardware, usage } = *self;
        if shape.min_topology.iter().zip(hardware.declared).any(|(least, has)| *least > has) {
            return Some(Lack::Topology { has: hardware.declared });
        }
        if shape.tmp_disk_mib > hardware.tmp_disk_mib {
            return Some(Lack::TmpDisk { has: hardware.tmp_disk_mib });
        }
        for (position, (need, needed)) in shape.gres_for(part).enumerate() {
            let stocks = usage.free_stocks(hardware).filter(|(stock, _)| need.accepts(stock));
            let has = stocks.fold(0, |sum, (_, free)| free.saturating_add(sum));
            if has < needed {
                return Some(Lack::Gres { need: position, has, needed });
            }
        }
        let footprint = self.footprint(part);
        if let Some(lack) = self.lack_of_cpus(part, footprint) {
            return Some(lack);
        }
        let held = if shape.memory_is_consumable { usage.memory_mib() } else { 0 };
        let has = hardware.memory_mib.saturating_sub(held).min(shape.most_memory_mib);
        (has < footprint.memory_mib).then_some(Lack::Memory { has, needed: footprint.memory_mib })
    }

    fn lack_of_cpus(&self, part: &Part, footprint: Footprint) -> Option<Lack> {
        let Self { shape, hardware, usage } = *self;
        let free_by_socket = (0..hardware.sockets).map(|socket| self.free_cores_in(socket));
        let free: u64 = free_by_socket.clone().sum();
        if free < footprint.cores {
            let threads = self.threads();
            let needed = self.cores_to_run(part).saturating_mul(threads).min(footprint.cpus);
            return Some(Lack::Cpus { has: free * threads, needed });
        }
        if let Some(per_socket) = shape.tasks_per_socket {
            let (needed, quota) = (shape.tasks_with_cpus(part), self.cores_for_tasks(per_socket));
            let has = per_socket * free_by_socket.clone().filter(|free| *free > 0).count() as u64;
            let within_quota: u64 = free_by_socket.map(|free| free.min(quota)).sum();
            if has < needed || within_quota < self.cores_for_tasks(needed) {
                return Some(Lack::Tasks { has: has.min(self.tasks_on(within_quota)), needed });
            }
        }
        let (partition, cap) = shape.cpu_cap.as_ref()?;
        let has = cap.saturating_sub(usage.cpus_of(partition)).into();
        (has < footprint.cpus).then_some(Lack::CpuCap { has, needed: footprint.cpus })
    }

    /// The largest part that fits, given that `least` does. Tasks and each resource grow apart from one another.
    pub fn most(&self, least: &Part) -> Part {
        let mut most = least.clone();
        let slots = self.shape.slots().min(self.shape.most_slots_per_node());
        self.grow(&mut most, slots, |part| &mut part.slots);
        for (position, need) in self.shape.gres.iter().enumerate().filter(|(_, need)| need.total > 0) {
            self.grow(&mut most, need.total, |part| &mut part.gres[position]);
        }
        most
    }

    /// Raises one amount of `part` as far towards `goal` as fits, by bisection.
    fn grow(&self, part: &mut Part, goal: u64, amount: impl Fn(&mut Part) -> &mut u64) {
        let (mut fitting, mut ceiling) = (*amount(part), goal);
        let mut trial = goal;
        while fitting < ceiling {
            *amount(part) = trial;
            if self.lack(part).is_none() {
                fitting = trial
            } else {
                ceiling = trial - 1
            }
            trial = fitting + (ceiling - fitting).div_ceil(2);
        }
        *amount(part) = fitting;
    }

    pub(super) fn footprint(&self, part: &Part) -> Footprint {
        let Self { shape, hardware, usage } = *self;
        let (running, per_socket) = (self.cores_to_run(part), u64::from(hardware.cores_per_socket));
        let cores = match shape.granularity {
            Granularity::Cpu | Granularity::Core => running,
            Granularity::Socket => {
                let for_tasks = shape.tasks_per_socket.map_or(0, |most| shape.tasks_with_cpus(part).div_ceil(most));
                running.div_ceil(per_socket).max(for_tasks).saturating_mul(per_socket)
            }
            Granularity::Node => running.max(hardware.cores().into()),
        };
        let (cpus, charged) = if shape.granularity == Granularity::Cpu {
            let cpus = self.cpus_to_run(part);
            (cpus, cpus)
        } else {
            (cores.saturating_mul(hardware.cpus_per_core.into()), cores.saturating_mul(self.threads()))
        };
        let gpus = if shape.is_exclusive() { usage.free_gpus(hardware) } else { shape.gpus_for(part) };
        Footprint { cores, cpus, memory_mib: shape.memory_for(charged, gpus, self.all_memory()) }
    }

    /// The free cores that this job could be given in a socket.
    pub(super) fn free_cores_in(&self, socket: u32) -> u64 {
        let free = self.usage.free_cores_by_socket[socket as usize];
        let spoilt = self.shape.granularity == Granularity::Socket && free < self.hardware.cores_per_socket;
        if spoilt { 0 } else { free.into() }
    }

    /// The CPUs of a core on which the job runs tasks.
    pub(super) fn threads(&self) -> u64 {
        match self.shape.min_topology[2] {
            0 => self.hardware.cpus_per_core,
            asked => asked.min(self.hardware.cpus_per_core),
        }
        .into()
    }

    /// What `--mem=0` gets: under MaxMemPerCPU, no more than all the node's CPUs can pay for.
    fn all_memory(&self) -> u64 {
        let cpus = u64::from(self.hardware.cores()) * self.threads();
        self.shape.most_memory_per_cpu.map_or(u64::MAX, |most| most.saturating_mul(cpus)).min(self.hardware.memory_mib)
    }

    fn cpus_to_run(&self, part: &Part) -> u64 {
        let shape = self.shape;
        let for_memory = shape
            .most_memory_per_cpu
            .map_or(0, |most| shape.memory_for(0, shape.gpus_for(part), self.all_memory()).div_ceil(most));
        shape.cpus_for(part).max(for_memory)
    }

    fn cores_to_run(&self, part: &Part) -> u64 {
        self.cpus_to_run(part).div_ceil(self.threads()).max(self.cores_for_tasks(self.shape.tasks_with_cpus(part)))
    }

    pub(super) fn cores_for_tasks(&self, tasks: u64) -> u64 {
        let (cpus_per_task, threads) = (self.shape.cpus_per_task, self.threads());
        let packed = tasks.saturating_mul(cpus_per_task).div_ceil(threads);
        match self.shape.tasks_per_core {
            None => packed,
            Some(1) => tasks.saturating_mul(cpus_per_task.div_ceil(threads)),
            Some(most) => packed.max(tasks.div_ceil(most)),
        }
    }

    /// The inverse of `cores_for_tasks`.
    pub(super) fn tasks_on(&self, cores: u64) -> u64 {
        let (cpus_per_task, threads) = (self.shape.cpus_per_task, self.threads());
        let packed = cores * threads / cpus_per_task;
        match self.shape.tasks_per_core {
            None => packed,
            Some(1) => cores / cpus_per_task.div_ceil(threads),
            Some(most) => packed.min(cores * most),
        }
    }
}
