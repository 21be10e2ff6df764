use drover_wire::command::UpdateJobs;

use super::*;

type Arrange = fn(&mut Records);

#[test]
fn each_limit_holds_the_second_job_back_with_its_reason() {
    #[rustfmt::skip]
    let table: &[(Arrange, u32, &str, &str)] = &[
        (|r| r.on(CHEM).grp_jobs = Some(1), BOB, "", "AssocGrpJobsLimit"),
        (|r| r.on(CHEM).grp_jobs = Some(1), CY, "", "R"),
        (|r| r.on(CHEM).max_jobs_per_user = Some(1), ANN, "", "AssocMaxJobsLimit"),
        (|r| r.on(CHEM).max_jobs_per_user = Some(1), BOB, "", "R"),
        (|r| r.on(CHEM).grp_tres = tres("mem", 150), BOB, "", "AssocGrpMemLimit"),
        (|r| r.on(CHEM).grp_tres = tres("gres/gpu", 1), BOB, "--gres=gpu:1", "AssocGrpGRES"),
        (|r| r.on(CHEM).grp_tres = tres("license/matlab", 1), BOB, "-Lmatlab", "AssocGrpLicense"),
        (|r| r.on(CHEM).grp_tres = tres("node", 1), BOB, "-c4", "AssocGrpNodeLimit"),
        (|r| r.on(CHEM).grp_tres = tres("node", 1), BOB, "-wn1", "R"),
        (|r| r.on(CHEM).grp_tres = tres("cpu", 7), BOB, "--exclusive", "AssocGrpCpuLimit"),
        (|r| r.on(CHEM).grp_tres_run_mins = tres("billing", 15), BOB, "-t10", "AssocGrpBillingRunMinutes"),
        (|r| r.on_qos(OWN).grp_jobs = Some(1), CY, "-qown", "QOSGrpJobsLimit"),
        (|r| r.on_qos(OWN).max_jobs_per_account = Some(1), BOB, "-qown", "MaxJobsPerAccount"),
        (|r| r.on_qos(OWN).max_jobs_per_account = Some(1), CY, "-qown", "R"),
        (|r| r.on_qos(OWN).max_tres_per_account = tres("mem", 100), BOB, "-qown", "MaxMemoryPerAccount"),
        (|r| r.on_qos(OWN).max_tres_per_user = tres("node", 1), ANN, "-qown -c3", "QOSMaxNodePerUserLimit"),
        (|r| r.on_qos(OWN).max_tres_run_mins_per_user = tres("cpu", 15), ANN, "-qown -t10", "MaxCpuRunMinsPerUser"),
        (|r| r.on_qos(WALL).grp_tres = tres("cpu", 1), CY, "-pwalled", "QOSGrpCpuLimit"),
    ];
    for (row, (arrange, second, options, expected)) in table.iter().enumerate() {
        let mut c = cluster("", arrange);
        assert_eq!(c.run(&[(ANN, options), (*second, options)]), format!("1:R 2:{expected}"), "row {row}");
        c.end("1", 0);
        assert_eq!(c.queue(), "2:R", "row {row}");
    }
}

#[test]
fn a_job_that_can_never_fit_waits_or_with_deny_on_limit_is_refused() {
    #[rustfmt::skip]
    let table: &[(Arrange, &str, &str)] = &[
        (|r| r.on(CHEM).max_wall = Some(5), "-t6", "AssocMaxWallDurationPerJobLimit"),
        (|r| r.on(ANN).max_tres_per_job = tres("mem", 100), "-c2", "AssocMaxMemPerJob"),
        (|r| r.on(ANN).max_tres_per_node = tres("cpu", 1), "-c2", "AssocMaxCpuPerNode"),
        (|r| r.on(ANN).max_tres_mins_per_job = tres("cpu", 9), "-c2 -t5", "AssocMaxCpuMinutesPerJobLimit"),
        (|r| r.on(CHEM).grp_tres = tres("cpu", 1), "-c2", "AssocGrpCpuLimit"),
        (|r| r.on_qos(OWN).max_tres_per_job = tres("mem", 100), "-c2", "QOSMaxMemoryPerJob"),
        (|r| r.on_qos(OWN).min_tres_per_job = tres("cpu", 2), "", "QOSMinCpuNotSatisfied"),
        (|r| r.on_qos(OWN).min_tres_per_job = tres("gres/gpu", 1), "", "QOSMinGRES"),
        (|r| r.on_qos(OWN).grp_wall = Some(0), "", "QOSGrpWallLimit"),
    ];
    for (arrange, options, reason) in table {
        let options = format!("-qown {options}");
        assert_eq!(cluster("", arrange).run(&[(ANN, &options), (CY, "")]), format!("1:{reason} 2:R"));
        let mut strict = cluster("", |r| (arrange(r), r.flag(QosFlag::DenyOnLimit)).1);
        assert_eq!(strict.submit_as(ANN, &options), Err(Code::AccountingPolicy), "{reason}");
    }
}

#[test]
fn the_first_to_set_a_limit_prevails() {
    fn three_levels(r: &mut Records) {
        r.on_qos(WALL).max_jobs_per_user = Some(3);
        r.on_qos(OWN).max_jobs_per_user = Some(2);
        r.on(ANN).max_jobs_per_user = Some(1);
    }
    #[rustfmt::skip]
    let table: &[(&str, Arrange, &str, usize)] = &[
        ("the partition's QOS", three_levels, "-pwalled -qown", 3),
        ("OverPartQOS", |r| (three_levels(r), r.flag(QosFlag::OverPartQos)).1, "-pwalled -qown", 2),
        ("the job's QOS", three_levels, "-qown", 2),
        ("the association", three_levels, "", 1),
        ("an account's Grp limit", |r| (r.on(ANN).grp_jobs, r.on(CHEM).grp_jobs) = (Some(5), Some(2)), "", 2),
        ("LimitFactor", |r| (r.on(ANN).grp_tres, r.qos(OWN).limit_factor) = (tres("cpu", 2), Some(2.0)), "-qown", 4),
        ("Relative", |r| (r.on_qos(OWN).grp_tres, ()) = (tres("cpu", 50), r.flag(QosFlag::Relative)), "-qown", 4),
    ];
    for (why, arrange, options, running) in table {
        let mut c = cluster("", arrange);
        c.run(&[(ANN, &format!("-a1-6 {options}"))]);
        assert_eq!(c.alive().len(), *running, "{why}");
    }
}

#[test]
fn a_time_limit_gives_way_only_where_the_job_left_room() {
    #[rustfmt::skip]
    let table: &[(Arrange, &str, u32)] = &[
        (|r| r.on(ANN).max_wall = Some(10), "", 10),
        (|r| r.on(ANN).max_wall = Some(500), "", 120),
        (|r| r.on(ANN).max_wall = Some(10), "-t60 --time-min=5", 10),
        (|r| r.on(ANN).max_tres_mins_per_job = tres("cpu", 40), "--exclusive", 10),
        (|r| r.on(CHEM).grp_tres_run_mins = tres("cpu", 30), "-c2 -t60 --time-min=5", 15),
        (|r| r.flag(QosFlag::PartitionTimeLimit), "-qown -t500", 500),
    ];
    for (arrange, options, limit) in table {
        let mut c = cluster("", arrange);
        assert_eq!(
            (c.run(&[(ANN, options)]), c.unfinished()[0].status.time_limit),
            ("1:R".into(), *limit),
            "{options}"
        );
    }
}

#[test]
fn an_administrator_can_grant_more_time_than_max_wall() {
    let mut c = cluster("", |r| r.on(ANN).max_wall = Some(10));
    c.run(&[(ANN, "-t30")]);
    let to = |minutes| UpdateJobs { time_limit: Some(minutes), ..UpdateJobs::default() };
    c.update(ANN, "1", to(20)).unwrap();
    assert_eq!(c.queue(), "1:AssocMaxWallDurationPerJobLimit");
    c.update(0, "1", to(20)).unwrap();
    assert_eq!(c.queue(), "1:R");
}

#[test]
fn a_qos_can_lift_a_partition_s_node_limit() {
    let mut c = cluster("PartitionName=narrow Nodes=n[1-2] MaxNodes=1", |r| r.flag(QosFlag::PartitionMaxNodes));
    assert_eq!(c.run(&[(ANN, "-pnarrow -N2"), (ANN, "-pnarrow -N2 -qown")]), "1:PartitionNodeLimit 2:R");
}

#[test]
fn a_job_under_a_node_limit_joins_those_that_its_owner_has() {
    let mut c = cluster("", |r| r.on(ANN).grp_tres = tres("node", 1));
    assert_eq!(c.run(&[(CY, "-wn1 -c3"), (ANN, "-wn2"), (ANN, "")]), "1:R 2:R 3:R");
    assert_eq!(c.unfinished()[2].node_list(), "n2");
}

#[test]
fn nobody_is_preempted_for_a_job_that_its_limits_would_stop() {
    let mut c = cluster("PreemptType=preempt/qos PreemptMode=CANCEL", |r| {
        (r.qos(OWN).preempts, r.on(ANN).grp_tres) = (vec![NORMAL_QOS], tres("cpu", 2));
    });
    assert_eq!(c.run(&[(CY, "-N2 --exclusive"), (ANN, "-qown --exclusive")]), "1:R 2:Resources");
}

#[test]
fn submit_limits_count_tasks_and_follow_a_job_that_moves() {
    let mut c =
        cluster("", |r| (r.on(CHEM).grp_submit_jobs, r.on_qos(OWN).max_submit_jobs_per_user) = (Some(3), Some(1)));
    assert_eq!(c.submit_as(ANN, "-a1-4"), Err(Code::AccountingPolicy));
    c.run(&[(ANN, "--hold -qown"), (ANN, "--hold"), (BOB, "")]);
    assert_eq!(c.submit_as(BOB, ""), Err(Code::AccountingPolicy));
    let moved = UpdateJobs { qos: Some("own".to_owned()), ..UpdateJobs::default() };
    assert_eq!(c.update(ANN, "2", moved), Err(Code::AccountingPolicy));
    assert_eq!(c.update(ANN, "1", UpdateJobs { cpus_per_task: Some(2), ..UpdateJobs::default() }), Ok(()));
    c.end("3", 0);
    assert!(c.submit_as(BOB, "").is_ok());
}

#[test]
fn running_minutes_come_free_with_time() {
    let mut c = cluster("", |r| r.on(CHEM).grp_tres_run_mins = tres("cpu", 30));
    c.run(&[(ANN, "-t20"), (BOB, "-t20")]);
    c.wait(599);
    assert_eq!(c.queue(), "1:R 2:AssocGrpCPURunMinutesLimit");
    c.wait(1);
    assert_eq!(c.queue(), "1:R 2:R");
}

#[test]
fn a_changed_limit_applies_to_jobs_that_already_wait() {
    let mut c = cluster("", |r| (r.on(ANN).max_jobs_per_user, r.on(ANN).max_wall) = (Some(1), Some(10)));
    c.run(&[(ANN, ""), (ANN, ""), (ANN, "")]);
    let mut records = Records::new();
    (records.on(ANN).max_jobs_per_user, records.on(ANN).max_wall) = (Some(2), Some(20));
    c.put_record(Kind::Association(records.association(ANN).clone()));
    assert_eq!((c.queue().as_str(), c.unfinished()[2].status.time_limit), ("1:R 2:R 3:AssocMaxJobsLimit", 20));
}

#[test]
fn why_names_the_limit_its_users_and_the_wait() {
    let mut c = cluster("", |r| r.on(CHEM).grp_tres = tres("cpu", 4));
    c.run(&[(ANN, "-c2 -t10"), (ANN, "-t5"), (BOB, "-c3"), (BOB, "-N2 -c3")]);
    assert_eq!(
        c.explanation("3"),
        "Job 3 is held back by a limit (AssocGrpCpuLimit). The limit is GrpTRES=cpu=4 of account chem: 3 of 4 cpu are \
         in use, and it needs 3. That is by job 1 (u11), job 2 (u11). It should be within its limits in 10:00, or \
         sooner if those end before their time limits."
    );
    assert!(c.explanation("4").contains("It cannot start as it is"));
}

#[test]
fn a_job_that_a_limit_holds_back_is_not_tied_to_a_magnetic_reservation() {
    let mut c = cluster("", |r| r.on(CHEM).grp_tres = tres("cpu", 2));
    let settings = format!("nodes=ALL flags=MAGNETIC users=u{ANN}");
    c.ask(0, &[], crate::tests::reservations::reservation(c.now, "r", 0, &settings)).unwrap();
    assert_eq!(c.run(&[(ANN, "--exclusive -t5")]), "1:AssocGrpCpuLimit");
    assert_eq!(c.unfinished()[0].request.reservation, "");
}
