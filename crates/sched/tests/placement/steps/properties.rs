//! Promises that hold for any job, and any history of steps within it.

use std::collections::BTreeSet;

use drover_model::{Edition, NodeShare, StepFate, StepLayout};
use drover_sched::step::{Fit, result};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::Job;
use crate::cluster::Site;
use crate::properties::{EXTREME, SMALL, job, site};

const SHARING: &str = "env env --exact --exact --exclusive --whole --overlap --gres=none --relative=1 \
    --external-launcher SLURM_EXACT=1 SLURM_WHOLE=1 SRUN_CPUS_PER_TASK=2 -mcyclic -n1 -n1 -N1";

fn step(numbers: &'static [u64]) -> impl Strategy<Value = String> {
    let sharing = vec(select(SHARING.split_whitespace().collect::<Vec<_>>()), 0..4);
    let some = |options: String| options.split(' ').take(2).collect::<Vec<_>>().join(" ");
    (job(numbers).prop_map(some), sharing).prop_map(|(options, sharing)| format!("{options} {}", sharing.join(" ")))
}

fn devices(share: &NodeShare) -> impl Iterator<Item = (&str, u32)> {
    share.gres.iter().flat_map(|gres| gres.devices.iter().map(|device| (gres.name.as_str(), *device)))
}

fn check_tasks(layout: &StepLayout) {
    let mut ids: Vec<u32> = layout.nodes.iter().flat_map(|node| node.task_ids.clone()).collect();
    ids.sort_unstable();
    assert!(ids.iter().copied().eq(0..layout.tasks()), "each id once");
    assert!(layout.nodes.is_sorted_by(|a, b| a.job_share < b.job_share), "each node once");
    assert!(layout.shares().all(|share| share.tasks > 0 && !share.cpus.is_empty()), "no idle node");
}

fn check_shares(job: &Job) {
    for whole in &job.allocation.shares {
        let held = |holds: fn(&StepLayout) -> bool| {
            let holders = job.running.iter().filter(move |step| holds(step));
            holders.flat_map(StepLayout::shares).filter(|share| share.node == whole.node)
        };
        for share in held(|_| true) {
            assert!(share.cpus.iter().all(|cpu| whole.cpus.contains(cpu)), "only the job's CPUs");
            assert!(devices(share).all(|device| devices(whole).any(|it| it == device)), "only the job's devices");
            assert!(share.memory_mib <= whole.memory_mib, "only the job's memory");
        }
        let (mut cpus, mut seen) = (BTreeSet::new(), BTreeSet::new());
        assert!(held(|it| it.holds_cpus).flat_map(|it| &it.cpus).all(|cpu| cpus.insert(cpu)), "no CPU twice");
        assert!(held(|it| it.holds_gres).flat_map(devices).all(|device| seen.insert(device)), "no device twice");
        assert!(held(|it| it.holds_memory).map(|it| it.memory_mib).sum::<u64>() <= whole.memory_mib, "no byte twice");
        for name in whole.gres_names() {
            assert!(held(|it| it.holds_gres).map(|it| it.gres_count(name)).sum::<u64>() <= whole.gres_count(name));
        }
    }
}

/// After each step, the one at the position given ends, if there is one.
fn play(site: &Site, options: &str, edition: Edition, history: &[(String, usize)]) {
    let Some(mut job) = Job::start(site, options) else { return };
    for (words, ending) in history {
        let foreseen = job.within(|within| result(within, &job.step(words), edition)).fate();
        match job.run(words, edition) {
            Ok(Fit::Now(layout)) => check_tasks(&layout),
            Ok(Fit::Wait { steps, .. }) => {
                assert!(!steps.is_empty(), "`{words}` waits for nobody");
                assert_eq!(foreseen, StepFate::Waits);
            }
            Err(failure) => assert_eq!(foreseen, StepFate::Refused, "{failure}"),
        }
        check_shares(&job);
        if *ending < job.running.len() {
            job.running.remove(*ending);
        }
    }
}

fn edition() -> impl Strategy<Value = Edition> {
    select(Edition::all().collect::<Vec<_>>())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 1000, ..ProptestConfig::default() })]

    #[test]
    fn nothing_is_held_twice(site in site(), options in job(SMALL), edition in edition(), history in vec((step(SMALL), 0..8usize), 1..20)) {
        play(&site, &options, edition, &history);
    }

    #[test]
    fn nor_with_extreme_numbers(site in site(), options in job(SMALL), edition in edition(), history in vec((step(EXTREME), 0..8usize), 1..8)) {
        play(&site, &options, edition, &history);
    }

    #[test]
    fn a_job_has_room_for_the_step_that_it_was_made_for(site in site(), options in job(SMALL)) {
        let Some(mut job) = Job::start(&site, &options) else { return Ok(()) };
        let fit = job.run_alone();
        let Ok(Fit::Now(layout)) = &fit else { panic!("{fit:?} in {:?}", job.allocation) };
        check_tasks(layout);
        prop_assert_eq!(layout.nodes.len(), job.allocation.shares.len());
        prop_assert!(job.request.shape().tasks.is_none_or(|tasks| tasks == layout.tasks()));
    }

    #[test]
    fn and_for_a_bare_srun(site in site(), options in job(SMALL), edition in edition()) {
        let Some(mut job) = Job::start(&site, &options) else { return Ok(()) };
        let fit = job.run("env", edition);
        prop_assert!(matches!(fit, Ok(Fit::Now(_))), "{:?} in {:?}", fit, job.allocation);
    }
}
