//! Behaviour of nodes and partitions.

use crate::{GresDevice, Memory, NodeInfo, NodeSpec, Partition, PartitionState, Power, PreemptMode, UNLIMITED};

/// Slurm counts a node's CPUs in 16 bits.
const MOST_CPUS: u32 = u16::MAX as u32;

/// The smallest part of a node that a job can hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Granularity {
    Cpu,
    #[default]
    Core,
    Socket,
    Node,
}

/// The site's rules for placement: `SelectType`, its parameters, and the defaults that partitions may override.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    pub granularity: Granularity,
    /// Memory is given out, so that two jobs cannot both have it.
    pub memory_is_consumable: bool,
    pub least_loaded: bool,
    pub one_task_per_core: bool,
    pub pack_nodes: bool,
    /// From `topology.conf`, each after those beneath it.
    pub switches: Vec<crate::Switch>,
    pub default_memory: Option<Memory>,
    pub max_memory: Option<Memory>,
    pub default_cpus_per_gpu: Option<u32>,
    pub default_memory_per_gpu: Option<u64>,
    /// A job may need at most one mode of each group.
    pub exclusive_modes: Vec<Vec<String>>,
    pub max_powered_nodes: Option<u32>,
}

/// How a node's CPUs are numbered: socket by socket, then core by core, then thread by thread. No count is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub sockets: u32,
    pub cores_per_socket: u32,
    /// 1 where `CPUs=` counts cores, whatever threads they have.
    pub cpus_per_core: u32,
}

impl Geometry {
    pub fn core_of(self, cpu: u32) -> u32 {
        cpu / self.cpus_per_core
    }

    pub fn socket_of(self, cpu: u32) -> u32 {
        self.core_of(cpu) / self.cores_per_socket
    }

    /// Whether `device` is close to `cpu`'s socket.
    pub fn is_near(self, device: &GresDevice, cpu: u32) -> bool {
        let socket = self.socket_of(cpu);
        device.cores.is_empty() || device.cores.iter().any(|core| core / self.cores_per_socket == socket)
    }
}

impl NodeSpec {
    pub fn geometry(&self) -> Geometry {
        let cpus = self.cpus.clamp(1, MOST_CPUS);
        let sockets = if cpus.is_multiple_of(self.sockets) { self.sockets } else { 1 };
        let (per_socket, declared) = (cpus / sockets, self.cores_per_socket.max(1));
        let cores_per_socket = if per_socket.is_multiple_of(declared) { declared } else { per_socket };
        Geometry { sockets, cores_per_socket, cpus_per_core: per_socket / cores_per_socket }
    }

    /// Its devices of one name, in the order in which shares number them.
    pub fn devices<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a GresDevice> {
        self.gres.iter().filter(move |spec| spec.name == name).flat_map(|spec| &spec.devices)
    }

    pub fn cores(&self) -> u32 {
        self.sockets.saturating_mul(self.cores_per_socket)
    }

    /// The memory that jobs may have.
    pub fn usable_memory_mib(&self) -> u64 {
        self.memory_mib.saturating_sub(self.reserved_memory_mib)
    }
}

impl NodeInfo {
    /// Whether a job may be placed on it. The job may then have to wait for it to boot.
    pub fn takes_work(&self) -> bool {
        let in_service = self.record.as_ref().is_none_or(|record| !(record.down || record.drain || record.fail));
        let cycle = self.cycle();
        let can_be_ready = match cycle.power() {
            Power::GoingDown => false,
            Power::Off => true,
            Power::On if cycle.boot.is_some() => !cycle.is_reboot_issued(),
            Power::On => self.responding && !self.invalid && !self.reads_modes,
        };
        in_service && can_be_ready && !self.is_dormant()
    }

    pub fn is_dormant(&self) -> bool {
        self.spec.as_ref().is_some_and(|spec| spec.is_dormant(self.record.as_ref(), self.responding))
    }
}

impl Partition {
    /// A partition with Slurm's defaults.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), priority_tier: 1, priority_job_factor: 1, ..Self::default() }
    }

    /// The limit of a job that asks for none.
    pub fn default_limit(&self) -> u32 {
        self.default_time.or(self.max_time).unwrap_or(UNLIMITED)
    }
}

impl PartitionState {
    pub fn accepts_jobs(self) -> bool {
        matches!(self, Self::Up | Self::Down)
    }

    pub fn starts_jobs(self) -> bool {
        matches!(self, Self::Up | Self::Drain)
    }
}

impl PreemptMode {
    pub fn name(self) -> &'static str {
        self.as_str_name().trim_start_matches("PREEMPT_MODE_")
    }
}
