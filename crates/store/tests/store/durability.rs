//! What is committed comes back.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use drover_model::JobState::{Cancelled, Completed, Failed, Requeued};
use drover_model::{Counters, NodeRecord, Partition, Receipt};
use drover_store::{Cause, MAX_ENDED_JOBS};

use super::*;

fn receipt(time: Timestamp) -> Receipt {
    Receipt { uid: 7, key: time.to_be_bytes().into(), time, reply: vec![1] }
}

#[test]
fn everything_survives_a_restart_under_a_higher_epoch() {
    let (dir, mut store) = store_of(vec![]);
    let changes = Changes {
        jobs: vec![waiting(1), running(2, 20)],
        nodes: vec![NodeRecord { name: "n1'; --".into(), drain: true, ..NodeRecord::default() }],
        partitions: Some(Some(vec![Partition::named("b"), Partition::named("a")])),
        counters: Some(Counters { next_job: 3, next_revision: 9 }),
        receipts: vec![receipt(10), receipt(11)],
        ..Changes::default()
    };
    store.commit(&changes).unwrap();
    let first_epoch = store.epoch();
    drop(store);

    let mut store = Store::open(dir.location()).unwrap();
    assert_eq!(store.epoch(), first_epoch + 1);
    let stored = store.load(30, 300).unwrap();
    assert_eq!((jobs_in(&stored), stored.nodes, stored.receipts), (changes.jobs, changes.nodes, changes.receipts));
    assert_eq!((Some(stored.partitions), Some(stored.counters)), (changes.partitions, changes.counters));

    for partitions in [Some(vec![]), None] {
        store.commit(&Changes { partitions: Some(partitions.clone()), ..Changes::default() }).unwrap();
        assert_eq!(store.load(30, 300).unwrap().partitions, partitions);
    }
}

#[test]
fn commits_that_are_only_in_the_log_survive_one_crash_after_another() {
    let mut dir = Place::folder();
    for id in 1..=4 {
        let (live, _store) = store_in(dir, vec![waiting(id)]);
        dir = Place::folder();
        for name in ["drover.db", "drover.db-wal"] {
            fs::copy(live.path().join(name), dir.path().join(name)).unwrap();
        }
    }
    let stored = Store::open(dir.path()).unwrap().load(30, 0).unwrap();
    assert_eq!(jobs_in(&stored), Vec::from_iter((1..=4).map(waiting)));
}

#[test]
fn a_job_may_get_another_request_as_it_starts_or_ends() {
    let (_dir, mut store) = store_of(vec![waiting(1)]);
    for (job, revision) in [(running(1, 20), 11), (ended(1, Completed, 20, 30), 12)] {
        let job = Job { request: JobRequest { revision, ..JobRequest::clone(&job.request) }.into(), ..job };
        store.commit(&Changes { jobs: vec![job.clone()], ..Changes::default() }).unwrap();
        assert_eq!(jobs_in(&store.load(30, 300).unwrap()), [job]);
    }
}

#[test]
fn it_loads_the_last_attempt_of_unfinished_and_lately_ended_jobs() {
    let (_dir, mut store) = store_of(vec![
        running(1, 20),
        ended(1, Completed, 20, 30),
        ended(2, Completed, 20, 950),
        with(ended(3, Cancelled, 20, 30), |status| status.completing = true),
        ended(4, Requeued, 20, 990),
        with(waiting(4), |status| status.attempt = 1),
        waiting(u32::MAX),
    ]);
    let loaded: Vec<_> =
        jobs_in(&store.load(1000, 100).unwrap()).iter().map(|job| (job.id(), job.status.attempt)).collect();
    assert_eq!(loaded, [(2, 0), (3, 0), (4, 1), (u32::MAX, 0)]);
}

#[test]
fn only_the_latest_of_very_many_ended_jobs_are_loaded() {
    let jobs = (1..=MAX_ENDED_JOBS + 5).map(|id| ended(id, Completed, 20, 20 + i64::from(id)));
    let (_dir, mut store) = store_of(jobs.collect());
    let jobs = jobs_in(&store.load(100_000, 100_000).unwrap());
    assert_eq!((jobs.len(), jobs.iter().map(|job| job.id()).min()), (MAX_ENDED_JOBS as usize, Some(6)));
}

#[test]
fn an_array_remembers_its_failed_tasks_after_they_have_left_the_queue() {
    let (_dir, mut store) = store_of(vec![
        in_array(waiting(1), 1, "[1-9]"),
        in_array(ended(2, Completed, 20, 30), 1, "1"),
        in_array(ended(3, Failed, 20, 30), 1, "2"),
        in_array(ended(4, Requeued, 20, 30), 1, "3"),
        in_array(with(ended(4, Completed, 30, 40), |status| status.attempt = 1), 1, "3"),
        in_array(ended(5, Cancelled, 30, 30), 1, "[4-7]"),
        in_array(running(6, 30), 1, "8"),
        in_array(running(1, 30), 1, "9"),
    ]);
    let stored = store.load(1000, 100).unwrap();
    assert_eq!(jobs_in(&stored).iter().map(Job::label).collect::<Vec<_>>(), ["1_9", "1_8"]);
    assert!(Arc::ptr_eq(&stored.jobs[0].unpack().request, &stored.jobs[1].unpack().request));
    assert_eq!(stored.failed_tasks, [(1, "2,4-7".parse().unwrap())]);
}

#[test]
fn old_receipts_are_purged_even_after_the_clock_ran_ahead() {
    let (_dir, mut store) = store_of(vec![]);
    let receipts = [1_000_000].into_iter().chain(0..1000).map(receipt).collect();
    store.commit(&Changes { receipts, ..Changes::default() }).unwrap();
    let kept: Vec<_> = (999 - Receipt::KEPT_SECONDS..1000).map(receipt).collect();
    assert_eq!(store.load(0, 0).unwrap().receipts, kept);
}

#[test]
fn a_controller_that_was_replaced_can_write_no_more() {
    let (dir, mut old) = store_of(vec![]);
    let mut new = Store::open(dir.location()).unwrap();
    let error = old.commit(&Changes { jobs: vec![waiting(1)], ..Changes::default() }).unwrap_err();
    assert!(matches!(error.cause, Cause::Taken | Cause::Deposed), "{error}");
    assert!(old.commit(&Changes::default()).is_err(), "even with nothing to write, it learns that");
    assert_eq!(jobs_in(&new.load(0, 0).unwrap()), []);
}

#[test]
fn a_newer_store_is_refused() {
    let (dir, mut store) = store_of(vec![]);
    dir.run("INSERT INTO migrations VALUES (999, '9.9.9')");
    let error = Store::open(dir.location()).err().unwrap().to_string();
    assert!(error.contains("Drover 9.9.9 wrote it"), "{error}");
    store.commit(&Changes { jobs: vec![waiting(1)], ..Changes::default() }).unwrap();
}

#[test]
fn no_text_of_a_user_fails_a_commit() {
    let (_dir, mut store) = store_of(vec![]);
    let script: String = (0..200_u8).map(|number| blake3::hash(&[number]).to_string()).collect();
    let long = drover_model::ScriptDifferences { script, differences: vec![Default::default()], ..Default::default() };
    let crontabs = vec![drover_model::Crontab { uid: 1, text: "a\0b\u{1}0\u{1}1'".into() }];
    store
        .commit(&Changes { scripts: vec![Arc::new(long.clone())], crontabs: crontabs.clone(), ..Changes::default() })
        .unwrap();
    let stored = store.load(0, 0).unwrap();
    assert_eq!((stored.scripts, &stored.crontabs[0].text), (vec![long], &crontabs[0].text));
}

#[test]
fn a_newer_or_damaged_file_is_refused_untouched() {
    let (dir, store) = store_in(Place::folder(), vec![waiting(1)]);
    drop(store);
    let file = dir.path().join("drover.db");
    rusqlite::Connection::open(&file).unwrap().execute("INSERT INTO migrations VALUES (999, '9.9.9')", []).unwrap();
    for (content, expected) in [(fs::read(&file).unwrap(), "Drover 9.9.9 wrote it"), (vec![b'x'; 4096], "damaged")] {
        fs::write(&file, &content).unwrap();
        let error = Store::open(dir.location()).err().unwrap().to_string();
        assert!(error.contains(expected), "{error}");
        assert!(fs::read(&file).unwrap() == content);
    }
}

#[test]
fn only_the_owner_can_read_the_files() {
    let (dir, _store) = store_in(Place::folder(), vec![waiting(1)]);
    let files = fs::read_dir(dir.path()).unwrap().map(|entry| entry.unwrap().path());
    for path in files.chain([dir.path().to_owned()]) {
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o077, 0, "{}", path.display());
    }
}
