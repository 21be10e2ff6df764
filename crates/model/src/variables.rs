//! Building the variables that tell a script or a task about its job.

use std::collections::BTreeSet;
use std::fmt::{Display, Write};

use crate::{NodeShare, NodeSpec};

/// NAME=value entries, end to end in one string.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variables {
    text: String,
    ends: Vec<usize>,
}

impl Variables {
    /// With room for those of a usual job.
    pub fn for_job() -> Self {
        Self { text: String::with_capacity(1536), ends: Vec::with_capacity(64) }
    }

    pub fn entries(&self) -> impl Iterator<Item = &str> {
        self.ends.iter().scan(0, |start, end| Some(&self.text[std::mem::replace(start, *end)..*end]))
    }

    pub fn into_entries(self) -> Vec<String> {
        self.entries().map(str::to_owned).collect()
    }

    pub fn set(&mut self, name: &str, value: impl Display) {
        self.text.extend([name, "="]);
        write!(self.text, "{value}").expect("a string takes any text");
        self.ends.push(self.text.len());
    }

    pub fn set_some(&mut self, name: &str, value: Option<impl Display>) {
        value.into_iter().for_each(|value| self.set(name, value));
    }

    /// Empty text sets nothing.
    pub fn set_text(&mut self, name: &str, text: &str) {
        self.set_some(name, Some(text).filter(|text| !text.is_empty()));
    }

    /// A plane's size has a variable of its own.
    pub fn describe_distribution(&mut self, distribution: &str) {
        let size = distribution.strip_prefix("plane=").filter(|size| !size.contains(','));
        self.set_text("SLURM_DISTRIBUTION", size.map_or(distribution, |_| "plane"));
        self.set_text("SLURM_DIST_PLANESIZE", size.unwrap_or_default());
    }

    /// What a process finds on its node. The variable `gpus` lists the share's GPUs.
    pub fn describe_share(&mut self, spec: &NodeSpec, share: &NodeShare, gpus: &str) {
        self.set("SLURM_CPUS_ON_NODE", share.cpus.len());
        self.set("SLURMD_NODENAME", &share.node);
        self.set("SLURM_TOPOLOGY_ADDR", &share.node);
        self.set("SLURM_TOPOLOGY_ADDR_PATTERN", "node");
        for name in share.gres_names() {
            let (count, devices) = (share.gres_count(name), share.devices(name));
            match name {
                "gpu" => {
                    self.set("SLURM_GPUS_ON_NODE", count);
                    self.set_text(gpus, &list(&devices));
                }
                "shard" => self.set("SLURM_SHARDS_ON_NODE", count),
                _ => {}
            }
            self.show_devices(spec, name, &devices);
        }
    }

    /// Sets CUDA_VISIBLE_DEVICES and its kin, as the node declares them for the resource `name`.
    pub fn show_devices(&mut self, spec: &NodeSpec, name: &str, devices: &[u32]) {
        let kinds = spec.gres.iter().filter(|kind| kind.name == name);
        let names: BTreeSet<_> = kinds.flat_map(|kind| &kind.visibility_variables).collect();
        names.into_iter().for_each(|name| self.set_text(name, &list(devices)));
    }
}

impl NodeShare {
    pub fn gres_names(&self) -> BTreeSet<&str> {
        self.gres.iter().map(|gres| gres.name.as_str()).collect()
    }

    /// Of any type.
    pub fn gres_count(&self, name: &str) -> u64 {
        self.gres.iter().filter(|gres| gres.name == name).map(|gres| gres.count).fold(0, u64::saturating_add)
    }

    /// Sorted positions among the node's devices of this name.
    pub fn devices(&self, name: &str) -> Vec<u32> {
        let mut devices: Vec<u32> =
            self.gres.iter().filter(|it| it.name == name).flat_map(|it| &it.devices).copied().collect();
        devices.sort_unstable();
        devices
    }
}

pub fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(",")
}

/// `3,3,1` as `3(x2),1`.
pub fn with_repeats(counts: impl Iterator<Item = u32>) -> String {
    let counts: Vec<u32> = counts.collect();
    list(counts.chunk_by(PartialEq::eq).map(|run| match run.len() {
        1 => run[0].to_string(),
        times => format!("{}(x{times})", run[0]),
    }))
}
