//! Backfill never delays a planned start.

use std::collections::BTreeMap;

use drover_model::{Job, JobId, Timestamp};
use drover_wire::command::{ListJobs, reply};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use super::cluster::{Cluster, USER, request};
use super::reservations::reservation;
use crate::{Caller, Command};

const POLICIES: [&str; 2] = ["BackfillPolicy=conservative", "BackfillPolicy=easy"];

/// A job that comes some minutes after the one before it, and runs for a percentage of its limit.
#[derive(Clone, Debug)]
pub(super) struct Arrival {
    uid: u32,
    options: String,
    gap: i64,
    percent: i64,
}

pub(super) fn arrivals(uids: &'static [u32], cpus: &'static [u32]) -> impl Strategy<Value = Vec<Arrival>> {
    let licenses = select(&["", "", "-Lmatlab", "-Lmatlab:2"][..]);
    let shape = (1..=2u32, select(cpus), 1..30u32, licenses).prop_map(|(n, c, t, l)| format!("-N{n} -c{c} -t{t} {l}"));
    let one = (select(uids), shape, select(&[0, 0, 0, 1, 4, 9][..]), select(&[100, 100, 60, 10][..]));
    prop::collection::vec(one.prop_map(|(uid, options, gap, percent)| Arrival { uid, options, gap, percent }), 2..12)
}

impl Cluster {
    /// What `squeue --start` shows.
    pub(super) fn estimates(&self) -> BTreeMap<JobId, Timestamp> {
        let (list, caller) = (ListJobs { estimate_starts: true, ..ListJobs::default() }, Caller::default());
        let waiting = self.view.jobs(&list, &caller, self.now).unwrap().filter(|job| !job.has_started());
        waiting.filter_map(|job| Some((job.id(), job.status.start_time?))).collect()
    }

    /// Plays the jobs to their ends. Whenever a job is first in line, it must start by the estimate that it has then.
    pub(super) fn keep_promises(&mut self, arrivals: &[Arrival]) {
        let (mut percents, mut promises) = (BTreeMap::new(), Vec::new());
        let (mut arrivals, mut last_arrival) = (arrivals.iter().peekable(), self.now);
        loop {
            let jobs = self.unfinished();
            let first = jobs.iter().filter(|job| !job.has_started()).min_by_key(|job| job.id());
            let is_planned = |job: &&Job| matches!(job.status.reason.as_str(), "Resources" | "Licenses");
            promises.extend(first.filter(is_planned).map(|job| (job.id(), self.estimates()[&job.id()])));
            let end = |job: &Job| {
                job.status.start_time.unwrap() + i64::from(job.status.time_limit) * 60 * percents[&job.id()] / 100
            };
            let ends: Vec<_> = jobs.iter().filter(|job| job.has_started()).map(|job| (end(job), job.id())).collect();
            let arrival = arrivals.peek().map(|next| last_arrival + next.gap * 60);
            let timer = self.next_deadline().filter(|_| !jobs.is_empty());
            let Some(next) = ends.iter().map(|(end, _)| *end).chain(arrival).chain(timer).min() else { break };
            self.now = next;
            ends.into_iter().filter(|(end, _)| *end == next).for_each(|(_, id)| self.exit((id, 0), 0));
            self.commit();
            if let Some(Arrival { uid, options, percent, .. }) = arrivals.next_if(|_| arrival == Some(next)) {
                percents.insert(self.submit_as(*uid, options).unwrap(), *percent);
                last_arrival = next;
            }
        }
        for (id, promised) in promises {
            let start = self.records[&(id, 0)].status.start_time.unwrap();
            assert!(start <= promised, "job {id} started {} s after its estimate", start - promised);
        }
    }
}

/// Each job is its nodes, its licences and its limit. All run to their limits.
fn start_times(jobs: &[(u32, &str, u32)]) -> BTreeMap<JobId, Timestamp> {
    let mut c = Cluster::new();
    let arrival = |(nodes, licenses, minutes): &(u32, &str, u32)| Arrival {
        uid: USER,
        options: format!("-N{nodes} -c4 -t{minutes} {licenses}"),
        gap: 0,
        percent: 100,
    };
    c.keep_promises(&jobs.iter().map(arrival).collect::<Vec<_>>());
    c.records.values().map(|job| (job.id(), job.status.start_time.unwrap())).collect()
}

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn later_jobs_do_not_delay_earlier_ones(
        jobs in prop::collection::vec((1..=2u32, select(&["", "", "-Lmatlab", "-Lmatlab:2"][..]), 1..30u32), 2..9),
    ) {
        let all = start_times(&jobs);
        for count in 1..jobs.len() as u32 {
            let alone = start_times(&jobs[..count as usize]);
            prop_assert!(all[&count] <= alone[&count], "job {count} was delayed: {all:?}, but alone {alone:?}");
        }
    }

    #[test]
    fn the_first_in_line_starts_by_its_estimate(
        policy in select(&POLICIES[..]),
        reserved in prop::option::of((0..40i64, select(&["nodes=n1", "nodes=n2 cores=2", "licenses=matlab:1"][..]))),
        jobs in arrivals(&[USER], &[1, 2, 3, 4]),
    ) {
        let mut c = Cluster::with(policy);
        if let Some((start, settings)) = reserved {
            c.ask(0, &[], reservation(c.now, "r", start, settings)).unwrap();
        }
        c.keep_promises(&jobs);
    }
}

#[test]
fn every_policy_cuts_a_limit_to_fit_a_gap() {
    for policy in POLICIES.into_iter().chain(["BackfillPolicy=adaptive"]) {
        let mut c = Cluster::with(policy);
        c.submit_all(&["-wn1 --exclusive -t30", "-N2 --exclusive -t10", "-t110 --time-min=10"]);
        assert_eq!(c.queue(), "1:R 2:Resources 3:R", "{policy}");
        assert_eq!(c.unfinished()[2].status.time_limit, 29, "{policy}");
    }
}

#[test]
fn a_licence_goes_to_a_later_job_only_if_it_comes_back_in_time() {
    for policy in POLICIES {
        for (why, options, expected) in [
            ("it ends in time", "-Lmatlab -t29", "R"),
            ("it would still have it", "-Lmatlab -t31", "Priority"),
            ("it has no need of one", "-t120", "R"),
            ("it can be cut to fit", "-Lmatlab -t60 --time-min=10", "R"),
        ] {
            let mut c = Cluster::with(policy);
            c.submit_all(&["-Lmatlab -t30", "-Lmatlab:2 -t10", options]);
            assert_eq!(c.queue(), format!("1:R 2:Licenses 3:{expected}"), "{why}, under {policy}");
            assert_eq!(c.estimates()[&2], c.now + 30 * 60, "{why}");
        }
    }
}

#[test]
fn a_long_line_for_a_licence_leaves_the_nodes_to_others() {
    let mut c = Cluster::new();
    c.submit_all(&["-Lmatlab:2 -t30", "-Lmatlab:2 -t10 -a1-900", "-c4 -t120", "-t20"]);
    assert_eq!(c.queue(), "1:R 2_[1-900]:Licenses 3:R 4:R");
}

#[test]
fn test_only_knows_of_licences() {
    let mut c = Cluster::new();
    c.submit_all(&["-Lmatlab:2 -t30", "-Lmatlab:2 -t10"]);
    let command =
        Command::Submit { request: request("-Lmatlab -t5").into(), payload: Default::default(), test_only: true };
    let Ok(reply::Body::Submitted(answer)) = c.ask(USER, &[], command) else { panic!() };
    assert_eq!(answer.start_time, Some(c.now + 40 * 60));
}

#[test]
fn the_tuning_decides_who_is_planned_and_who_may_pass() {
    for (flag, minutes, expected) in [
        ("bf_window=30", 60, "Priority"),
        ("bf_window=29", 60, "R"),
        ("bf_min_age_reserve=60", 60, "R"),
        ("bf_min_prio_reserve=5", 60, "R"),
        ("bf_max_job_user=2", 10, "R"),
        ("bf_max_job_user=1", 10, "Priority"),
        ("bf_max_job_part=1", 10, "Priority"),
        ("bf_max_job_test=1", 10, "Priority"),
        ("bf_interval=-1", 10, "Priority"),
    ] {
        let mut c = Cluster::with(&format!("SchedulerParameters={flag}"));
        c.submit_all(&["-c4 -t30", "-N2 -c4 -t10", &format!("-t{minutes}")]);
        assert_eq!(c.queue(), format!("1:R 2:Resources 3:{expected}"), "{flag}");
    }
}

#[test]
fn adaptive_remembers_run_times_across_a_restart() {
    let mut c = Cluster::with("BackfillPolicy=adaptive");
    c.submit("-t100");
    c.wait(5);
    c.end("1", 0);
    c.crash();
    ["n1", "n2"].into_iter().for_each(|node| c.connect(node));
    c.submit_all(&["-c4 -t30", "-N2 -c4 -t1"]);
    for uid in [USER + 1, USER] {
        c.submit_as(uid, "-t100").unwrap();
    }
    assert_eq!(c.queue(), "2:R 3:Resources 4:Priority 5:R");
}
