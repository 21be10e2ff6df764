//! Backfill never delays a planned start.

use std::collections::BTreeMap;

use drover_model::{JobId, Timestamp};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::cluster::Cluster;

/// Each job is its nodes, its CPUs on each and its limit. All run to their limits.
fn start_times(policy: &str, jobs: &[(u32, u32, u32)]) -> BTreeMap<JobId, Timestamp> {
    let mut c = Cluster::with(policy);
    for (nodes, cpus, minutes) in jobs {
        c.submit(&format!("-N{nodes} -c{cpus} -t{minutes}"));
    }
    while let Some(end) =
        c.unfinished().iter().filter(|job| job.has_started()).filter_map(|job| job.status.end_time).min()
    {
        c.now = end;
        for job in c.unfinished().iter().filter(|job| job.has_started() && job.status.end_time == Some(end)) {
            c.exit((job.id(), 0), 0);
        }
        c.commit();
    }
    c.records.values().map(|job| (job.id(), job.status.start_time.unwrap())).collect()
}

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn later_jobs_do_not_delay_earlier_ones(jobs in prop::collection::vec((1..=2u32, Just(4), 1..30u32), 2..9)) {
        let all = start_times("", &jobs);
        for count in 1..jobs.len() as u32 {
            let alone = start_times("", &jobs[..count as usize]);
            prop_assert!(all[&count] <= alone[&count], "job {count} was delayed: {all:?}, but alone {alone:?}");
        }
    }

    #[test]
    fn the_first_that_waits_is_never_delayed(
        policy in prop::sample::select(&["BackfillPolicy=conservative", "BackfillPolicy=easy"][..]),
        jobs in prop::collection::vec((1..=2u32, 1..=4u32, 1..30u32), 2..10),
    ) {
        let all = start_times(policy, &jobs);
        if let Some((&first, &start)) = all.iter().find(|(_, start)| **start > all[&1]) {
            prop_assert!(start <= start_times(policy, &jobs[..first as usize])[&first], "job {first} was delayed: {all:?}");
        }
    }
}
