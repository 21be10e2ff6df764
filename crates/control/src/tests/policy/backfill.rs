//! A later job never uses up a limit so that a planned start is delayed.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::tests::backfill::arrivals;

#[test]
fn room_under_a_limit_is_kept_for_the_job_that_is_planned() {
    type Arrange = fn(&mut Records);
    let limits: [(&str, Arrange); 5] = [
        ("", |r| r.on(CHEM).grp_tres = tres("cpu", 4)),
        ("", |r| r.on(CHEM).grp_tres = tres("node", 1)),
        ("", |r| r.on(CHEM).grp_jobs = Some(1)),
        ("", |r| r.on(CHEM).grp_tres_run_mins = tres("cpu", 250)),
        ("AccountingStorageEnforce=safe", |r| r.on(CHEM).grp_tres_mins = tres("cpu", 270)),
    ];
    for (row, (settings, arrange)) in limits.into_iter().enumerate() {
        for (uid, minutes, expected) in [(BOB, 60, "Priority"), (BOB, 10, "R"), (CY, 60, "R")] {
            let mut c = cluster(settings, arrange);
            let queue = c.run(&[(CY, "-wn1 -c4 -t30"), (ANN, "-wn1 -c4 -t60"), (uid, &format!("-wn2 -t{minutes}"))]);
            assert!(queue.ends_with(&format!("3:{expected}")), "row {row}, {uid} for {minutes}: {queue}");
        }
    }
}

#[test]
fn a_job_that_lent_its_room_keeps_its_nodes() {
    let mut c = cluster("", |r| r.on(CHEM).grp_tres = tres("cpu", 8));
    c.run(&[(CY, "-wn1 -c4 -t30"), (ANN, "-N2 -c4 -t60"), (BOB, "-t10")]);
    assert_eq!(c.run(&[(CY, "-t60")]), "1:R 2:AssocGrpCpuLimit 3:R 4:Priority");
    assert_eq!(c.estimates()[&2], c.now + 30 * 60);
}

#[test]
fn a_lender_that_is_over_the_limit_by_itself_keeps_nothing() {
    let mut c = cluster("", |r| r.on(CHEM).grp_tres = tres("cpu", 6));
    c.run(&[(CY, "-wn1 -c4 -t30"), (ANN, "-N2 --exclusive -t60"), (BOB, "-t10")]);
    c.end("1", 0);
    c.end("3", 0);
    assert_eq!(c.run(&[(CY, "-N2 -t60")]), "2:AssocGrpCpuLimit 4:R");
}

#[test]
fn components_keep_no_nodes_while_a_limit_holds_one_of_them_back() {
    let mut c = cluster("", |r| r.on_qos(OWN).grp_tres = tres("cpu", 1));
    c.run(&[(CY, "-wn1 -c4 -t30")]);
    c.ask(ANN, &[], crate::tests::srun::allocation(JobKind::Batch, "-N2 : -c2 -qown")).unwrap();
    assert_eq!(c.run(&[(BOB, "-t60")]), "1:R 2+0:QOSGrpCpuLimit 2+1:QOSGrpCpuLimit 4:R");
}

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_first_in_line_starts_by_its_estimate(
        policy in select(&["BackfillPolicy=conservative", "BackfillPolicy=easy"][..]),
        (cpus, count, minutes) in (8..11u64, 1..4u64, 240..400u64),
        jobs in arrivals(&[ANN, BOB, CY], &[1, 2, 4]),
    ) {
        let mut c = cluster(policy, |r| {
            let limits = r.on(CHEM);
            (limits.grp_tres, limits.grp_jobs) = (tres("cpu", cpus), Some(count));
            limits.grp_tres_run_mins = tres("cpu", minutes);
        });
        c.keep_promises(&jobs);
    }
}
