//! Who is in control, and what becomes of the one that was.
#![cfg(test)]

use std::io::{self, Read, Write};
use std::net::TcpListener;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::{self, sleep};
use std::time::Duration;

use drover_config::Database;
use drover_model::{Changes, Code, Failure, Payload, Receipt};
use drover_store::{Bid, Cause, Existing, Location, Papers, Seat, Store, Term, copy, payload_id, retire};

use crate::suite::{Place, jobs_in, store_in, store_of, waiting};

fn seats(place: &Place) -> [Seat; 3] {
    ["a", "b", "c"].map(|name| Seat::new(&place.location(), name, name).unwrap())
}

fn win(seat: &mut Seat) -> Term {
    let Bid::Won(term) = seat.bid().unwrap() else { panic!("the lease is held") };
    term
}

/// So that no test depends on how fast it runs.
fn prolong(place: &Place) {
    place.run("UPDATE lease SET expires = expires + 1000000");
}

#[test]
fn the_lease_passes_when_it_runs_out_or_is_handed_over() {
    let place = Place::empty();
    let [mut a, mut b, mut c] = seats(&place);
    let first = win(&mut a);
    prolong(&place);
    assert_eq!(b.bid().unwrap(), Bid::Lost("a".into()));
    let mut namesake = Seat::new(&place.location(), "a", "another machine").unwrap();
    assert_eq!(namesake.bid().unwrap(), Bid::Lost("a".into()));
    b.roll_call().unwrap();
    assert_eq!(a.renew(first).unwrap().unwrap().len(), 2);

    place.run("UPDATE lease SET expires = 1");
    let second = win(&mut b);
    assert!(a.renew(first).unwrap().is_none());
    let late = Store::open_for(place.location(), Some(first)).err().unwrap();
    assert!(matches!(late.cause, Cause::Deposed), "{late}");

    b.release(second, Some("a")).unwrap();
    prolong(&place);
    assert_eq!(c.bid().unwrap(), Bid::Lost("a".into()));
    let third = win(&mut a);
    a.release(third, None).unwrap();
    win(&mut c);
}

#[test]
fn a_lease_that_nobody_renews_is_taken_even_if_the_clock_was_set_back() {
    let place = Place::empty();
    let [mut a, mut b, _] = seats(&place);
    win(&mut a);
    prolong(&place);
    assert_eq!(b.bid().unwrap(), Bid::Lost("a".into()));
    sleep(drover_store::LEASE + Duration::from_millis(10));
    win(&mut b);
}

#[test]
fn a_stalled_transaction_does_not_keep_a_successor_out() {
    let (place, _old) = store_of(vec![]);
    let Database { hosts, name, .. } = place.database.clone().unwrap();
    let mut psql = Command::new("psql");
    psql.args(["-Xq", "-U", "drover", "-h", &hosts[0].0, &name]).env("PGAPPNAME", "drover controller");
    let mut stalled = psql.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    writeln!(stalled.stdin.as_ref().unwrap(), "BEGIN; UPDATE cluster SET next_job = 99;").unwrap();
    let waiting =
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_xid IS NOT NULL";
    while place.run(waiting) == "0" {
        sleep(Duration::from_millis(20));
    }
    let mut new = Store::open(place.location()).unwrap();
    writeln!(stalled.stdin.take().unwrap(), "COMMIT;").unwrap();
    stalled.wait().unwrap();
    assert_eq!(new.load(0, 0).unwrap().counters.next_job, 0);
}

#[test]
fn a_deposed_controller_cannot_change_the_roll() {
    let (place, old) = store_of(vec![]);
    let papers = Papers::open(&place.location()).unwrap();
    papers.fence(&old);
    papers.put("members/n1", b"revoked").unwrap();
    let _new = Store::open(place.location()).unwrap();
    for refused in [papers.put("members/n1", b"renewed"), papers.remove("members/n1")] {
        assert!(matches!(refused.unwrap_err().cause, Cause::Deposed));
    }
    assert_eq!(papers.get("members/n1").unwrap().unwrap(), b"revoked");
}

#[test]
fn a_store_that_was_moved_away_is_not_used_again() {
    let ((place, _), successor) = (store_of(vec![waiting(1)]), Place::folder().location());
    retire(&place.location(), &successor).unwrap();
    let copied = copy(&place.location(), &Place::folder().location(), Existing::Refuse);
    for refused in [Store::open(place.location()).err(), seats(&place)[0].bid().err(), copied.err()] {
        assert!(matches!(refused.unwrap().cause, Cause::Moved(to) if to == successor.to_string()));
    }
    assert_eq!(place.run("SELECT count(*) FROM attempts"), "1");
}

#[test]
fn nothing_is_copied_over_a_store_that_a_controller_holds() {
    let ((backup, _), (place, _)) = (store_in(Place::folder(), vec![]), store_of(vec![waiting(1)]));
    win(&mut seats(&place)[0]);
    prolong(&place);
    let refused = copy(&backup.location(), &place.location(), Existing::Replace).unwrap_err();
    assert!(matches!(refused.cause, Cause::Taken), "{refused}");
}

#[test]
fn a_connection_that_was_cut_is_made_again() {
    let (place, mut store) = store_of(vec![]);
    let others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
    place.run(&format!("SELECT pg_terminate_backend(pid, 30000) {others}"));
    let changes = Changes { jobs: vec![waiting(1)], ..Changes::default() };
    // The first may be sent before the cut is noticed.
    store.commit(&changes).or_else(|_| store.commit(&changes)).unwrap();
    assert_eq!(jobs_in(&store.load(0, 0).unwrap()), changes.jobs);
}

#[test]
fn a_server_that_says_nothing_is_given_up_on_and_its_password_is_not_shown() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://drover:sesame@{}/site", silent.local_addr().unwrap());
    let failure = Failure::from(Store::open(Location::from(url.parse::<Database>().unwrap())).err().unwrap());
    assert_eq!(failure.code(), Code::Unreachable);
    assert!(failure.detail.contains("no answer in 5 s") && !failure.detail.contains("sesame"), "{failure}");
}

/// Passes one connection on to the server. Its answers wait while `gate` is locked.
fn relay(place: &Place, gate: Arc<Mutex<()>>) -> Location {
    let mut database = place.database.clone().unwrap();
    let listener = UnixListener::bind(place.path().join(".s.PGSQL.5432")).unwrap();
    let folder = std::mem::replace(&mut database.hosts[0].0, place.path().display().to_string());
    thread::spawn(move || -> io::Result<()> {
        let (mut client, mut server) = (listener.accept()?.0, UnixStream::connect(folder + "/.s.PGSQL.5432")?);
        let (mut from, mut to, mut bytes) = (client.try_clone()?, server.try_clone()?, [0; 4096]);
        thread::spawn(move || io::copy(&mut from, &mut to));
        while let count @ 1.. = server.read(&mut bytes)? {
            let _open = gate.lock();
            client.write_all(&bytes[..count])?;
        }
        Ok(())
    });
    database.into()
}

#[test]
fn a_submission_is_committed_before_any_answer_has_come() {
    let (place, gate) = (Place::empty(), Arc::new(Mutex::new(())));
    let mut store = Store::open(relay(&place, gate.clone())).unwrap();
    let submission = |id: u32| {
        let payload = Payload { script: vec![id as u8; 500], ..Payload::default() };
        let (payloads, receipts) = (
            vec![(payload_id(&payload), payload.into())],
            vec![Receipt { uid: 1, key: vec![1], time: 1, reply: vec![1] }],
        );
        Changes {
            jobs: vec![waiting(id)],
            payloads,
            receipts,
            counters: Some(Default::default()),
            ..Changes::default()
        }
    };
    store.commit(&submission(1)).unwrap();
    let closed = gate.lock().unwrap();
    let committing = thread::spawn(move || store.commit(&submission(2)));
    while place.run("SELECT count(*) FROM attempts") != "2" && !committing.is_finished() {
        sleep(Duration::from_millis(20));
    }
    drop(closed);
    committing.join().unwrap().unwrap();
}
