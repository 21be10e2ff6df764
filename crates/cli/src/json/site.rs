//! Nodes, partitions, licences and controllers.

use std::time::Duration;

use drover_model::{Memory, MemoryScope, Partition, PartitionState, UNLIMITED};
use drover_wire::command::LicenseUse;
use serde_json::Value;

use super::value::NO_WORDS;
use super::{infinite, limit, number, object, optional, time, unset};
use crate::site::{Node, Site};

/// Marks an amount of memory as per CPU, in the two fields that hold Slurm's raw value.
const PER_CPU: u64 = 1 << 63;

pub fn node(node: Node<'_>, site: &Site<'_>) -> Value {
    let Node { info, spec, record } = node;
    let hardware = info.hardware.as_ref();
    let listed = |features: String| features.split(',').filter(|feature| !feature.is_empty()).collect::<Value>();
    let has_reason = !record.reason.is_empty();
    object! {
        "architecture": hardware.map_or("", |hardware| &hardware.architecture),
        "burstbuffer_network_address": "",
        "boards": spec.boards,
        "boot_time": time(hardware.map(|hardware| hardware.boot_time)),
        "tls_cert_last_renewal": time(None),
        "cert_flags": NO_WORDS,
        "cluster_name": "",
        "cores": spec.cores_per_socket,
        "specialized_cores": 0,
        "cpu_binding": 0,
        "cpu_load": info.load.map_or(0, |load| load.cpu_load),
        "free_mem": optional(info.load.map(|load| load.free_memory_mib)),
        "cpus": spec.cpus,
        "effective_cpus": spec.cpus,
        "specialized_cpus": "",
        "energy": object! {
            "average_watts": 0,
            "base_consumed_energy": 0,
            "consumed_energy": 0,
            "current_watts": number(0),
            "previous_consumed_energy": 0,
            "last_collected": 0,
        },
        "external_sensors": object! {},
        "extra": record.extra.as_str(),
        "power": object! {},
        "features": listed(node.features()),
        "active_features": listed(node.active_features()),
        "gpu_spec": "",
        "gres": node.gres(),
        "gres_drained": "N/A",
        "gres_used": site.gres_used(node),
        "instance_id": node.instance().0,
        "instance_type": node.instance().1,
        "last_busy": number(info.last_busy_time),
        "mcs_label": "",
        "specialized_memory": spec.reserved_memory_mib,
        "name": node.name(),
        "next_state_after_reboot": [node.next_state().unwrap_or("INVALID")],
        "address": spec.address.as_str(),
        "hostname": spec.hostname.as_str(),
        "state": node.state().words(),
        "operating_system": hardware.map_or("", |hardware| &hardware.operating_system),
        "owner": "",
        "partitions": info.partitions.as_slice(),
        "port": spec.port,
        "real_memory": spec.memory_mib,
        "res_cores_per_gpu": 0,
        "comment": record.comment.as_str(),
        "reason": record.reason.as_str(),
        "reason_changed_at": time(has_reason.then_some(record.reason_time)),
        "reason_set_by_user": if has_reason { site.names.user(record.reason_uid) } else { String::new() },
        "resume_after": time(record.resume_time),
        "reservation": node.info.reservation.as_str(),
        "alloc_memory": info.allocated_memory_mib,
        "alloc_cpus": info.allocated_cpus,
        "alloc_idle_cpus": spec.cpus.saturating_sub(info.allocated_cpus),
        "tres_used": site.tres_text(&node.allocated_tres()),
        "tres_weighted": f64::from(info.allocated_cpus),
        "slurmd_start_time": time(info.agent_start_time),
        "sockets": spec.sockets,
        "threads": spec.threads_per_core,
        "temporary_disk": spec.tmp_disk_mib,
        "weight": node.weight(),
        "topology": "",
        "tres": site.tres_text(&node.configured_tres()),
        "version": info.release.as_str(),
    }
}

pub fn partition(partition: &Partition, site: &Site<'_>) -> Value {
    let tres = site.partition_tres(partition);
    let (defaults, maximums) = (MemoryFields::of(partition.default_memory), MemoryFields::of(partition.max_memory));
    let power = partition.power.unwrap_or_default();
    let seconds = |own: Option<u32>| own.map_or_else(unset, |it| if it == UNLIMITED { infinite() } else { number(it) });
    let state = match partition.state() {
        PartitionState::Up => "UP",
        PartitionState::Down => "DOWN",
        PartitionState::Drain => "DRAIN",
        PartitionState::Inactive => "INACTIVE",
    };
    object! {
        "nodes": object! {
            "allowed_allocation": partition.alloc_nodes.as_str(),
            "configured": drover_hostlist::fold(partition.nodes.iter().map(String::as_str)),
            "total": partition.nodes.len(),
        },
        "accounts": object! {"allowed": partition.allow_accounts.join(","), "deny": partition.deny_accounts.join(",")},
        "groups": object! {"allowed": partition.allow_groups.join(",")},
        "qos": object! {"allowed": partition.allow_qos.join(","), "deny": partition.deny_qos.join(","), "assigned": partition.qos.as_str()},
        "alternate": partition.alternate.as_str(),
        "tres": object! {"billing_weights": partition.billing_weights.as_str(), "configured": site.tres_text(&tres)},
        "cluster": "",
        "select_type": NO_WORDS,
        "cpus": object! {"task_binding": 0, "total": tres.cpus},
        "defaults": object! {
            "memory_per_cpu": defaults.raw,
            "partition_memory_per_cpu": defaults.per_cpu,
            "partition_memory_per_node": defaults.per_node,
            "time": partition.default_time.map_or_else(unset, limit),
            "job": job_defaults(partition),
        },
        "flags": flags(partition),
        "grace_time": 0,
        "maximums": object! {
            "cpus_per_node": partition.max_cpus_per_node.map_or_else(infinite, number),
            "cpus_per_socket": infinite(),
            "memory_per_cpu": maximums.raw,
            "partition_memory_per_cpu": maximums.per_cpu,
            "partition_memory_per_node": maximums.per_node,
            "nodes": partition.max_nodes.map_or_else(infinite, number),
            "shares": u32::from(!partition.exclusive),
            "oversubscribe": object! {"jobs": u32::from(!partition.exclusive), "flags": NO_WORDS},
            "time": limit(partition.max_time.unwrap_or(UNLIMITED)),
            "over_time_limit": partition.over_time_limit.map_or_else(unset, limit),
        },
        "minimums": object! {"nodes": partition.min_nodes},
        "name": partition.name.as_str(),
        "node_sets": "",
        "priority": object! {"job_factor": partition.priority_job_factor, "tier": partition.priority_tier},
        "timeouts": object! {"resume": seconds(power.resume_timeout), "suspend": seconds(power.suspend_timeout)},
        "topology": "",
        "partition": object! {"state": [state]},
        "suspend_time": seconds(power.suspend_time),
    }
}

pub fn license(license: &LicenseUse) -> Value {
    object! {
        "LicenseName": license.name.as_str(),
        "Total": license.total,
        "Used": license.used,
        "Free": license.total.saturating_sub(license.used),
        "Remote": false,
        "Reserved": license.reserved,
        "LastConsumed": 0,
        "LastDeficit": 0,
        "LastUpdate": 0,
    }
}

/// What Slurm calls the SlurmctldHost at `index` of `count`.
pub fn controller_mode(index: usize, count: usize) -> String {
    match index {
        0 => "primary".to_owned(),
        1 if count == 2 => "backup".to_owned(),
        _ => format!("backup{index}"),
    }
}

pub fn ping(host: &str, mode: &str, is_up: bool, latency: Duration) -> Value {
    object! {
        "hostname": host,
        "pinged": if is_up { "UP" } else { "DOWN" },
        "responding": is_up,
        "latency": u64::try_from(latency.as_micros()).unwrap_or(u64::MAX),
        "mode": mode,
        "primary": mode == "primary",
    }
}

struct MemoryFields {
    raw: i64,
    per_cpu: Value,
    per_node: Value,
}

impl MemoryFields {
    fn of(memory: Option<Memory>) -> Self {
        let memory = memory.unwrap_or_default();
        if memory.scope() == MemoryScope::Cpu {
            Self { raw: (memory.mib | PER_CPU).cast_signed(), per_cpu: number(memory.mib), per_node: unset() }
        } else {
            Self { raw: memory.mib.cast_signed(), per_cpu: unset(), per_node: number(memory.mib) }
        }
    }
}

fn job_defaults(partition: &Partition) -> String {
    let cpus = partition.default_cpus_per_gpu.map(|cpus| format!("DefCpuPerGPU={cpus}"));
    let memory = partition.default_memory_per_gpu.map(|mib| format!("DefMemPerGPU={mib}"));
    cpus.into_iter().chain(memory).collect::<Vec<_>>().join(",")
}

fn flags(partition: &Partition) -> Vec<&'static str> {
    let flags = [
        ("DEFAULT", partition.is_default),
        ("HIDDEN", partition.hidden),
        ("NO_ROOT", partition.disable_root_jobs),
        ("ROOT_ONLY", partition.root_only),
        ("LLN", partition.least_loaded),
        ("EXCLUSIVE_USER", partition.exclusive_user),
    ];
    flags.into_iter().filter_map(|(name, is_set)| is_set.then_some(name)).collect()
}
