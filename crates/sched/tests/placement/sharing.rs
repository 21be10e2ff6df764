//! Who may share a node, and what claims leave behind.

use crate::cluster::{USER, cpus, lab};

#[test]
fn exclusive_jobs() {
    lab().check(
        cpus,
        &[
            ("need an empty node", "-n1; --exclusive", "n2:8"),
            ("and keep it", "--exclusive; -wn1", "waits"),
            ("a user may join their own", "--exclusive=user; -n1", "n1:1"),
            ("others may not", "--exclusive=user; --uid=7", "n2:1"),
            ("nor may the job join another's", "--uid=7; --exclusive=user", "n2:1"),
        ],
    );
    lab().with(|site| site.partition.exclusive = true).check(cpus, &[("by the partition's rule", "-n1; -n1", "n2:8")]);
    let site = lab().with(|site| site.partition.exclusive_user = true);
    site.check(cpus, &[("to a user, by the partition's rule", "-n1; --uid=7", "n2:1")]);
}

#[test]
fn a_cpu_with_two_holders_is_free_only_when_both_are_gone() {
    let mut cluster = lab().up();
    let allocation = cluster.start("-wn1 -n8").unwrap();
    cluster.inventory.claim(&allocation, USER);
    cluster.inventory.release(&allocation, USER);
    assert_eq!(cluster.outcome("-wn1", cpus), "waits");
    cluster.inventory.release(&allocation, USER);
    assert_eq!(cluster.outcome("-wn1 -c8", cpus), "n1:8");
}

#[test]
fn claims_survive_the_loss_of_nodes_cpus_and_devices() {
    let allocation = lab().up().start("-N4 --exclusive").unwrap();
    let smaller = lab().with(|site| site.nodes.truncate(3)).with_nodes(|node| {
        (node.cpus, node.sockets) = (4, 1);
        node.gres.iter_mut().for_each(|gres| gres.devices.truncate(1));
    });
    let mut inventory = smaller.up().inventory;
    inventory.claim(&allocation, USER);
    let (cpus, memory, gres) = inventory.in_use(2);
    assert_eq!((cpus, memory, gres[0].count), (4, 800, 1));
    inventory.release(&allocation, USER);
    assert_eq!(inventory.in_use(2), (0, 0, Vec::new()));
}

#[test]
fn a_clone_plans_apart_from_its_original() {
    let mut cluster = lab().up();
    let before = cluster.inventory.clone();
    cluster.start("-n3").unwrap();
    assert_eq!((before.in_use(0).0, cluster.inventory.in_use(0).0), (0, 3));
}
