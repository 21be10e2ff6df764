//! A queue so large that whole passes are rationed, or cut short.

use drover_config::Config;

use super::cluster::{Cluster, SITE};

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

/// Two nodes of 700 CPUs.
fn roomy() -> Cluster {
    let site = SITE.replace("CPUs=4 RealMemory=1000", "CPUs=700 RealMemory=100000");
    Cluster::with_config(Config::parse(&site).unwrap(), Vec::new())
}

#[test]
fn a_job_that_cannot_wait_is_tried_behind_a_flood() {
    let mut c = roomy();
    c.submit_all(&["-N2 --exclusive", "-a1-1000", "-a1-100"]);
    let hasty = c.salloc("--immediate=5");
    c.now += 5;
    c.end("1", 0);
    assert_eq!((running(&c).len(), running(&c).contains(&hasty)), (1101, true));
}

#[test]
fn a_flood_of_starts_goes_out_in_batches_and_in_order() {
    let mut c = roomy();
    c.submit("-N2 --exclusive");
    c.submit_all(&["--nice=5 -a1-600", "-a1-1000"]);
    let tasks = |c: &Cluster| {
        let started = c.unfinished().into_iter().filter(|job| job.has_started());
        started.fold([0, 0], |[first, second], job| match job.submitted_id() {
            2 => [first + 1, second],
            _ => [first, second + 1],
        })
    };
    c.end("1", 0);
    assert_eq!((tasks(&c), c.next_deadline()), ([24, 1000], Some(c.now)));
    c.commit();
    assert_eq!(tasks(&c), [400, 1000]);
}
