//! The entries of `part_list` and `slurm.reservations`.

use drover_model::text::licenses;
use drover_model::{Memory, MemoryScope, NodeSpec, Partition, PartitionState, Reservation};

use crate::{INFINITE, NO_VAL, Value};

const RESERVATION_FLAGS: [(&str, u32); 13] = [
    ("MAINT", 0x1),
    ("DAILY", 0x4),
    ("WEEKLY", 0x10),
    ("IGNORE_JOBS", 0x40),
    ("ANY_NODES", 0x100),
    ("STATIC", 0x400),
    ("PART_NODES", 0x1000),
    ("OVERLAP", 0x4000),
    ("SPEC_NODES", 0x8000),
    ("ALL_NODES", 0x8_0000),
    ("PURGE_COMP", 0x10_0000),
    ("WEEKDAY", 0x20_0000),
    ("WEEKEND", 0x80_0000),
];

fn list(names: &[String]) -> Value {
    Value::unless_empty(&names.join(","))
}

/// `nodes` are the cluster's.
pub fn partition_field(partition: &Partition, nodes: &[NodeSpec], name: &str) -> Value {
    // A limit that is not set reads as 0 for a node.
    let memory = |memory: Option<Memory>, scope| {
        Some(memory.unwrap_or_default()).filter(|memory| memory.scope() == scope).map(|memory| memory.mib).into()
    };
    match name {
        "name" => partition.name.as_str().into(),
        "nodes" => Value::unless_empty(&drover_hostlist::fold(partition.nodes.iter().map(String::as_str))),
        "allow_accounts" => list(&partition.allow_accounts),
        "allow_alloc_nodes" => Value::unless_empty(&partition.alloc_nodes),
        "allow_groups" => list(&partition.allow_groups),
        "allow_qos" => list(&partition.allow_qos),
        "deny_accounts" => list(&partition.deny_accounts),
        "deny_qos" => list(&partition.deny_qos),
        "alternate" => Value::unless_empty(&partition.alternate),
        "billing_weights_str" => Value::unless_empty(&partition.billing_weights),
        "qos" => Value::unless_empty(&partition.qos),
        "default_time" => partition.default_time.unwrap_or(NO_VAL).into(),
        "max_time" => partition.max_time.unwrap_or(INFINITE).into(),
        "def_mem_per_cpu" => memory(partition.default_memory, MemoryScope::Cpu),
        "def_mem_per_node" => memory(partition.default_memory, MemoryScope::Node),
        "max_mem_per_cpu" => memory(partition.max_memory, MemoryScope::Cpu),
        "max_mem_per_node" => memory(partition.max_memory, MemoryScope::Node),
        "max_cpus_per_node" => partition.max_cpus_per_node.unwrap_or(INFINITE).into(),
        "max_cpus_per_socket" => INFINITE.into(),
        "max_nodes" | "max_nodes_orig" => partition.max_nodes.unwrap_or(INFINITE).into(),
        "min_nodes" | "min_nodes_orig" => partition.min_nodes.into(),
        "max_share" | "max_oversubscribe" => u32::from(!partition.exclusive).into(),
        "priority_job_factor" => partition.priority_job_factor.into(),
        "priority" | "priority_tier" => partition.priority_tier.into(),
        "flag_default" => u32::from(partition.is_default).into(),
        "flags" => {
            let Partition { is_default, hidden, disable_root_jobs, root_only, requires_reservation, .. } = *partition;
            let flags = [is_default, hidden, disable_root_jobs, root_only, requires_reservation];
            let flags = flags.into_iter().chain([partition.least_loaded, partition.exclusive_user]);
            flags.enumerate().map(|(bit, is_set)| u32::from(is_set) << bit).sum::<u32>().into()
        }
        "state_up" => match partition.state() {
            PartitionState::Inactive => 0,
            PartitionState::Down => 1,
            PartitionState::Drain => 2,
            PartitionState::Up => 3,
        }
        .into(),
        "total_nodes" => (partition.nodes.len() as u64).into(),
        "total_cpus" => {
            let members: std::collections::HashSet<_> = partition.nodes.iter().collect();
            let own = nodes.iter().filter(|node| members.contains(&node.name));
            own.map(|node| u64::from(node.cpus)).sum::<u64>().into()
        }
        _ => Value::NIL,
    }
}

pub fn reservation_field(reservation: &Reservation, name: &str) -> Value {
    match name {
        "name" => reservation.name.as_str().into(),
        "accounts" => list(&reservation.accounts),
        "users" => list(&reservation.users),
        "groups" => list(&reservation.groups),
        "qos" => list(&reservation.qos),
        "comment" => Value::unless_empty(&reservation.comment),
        "features" => Value::unless_empty(&reservation.features),
        "partition" => Value::unless_empty(&reservation.partition),
        "licenses" => Value::unless_empty(&licenses::format(&reservation.licenses)),
        "start_time" => reservation.start.into(),
        "end_time" => reservation.end.into(),
        "duration" => (reservation.end.saturating_sub(reservation.start) / 60).into(),
        "node_cnt" => (reservation.shares.len() as u64).into(),
        "node_list" => Value::unless_empty(&reservation.hostlist()),
        "full_nodes" => reservation.shares.iter().all(|share| share.cpus.is_empty()).into(),
        "flags_set_node" => false.into(),
        "flags" => {
            let set = RESERVATION_FLAGS.iter().filter(|(word, _)| reservation.has(word));
            set.map(|(_, bit)| bit).sum::<u32>().into()
        }
        _ => Value::NIL,
    }
}
