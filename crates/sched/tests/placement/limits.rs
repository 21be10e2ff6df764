//! A partition's limits on nodes, CPUs and memory.

use drover_model::MemoryScope;

use crate::cluster::{cpus, cpus_and_memory, cpus_and_tasks, lab, memory};

#[test]
fn size() {
    lab().check(
        cpus,
        &[
            ("more nodes than it has", "-N5", "over InvalidNodeCount"),
            ("far more", "-N4294967295", "over InvalidNodeCount"),
            ("more CPUs than it has", "-n33", "over InvalidCpuCount"),
        ],
    );
    lab().with(|site| site.partition.nodes.clear()).check(cpus, &[("no nodes", "", "over NodeConfiguration")]);
    lab().with(|site| (site.partition.min_nodes, site.partition.max_nodes) = (2, Some(3))).check(
        cpus_and_tasks,
        &[
            ("MinNodes is the default", "", "n1:1/1 n2:1/1"),
            ("even for one task", "-n1", "n1:1/1 n2:1/0"),
            ("below MinNodes", "-N1", "over InvalidNodeCount"),
            ("above MaxNodes", "-N4", "over InvalidNodeCount"),
            ("by way of tasks", "-n30", "over InvalidNodeCount"),
            ("a range is cut short", "-N2-4", "n1:1/1 n2:1/1 n3:1/1"),
        ],
    );
}

#[test]
fn max_cpus_per_node_spans_the_jobs_of_its_partition_only() {
    let site = lab().with(|site| site.partition.max_cpus_per_node = Some(4));
    site.check(
        cpus,
        &[
            ("one job", "-n6", "n1:4 n2:2"),
            ("two jobs", "-c3; -c2", "n2:2"),
            ("a task too wide", "-c5", "refused NodeConfiguration"),
        ],
    );
    let mut cluster = lab().up();
    cluster.start("-c4").unwrap();
    cluster.partition = site.partition;
    assert_eq!(cluster.outcome("-c4", cpus), "n1:4");
}

#[test]
fn max_memory_per_cpu_is_paid_for_in_cpus() {
    let site = lab().with(|site| site.partition.max_memory = memory(1000, MemoryScope::Cpu));
    site.check(
        cpus_and_memory,
        &[
            ("per CPU", "--mem-per-cpu=2500", "n1:3/2502M"),
            ("for every task", "--mem-per-cpu=2500 -n2 -c2", "n1:6/5004M n2:6/5004M"),
            ("per node", "--mem=2500 -n2", "n1:3/2500M"),
            ("all is what all the CPUs pay for", "--mem=0", "n1:8/8000M"),
            ("more than they can", "--mem=9000", "refused NodeConfiguration"),
        ],
    );
    let demand = site.up().demand("--mem-per-cpu=2500 -c2").unwrap();
    assert_eq!((demand.cpus_per_task(), demand.memory()), (6, memory(834, MemoryScope::Cpu)));
}

#[test]
fn max_memory_per_node() {
    lab().with(|site| site.selection.max_memory = memory(4000, MemoryScope::Node)).check(
        cpus_and_memory,
        &[
            ("above it", "--mem=5000", "over InvalidMemory"),
            ("by way of CPUs", "--mem-per-cpu=3000 -n2 -N1", "over InvalidMemory"),
            ("tasks that can move apart do", "--mem-per-cpu=3000 -n2", "n1:1/3000M n2:1/3000M"),
            ("all is all that is allowed", "--mem=0", "n1:1/4000M"),
        ],
    );
    let generous = lab().with(|site| site.selection.max_memory = memory(99_000, MemoryScope::Node));
    generous.check(cpus_and_memory, &[("or all that there is", "--mem=0", "n1:1/16000M")]);
}
