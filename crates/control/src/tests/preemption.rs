//! Whom a job displaces, and how.

use drover_wire::command::Action;

use super::cluster::Cluster;
use super::reservations::reservation;

pub const TIERS: &str = "
PreemptType=preempt/partition_prio PreemptMode=REQUEUE
PartitionName=nap Nodes=n1 PreemptMode=SUSPEND
PartitionName=spot Nodes=n1 PreemptMode=CANCEL GraceTime=30
PartitionName=safe Nodes=n1 PreemptMode=OFF
PartitionName=owner Nodes=n1 PriorityTier=9
";

fn after(jobs: &[&str]) -> Cluster {
    let mut c = Cluster::with(TIERS);
    for options in jobs {
        c.submit(options);
    }
    c
}

#[test]
fn only_as_many_go_as_must() {
    for (why, jobs, expected) in [
        ("there is room", &["-pone -c2", "-powner -c2"][..], "1:R 2:R"),
        ("one is enough", &["-pone -c2", "-pone -c2", "-powner"], "1:CG 2:R 3:Resources"),
        ("the small one would not do", &["-pone", "-pone -c3", "-powner -c3"], "1:R 2:CG 3:Resources"),
        ("nothing would do", &["-psafe -c2", "-pone -c2", "-powner -c3"], "1:R 2:R 3:Resources"),
        ("equals do not preempt", &["-powner -c4", "-powner"], "1:R 2:Resources"),
        ("suspension makes room at once", &["-pnap -c4", "-powner -c4"], "1:S 2:R"),
        ("a sleeper's other CPUs are kept for it", &["-pnap -c4", "-powner", "-pnap"], "1:S 2:R 3:Resources"),
    ] {
        assert_eq!(after(jobs).queue(), expected, "{why}");
    }
}

#[test]
fn a_requeued_victim_runs_again_afterwards() {
    let mut c = after(&["-pone -c4", "-powner -c4"]);
    c.end("1", 143);
    assert_eq!(c.queue(), "1:Resources 2:R");
    c.end("2", 0);
    assert_eq!(c.history(1), ["PREEMPTED", "RUNNING"]);
}

#[test]
fn stopping_a_victims_step_leaves_no_timer_overdue() {
    let mut c = after(&["-pone -c4"]);
    c.srun(1, "").unwrap();
    c.submit("-powner -c4");
    assert_eq!(c.queue(), "1:CG 2:Resources");
    assert!(c.next_deadline().is_some_and(|due| due > c.now));
}

#[test]
fn a_victim_has_its_grace_time_and_nobody_else_goes_meanwhile() {
    let mut c = after(&["-pspot -c2", "-pspot -c2", "-powner -c2"]);
    c.wait(30);
    assert_eq!(c.queue(), "1:R 2:R 3:Resources");
    c.wait(1);
    c.end("1", 143);
    assert_eq!((c.queue().as_str(), c.history(1)), ("2:R 3:R", vec!["PREEMPTED"]));
}

#[test]
fn a_suspended_job_resumes_only_when_its_cpus_are_free() {
    let mut c = after(&["-pone -c4", "-pone -c4"]);
    c.act(0, Action::Suspend, "1").unwrap();
    c.act(0, Action::Resume, "1").unwrap();
    assert_eq!(c.queue(), "1:S 2:R");
    c.end("2", 0);
    assert_eq!(c.queue(), "1:R");
}

#[test]
fn a_victim_without_processes_makes_room_at_once() {
    let mut c = Cluster::with(TIERS);
    c.salloc("-pone -c4");
    c.submit("-powner");
    assert_eq!((c.queue().as_str(), c.history(1)), ("2:R", vec!["PREEMPTED"]));
}

#[test]
fn a_victim_does_not_wait_for_a_preemptor_that_can_no_longer_start() {
    let mut c = Cluster::with(TIERS);
    c.submit("-pone -c4 -t120");
    c.ask(0, &[], reservation(c.now, "short", 0, "licenses=matlab:1")).unwrap();
    c.submit("-powner -c4 --reservation=short");
    c.now += 3600;
    c.end("1", 143);
    assert_eq!(c.history(1), ["PREEMPTED", "RUNNING"], "{}", c.queue());
}
