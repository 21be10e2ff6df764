//! Which job starts, and what the others are told.

use drover_model::Code;
use drover_wire::command::{Action, UpdateJobs};

use super::cluster::{Cluster, USER};

#[test]
fn a_later_job_passes_only_if_it_delays_nobody() {
    for (why, options, expected) in [
        ("ends before the wide job is due", "-t59", "3:R"),
        ("would overrun its start", "-t61", "3:Priority"),
        ("can be cut to fit", "-t100 --time-min=30", "3:R"),
        ("cannot be cut enough", "-t100 --time-min=70", "3:Priority"),
    ] {
        let mut c = Cluster::new();
        c.submit("-wn1 --exclusive -t60");
        c.submit("-N2 --exclusive -t10");
        c.submit(options);
        assert_eq!(c.queue(), format!("1:R 2:Resources {expected}"), "{why}");
    }
}

#[test]
fn without_backfill_nobody_passes() {
    let mut c = Cluster::with("SchedulerType=sched/builtin");
    for options in ["-wn1 --exclusive -t60", "-N2 --exclusive -t10", "-t1"] {
        c.submit(options);
    }
    assert_eq!(c.queue(), "1:R 2:Resources 3:Priority");
}

#[test]
fn waiting_jobs_give_their_reasons() {
    for (options, reason) in [
        ("--hold", "JobHeldUser"),
        ("--begin=1900000000", "BeginTime"),
        ("-t121", "PartitionTimeLimit"),
        ("-pone -N2", "PartitionNodeLimit"),
        ("-Lmatlab", "Licenses"),
        ("-dafterok:1", "Dependency"),
        ("-wn1 -c4", "Resources"),
    ] {
        let mut c = Cluster::new();
        c.submit("-wn1 -Lmatlab:2");
        c.submit(options);
        assert_eq!(c.queue(), format!("1:R 2:{reason}"), "{options}");
    }
}

#[test]
fn refusals_use_up_no_id() {
    let mut c = Cluster::with("MaxJobCount=10 EnforcePartLimits=ALL");
    for (options, code) in [
        ("-pnowhere", Code::InvalidPartition),
        ("-c5", Code::NodeConfiguration),
        ("-t121", Code::InvalidTimeLimit),
        ("-Lmatlab:3", Code::InvalidLicense),
        ("-a0-1001", Code::InvalidArray),
        ("-a1-11", Code::QueueFull),
        ("-dafterok:7", Code::Dependency),
        ("--nice=-1", Code::InvalidNice),
    ] {
        assert_eq!(c.try_submit(&[], options), Err(code), "{options}");
    }
    assert_eq!(c.submit(""), 1);
}

#[test]
fn priority_comes_first_and_then_order_of_submission() {
    let mut c = Cluster::new();
    for options in ["", "--nice=5", "", "", ""] {
        c.submit(&format!("-pone --exclusive {options}"));
    }
    c.update(0, "5", UpdateJobs { priority: Some(900), ..UpdateJobs::default() }).unwrap();
    c.act(0, Action::Top, "4").unwrap();
    let mut order = Vec::new();
    while let [(id, _)] = c.alive()[..] {
        order.push(id);
        c.end(&id.to_string(), 0);
    }
    assert_eq!(order, [1, 5, 4, 3, 2]);
}

#[test]
fn an_array_keeps_to_its_throttle_and_its_last_task_takes_its_id() {
    let mut c = Cluster::new();
    c.submit("-a1-5%2");
    assert_eq!(c.queue(), "1_1:R 1_2:R 1_[3-5%2]:JobArrayTaskLimit");
    c.act(USER, Action::Cancel, "1_4").unwrap();
    c.end("1_1", 0);
    assert_eq!(c.queue(), "1_2:R 1_3:R 1_[5%2]:JobArrayTaskLimit");
    c.update(USER, "1", UpdateJobs { throttle: Some(3), ..UpdateJobs::default() }).unwrap();
    assert_eq!(c.queue(), "1_2:R 1_3:R 1_5:R");
    assert_eq!(c.records[&(1, 0)].task(), Some(5));
}

#[test]
fn the_limit_falls_later_by_as_long_as_the_job_was_suspended() {
    let mut c = Cluster::new();
    c.submit("-t2");
    c.act(0, Action::Suspend, "1").unwrap();
    c.wait(500);
    c.act(0, Action::Resume, "1").unwrap();
    c.wait(119);
    assert_eq!(c.queue(), "1:R");
    c.wait(1);
    assert_eq!(c.queue(), "1:CG");
    c.end("1", 0);
    assert_eq!((c.history(1), c.records[&(1, 0)].elapsed(c.now)), (vec!["TIMEOUT"], 120));
}

#[test]
fn a_job_that_cannot_meet_its_deadline_is_dropped() {
    let mut c = Cluster::new();
    c.submit(&format!("--hold -t5 --deadline={}", c.now + 600));
    c.wait(300);
    assert_eq!(c.history(1), ["PENDING"]);
    c.wait(1);
    assert_eq!(c.history(1), ["DEADLINE"]);
}

#[test]
fn only_the_owner_and_administrators_may_touch_a_job() {
    let mut c = Cluster::new();
    c.submit("");
    for (action, code) in [
        (Action::Cancel, Code::AccessDenied),
        (Action::Signal, Code::AccessDenied),
        (Action::Requeue, Code::AccessDenied),
        (Action::Suspend, Code::AccessDenied),
        (Action::Notify, Code::AccessDenied),
        (Action::Hold, Code::InvalidUserId),
        (Action::Release, Code::InvalidUserId),
    ] {
        assert_eq!(c.act(USER + 1, action, "1"), Err(code), "{action:?}");
    }
    let rename = UpdateJobs { name: Some("mine".to_owned()), ..UpdateJobs::default() };
    assert_eq!(c.update(USER + 1, "1", rename), Err(Code::InvalidUserId));
    assert_eq!((c.act(USER + 1, Action::Cancel, ""), c.queue().as_str()), (Ok(()), "1:R"));
}

#[test]
fn a_running_job_that_is_held_says_so() {
    let mut c = Cluster::new();
    c.submit("");
    c.act(0, Action::Hold, "1").unwrap();
    assert_eq!((c.queue().as_str(), c.unfinished()[0].status.reason.as_str()), ("1:R", "JobHeldAdmin"));
}

#[test]
fn holding_and_releasing_undoes_a_priority_set_by_hand() {
    for (uid, expected) in [(0, None), (USER, Some(7))] {
        let mut c = Cluster::new();
        c.submit("");
        c.update(0, "1", UpdateJobs { priority: Some(7), ..UpdateJobs::default() }).unwrap();
        c.act(uid, Action::Hold, "1").unwrap();
        c.act(uid, Action::Release, "1").unwrap();
        assert_eq!(c.unfinished()[0].request.priority, expected);
    }
}
