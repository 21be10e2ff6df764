//! A queue of so many classes that whole passes are rationed.

use super::cluster::Cluster;

/// Job 1 fills n1, and 1,020 jobs that differ in their niceness wait for that node.
fn crowded() -> Cluster {
    let mut c = Cluster::new();
    c.submit("-wn1 --exclusive -t60");
    c.submit_at_once((1..=1020).map(|nice| format!("-wn1 --exclusive -t60 --nice={nice}")));
    c
}

fn running(c: &Cluster) -> Vec<u32> {
    c.unfinished().iter().filter(|job| job.has_started()).map(|job| job.id()).collect()
}

#[test]
fn freed_nodes_are_filled_in_order_within_a_second() {
    let mut c = crowded();
    c.end("1", 0);
    c.submit("-wn1 -t1 --nice=5000");
    assert_eq!((running(&c), c.next_deadline()), (vec![], Some(c.now + 1)));
    c.wait(1);
    assert_eq!(running(&c), [2]);
}

#[test]
fn a_job_that_is_in_nobodys_way_starts_at_once() {
    let mut c = crowded();
    let id = c.submit("-wn2 -t60");
    assert_eq!(running(&c), [1, id]);
}
