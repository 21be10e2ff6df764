//! No CPU, byte, device or licence is given out twice: not in the records, and not on the machines.

use drover_model::{JobState, NodeShare};

use super::require;
use crate::site::{LICENSES, NODE_CPUS, NODE_GPUS, NODE_MEMORY_MIB, NODES, node_index};
use crate::world::World;

/// Some of one node's CPUs and devices, a bit for each.
#[derive(Clone, Copy, Default)]
struct Claim {
    cpus: u32,
    devices: u32,
}

impl Claim {
    fn of(share: &NodeShare, has_cpus: bool) -> Self {
        let bits = |bits: u32, number: &u32| bits | 1 << number;
        let cpus = share.cpus.iter().filter(|_| has_cpus).fold(0, bits);
        Self { cpus, devices: share.gres.iter().flat_map(|gres| &gres.devices).fold(0, bits) }
    }

    fn overlaps(self, other: Self) -> bool {
        self.cpus & other.cpus != 0 || self.devices & other.devices != 0
    }
}

impl World {
    pub(super) fn check_allocations(&self) {
        let mut taken = [(Claim::default(), 0, 0); NODES.len()];
        for job in self.disk.holders() {
            // A job that was suspended when it ended does not get its CPUs back to die on.
            let lends_cpus =
                job.status.state() == JobState::Suspended || (job.status.completing && job.status.lends_cpus);
            for share in job.held_shares() {
                let (claim, node) = (Claim::of(share, !lends_cpus), &share.node);
                let (others, memory, gpus) = &mut taken[node_index(node)];
                require!("resources", !claim.overlaps(*others), "{} has another's CPU or GPU on {node}", job.label());
                (others.cpus, others.devices) = (others.cpus | claim.cpus, others.devices | claim.devices);
                *memory += share.memory_mib;
                *gpus += share.gres.iter().map(|gres| gres.count).sum::<u64>();
                let fits = others.cpus < 1 << NODE_CPUS && *memory <= NODE_MEMORY_MIB && *gpus <= NODE_GPUS.into();
                require!("resources", fits, "{node} has given out more than it has, the last to {}", job.label());
            }
        }
        let licenses: u32 = self.disk.holders().flat_map(|job| &job.request.shape().licenses).map(|it| it.count).sum();
        require!("resources", licenses <= LICENSES, "{licenses} licences are in use");
    }

    /// A node that has heard all that the controller has to say runs no two jobs on one CPU or device.
    pub(super) fn check_processes(&self) {
        for machine in (0..NODES.len()).filter(|it| self.settled_agent(*it).is_some()).map(|it| &self.machines[it]) {
            let alive = machine.processes.iter().filter(|(_, process)| process.counts());
            let claims = alive.map(|(key, it)| (key, Claim::of(&it.share, it.paused.is_none())));
            for (key, claim) in claims.clone() {
                let mut others =
                    claims.clone().filter(|(other, _)| (other.job, other.attempt) < (key.job, key.attempt));
                let rival = others.find(|(_, other)| claim.overlaps(*other)).map(|(other, _)| other);
                require!("resources", rival.is_none(), "{key:?} and {rival:?} run on one part of {}", machine.name);
            }
        }
    }
}
