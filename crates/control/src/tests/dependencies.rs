//! Jobs that wait for other jobs.

use drover_model::Code;
use drover_wire::command::{Action, UpdateJobs};

use super::cluster::{Cluster, USER};

#[test]
fn each_kind_follows_its_own_outcome() {
    const NEVER: &str = "DependencyNeverSatisfied";
    for (dependency, code, expected) in [
        ("afterok:1", 0, "R"),
        ("afterok:1", 1, NEVER),
        ("afternotok:1", 0, NEVER),
        ("afternotok:1", 1, "R"),
        ("afterany:1", 1, "R"),
        ("1", 1, "R"),
        ("afterok:1:2", 0, "Dependency"),
        ("afterok:1:2", 1, NEVER),
        ("afterok:1?afterok:2", 0, "R"),
        ("afterok:1?afterok:2", 1, "Dependency"),
        ("singleton", 0, "Dependency"),
    ] {
        let mut c = Cluster::new();
        for options in ["", "", &format!("-d{dependency}")] {
            c.submit(options);
        }
        assert_eq!(c.queue(), "1:R 2:R 3:Dependency");
        c.end("1", code);
        assert_eq!(c.queue(), format!("2:R 3:{expected}"), "{dependency} after exit {code}");
    }
}

#[test]
fn after_counts_its_delay_from_the_start() {
    let mut c = Cluster::new();
    for options in ["--hold", "-dafter:1", "-dafter:1+2"] {
        c.submit(options);
    }
    c.act(USER, Action::Release, "1").unwrap();
    c.wait(119);
    assert_eq!(c.queue(), "1:R 2:R 3:Dependency");
    c.wait(1);
    assert_eq!(c.queue(), "1:R 2:R 3:R");
}

#[test]
fn aftercorr_pairs_tasks_whether_they_end_before_or_after_its_submission() {
    let mut c = Cluster::new();
    c.submit("-a1-4");
    c.end("1_1", 0);
    c.end("1_2", 1);
    let id = c.submit("-a1-4 -daftercorr:1");
    c.end("1_4", 0);
    let expected = format!("1_3:R {id}_1:R {id}_2:DependencyNeverSatisfied {id}_[3]:Dependency {id}_4:R");
    assert_eq!(c.queue(), expected);
}

#[test]
fn an_array_remembers_a_failed_task_that_has_left_memory() {
    let mut c = Cluster::new();
    c.submit("-a1-2");
    c.end("1_1", 1);
    c.wait(1000);
    let id = c.submit("-dafterok:1");
    c.end("1_2", 0);
    assert_eq!(c.queue(), format!("{id}:DependencyNeverSatisfied"));
}

#[test]
fn a_requeue_is_not_an_end() {
    let mut c = Cluster::new();
    c.submit("");
    c.submit("-dafterany:1");
    c.act(USER, Action::Requeue, "1").unwrap();
    c.end("1", 143);
    assert_eq!((c.queue().as_str(), c.history(1)), ("1:R 2:Dependency", vec!["REQUEUED", "RUNNING"]));
}

#[test]
fn a_failure_runs_down_a_long_chain() {
    let mut c = Cluster::new();
    c.submit("");
    for id in 1..100 {
        c.submit(&format!("-dafterok:{id} --kill-on-invalid-dep"));
    }
    c.end("1", 1);
    assert_eq!((c.queue().as_str(), c.history(100)), ("", vec!["CANCELLED"]));
}

#[test]
fn a_circle_is_refused() {
    let mut c = Cluster::new();
    for options in ["--hold", "-dafterok:1", "-dafterok:2"] {
        c.submit(options);
    }
    let circle = UpdateJobs { dependency: Some("afterany:3".to_owned()), ..UpdateJobs::default() };
    assert_eq!(c.update(USER, "1", circle), Err(Code::CircularDependency));
}

#[test]
fn singleton_lets_go_every_record_of_an_array() {
    let mut c = Cluster::new();
    c.submit("-Jsame");
    c.submit("-Jsame -dsingleton -a1-2");
    c.act(USER, Action::Hold, "2_1").unwrap();
    c.act(USER, Action::Release, "2_1").unwrap();
    c.end("1", 0);
    assert_eq!(c.queue(), "2_1:R 2_2:R");
}

#[test]
fn a_job_that_is_requeued_after_it_was_cancelled_still_waits() {
    let mut c = Cluster::new();
    c.submit("");
    c.submit("-dafterok:1");
    c.act(USER, Action::Cancel, "2").unwrap();
    c.act(USER, Action::Requeue, "2").unwrap();
    assert_eq!(c.queue(), "1:R 2:Dependency");
    c.end("1", 0);
    assert_eq!(c.queue(), "2:R");
}

#[test]
fn an_update_just_after_a_requeue_applies_to_the_next_attempt() {
    for (update, expected) in [
        (UpdateJobs { dependency: Some("afterok:1".to_owned()), ..UpdateJobs::default() }, "Dependency"),
        (UpdateJobs { priority: Some(0), ..UpdateJobs::default() }, "job requeued in held state"),
    ] {
        let mut c = Cluster::new();
        c.submit("");
        c.submit("");
        c.act(USER, Action::Requeue, "2").unwrap();
        c.update(USER, "2", update).unwrap();
        c.end("2", 143);
        assert_eq!(c.queue(), format!("1:R 2:{expected}"));
    }
}
