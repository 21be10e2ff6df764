//! The keys of PartitionName lines, which are also those of `scontrol update PartitionName=`.

use drover_model::{Edition, MemoryScope, Partition, PartitionState, UNLIMITED};

use super::Rule::{Flags, Judge, Missing, MissingUnless, Read};
use super::{Rows, Table, set, why};
use crate::Verdict::{self, Honoured, NotSupported};
use crate::text::value::{
    Parsed, choice, edition, hosts, is_one_of, limit, list, memory, minutes, number, number_or_unlimited,
    optional_mebibytes, within, yes_no,
};

pub const KEYS: Table<Partition> =
    Table { scope: "partition", topics: &[BASICS, LIMITS, PER_GPU, ACCESS, PLACEMENT, super::power::PARTITION] };

const BASICS: Rows<Partition> = &[
    ("PartitionName", Read(|p, v| set(&mut p.name, Ok(v.to_owned())))),
    // Whoever applies this resolves ALL and node sets afterwards.
    ("Nodes", Read(|p, v| set(&mut p.nodes, hosts(v)))),
    ("Default", Read(|p, v| set(&mut p.is_default, yes_no(v)))),
    ("State", Read(|p, v| choice(v, STATES).map(|state| p.set_state(state)))),
    ("Edition", Read(|p, v| unless_none(v, edition).map(|it| p.edition = it.map_or("", Edition::name).to_owned()))),
    ("Hidden", Read(|p, v| set(&mut p.hidden, yes_no(v)))),
    ("Alternate", Read(|p, v| set(&mut p.alternate, Ok(if is_one_of(v, "NONE") { "" } else { v }.to_owned())))),
];

const LIMITS: Rows<Partition> = &[
    ("MaxTime", Read(|p, v| set(&mut p.max_time, minutes(v).map(|limit| (limit != UNLIMITED).then_some(limit))))),
    ("DefaultTime", Read(|p, v| set(&mut p.default_time, unless_none(v, minutes)))),
    ("OverTimeLimit", Read(|p, v| set(&mut p.over_time_limit, unless_none(v, number_or_unlimited)))),
    ("MinNodes", Read(|p, v| set(&mut p.min_nodes, number(v)))),
    ("MaxNodes", Read(|p, v| set(&mut p.max_nodes, limit(v, number)))),
    ("MaxCPUsPerNode", Read(|p, v| set(&mut p.max_cpus_per_node, limit(v, number)))),
    ("MaxCPUsPerSocket", MissingUnless("jobs may use every CPU of a socket", "UNLIMITED INFINITE")),
    ("DefMemPerNode", Read(|p, v| set(&mut p.default_memory, memory(v, MemoryScope::Node)))),
    ("DefMemPerCPU", Read(|p, v| set(&mut p.default_memory, memory(v, MemoryScope::Cpu)))),
    ("MaxMemPerNode", Read(|p, v| set(&mut p.max_memory, memory(v, MemoryScope::Node)))),
    ("MaxMemPerCPU", Read(|p, v| set(&mut p.max_memory, memory(v, MemoryScope::Cpu)))),
    ("JobDefaults", Flags(PER_GPU)),
];

const PER_GPU: Rows<Partition> = &[
    ("DefCpuPerGPU", Read(|p, v| set(&mut p.default_cpus_per_gpu, number(v).map(|n| (n > 0).then_some(n))))),
    ("DefMemPerGPU", Read(|p, v| set(&mut p.default_memory_per_gpu, optional_mebibytes(v)))),
];

const ACCESS: Rows<Partition> = &[
    ("AllowGroups", Read(|p, v| set(&mut p.allow_groups, allowed(v)))),
    ("AllowAccounts", Read(|p, v| set(&mut p.allow_accounts, allowed(v)))),
    ("DenyAccounts", Read(|p, v| set(&mut p.deny_accounts, list(v)))),
    ("AllowQos", Read(|p, v| set(&mut p.allow_qos, allowed(v)))),
    ("DenyQos", Read(|p, v| set(&mut p.deny_qos, list(v)))),
    ("AllocNodes", Read(|p, v| set(&mut p.alloc_nodes, hosts(v).and(allowed(v)).map(|list| list.join(","))))),
    ("RootOnly", Read(|p, v| set(&mut p.root_only, yes_no(v)))),
    ("DisableRootJobs", Read(|p, v| set(&mut p.disable_root_jobs, yes_no(v)))),
    ("QOS", Read(|p, v| set(&mut p.qos, Ok(v.to_lowercase())))),
    (
        "TRESBillingWeights",
        Read(|p, v| set(&mut p.billing_weights, super::priority::tres_weights(v).map(|_| v.to_owned()))),
    ),
    ("ReqResv", Read(|p, v| set(&mut p.requires_reservation, yes_no(v)))),
];

const PLACEMENT: Rows<Partition> = &[
    ("Priority", Read(|p, v| rank(v).map(|rank| (p.priority_tier, p.priority_job_factor) = (rank, rank)))),
    ("PriorityTier", Read(|p, v| set(&mut p.priority_tier, rank(v)))),
    ("PriorityJobFactor", Read(|p, v| set(&mut p.priority_job_factor, rank(v)))),
    ("Shared OverSubscribe", Judge(oversubscribe)),
    ("Exclusive", Judge(exclusive)),
    ("ExclusiveUser", Read(|p, v| set(&mut p.exclusive_user, yes_no(v)))),
    ("LLN", Read(|p, v| set(&mut p.least_loaded, yes_no(v)))),
    ("SelectTypeParameters", Missing("the cluster's SelectTypeParameters apply to every partition")),
    ("ExclusiveTopo Topology", Missing(why::TOPOLOGY)),
    ("PreemptMode", Read(super::scheduling::partition_mode)),
    ("GraceTime", Read(|p, v| set(&mut p.grace_seconds, number(v)))),
    ("CpuBind", Missing(why::BINDING_DEFAULTS)),
];

const STATES: &[(&str, PartitionState)] = &[
    ("UP", PartitionState::Up),
    ("DOWN", PartitionState::Down),
    ("DRAIN", PartitionState::Drain),
    ("INACTIVE", PartitionState::Inactive),
];

fn unless_none<T>(value: &str, parse: fn(&str) -> Parsed<T>) -> Parsed<Option<T>> {
    if is_one_of(value, "NONE") { Ok(None) } else { parse(value).map(Some) }
}

fn allowed(value: &str) -> Parsed<Vec<String>> {
    list(if is_one_of(value, "ALL") { "" } else { value })
}

fn rank(value: &str) -> Parsed<u32> {
    within(value, 0, 65_535)
}

fn oversubscribe(partition: &mut Partition, value: &str) -> Parsed<Verdict> {
    let (mode, jobs) = value.split_once(':').unwrap_or((value, "4"));
    let modes =
        [("NO 0", (false, false)), ("EXCLUSIVE", (true, false)), ("YES 1", (false, true)), ("FORCE", (false, true))];
    let (exclusive, shares) = choice(mode, &modes)?;
    partition.exclusive = exclusive;
    Ok(if number(jobs)? > 1 && shares { NotSupported("no CPU is given to two jobs at once") } else { Honoured })
}

fn exclusive(partition: &mut Partition, value: &str) -> Parsed<Verdict> {
    let modes = [("NO NONE", (false, false)), ("NODE TOPO", (true, false)), ("USER", (false, true))];
    (partition.exclusive, partition.exclusive_user) = choice(value, &modes)?;
    Ok(if is_one_of(value, "TOPO") { NotSupported("jobs get whole nodes, not whole switches") } else { Honoured })
}
