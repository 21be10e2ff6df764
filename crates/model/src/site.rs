//! Behaviour of nodes and partitions.

use crate::{DeclaredState, Memory, NodeInfo, NodeSpec, Partition, PartitionState, UNLIMITED};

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
    pub default_memory: Option<Memory>,
    pub max_memory: Option<Memory>,
    pub default_cpus_per_gpu: Option<u32>,
    pub default_memory_per_gpu: Option<u64>,
}

impl NodeSpec {
    pub fn cores(&self) -> u32 {
        self.sockets.saturating_mul(self.cores_per_socket)
    }

    /// The memory that jobs may have.
    pub fn usable_memory_mib(&self) -> u64 {
        self.memory_mib.saturating_sub(self.reserved_memory_mib)
    }
}

impl NodeInfo {
    /// Whether new work may be sent to it.
    pub fn takes_work(&self) -> bool {
        let in_service = self.record.as_ref().is_none_or(|record| !(record.down || record.drain || record.fail));
        in_service && self.responding && !self.invalid
    }

    /// Declared for later, and left out of listings until its agent connects.
    pub fn is_dormant(&self) -> bool {
        let declared = self.spec.as_ref().map(NodeSpec::declared_state);
        !self.responding && declared == Some(DeclaredState::Future)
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
