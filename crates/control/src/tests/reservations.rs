//! Who may use reserved nodes, cores and licences, and when.

use drover_model::Code;
use drover_model::text::licenses;
use drover_wire::command::{Edit, EditReservation, LicenseList, ListEdit, NodeChange, UpdateNodes};
use jiff::tz::TimeZone;

use super::cluster::{Cluster, USER};
use crate::{Caller, Command};

const RESERVED: &str = "ReqNodeNotAvail, May be reserved for other job";

fn list(names: &str) -> Option<ListEdit> {
    Some(ListEdit { added: names.split(',').map(str::to_owned).collect(), ..ListEdit::default() })
}

/// An hour for `USER`, from `start` minutes on, with settings such as `nodes=n1 flags=MAINT`.
pub fn reservation(now: i64, name: &str, start: i64, settings: &str) -> Command {
    let mut edit = EditReservation {
        edit: Edit::Create.into(),
        name: name.to_owned(),
        start: Some(now + start * 60),
        duration_minutes: Some(60),
        users: list(&format!("u{USER}")),
        ..EditReservation::default()
    };
    for (key, value) in settings.split_whitespace().filter_map(|word| word.split_once('=')) {
        match key {
            "nodes" => edit.nodes = list(value),
            "flags" => edit.flags = list(value),
            "users" => edit.users = list(value),
            "count" => edit.node_count = value.parse().ok(),
            "cores" => edit.core_counts = vec![value.parse().unwrap()],
            "licenses" => edit.licenses = Some(LicenseList { licenses: licenses::parse(value).unwrap() }),
            _ => panic!("the tests know no setting {key}"),
        }
    }
    Command::EditReservation(edit.into())
}

fn reserve(c: &mut Cluster, name: &str, start: i64, settings: &str) -> Result<(), Code> {
    c.ask(0, &[], reservation(c.now, name, start, settings)).map(drop)
}

#[test]
fn a_job_gets_only_what_reservations_leave_it() {
    for (why, start, settings, options, expected) in [
        ("its node is reserved", 0, "nodes=n1", "-wn1", RESERVED),
        ("it ends in time", 30, "nodes=n1", "-wn1 -t30", "R"),
        ("it would overrun", 30, "nodes=n1", "-wn1 -t31", RESERVED),
        ("it can be cut to fit", 30, "nodes=n1", "-wn1 -t90 --time-min=10", "R"),
        ("maintenance says so", 30, "nodes=ALL flags=MAINT", "", "ReqNodeNotAvail, Reserved for maintenance"),
        ("it asked for the reservation", 0, "nodes=n1", "-wn1 --reservation=r", "R"),
        ("its reservation has not begun", 5, "nodes=n1", "--reservation=r", "Reservation"),
        ("it must keep to its reservation", 0, "nodes=n1", "-N2 --reservation=r", "Resources"),
        ("FLEX lets it out", 0, "nodes=n1 flags=FLEX", "-N2 --reservation=r", "R"),
        ("a magnet draws it in", 0, "nodes=ALL flags=MAGNETIC", "-t5", "R"),
        ("a magnet for others does not", 0, "nodes=ALL flags=MAGNETIC users=-u1000", "-t5", RESERVED),
        ("the other cores are open", 0, "nodes=n1 cores=3", "-wn1", "R"),
        ("the reserved cores are not", 0, "nodes=n1 cores=3", "-wn1 -c2", "Resources"),
        ("its reservation has too few cores", 0, "nodes=n1 cores=1", "-c2 --reservation=r", "Resources"),
        ("it ends before the floating one", 30, "nodes=n1 flags=TIME_FLOAT", "-wn1 -t30", "R"),
        ("one licence is left", 0, "licenses=matlab:1", "-Lmatlab", "R"),
        ("the other is reserved", 0, "licenses=matlab:1", "-Lmatlab:2", "Licenses"),
        ("the licences are its own", 0, "licenses=matlab:2", "-Lmatlab:2 --reservation=r", "R"),
    ] {
        let mut c = Cluster::new();
        reserve(&mut c, "r", start, settings).unwrap();
        c.submit(options);
        assert_eq!(c.queue(), format!("1:{expected}"), "{why}");
    }
}

#[test]
fn a_reservation_takes_nothing_that_is_spoken_for() {
    for (settings, expected) in [
        ("nodes=n1", Err(Code::NodesBusy)),
        ("nodes=n1 flags=IGNORE_JOBS", Ok(())),
        ("nodes=n1 cores=3", Ok(())),
        ("nodes=n2", Err(Code::ReservationOverlap)),
        ("nodes=n2 flags=OVERLAP", Ok(())),
        ("count=1", Err(Code::NodesBusy)),
        ("licenses=matlab:2", Err(Code::InvalidLicense)),
        ("nodes=n9", Err(Code::InvalidNodeName)),
        ("nodes=n1 flags=REPLACE,IGNORE_JOBS", Err(Code::NotSupported)),
        ("nodes=n2 flags=TIME_FLOAT,DAILY", Err(Code::NotSupported)),
        ("", Err(Code::InvalidReservation)),
    ] {
        let mut c = Cluster::new();
        c.submit("-wn1");
        reserve(&mut c, "first", 0, "nodes=n2 licenses=matlab:1").unwrap();
        assert_eq!(reserve(&mut c, "second", 30, settings), expected, "{settings}");
    }
}

#[test]
fn its_end_stops_its_jobs_and_lets_others_in_even_after_a_crash() {
    let mut c = Cluster::new();
    reserve(&mut c, "r", 1, "nodes=n1").unwrap();
    for options in ["--reservation=r -c4", "--reservation=r -c4", "-wn1"] {
        c.submit(options);
    }
    c.crash();
    ["n1", "n2"].into_iter().for_each(|node| c.connect(node));
    c.wait(60);
    assert_eq!(c.queue(), format!("1:R 2:Resources 3:{RESERVED}"));
    c.wait(3600);
    c.end("1", 0);
    assert_eq!((c.queue().as_str(), c.history(1)), ("2:ReservationDeleted 3:R", vec!["TIMEOUT"]));
}

#[test]
fn a_repeating_reservation_comes_back() {
    // The tests begin on a Friday.
    for (flag, days) in [("DAILY", 1), ("WEEKDAY", 3), ("WEEKEND", 1), ("WEEKLY", 7)] {
        let mut c = Cluster::new();
        let first = c.now;
        reserve(&mut c, "r", 0, &format!("nodes=n1 flags={flag}")).unwrap();
        c.wait(3600);
        let spans: Vec<_> =
            c.view.reservations(&Caller::default()).iter().map(|it| (it.id, it.start - first)).collect();
        assert_eq!(spans, [(2, days * 24 * 3600)], "{flag}");
    }
}

#[test]
fn it_repeats_by_the_local_clock() {
    let mut c = Cluster::new();
    // Summer time begins in the second night.
    let mut config = drover_config::Config::clone(c.view.config());
    config.zone = TimeZone::posix("CET-1CEST,M1.3.0,M10.5.0/3").unwrap();
    c.ask(0, &[], Command::Reconfigure(config.into())).unwrap();
    let first = c.now;
    reserve(&mut c, "r", 0, "nodes=n1 flags=DAILY").unwrap();
    for hours in [24, 47, 71] {
        let skip = EditReservation { edit: Edit::Update.into(), name: "r".into(), skip: true, ..Default::default() };
        c.ask(0, &[], Command::EditReservation(skip.into())).unwrap();
        assert_eq!(c.view.reservations(&Caller::default())[0].start - first, hours * 3600);
    }
}

#[test]
fn a_floating_reservation_never_begins() {
    let mut c = Cluster::new();
    reserve(&mut c, "r", 30, "nodes=n1 flags=TIME_FLOAT").unwrap();
    c.wait(7200);
    c.crash();
    ["n1", "n2"].into_iter().for_each(|node| c.connect(node));
    c.submit_all(&["-wn1 -t31", "-wn1 -t30"]);
    assert_eq!(c.queue(), format!("1:{RESERVED} 2:R"));
    assert_eq!(c.view.reservations(&Caller::default())[0].start, c.now + 1800);
    assert_eq!(c.try_submit(&[], "--reservation=r"), Err(Code::ReservationAccess));
}

#[test]
fn counted_nodes_are_replaced() {
    for (settings, drains, expected) in [
        ("count=1 flags=REPLACE", false, "n2"),
        ("count=1 flags=REPLACE_DOWN", false, "n1"),
        ("count=1 flags=REPLACE_DOWN", true, "n2"),
        ("count=1", true, "n2"),
        ("count=1 flags=STATIC", true, "n1"),
        ("nodes=n1", true, "n1"),
    ] {
        let mut c = Cluster::new();
        reserve(&mut c, "r", 0, settings).unwrap();
        c.submit("--reservation=r");
        if drains {
            let change = NodeChange::Drain.into();
            let drain = UpdateNodes { nodes: "n1".into(), change, reason: Some("fan".into()), ..Default::default() };
            c.ask(0, &[], Command::UpdateNodes(drain)).unwrap();
        }
        assert_eq!(
            (c.queue(), c.view.reservations(&Caller::default())[0].hostlist()),
            ("1:R".into(), expected.into()),
            "{settings}"
        );
    }
}
