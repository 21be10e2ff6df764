use super::{check, task_ids};
use crate::cluster::lab;

#[test]
fn tasks_over_nodes() {
    for (why, step, expected) in [
        ("blocks, the first nodes taking the rest", "-n7", "n1:0,1,2 n2:3,4 n3:5,6"),
        ("one at a time", "-n7 -mcyclic", "n1:0,3,6 n2:1,4 n3:2,5"),
        ("in pairs", "-n8 -mplane=2", "n1:0,1,6,7 n2:2,3 n3:4,5"),
        ("a plane leaves one for every node", "-n5 -mplane=4", "n1:0,1,2 n2:3 n3:4"),
        ("as listed", "-marbitrary -wn3,n1,n3,n2", "n1:1 n2:3 n3:0,2"),
        ("a list longer than needed", "-n2 -marbitrary -wn3,n1,n2", "n1:1 n3:0"),
        ("a list too short", "-n3 -marbitrary -wn3,n1", "refused InvalidDistribution"),
        ("packed on as few nodes as will do", "env -n6 -mblock,pack", "n1:0,1,2,3 n2:4,5"),
        ("one a node by default", "", "n1:0 n2:1 n3:2"),
        ("-c alone fills the nodes", "-c2", "n1:0,1 n2:2,3 n3:4,5"),
        ("a count for each node", "--ntasks-per-node=2", "n1:0,1 n2:2,3 n3:4,5"),
        ("which gives way to the total", "-n7 --ntasks-per-node=2", "n1:0,1,2 n2:3,4 n3:5,6"),
        ("but not to one that the job only worked out", "env --ntasks-per-node=1", "n1:0 n2:1 n3:2"),
        ("nor on fewer nodes", "env -N1", "n1:0,1,2,3"),
        ("more tasks than CPUs", "-n13", "refused InvalidCpuCount"),
        ("unless overcommitted", "-n14 -O", "n1:0,1,2,3,4 n2:5,6,7,8,9 n3:10,11,12,13"),
        ("a task wider than any share", "-n1 -c5", "refused InvalidCpuCount"),
        ("no tasks", "-n0", "refused InvalidTaskCount"),
        ("too many to lay out", "-n4000000000 -O", "refused InvalidTaskCount"),
        ("more threads than there are", "--threads-per-core=2", "refused NodeConfiguration"),
        ("a launcher has one task on each", "env --external-launcher", "n1:0 n2:1 n3:2"),
    ] {
        check(&lab(), task_ids, &[(why, &format!("-N3 --ntasks-per-node=4; {step}"), expected)]);
    }
}

#[test]
fn choice_of_nodes() {
    for (why, step, expected) in [
        ("no more nodes than tasks", "env -n2", "n1:0 n2:1"),
        ("even if typed", "-N3 -n1", "n1:0"),
        ("the most of a range", "-N1-3", "n1:0 n2:1 n3:2"),
        ("those named", "-wn1,n3 -n4", "n1:0,1 n3:2,3"),
        ("and others up to -N", "-N2 -wn3", "n1:0 n3:1"),
        ("or some of them", "-N1 -wn2,n3", "n2:0"),
        ("from the second on", "-N2 --relative=1", "n2:0 n3:1"),
        ("all but one", "env -xn2 -n2", "n1:0 n3:1"),
        ("an idle node first", "-n1 --exact; -n1 --exact", "n2:0"),
        ("more than the job has", "-N4", "refused InvalidNodeCount"),
        ("more than are left", "-N2 --relative=2", "refused InvalidNodeCount"),
        ("a node outside the job", "-wn4", "refused NodeConfiguration"),
        ("both named and left out", "-wn1 -xn1", "refused NodeConfiguration"),
        ("no hostlist", "-wn[1", "refused InvalidNodeName"),
    ] {
        check(&lab(), task_ids, &[(why, &format!("-N3 --ntasks-per-node=4; {step}"), expected)]);
    }
}

#[test]
fn uneven_jobs() {
    let rows = [
        ("tasks go where the CPUs are", "-N2 -n5; env", "n1:0,1,2,3 n2:4"),
        ("a cycle skips full nodes", "-N2 -n5; env -mcyclic", "n1:0,2,3,4 n2:1"),
        ("a node too small is passed over", "-marbitrary -wn1,n2,n2,n2; -N1 -n3", "n2:0,1,2"),
        ("a total that was asked for binds", "-N2 -n9; env -N1", "refused InvalidCpuCount"),
        ("srun alone has all of its job", "-n9", "n1:0,1,2,3,4,5,6,7 n2:8"),
        ("and does not look for nodes again", "-N1 -wn2,n3", "n2:0"),
        ("its tasks may follow from its GPUs", "-G2 --ntasks-per-gpu=2", "n3:0,1,2,3"),
        ("or from those for each", "-G3 --gpus-per-task=1", "n3:0,1 n4:2"),
    ];
    check(&lab(), task_ids, &rows);
}
