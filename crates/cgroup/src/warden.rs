//! The agent's side: what this node can enforce, and what each run is to get.

use std::time::Duration;

use drover_model::{Containment, GresSpec, NodeShare, NodeSpec};

use crate::tree::{Shortfall, Tree};
use crate::{Cgroup, Cpu, Device, Enclosure, MemoryLimit, Topology, devices};

/// Each step of niceness divides the kernel's weight by this.
const WEIGHT_PER_NICE: f64 = 1.25;
const MAX_NICE: u32 = 19;

/// A run, as far as confining it goes.
pub struct Tenant<'a> {
    pub job: u32,
    pub attempt: u32,
    /// What follows the dot in its label.
    pub step: &'a str,
    pub job_share: &'a NodeShare,
    pub share: &'a NodeShare,
}

pub struct Warden {
    /// Of the node's cgroups. No other agent on the machine has it.
    name: String,
    topology: Topology,
    found_gpus: Vec<GresSpec>,
    site: Containment,
    node: NodeSpec,
    /// By the scheduler's numbers. Empty if the node declares more CPUs than it has.
    cpus: Vec<Cpu>,
    session_nice: u32,
    tree: Tree,
    has_planted: bool,
}

impl Warden {
    pub fn new(name: String, found_gpus: Vec<GresSpec>) -> Self {
        Self {
            name,
            topology: Topology::of_this_process(),
            found_gpus,
            site: Containment::default(),
            node: NodeSpec::default(),
            cpus: Vec::new(),
            session_nice: 0,
            tree: Tree::default(),
            has_planted: false,
        }
    }

    /// Takes up the site's settings, for the runs that start from now on.
    pub fn configure(&mut self, site: Containment) {
        let is_described = self.node.cpus > 0;
        if std::mem::replace(&mut self.site, site) != site && is_described {
            self.review();
        }
    }

    pub fn describe(&mut self, node: NodeSpec) {
        self.cpus = self.topology.map(&node).unwrap_or_default();
        let (sockets, cores, threads) = self.topology.shape();
        self.session_nice = nice_for(node.cpus, sockets * cores * threads);
        self.node = node;
        self.review();
    }

    /// Finds out afresh what can be enforced, and mends the node's cgroups if they have been removed.
    pub fn review(&mut self) {
        let files = || self.node.gres.iter().flat_map(|gres| &gres.devices).flat_map(|device| &device.files);
        let site = Containment { cores: self.site.cores && !self.cpus.is_empty(), ..self.site };
        self.tree = Tree::plant(&self.name, &site, files().next().is_some());
        self.has_planted |= !self.tree.roots.is_empty();
        if site.limits_devices() {
            let missing = files().find_map(|file| Device::at(file).err());
            let consequence = "That device of gres.conf is kept from no job";
            self.tree.shortfalls.extend(missing.map(|fault| Shortfall { consequence, fault, wants_privilege: false }));
        }
    }

    pub fn shortfalls(&self) -> &[Shortfall] {
        &self.tree.shortfalls
    }

    pub fn sample_interval(&self) -> Option<Duration> {
        Some(Duration::from_secs(self.site.seconds_between_samples().into())).filter(|interval| !interval.is_zero())
    }

    /// The device files of the GPUs at these positions.
    pub fn gpu_files<'a>(&'a self, positions: &'a [u32]) -> impl Iterator<Item = &'a String> {
        let gpus = GresSpec::devices_named(&self.node.gres, "gpu").zip(0..);
        gpus.filter(|(_, position)| positions.contains(position)).flat_map(|((_, device), _)| &device.files)
    }

    pub fn enclose(&self, tenant: &Tenant) -> Enclosure {
        let (site, Tenant { job_share, share, .. }) = (&self.site, tenant);
        let has = |purpose: fn(&Cgroup) -> bool| self.tree.roots.iter().any(purpose);
        let mapped = |share: &NodeShare| -> Vec<Cpu> {
            share.cpus.iter().filter_map(|&number| self.cpus.get(number as usize).cloned()).collect()
        };
        let memory_mib = if share.memory_mib == 0 { job_share.memory_mib } else { share.memory_mib };
        let limit = |mib| {
            let limit = MemoryLimit::new(site, &self.node, mib);
            MemoryLimit { with_swap_bytes: limit.with_swap_bytes.filter(|_| self.tree.counts_swap), ..limit }
        };
        let mut enclosure = Enclosure {
            cgroups: self.tree.roots.iter().map(|root| tenant.beneath(root)).collect(),
            sample_seconds: site.seconds_between_samples(),
            watched_limit_kib: if site.kill_over_memory { memory_mib.saturating_mul(1024) } else { 0 },
            session_nice: self.session_nice,
            ..Enclosure::default()
        };
        if site.limits_memory() && has(|root| root.memory) {
            (enclosure.job_memory, enclosure.memory) = (Some(limit(job_share.memory_mib)), Some(limit(memory_mib)));
        }
        if site.bind || site.limits_cores() {
            enclosure.cpus = mapped(share).into_iter().flat_map(|cpu| cpu.threads).collect();
        }
        if site.bind {
            enclosure.job_cpus = mapped(job_share);
        }
        if has(|root| root.devices) {
            enclosure.denied = devices::denied(&self.node, share);
        }
        if let Some(gpus) = self.node.gres.iter().find(|gres| gres.name == "gpu" && !share.gres.is_empty()) {
            enclosure.gpu_numbers = devices::gpu_numbers(&self.node, &self.found_gpus, &enclosure.denied);
            enclosure.gpu_variables.clone_from(&gpus.visibility_variables);
        }
        enclosure
    }
}

/// On a node that declares more CPUs than it has, a task weighs only as much as the part of a CPU that it stands for.
/// Otherwise a full node leaves next to nothing for the commands and daemons beside it.
fn nice_for(declared_cpus: u32, real_cpus: u32) -> u32 {
    let crowding = f64::from(declared_cpus) / f64::from(real_cpus.max(1));
    (crowding.log(WEIGHT_PER_NICE).ceil() as u32).min(MAX_NICE)
}

impl Drop for Warden {
    fn drop(&mut self) {
        if self.has_planted {
            Tree::uproot(&self.name);
        }
    }
}

impl Tenant<'_> {
    fn beneath(&self, root: &Cgroup) -> Cgroup {
        // What is left of an earlier attempt must not share the new one's limit.
        let attempt = if self.attempt == 0 { String::new() } else { format!(".{}", self.attempt) };
        Cgroup { path: format!("{}/job_{}{attempt}/step_{}", root.path, self.job, self.step), ..*root }
    }
}

#[cfg(test)]
mod tests {
    use super::nice_for;

    #[test]
    fn only_a_crowded_node_lowers_its_tasks_weight() {
        for (declared, real, nice) in [(0, 2, 0), (1, 2, 0), (2, 2, 0), (4, 2, 4), (8, 2, 7), (4096, 2, 19), (1, 0, 0)]
        {
            assert_eq!(nice_for(declared, real), nice, "{declared} on {real}");
        }
    }
}
