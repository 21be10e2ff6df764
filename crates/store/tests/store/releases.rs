//! Whatever a release stored still opens. `scripts/make-store-fixture` says what each of these stores was given.

use std::ops::ControlFlow;

use drover_model::{Changes, HistoryFilter, Job, JobFilter, JobRef, Timestamp};
use drover_store::{Existing, Store, copy};
use rusqlite::Connection;
use tempfile::TempDir;

use super::{Place, jobs_in, waiting};

const FIXTURES: [(&str, &str); 2] =
    [("0.1.0", include_str!("../fixtures/0.1.0.sql")), ("0.3.0", include_str!("../fixtures/0.3.0.sql"))];
const LATER: Timestamp = 2_000_000_000;

fn folder_with(sql: &str) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    file_in(&dir).execute_batch(sql).unwrap();
    dir
}

fn file_in(dir: &TempDir) -> Connection {
    Connection::open(dir.path().join("drover.db")).unwrap()
}

fn collect<T>(read: impl FnOnce(&mut dyn FnMut(T) -> ControlFlow<()>)) -> Vec<T> {
    let mut all = Vec::new();
    read(&mut |item| {
        all.push(item);
        ControlFlow::Continue(())
    });
    all
}

#[test]
fn each_released_format_is_read_whole() {
    for (release, sql) in FIXTURES {
        let (dir, place) = (folder_with(sql), Place::empty());
        copy(&dir.path().into(), &place.location(), Existing::Refuse).unwrap();
        let mut store = Store::open(place.location()).unwrap();
        let (stored, reader) = (store.load(LATER, 0).unwrap(), store.reader().unwrap());
        let ids = (1..stored.counters.next_job).map(|id| JobRef { id, ..JobRef::default() }).collect();
        let jobs = Some(JobFilter { jobs: ids, ..JobFilter::default() });
        let filter = HistoryFilter { jobs, with_steps: true, ..HistoryFilter::default() };
        let jobs: Vec<Job> = collect(|each| reader.history(&filter, LATER, each).unwrap());

        let describe = |job: &Job| format!("{} {} {}", job.label(), job.request.name, job.status.state().name());
        let expected = [
            "1 good COMPLETED",
            "2 bad FAILED",
            "3_1 tasks COMPLETED",
            "3_2 tasks COMPLETED",
            "5 held PENDING",
            "6 running RUNNING",
            "7 dependent PENDING",
        ];
        assert_eq!(jobs.iter().take(7).map(describe).collect::<Vec<_>>(), expected, "{release}");
        assert_eq!(jobs_in(&stored)[..3], jobs[4..7], "{release}");
        let payloads: Vec<_> =
            jobs.iter().map(|job| reader.payload(&job.request.payload_id).unwrap().unwrap()).collect();
        let (bad, held, running, dependent) = (&jobs[1], &jobs[4], &jobs[5], &jobs[6]);
        assert_eq!(bad.status.exit.unwrap().code, 3);
        assert_eq!((held.request.comment.as_str(), held.request.time_limit), ("kept as typed", Some(5)));
        assert!(
            payloads[4].script.ends_with(b"echo held\n") && payloads[4].environment.contains(&b"COLOUR=blue".into())
        );
        assert_eq!(running.script_host(), Some("n1"));
        assert!(dependent.status.dependency.iter().flat_map(|it| &it.conditions).any(|it| it.job == 6));
        assert_eq!((stored.nodes[1].drain, stored.nodes[1].reason.as_str()), (true, "a fan"));
        assert_eq!(stored.partitions.unwrap()[0].max_time, Some(90));
        assert!(store.load(jobs[0].status.submit_time, 0).unwrap().receipts.len() >= 8);

        if release != "0.1.0" {
            assert_eq!(jobs[7].status.steps.iter().map(|step| step.tasks).collect::<Vec<_>>(), [1, 2]);
            assert!(reader.step(&jobs[7], 1).unwrap().unwrap().layout.is_some());
            assert!(jobs[8].request.cron.is_some() && stored.crontabs[0].text.contains("0 0 29 2 * true"));
            assert!(stored.accounts.iter().any(|record| record.key().contains("physics")));
            assert_eq!(stored.reservations[0].name, "course");
            assert_eq!((stored.triggers.len(), stored.usage.len(), stored.scripts.len()), (1, 2, 1));
            assert_eq!(collect(|each| reader.transactions(each).unwrap()).len(), 3);
            assert!(collect(|each| reader.node_events(each).unwrap()).iter().any(|event| event.node == "n2"));
        }
        store.commit(&Changes { jobs: vec![waiting(50)], ..Changes::default() }).unwrap();
        assert_eq!((store.epoch(), store.load(LATER, 0).unwrap().jobs.len()), (2, stored.jobs.len() + 1));
    }
}

#[test]
fn a_migration_that_fails_undoes_those_before_it() {
    // The eighth makes this table.
    let dir = folder_with(&format!("{} CREATE TABLE crontabs (obstacle TEXT);", FIXTURES[0].1));
    let state = || {
        let query =
            "SELECT (SELECT COUNT(*) FROM sqlite_schema), (SELECT MAX(number) FROM migrations), epoch FROM cluster";
        file_in(&dir).query_row(query, [], |row| <(u32, u32, u32)>::try_from(row)).unwrap()
    };
    let before = state();
    assert!(Store::open(dir.path()).is_err());
    assert_eq!(state(), before);
    file_in(&dir).execute("DROP TABLE crontabs", []).unwrap();
    assert_eq!(Store::open(dir.path()).unwrap().load(LATER, 0).unwrap().jobs.len(), 3);
}
