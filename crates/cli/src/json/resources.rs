//! What a job holds, node by node.

use drover_model::{Allocation, GresShare, IndexSet, Job, NodeShare, NodeSpec};
use serde_json::Value;

use super::{object, optional};
use crate::site::Site;

/// `job_resources`, which is empty until the job starts.
pub fn held(job: &Job, site: &Site<'_>) -> Value {
    let Some(allocation) = &job.status.allocation else { return object! {} };
    object! {
        "select_type": ["CORE", "MEMORY"],
        "nodes": nodes(allocation, site),
        "cpus": allocation.cpus(),
        "threads_per_core": optional(job.request.shape().threads_per_core),
    }
}

/// `gres_detail`: an entry such as `gpu:a100:2(IDX:0-1)` for each node, or none if the job holds no such thing.
pub fn gres_detail(job: &Job) -> Vec<String> {
    if job.shares().iter().all(|share| share.gres.is_empty()) {
        return Vec::new();
    }
    job.shares().iter().map(|share| share.gres.iter().map(gres_word).collect::<Vec<_>>().join(",")).collect()
}

fn gres_word(gres: &GresShare) -> String {
    let label = if gres.kind.is_empty() { gres.name.clone() } else { format!("{}:{}", gres.name, gres.kind) };
    let devices: IndexSet = gres.devices.iter().copied().collect();
    if devices.is_empty() {
        format!("{label}(CNT:{})", gres.count)
    } else {
        format!("{label}:{}(IDX:{devices})", gres.count)
    }
}

fn nodes(allocation: &Allocation, site: &Site<'_>) -> Value {
    let is_whole = allocation.shares.iter().any(|share| share.exclusive);
    let share = |(index, share): (usize, &NodeShare)| {
        object! {
            "index": index,
            "name": share.node.as_str(),
            "cpus": object! {"count": share.cpus.len(), "used": 0},
            "memory": object! {"used": 0, "allocated": share.memory_mib},
            "sockets": site.node(&share.node).map(|node| sockets(share, node.spec)).unwrap_or_default(),
        }
    };
    object! {
        "count": allocation.shares.len(),
        "select_type": [if is_whole { "RESERVED" } else { "ONE_ROW" }],
        "list": allocation.hostlist(),
        "whole": is_whole,
        "allocation": allocation.shares.iter().enumerate().map(share).collect::<Value>(),
    }
}

fn sockets(share: &NodeShare, spec: &NodeSpec) -> Vec<Value> {
    let cpus_per_core = (spec.cpus / spec.cores().max(1)).max(1);
    let held: IndexSet = share.cpus.iter().map(|cpu| cpu / cpus_per_core).collect();
    let socket = |socket: u32| {
        let core = |core: u32| {
            let is_held = held.contains(socket.saturating_mul(spec.cores_per_socket).saturating_add(core));
            object! {"index": core, "status": [if is_held { "ALLOCATED" } else { "UNALLOCATED" }]}
        };
        object! {"index": socket, "cores": (0..spec.cores_per_socket).map(core).collect::<Value>()}
    };
    (0..spec.sockets).map(socket).collect()
}
