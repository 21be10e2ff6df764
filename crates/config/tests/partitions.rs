//! Partitions, from the file and from `scontrol`.

use drover_config::Config;
use drover_model::{Partition, PartitionState, UNLIMITED};

const NODES: &str = "NodeName=n[1-2] Features=old\nNodeName=n[3-4] Features=new,ib\n\
    NodeSet=modern Feature=new\nNodeSet=ends Nodes=n4,n1\n";

fn site(partitions: &str) -> Config {
    Config::parse(&format!("{partitions}\n{NODES}")).expect(partitions)
}

#[test]
fn nodes_resolve_in_the_order_of_the_file() {
    for (list, expected) in
        [("ALL", "n1 n2 n3 n4"), ("n3,n[1-3]", "n1 n2 n3"), ("modern", "n3 n4"), ("ends,n2", "n1 n2 n4"), ("\"\"", "")]
    {
        assert_eq!(site(&format!("PartitionName=p Nodes={list}")).partitions[0].nodes.join(" "), expected);
    }
}

#[test]
fn keys_set_their_fields() {
    let plain = || Partition::named("p");
    for (keys, expected) in [
        ("MaxTime=INFINITE MaxNodes=UNLIMITED AllowGroups=ALL DefMemPerCPU=0", plain()),
        ("MaxTime=1-12 DefaultTime=0:30", Partition { max_time: Some(2160), default_time: Some(1), ..plain() }),
        ("MaxTime=10 DefaultTime=20", Partition { max_time: Some(10), ..plain() }),
        ("OverTimeLimit=UNLIMITED", Partition { over_time_limit: Some(UNLIMITED), ..plain() }),
        ("PriorityTier=2 Priority=7", Partition { priority_tier: 2, priority_job_factor: 7, ..plain() }),
        ("Shared=exclusive state=down", Partition { exclusive: true, state: PartitionState::Down.into(), ..plain() }),
        ("JobDefaults=DefCpuPerGPU=4", Partition { default_cpus_per_gpu: Some(4), ..plain() }),
        ("AllocNodes=login[1,3]", Partition { alloc_nodes: "login[1,3]".into(), ..plain() }),
    ] {
        assert_eq!(site(&format!("PartitionName=p {keys}")).partitions, [expected], "{keys}");
    }
}

#[test]
fn later_lines_win() {
    let config = site(
        "PartitionName=a Default=YES\nPartitionName=b\nPartitionName=b Default=YES DisableRootJobs=NO\n\
         DisableRootJobs=YES",
    );
    let read: Vec<_> = config.partitions.iter().map(|p| (p.name.as_str(), p.is_default, p.disable_root_jobs)).collect();
    assert_eq!(read, [("a", false, true), ("b", true, false)]);
}

#[test]
fn an_edit_means_what_the_file_would() {
    let before = "PartitionName=p Nodes=n[2-3] AllowGroups=a,b";
    let config = site(before);
    for (key, value, same_as) in [
        ("maxtime", "1:00:00", "MaxTime=60"),
        ("Nodes+", "ends,n2", "Nodes=ALL"),
        ("nodes-", "modern", "Nodes=n2"),
        ("Nodes", "", "Nodes="),
        ("AllowGroups+", "c", "AllowGroups=a,b,c"),
        ("AllowGroups-", "a", "AllowGroups=b"),
        ("PreemptMode", "off", "PreemptMode=OFF"),
    ] {
        let mut partition = config.partitions[0].clone();
        assert_eq!(config.edit_partition(&mut partition, key, value), Ok(()));
        assert_eq!([partition], *site(&format!("{before} {same_as}")).partitions, "{key}={value}");
    }
}

#[test]
fn a_refused_edit_changes_nothing() {
    let config = site("PartitionName=p Nodes=n1 OverSubscribe=EXCLUSIVE AllowGroups=a");
    for (key, value, expected) in [
        ("MaxTme", "5", "the nearest is MaxTime"),
        ("MaxTime", "soon", "is not a time"),
        ("MaxTime+", "5", "is not a list"),
        ("Nodes+", "n9", "no node or NodeSet"),
        ("AllowGroups-", "a", "would admit all"),
        ("OverSubscribe", "FORCE:2", "is not supported: no CPU"),
        ("PartitionName", "q", "cannot be renamed"),
    ] {
        let mut partition = config.partitions[0].clone();
        let message = config.edit_partition(&mut partition, key, value).expect_err(key);
        assert!(message.contains(expected), "{message}");
        assert_eq!(partition, config.partitions[0]);
    }
}
