//! What `sacct` is given.

use std::ops::ControlFlow;

use drover_model::JobState::{Cancelled, Completed, Failed, NodeFail, Pending, Running, Suspended};
use drover_model::{HistoryFilter, JobFilter, JobRef};

use super::*;

const NOW: Timestamp = 100;

fn listed(store: &Store, filter: &HistoryFilter) -> String {
    let mut labels = Vec::new();
    let note = |job: Job| {
        labels.push(job.label() + &"'".repeat(job.status.attempt as usize));
        ControlFlow::Continue(())
    };
    store.reader().unwrap().history(filter, NOW, note).unwrap();
    labels.join(" ")
}

fn by_id(ids: &str) -> HistoryFilter {
    HistoryFilter { jobs: Some(JobFilter::of(JobRef::parse_list(ids).unwrap())), ..HistoryFilter::default() }
}

#[test]
fn a_window_holds_the_jobs_that_were_in_a_state_during_it() {
    let (_dir, store) = store_of(vec![
        ended(1, Completed, 20, 30),
        ended(2, Failed, 40, NOW),
        running(3, NOW),
        waiting(4),
        with(waiting(5), |held| held.eligible_time = None),
        with(ended(6, Cancelled, 50, 50), |held| (held.eligible_time, held.allocation) = (None, None)),
        with(running(7, 20), |status| (status.state, status.suspend_time) = (Suspended.into(), Some(60))),
        with(waiting(8), |deferred| deferred.eligible_time = Some(500)),
    ]);
    for (why, states, from, until, expected) in [
        ("never eligible, never listed", &[][..], 0, NOW, "1 2 3 4 7"),
        ("opens after one ended", &[], 31, NOW, "2 3 4 7"),
        ("closes before they came", &[], 0, 9, ""),
        ("reaches a deferred start", &[], 200, 600, "3 4 7 8"),
        ("running at this instant", &[Running], NOW, NOW, "3"),
        ("pending at this instant", &[Pending], NOW, NOW, "4"),
        ("suspended at this instant", &[Suspended], NOW, NOW, "7"),
        ("running then", &[Running], 25, 25, "1 7"),
        ("pending then", &[Pending], 25, 25, "2 3 4"),
        ("ended so within it", &[Completed, Failed], 0, NOW, "1 2"),
        ("ended so after it", &[Failed], 0, 99, ""),
        ("cancelled while held", &[Cancelled], 0, NOW, "6"),
    ] {
        let jobs =
            Some(JobFilter { states: states.iter().map(|state| *state as i32).collect(), ..JobFilter::default() });
        let filter = HistoryFilter { jobs, from: Some(from), until: Some(until), ..HistoryFilter::default() };
        assert_eq!(listed(&store, &filter), expected, "{why}");
    }
    assert_eq!(listed(&store, &HistoryFilter::default()), "1 2 3 4 7");
    assert_eq!(listed(&store, &by_id("5,6,8,99")), "5 6 8", "an id finds even a job that was never eligible");
    for (uids, expected) in [(vec![2], "2"), (vec![4, 1], "1 4")] {
        let jobs = Some(JobFilter { uids, ..JobFilter::default() });
        assert_eq!(listed(&store, &HistoryFilter { jobs, ..HistoryFilter::default() }), expected);
    }
}

#[test]
fn ids_name_jobs_arrays_and_tasks_in_order_and_once() {
    let (_dir, store) = store_of(vec![
        in_array(waiting(1), 1, "[5-9]"),
        waiting(2),
        in_array(running(3, 20), 1, "4"),
        in_array(ended(4, NodeFail, 20, 30), 1, "0"),
        in_array(with(running(4, 30), |status| status.attempt = 1), 1, "0"),
    ]);
    for (ids, expected) in
        [("2,1", "1_0' 1_4 1_[5-9] 2"), ("3", "1_4"), ("1_4,3,1_[3-4]", "1_4"), ("1_7", "1_[5-9]"), ("1_2,2_1", "")]
    {
        assert_eq!(listed(&store, &by_id(ids)), expected, "{ids}");
    }
    assert_eq!(listed(&store, &HistoryFilter { all_attempts: true, ..by_id("1_0") }), "1_0 1_0'");
}

#[test]
fn a_long_listing_is_whole_and_holds_no_transaction_while_it_is_read() {
    let tasks = (0..3000).map(|task| in_array(running(9000 - task, 20), 1, &task.to_string()));
    let (dir, store) = store_of(tasks.chain((2..3000).map(waiting)).collect());
    let mut ids = Vec::new();
    let note = |job: Job| {
        if ids.is_empty() && dir.database.is_some() {
            let open =
                "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state LIKE 'idle in%'";
            assert_eq!(dir.run(open), "0");
        } else if ids.is_empty() {
            let other = rusqlite::Connection::open(dir.path().join("drover.db")).unwrap();
            let blocked: bool = other.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0)).unwrap();
            assert!(!blocked);
        }
        ids.push(job.id());
        if job.id() == 2900 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    store.reader().unwrap().history(&HistoryFilter::default(), NOW, note).unwrap();
    assert_eq!(ids, (6001..=9000).rev().chain(2..=2900).collect::<Vec<_>>());
}

#[test]
fn a_task_that_starts_between_two_pages_is_listed() {
    let task = |index: u32| in_array(running(index + 2, 20), 1, &index.to_string());
    let (_dir, mut store) = store_of((0..1024).map(task).chain([in_array(waiting(1), 1, "[1024-2000]")]).collect());
    let (reader, mut tasks) = (store.reader().unwrap(), Vec::new());
    let note = |job: Job| {
        if job.task() == Some(1000) {
            let jobs = vec![task(1024), in_array(waiting(1), 1, "[1025-2000]")];
            store.commit(&Changes { jobs, ..Changes::default() }).unwrap();
        }
        tasks.extend(job.task());
        ControlFlow::Continue(())
    };
    reader.history(&HistoryFilter::default(), NOW, note).unwrap();
    assert_eq!(tasks, Vec::from_iter(0..=1024));
}
