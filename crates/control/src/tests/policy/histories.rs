//! Random histories under random limits. What runs is added up from the store, apart from the ledger.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::tests::histories::{Happening, happening, heal, play};

#[derive(Clone, Debug)]
struct Bounds {
    chem_cpus: u64,
    chem_nodes: u64,
    chem_run_minutes: u64,
    jobs_per_user: u64,
    submitted_by_cy: u64,
    gpus_in_qos: u64,
    memory_per_user_in_partition: u64,
    arts_budget: u64,
    /// Under `safe` no job overdraws a budget; otherwise jobs are stopped when it is spent.
    is_safe: bool,
    wall_minutes: u64,
    cpus_per_job: u64,
    cpus_per_node: u64,
    cpu_minutes_per_job: u64,
}

prop_compose! {
    fn bounds()(
        chem_cpus in 1..8u64, chem_nodes in 1..3u64, chem_run_minutes in 100..900u64,
        jobs_per_user in 1..4u64, submitted_by_cy in 1..8u64, gpus_in_qos in 0..3u64,
        memory_per_user_in_partition in 100..500u64,
        (arts_budget, is_safe) in (2..300u64, any::<bool>()),
        (wall_minutes, cpus_per_job, cpus_per_node, cpu_minutes_per_job) in (2..130u64, 1..8u64, 1..5u64, 4..300u64),
    ) -> Bounds {
        Bounds {
            chem_cpus, chem_nodes, chem_run_minutes, jobs_per_user, submitted_by_cy, gpus_in_qos,
            memory_per_user_in_partition, arts_budget, is_safe, wall_minutes, cpus_per_job, cpus_per_node,
            cpu_minutes_per_job,
        }
    }
}

fn limited(bounds: &Bounds) -> Cluster {
    let safe = if bounds.is_safe { "AccountingStorageEnforce=safe,qos" } else { "" };
    cluster(&format!("PriorityWeightFairshare=1000 PriorityWeightAge=100 {safe}"), |r| {
        r.on(ARTS).grp_tres_mins = tres("cpu", bounds.arts_budget);
        let own = r.on_qos(OWN);
        (own.max_wall, own.max_tres_per_job) = (Some(bounds.wall_minutes), tres("cpu", bounds.cpus_per_job));
        own.max_tres_per_node = tres("cpu", bounds.cpus_per_node);
        own.max_tres_mins_per_job = tres("cpu", bounds.cpu_minutes_per_job);
        r.on(CHEM).grp_tres =
            [tres("cpu", bounds.chem_cpus), tres("node", bounds.chem_nodes)].into_iter().flatten().collect();
        r.on(CHEM).grp_tres_run_mins = tres("cpu", bounds.chem_run_minutes);
        r.on(CHEM).max_jobs_per_user = Some(bounds.jobs_per_user);
        r.on(CHEM).grp_jobs_accrue = Some(2);
        r.on(CY).max_submit_jobs_per_user = Some(bounds.submitted_by_cy);
        r.on_qos(OWN).grp_tres = tres("gres/gpu", bounds.gpus_in_qos);
        r.on_qos(WALL).max_tres_per_user = tres("mem", bounds.memory_per_user_in_partition);
    })
}

fn check(c: &Cluster, bounds: &Bounds) {
    let running = || c.records.values().filter(|job| job.has_started() && !job.status.state().has_ended());
    let sum = |test: &dyn Fn(&Job) -> bool, resource| -> u64 {
        running().filter(|job| test(job)).map(|job| job.allocated_tres().amount(resource)).sum()
    };
    let in_chem = |job: &Job| job.request.account == "chem";
    let nodes: BTreeSet<_> = running().filter(|job| in_chem(job)).flat_map(Job::shares).map(|it| &it.node).collect();
    let left = |job: &Job| (i64::from(job.status.time_limit) * 60 - job.elapsed(c.now)) * i64::from(job.cpu_count());
    assert!(sum(&in_chem, "cpu") <= bounds.chem_cpus && nodes.len() as u64 <= bounds.chem_nodes);
    assert!(running().filter(|job| in_chem(job)).map(left).sum::<i64>() <= bounds.chem_run_minutes as i64 * 60);
    assert!(sum(&|job| job.request.qos == "own", "gres/gpu") <= bounds.gpus_in_qos);
    for job in running().filter(|job| job.request.qos == "own") {
        let (cpus, minutes) = (u64::from(job.cpu_count()), u64::from(job.status.time_limit));
        assert!(
            cpus <= bounds.cpus_per_job && job.shares().iter().all(|it| it.cpus.len() as u64 <= bounds.cpus_per_node)
        );
        assert!(minutes <= bounds.wall_minutes && cpus * minutes <= bounds.cpu_minutes_per_job);
    }
    check_budget(c, bounds);
    let waiting = c.records.values().filter(|job| job.status.state() == JobState::Pending && in_chem(job));
    assert!(waiting.filter(|job| job.status.accrue_time.is_some()).map(Job::multiplicity).sum::<u32>() <= 2);
    for uid in [ANN, BOB, CY] {
        let is_own = |job: &Job| job.request.uid() == uid;
        assert!(uid == CY || running().filter(|job| is_own(job)).count() as u64 <= bounds.jobs_per_user);
        let walled = sum(&|job| is_own(job) && job.status.partition == "walled", "mem");
        assert!(walled <= bounds.memory_per_user_in_partition);
        let used =
            c.records.values().filter(|job| is_own(job)).map(|job| job.elapsed(c.now) * i64::from(job.cpu_count()));
        assert_eq!(c.share(uid).raw_usage, used.sum::<i64>() as f64, "sshare and sacct disagree on {uid}");
    }
}

fn check_budget(c: &Cluster, bounds: &Bounds) {
    let jobs = || c.records.values().filter(|job| job.request.account == "arts" && job.has_started());
    let limit = |job: &Job| i64::from(job.status.time_limit) * 60;
    let (budget, charge) = (bounds.arts_budget as i64 * 60, |job: &Job, seconds| seconds * i64::from(job.cpu_count()));
    if bounds.is_safe {
        // A job whose node is away can outlive its limit.
        let seconds =
            |job: &Job| if job.status.state().has_ended() { job.elapsed(c.now).min(limit(job)) } else { limit(job) };
        assert!(jobs().map(|job| charge(job, seconds(job))).sum::<i64>() <= budget);
    } else {
        // It is looked at each second, in which the cluster has eight CPUs to give.
        assert!(jobs().map(|job| charge(job, job.elapsed(c.now))).sum::<i64>() <= budget + 8);
    }
}

fn queued_by_cy(c: &Cluster) -> u64 {
    let queued = c.records.values().filter(|job| job.request.uid() == CY && !job.status.state().has_ended());
    queued.map(|job| u64::from(job.multiplicity())).sum()
}

fn turn() -> impl Strategy<Value = (u32, &'static str, Happening)> {
    // An administrator who raises a running job's time limit overrides the limits.
    let lawful = happening().prop_filter("no new time limits", |it| !matches!(it, Happening::Update(_, 4)));
    (select(&[ANN, BOB, CY][..]), select(&["", "-qown", "-pwalled", "-pwalled,main -qown"][..]), lawful)
}

proptest! {
    #![proptest_config(Config { cases: 100, rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_limit_is_exceeded_and_usage_agrees_with_the_records(
        bounds in bounds(),
        history in prop::collection::vec(turn(), 1..100),
    ) {
        let mut c = limited(&bounds);
        for (uid, terms, happening) in history {
            match happening {
                Happening::Submit(options) => {
                    let is_accepted = c.submit_as(uid, &format!("{options} {terms}")).is_ok();
                    prop_assert!(uid != CY || !is_accepted || queued_by_cy(&c) <= bounds.submitted_by_cy);
                }
                other => play(&mut c, other),
            }
            check(&c, &bounds);
        }
        heal(&mut c);
        check(&c, &bounds);
    }
}
