//! How much memory a run may have.

use std::path::Path;

use drover_model::{Containment, NodeSpec};

use crate::MemoryLimit;
use crate::files::{self, Fault};

const LEAST_MIB: u64 = 30;
const MIB: f64 = (1 << 20) as f64;

impl MemoryLimit {
    /// For `mib` of `node`, where 0 is as much as any job may have.
    pub(crate) fn new(site: &Containment, node: &NodeSpec, mib: u64) -> Self {
        let part = |mib: u64, percent: f64| mib as f64 * percent / 100.0;
        let least = site.least_memory_mib.unwrap_or(LEAST_MIB) as f64;
        let most = part(node.memory_mib, site.most_memory.unwrap_or(100.0));
        let most_with_swap = most + part(node.memory_mib, site.most_swap.unwrap_or(100.0));
        let (allowed, given) = match mib {
            0 => (most, node.memory_mib),
            _ => (part(mib, site.allowed_memory.filter(|_| site.memory).unwrap_or(100.0)), mib),
        };
        let memory = allowed.min(most).max(least);
        let with_swap = (memory + part(given, site.allowed_swap.unwrap_or(0.0))).min(most_with_swap).max(memory);
        let bytes = |mib: f64| (mib * MIB) as u64;
        Self {
            bytes: bytes(if site.memory { memory } else { with_swap }),
            with_swap_bytes: site.swap.then_some(bytes(with_swap)),
            swappiness: site.swappiness.filter(|_| site.swap),
        }
    }

    pub(crate) fn impose(&self, cgroup: &Path, is_v2: bool) -> Result<(), Fault> {
        files::write(cgroup, if is_v2 { "memory.max" } else { "memory.limit_in_bytes" }, self.bytes)?;
        if let Some(with_swap) = self.with_swap_bytes {
            files::write(cgroup, swap_file(is_v2), with_swap - if is_v2 { self.bytes } else { 0 })?;
        }
        self.swappiness.filter(|_| !is_v2).map_or(Ok(()), |value| files::write(cgroup, "memory.swappiness", value))
    }
}

/// Missing where the kernel does not count swap.
pub fn swap_file(is_v2: bool) -> &'static str {
    if is_v2 { "memory.swap.max" } else { "memory.memsw.limit_in_bytes" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn limits_follow_cgroup_conf() {
        let node = NodeSpec { memory_mib: 1000, ..NodeSpec::default() };
        let memory = Containment { memory: true, ..Containment::default() };
        let both = Containment { swap: true, allowed_swap: Some(50.0), ..memory };
        for (why, site, mib, expected) in [
            ("what was asked for", memory, 100, (100, None)),
            ("AllowedRAMSpace", Containment { allowed_memory: Some(150.0), ..memory }, 100, (150, None)),
            ("MinRAMSpace", memory, 1, (30, None)),
            ("MaxRAMPercent", Containment { most_memory: Some(90.0), ..memory }, 1000, (900, None)),
            ("nothing was asked for", memory, 0, (1000, None)),
            ("AllowedSwapSpace", both, 100, (100, Some(150))),
            ("MaxSwapPercent", Containment { most_swap: Some(10.0), ..both }, 1000, (1000, Some(1100))),
            ("swap alone", Containment { memory: false, allowed_memory: Some(1.0), ..both }, 100, (150, Some(150))),
        ] {
            let limit = MemoryLimit::new(&site, &node, mib);
            assert_eq!((limit.bytes >> 20, limit.with_swap_bytes.map(|bytes| bytes >> 20)), expected, "{why}");
        }
    }
}
