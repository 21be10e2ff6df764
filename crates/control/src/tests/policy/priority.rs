use drover_wire::command::Action;

use super::*;

fn priorities(c: &Cluster) -> Vec<u32> {
    let waiting = c.unfinished().into_iter().filter(|job| !job.has_started());
    waiting.map(|job| job.status.priority).collect()
}

#[test]
fn each_factor_counts_by_its_weight() {
    for (settings, options, expected) in [
        ("PriorityWeightAssoc=1000", "", 250),
        ("PriorityWeightAssoc=1000 PriorityFlags=NO_NORMAL_ASSOC", "", 5000),
        ("PriorityWeightQOS=1000", "-qown", 100),
        ("PriorityWeightQOS=1000", "-qown --nice=30", 70),
        ("PriorityWeightJobSize=1000", "-c2", 375),
        ("PriorityWeightJobSize=1000 PriorityFavorSmall=yes", "-c2", 625),
        ("PriorityWeightJobSize=1000 PriorityFlags=SMALL_RELATIVE_TO_TIME", "-c2 -t10", 50),
        ("PriorityWeightTRES=CPU=1000,GRES/gpu=-100", "-pone -c2 --gres=gpu:1", 450),
        ("PriorityWeightTRES=CPU=1000 PriorityFlags=NO_NORMAL_ALL", "-c2", 2000),
        ("PriorityWeightAge=600 PriorityMaxAge=10", "", 60),
        ("PriorityWeightAge=600 PriorityMaxAge=10", "-dafterok:1", 1),
        ("PriorityWeightAge=600 PriorityMaxAge=10 PriorityFlags=ACCRUE_ALWAYS", "-dafterok:1", 60),
    ] {
        let mut c = cluster(settings, |r| {
            (r.association(CHEM).priority, r.association(CY).priority) = (Some(5), Some(20));
            (r.qos(OWN).priority, r.qos(WALL).priority) = (1, 10);
        });
        c.run(&[(CY, "-N2 --exclusive"), (ANN, options)]);
        c.wait(60);
        assert_eq!(priorities(&c), [expected], "{settings} {options}");
    }
}

#[test]
fn fair_share_follows_its_formula() {
    type Arrange = fn(&mut Records);
    // Ann has used three quarters of all, and Cy a quarter. Root's own user has used nothing.
    #[rustfmt::skip]
    let table: &[(&str, Arrange, [f64; 3])] = &[
        ("FAIR_TREE", |_| {}, [0.25, 0.5, 0.75]),
        ("FAIR_TREE", |r| r.association(CHEM).shares = Some(9), [0.5, 0.75, 0.25]),
        // Accounts that tie pool their users.
        ("FAIR_TREE", |r| r.association(CHEM).shares = Some(3), [0.25, 0.75, 0.5]),
        ("FAIR_TREE", |r| r.association(CHEM).shares = None, [0.25, 1.0, 0.5]),
        ("FAIR_TREE", |r| r.association(ANN).shares = None, [0.5, 0.5, 0.75]),
        ("NO_FAIR_TREE", |r| r.association(CHEM).shares = Some(2), [0.125, 0.354, 0.5]),
        ("DEPTH_OBLIVIOUS", |r| r.association(CHEM).shares = Some(2), [0.125, 1.0, 0.5]),
    ];
    for (row, (flags, arrange, expected)) in table.iter().enumerate() {
        let mut c = cluster(&format!("PriorityFlags={flags}"), arrange);
        c.run(&[(ANN, "-c3"), (CY, "")]);
        c.wait(64);
        assert_eq!([ANN, BOB, CY].map(|id| (c.share(id).factor * 1e3).round() / 1e3), *expected, "row {row}");
    }
}

#[test]
fn a_flood_falls_behind_within_a_second() {
    let mut c = cluster("PriorityWeightFairshare=1000", |_| {});
    c.run(&[(ANN, "-a1-1000 -c4"), (CY, "-c4")]);
    c.wait(1);
    c.end("1_1", 0);
    assert_eq!(c.queue(), "1_2:R 1_[3-1000]:Resources 4:R");
    c.run(&[(BOB, "-c4")]);
    let expected = "Its priority is 250, and 1 job(s) in partition main are ahead of it. \
                    Job 5 has priority 500: 500 points against 250 for fair share.";
    c.wait(1);
    assert!(c.explanation("1_3").contains(expected), "{}", c.explanation("1_3"));
}

#[test]
fn a_qos_holds_jobs_below_its_usage_threshold() {
    let mut c = cluster("", |r| (r.qos(OWN).usage_threshold, ()) = (Some(0.5), r.flag(QosFlag::EnforceUsageThreshold)));
    c.run(&[(ANN, "-qown")]);
    c.wait(1);
    assert_eq!(c.run(&[(ANN, "-qown"), (CY, "-qown")]), "1:R 2:QOSUsageThreshold 3:R");
}

#[test]
fn only_so_many_jobs_gain_age() {
    let mut c = cluster("PriorityWeightAge=600 PriorityMaxAge=10", |r| r.on(CHEM).max_jobs_accrue_per_user = Some(2));
    c.run(&[(CY, "-N2 --exclusive"), (ANN, ""), (ANN, "-a1-3"), (BOB, "")]);
    c.wait(60);
    // By id: 2, the rest of the array, its first task, and Bob's.
    assert_eq!(priorities(&c), [60, 1, 60, 60]);
    c.act(ANN, Action::Cancel, "2").unwrap();
    c.wait(30);
    assert_eq!(priorities(&c), [1, 90, 90, 30]);
}

#[test]
fn no_reserve_lets_later_jobs_by() {
    for (flag, expected) in
        [(QosFlag::NoReserve, "1:R 2:Resources 3:R"), (QosFlag::NoDecay, "1:R 2:Resources 3:Priority")]
    {
        let mut c = cluster("", |r| r.flag(flag));
        assert_eq!(c.run(&[(CY, "-t5"), (ANN, "-qown -N2 --exclusive"), (BOB, "-t60")]), expected);
    }
}

#[test]
fn in_a_lull_shares_are_worked_out_less_and_less_often() {
    let mut c = cluster("PriorityWeightFairshare=1000", |_| {});
    c.run(&[(CY, "-N2 --exclusive -t100"), (ANN, "")]);
    assert_eq!(c.next_deadline(), Some(c.now + 1));
    c.wait(1000);
    c.now = c.next_deadline().unwrap();
    c.commit();
    assert_eq!(c.next_deadline(), Some(c.now + 60));
}
