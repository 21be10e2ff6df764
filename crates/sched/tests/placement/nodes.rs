//! How many nodes a job gets, which, and how its CPUs and tasks are divided among them.

use drover_model::Totals;
use drover_sched::NodeSet;

use crate::cluster::{cpus, cpus_and_tasks, lab};

#[test]
fn counts_of_nodes_and_tasks() {
    lab().check(
        cpus_and_tasks,
        &[
            ("the default is one CPU", "", "n1:1/1"),
            ("-N alone is a CPU on each", "-N3", "n1:1/1 n2:1/1 n3:1/1"),
            ("tasks spill onto as few nodes as will do", "-n12", "n1:8/8 n2:4/4"),
            ("a task is never split", "-n3 -c3", "n1:6/2 n2:3/1"),
            ("the first nodes take all they can", "-N3 -n12", "n1:8/8 n2:3/3 n3:1/1"),
            ("a range takes its top", "-N2-3", "n1:1/1 n2:1/1 n3:1/1"),
            ("or what there is", "-N2 --exclusive; -N1-4", "n3:1/1 n4:1/1"),
            ("but no node without a task", "-N2-4 -n3", "n1:1/1 n2:1/1 n3:1/1"),
            ("unless told to take its bottom", "-N2-4 --use-min-nodes", "n1:1/1 n2:1/1"),
            ("spreading uses every node", "-n6 --spread-job", "n1:3/3 n2:1/1 n3:1/1 n4:1/1"),
            ("one task cannot be spread", "--spread-job", "n1:1/1"),
            ("tasks per node imply a count", "-N2 --ntasks-per-node=3", "n1:3/3 n2:3/3"),
            ("and have their CPUs on every node", "-n5 --ntasks-per-node=2", "n1:2/2 n2:2/2 n3:2/1"),
            ("without -n, every CPU is a task", "--mincpus=4", "n1:4/4"),
            ("tasks are dealt evenly over spare CPUs", "--mincpus=4 -N2 -n3", "n1:4/2 n2:4/1"),
            ("a total of CPUs adds no tasks", "-n1 --total-cpus=4", "n1:4/1"),
            ("overcommitting takes one task's CPUs", "-N2 -n20 -c2 -O", "n1:2/10 n2:2/10"),
            ("however many tasks there are", "-n600 -O", "n1:1/600"),
        ],
    );
}

#[test]
fn distribution_of_tasks_over_whole_nodes() {
    lab().check(
        cpus_and_tasks,
        &[
            ("evenly, the first taking the rest", "--exclusive -N2 -n5", "n1:8/3 n2:8/2"),
            ("as many as fit, without -n", "--exclusive -c3", "n1:8/2"),
            ("in planes", "--exclusive -N3 -n9 -mplane=4", "n1:8/4 n2:8/4 n3:8/1"),
            ("packed", "--exclusive -N3 -n11 -mblock,Pack", "n1:8/8 n2:8/2 n3:8/1"),
            ("as listed", "-wn3,n1,n3 -marbitrary -n3", "n1:1/1 n3:2/2"),
        ],
    );
    lab().with(|site| site.selection.pack_nodes = true).check(
        cpus_and_tasks,
        &[
            ("the site packs", "--exclusive -N2 -n5", "n1:8/4 n2:8/1"),
            ("unless told not to", "--exclusive -N2 -n5 -m*,NoPack", "n1:8/3 n2:8/2"),
        ],
    );
}

#[test]
fn named_and_consecutive_nodes() {
    lab().check(
        cpus,
        &[
            ("-x leaves nodes out", "-xn[1-2],n4", "n3:1"),
            ("-w takes all it names", "-wn2,n4", "n2:1 n4:1"),
            ("and more if it must", "-wn3 -n12", "n1:8 n3:4"),
            ("a longer list is one to choose from", "-wn2 -n8; -wn[2-3] -N1", "n3:1"),
            ("a named node is waited for", "-wn2 -n8; -wn2", "waits"),
            ("a gap breaks a run", "-N2 --contiguous -xn2", "n3:1 n4:1"),
            ("so does a busy node", "-wn2 -n8; -N3 --contiguous", "waits"),
            ("a run includes the named node", "-N2 --contiguous -wn4", "n3:1 n4:1"),
            ("and fills in between two", "-n3 --contiguous -wn2,n4", "n2:1 n3:1 n4:1"),
            ("the window moves on to room", "-wn1 -n4; -N2 -n16 --contiguous", "n2:8 n3:8"),
        ],
    );
}

#[test]
fn ranking() {
    lab().check(
        cpus,
        &[
            ("the fullest node that will do", "-wn2 -n3; -n1", "n2:1"),
            ("one node rather than two", "-n3; -n8", "n2:8"),
            ("scraps, when no one node will do", "-N4 --ntasks-per-node=6; -n3", "n1:2 n2:1"),
            ("emptier nodes, when the first are too few", "-n6; -N2 -n14", "n2:8 n3:6"),
        ],
    );
    lab().with(|site| site.partition.least_loaded = true).check(
        cpus,
        &[
            ("LLN takes the emptiest", "-n1; -n1", "n2:1"),
            ("when all are in use too", "-N4; -wn1; -wn2; -wn4; -n1", "n3:1"),
            ("for several nodes too", "-n1; -wn3; -N2", "n2:1 n4:1"),
        ],
    );
    lab().with_nodes(|node| node.weight = u32::from(node.name == "n1")).check(
        cpus,
        &[
            ("light nodes first", "-N2", "n2:1 n3:1"),
            ("even if a heavy one is fuller", "-wn1; -n1", "n2:1"),
            ("several light rather than one heavy", "-N3 --ntasks-per-node=6; -n4", "n2:2 n3:2"),
            ("the largest light ones before a heavy one", "-wn2 -n7; -N2 -n16", "n3:8 n4:8"),
            ("heavy ones when nothing else is left", "-n24; -n1", "n1:1"),
        ],
    );
}

#[test]
fn totals_are_the_least_that_a_job_needs() {
    for (options, nodes, cpus, memory_mib) in [
        ("-n2", 1, 2, 200),
        ("-c3 --mem-per-cpu=1024", 1, 3, 3072),
        ("-n12 --mem=500", 2, 12, 1000),
        ("-N2-4 --ntasks-per-node=3", 2, 6, 600),
        ("-N2 --mem=0", 2, 2, 32000),
        ("-G3 --cpus-per-gpu=2 --mem-per-gpu=10", 1, 6, 30),
        ("-n20 -O", 1, 1, 100),
        ("-n33", 5, 33, 3300),
    ] {
        assert_eq!(lab().up().demand(options).unwrap().totals(), Totals { nodes, cpus, memory_mib }, "{options}");
    }
}

#[test]
fn unavailable_nodes_are_blamed_only_when_the_job_cannot_do_without_them() {
    let mut cluster = lab().up();
    cluster.start("-N4 --exclusive").unwrap();
    cluster.inventory.set_available(1, false);
    cluster.inventory.set_available(3, false);
    for (options, expected) in
        [("-N2", None), ("-N3", Some(vec![1, 3])), ("-wn2", Some(vec![1])), ("-G3", Some(vec![3]))]
    {
        let lacking = cluster.inventory.unavailable(&cluster.demand(options).unwrap());
        assert_eq!(lacking.map(|nodes| nodes.iter().collect()), expected, "{options}");
    }
}

#[test]
fn excluded_and_unavailable_nodes_get_nothing() {
    let mut cluster = lab().up();
    cluster.inventory.set_available(1, false);
    for (options, expected) in [("", Some("n3")), ("-N2", Some("n3")), ("-N3", None), ("-wn1", None)] {
        let placed = cluster.inventory.place(&cluster.demand(options).unwrap(), &NodeSet::from_iter([0]));
        assert_eq!(placed.as_ref().map(|it| it.shares[0].node.as_str()), expected, "{options}");
    }
}
