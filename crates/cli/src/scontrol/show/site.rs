//! The records of nodes and partitions.

use drover_model::text::time::format_limit;
use drover_model::{Memory, MemoryScope, Partition, SLURM_RELEASE, UNLIMITED};

use super::record::{Layout, Record};
use crate::site::{Node, Site};

pub fn node(node: Node, site: &Site, layout: Layout) -> String {
    let Node { info, spec, record: remembered } = node;
    let (hardware, features) = (info.hardware.as_ref(), node.features());
    let mut record = Record::new(layout.one_line);
    record.put("NodeName", &spec.name).put_if_any("Arch", hardware.map_or("", |hardware| &hardware.architecture));
    record.put("CoresPerSocket", format_args!("{} ", spec.cores_per_socket));
    record.line().put("CPUAlloc", info.allocated_cpus).put("CPUEfctv", spec.cpus).put("CPUTot", spec.cpus);
    let load = info.load.map_or(0, |load| load.cpu_load);
    record.put("CPULoad", format_args!("{}.{:02}", load / 100, load % 100));
    record.line().put_text("AvailableFeatures", &features);
    record.line().put_text("ActiveFeatures", &node.active_features());
    record.line().put_text("Gres", &node.gres());
    if layout.details {
        record.line().put("GresDrain", "N/A");
        record.line().put_text("GresUsed", &site.gres_used(node));
    }
    record.line().put("NodeAddr", &spec.address).put("NodeHostName", &spec.hostname);
    // Tools compare this with Slurm's releases, so Drover's own has another key.
    record.put_if_any("Version", if info.release.is_empty() { "" } else { SLURM_RELEASE });
    record.put_if_any("Release", &info.release);
    if let Some(hardware) = hardware {
        record.line().put("OS", format_args!("{} ", hardware.operating_system));
    }
    record.line().put("RealMemory", spec.memory_mib).put("AllocMem", info.allocated_memory_mib);
    record.put_or("FreeMem", info.load.map(|load| load.free_memory_mib), "N/A");
    record.put("Sockets", spec.sockets).put("Boards", spec.boards.max(1));
    if spec.reserved_memory_mib > 0 {
        record.line().put("MemSpecLimit", spec.reserved_memory_mib);
    }
    record.line().put("State", node.state().words().join("+")).put("ThreadsPerCore", spec.threads_per_core);
    record.put("TmpDisk", spec.tmp_disk_mib).put("Weight", node.weight()).put("Owner", "N/A").put("MCS_label", "N/A");
    record.line().put_if_any("NextState", node.next_state().unwrap_or_default());
    if !info.partitions.is_empty() {
        record.line().put("Partitions", info.partitions.join(",") + " ");
    }
    record.line().put("BootTime", layout.time_or(hardware.map(|hardware| hardware.boot_time), "None"));
    record.put("SlurmdStartTime", layout.time_or(info.agent_start_time, "None"));
    record.line().put("LastBusyTime", layout.time_or(Some(info.last_busy_time).filter(|time| *time > 0), "Unknown"));
    record.put("ResumeAfterTime", layout.time_or(remembered.resume_time, "None"));
    record.line().put("CfgTRES", site.tres_text(&node.configured_tres()));
    record.line().put("AllocTRES", site.tres_text(&node.allocated_tres()));
    record.line().put("CurrentWatts", 0).put("AveWatts", 0);
    if !remembered.reason.is_empty() {
        let (user, time) = (site.names.user(remembered.reason_uid), layout.clock.format(remembered.reason_time));
        record.line().put("Reason", format_args!("{} [{user}@{time}]", remembered.reason));
    }
    record.line().put_if_any("Comment", &remembered.comment);
    record.line().put_if_any("InstanceId", node.instance().0).put_if_any("InstanceType", node.instance().1);
    record.line().put_if_any("Extra", &remembered.extra);
    record.finish()
}

pub fn partition(partition: &Partition, site: &Site, one_line: bool) -> String {
    let yes_no = |flag| if flag { "YES" } else { "NO" };
    let tres = site.partition_tres(partition);
    let mut record = Record::new(one_line);
    record.put("PartitionName", &partition.name).line();
    access(&mut record, "Groups", &partition.allow_groups, &[]);
    access(&mut record, "Accounts", &partition.allow_accounts, &partition.deny_accounts);
    access(&mut record, "Qos", &partition.allow_qos, &partition.deny_qos);
    record.line().put("AllocNodes", if partition.alloc_nodes.is_empty() { "ALL" } else { &partition.alloc_nodes });
    record
        .put_if_any("Alternate", &partition.alternate)
        .put("Default", yes_no(partition.is_default))
        .put("QoS", if partition.qos.is_empty() { "N/A" } else { &partition.qos });
    let exclusive = match (partition.exclusive, partition.exclusive_user) {
        (true, _) => "NODE",
        (false, true) => "USER",
        (false, false) => "NO",
    };
    record.line().put_or("DefaultTime", partition.default_time.map(format_limit), "NONE");
    record.put("DisableRootJobs", yes_no(partition.disable_root_jobs)).put("Exclusive", exclusive);
    record.put_if_any("Edition", &partition.edition);
    record.put("GraceTime", partition.grace_seconds).put("Hidden", yes_no(partition.hidden));
    record.line().put_or("MaxNodes", partition.max_nodes, "UNLIMITED");
    record.put("MaxTime", format_limit(partition.max_time.unwrap_or(UNLIMITED))).put("MinNodes", partition.min_nodes);
    record.put("LLN", yes_no(partition.least_loaded)).put_or(
        "MaxCPUsPerNode",
        partition.max_cpus_per_node,
        "UNLIMITED",
    );
    record.put("MaxCPUsPerSocket", "UNLIMITED");
    record.line().put_text("Nodes", &drover_hostlist::fold_sorted(partition.nodes.iter().map(String::as_str)));
    record.line().put("PriorityJobFactor", partition.priority_job_factor).put("PriorityTier", partition.priority_tier);
    record
        .put("RootOnly", yes_no(partition.root_only))
        .put("ReqResv", yes_no(partition.requires_reservation))
        .put("OverSubscribe", "NO");
    let grace = |minutes: u32| if minutes == UNLIMITED { "UNLIMITED".to_owned() } else { minutes.to_string() };
    record
        .line()
        .put_or("OverTimeLimit", partition.over_time_limit.map(grace), "NONE")
        .put("PreemptMode", partition.preempt_mode().name());
    record.line().put("State", partition.state().as_str_name().trim_start_matches("PARTITION_STATE_"));
    record.put("TotalCPUs", tres.cpus).put("TotalNodes", tres.nodes).put("SelectTypeParameters", "NONE");
    let defaults = [
        partition.default_cpus_per_gpu.map(|cpus| format!("DefCpuPerGPU={cpus}")),
        partition.default_memory_per_gpu.map(|mib| format!("DefMemPerGPU={mib}")),
    ];
    record.line().put_text("JobDefaults", &defaults.into_iter().flatten().collect::<Vec<_>>().join(",")).line();
    memory(&mut record, "Def", partition.default_memory);
    memory(&mut record, "Max", partition.max_memory);
    record.line().put_text("TRES", &site.tres_text(&tres));
    if !partition.billing_weights.is_empty() {
        record.line().put("TRESBillingWeights", &partition.billing_weights);
    }
    if let Some(power) = partition.power {
        let seconds = |own: Option<u32>| own.map(|it| if it == UNLIMITED { "INFINITE".into() } else { it.to_string() });
        record.line().put_or("ResumeTimeout", seconds(power.resume_timeout), "GLOBAL");
        record.put_or("SuspendTimeout", seconds(power.suspend_timeout), "GLOBAL");
        record.put_or("SuspendTime", seconds(power.suspend_time), "GLOBAL");
        record.put("PowerDownOnIdle", yes_no(power.down_on_idle));
    }
    record.finish()
}

/// A list of those denied counts only where none is allowed by name.
fn access(record: &mut Record, what: &str, allowed: &[String], denied: &[String]) {
    match (allowed, denied) {
        ([], []) => record.put(&format!("Allow{what}"), "ALL"),
        ([], _) => record.put(&format!("Deny{what}"), denied.join(",")),
        _ => record.put(&format!("Allow{what}"), allowed.join(",")),
    };
}

fn memory(record: &mut Record, bound: &str, memory: Option<Memory>) {
    let memory = memory.filter(|memory| memory.mib > 0);
    let scope = if memory.is_some_and(|memory| memory.scope() == MemoryScope::Cpu) { "CPU" } else { "Node" };
    record.put_or(&format!("{bound}MemPer{scope}"), memory.map(|memory| memory.mib), "UNLIMITED");
}
