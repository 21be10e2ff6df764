//! Crashes, lost nodes and lost messages.

use drover_wire::command::{Action, NodeChange, UpdateNodes};

use super::cluster::{Cluster, USER, submission};
use crate::Command;

#[test]
fn a_node_is_lost_only_after_the_timeout() {
    for (options, history) in [("", vec!["NODE_FAIL", "RUNNING"]), ("--no-requeue", vec!["NODE_FAIL"])] {
        let mut c = Cluster::new();
        c.submit(options);
        c.disconnect("n1");
        c.wait(99);
        assert_eq!(c.history(1), ["RUNNING"]);
        c.wait(1);
        assert_eq!(c.history(1), history);
    }
}

#[test]
fn a_lost_node_that_returns_is_told_to_kill_what_it_still_runs() {
    let mut c = Cluster::new();
    c.submit("");
    c.disconnect("n1");
    c.wait(100);
    c.connect("n1");
    c.commit();
    assert_eq!(Vec::from_iter(c.terminated.clone()), [(1, 0)]);
    c.exit((1, 0), 0);
    c.commit();
    assert_eq!(c.history(1), ["NODE_FAIL", "RUNNING"]);
}

#[test]
fn a_restart_does_not_leave_a_job_waiting_for_a_node_that_is_down() {
    let mut c = Cluster::new();
    c.submit("-wn1 --no-requeue");
    let (change, reason) = (NodeChange::Down.into(), Some("test".to_owned()));
    let down = UpdateNodes { nodes: "n1".to_owned(), change, reason, ..UpdateNodes::default() };
    c.ask(0, &[], Command::UpdateNodes(down)).unwrap();
    c.crash();
    c.wait(99);
    assert_eq!(c.queue(), "1:CG");
    c.wait(1);
    assert_eq!(c.queue(), "");
}

#[test]
fn a_reboot_requeues_at_once() {
    let mut c = Cluster::new();
    c.submit("-wn1");
    c.reboot("n1");
    c.connect("n1");
    c.commit();
    assert_eq!(c.history(1), ["NODE_FAIL", "RUNNING"]);
}

#[test]
fn a_reboot_while_the_controller_is_away_does_not_launch_the_attempt_again() {
    let mut c = Cluster::new();
    c.submit("-wn1 --no-requeue");
    c.crash();
    c.reboot("n1");
    c.connect("n1");
    c.commit();
    assert_eq!(c.history(1), ["NODE_FAIL"]);
}

#[test]
fn a_job_may_ask_to_outlive_a_node_other_than_its_first() {
    let mut c = Cluster::new();
    c.submit("-N2 --no-kill");
    c.submit("-N2");
    c.disconnect("n2");
    c.wait(100);
    assert_eq!((c.queue().as_str(), c.records[&(1, 0)].node_list().as_str()), ("1:R 2:CG", "n1"));
}

#[test]
fn a_retry_across_a_crash_makes_one_job() {
    let mut c = Cluster::new();
    c.send(USER, b"lost", submission("--hold"));
    c.crash();
    assert_eq!(c.try_submit(b"lost", "--hold"), Ok(1));
    c.crash();
    assert_eq!(c.try_submit(b"lost", "--hold"), Ok(1));
    assert_eq!(c.try_submit(b"next", "--hold"), Ok(2));
}

#[test]
fn a_job_that_ended_while_the_controller_was_away_does_not_time_out() {
    let mut c = Cluster::new();
    c.submit("-wn1 -t1");
    c.crash();
    c.exit((1, 0), 0);
    c.wait(90);
    c.connect("n1");
    c.commit();
    assert_eq!(c.history(1), ["COMPLETED"]);
}

#[test]
fn processes_that_will_not_die_drain_their_node() {
    let mut c = Cluster::with("UnkillableStepTimeout=100");
    c.submit("-wn1");
    c.act(USER, Action::Cancel, "1").unwrap();
    c.wait(104);
    assert_eq!(c.queue(), "1:CG");
    assert!(c.killed.is_empty());
    c.wait(1);
    assert!(c.killed.contains(&(1, 0)), "TERM may have come too late for KILL to have followed it");
    let record = c.view.nodes(c.now).next().and_then(|info| info.record).unwrap();
    assert_eq!((c.queue().as_str(), record.drain, record.reason.as_str()), ("", true, "Kill task failed (JobId=1)"));
}

#[test]
fn a_node_declared_drained_stays_resumed_through_other_changes() {
    let mut c = Cluster::with("NodeName=n3 CPUs=4 State=DRAIN");
    let is_drained = |c: &Cluster| c.view.nodes(c.now).last().and_then(|info| info.record).unwrap().drain;
    assert!(is_drained(&c));
    for update in [
        UpdateNodes { nodes: "n3".to_owned(), change: NodeChange::Resume.into(), ..UpdateNodes::default() },
        UpdateNodes { nodes: "n1".to_owned(), weight: Some(5), ..UpdateNodes::default() },
    ] {
        c.ask(0, &[], Command::UpdateNodes(update)).unwrap();
        assert!(!is_drained(&c));
    }
}
