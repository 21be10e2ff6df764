//! Steps within a job.

use drover_model::{Code, Exit, JobState, LaunchFailure};
use drover_wire::agent::Outcome;
use drover_wire::command::{Act, Action, UpdateJobs, progress};

use super::cluster::{Cluster, USER};
use super::srun::{exited, step};
use crate::{Command, Route, Subject};

#[test]
fn a_step_ends_as_its_tasks_did() {
    let failure = Some(LaunchFailure { node: "n1".into(), stage: "open a file".into(), ..LaunchFailure::default() });
    for (outcome, state, exit) in [
        (exited(0, 0), JobState::Completed, "0:0"),
        (exited(7, 0), JobState::Failed, "7:0"),
        (exited(0, 10), JobState::Cancelled, "0:10"),
        (Outcome { out_of_memory: true, ..exited(0, 9) }, JobState::OutOfMemory, "0:125"),
        (Outcome { failure, ..exited(0, 0) }, JobState::Failed, "0:53"),
        (Outcome { abandoned: true, ..exited(0, 0) }, JobState::Cancelled, "0:9"),
        (Outcome { lost: true, ..exited(0, 0) }, JobState::NodeFail, "0:9"),
    ] {
        let mut c = Cluster::new();
        let job = c.submit("-N2");
        c.srun(job, "-N2").unwrap();
        let is_explained = outcome.failure.is_some() || outcome.lost;
        c.end_step("1.0", outcome);
        let step = c.steps.values().next().unwrap().step();
        assert_eq!((step.state(), step.exit.unwrap().to_string().as_str()), (state, exit));
        assert_eq!(c.records[&(job, 0)].status.derived_exit.unwrap_or_default(), step.exit.unwrap());
        assert_eq!(c.queue(), "1:R");
        assert_eq!(
            c.view.why(&c.unfinished(), &Default::default(), c.now).concat().contains("Step 1.0 failed: n1"),
            is_explained
        );
    }
}

#[test]
fn steps_wait_in_order_and_a_smaller_one_may_pass() {
    let mut c = Cluster::new();
    let job = c.salloc("-wn1 -n3");
    for options in ["-n2 --exact", "-n2 --exact", "-n2 --exact", "-n1 --exact"] {
        c.srun(job, options).unwrap();
    }
    assert_eq!(c.step_states(), "1.0:R 1.1:PD 1.2:PD 1.3:R");
    assert!(c.view.why(&c.unfinished(), &Default::default(), c.now).concat().contains("Step 1.1 waits"));
    c.end_step("1.0", exited(0, 0));
    assert_eq!(c.step_states(), "1.0:CD 1.1:R 1.2:PD 1.3:R");
}

#[test]
fn a_refusal_uses_no_number() {
    let mut c = Cluster::with("MaxStepCount=2");
    let job = c.salloc("-wn1 -n2");
    assert_eq!(c.srun(job, ""), Ok(0));
    assert_eq!(c.srun(job, "--immediate=1"), Err(Code::NodesBusy));
    assert_eq!(c.srun(job, "-n9"), Err(Code::InvalidCpuCount));
    assert_eq!(c.srun(job, "--overlap --resv-ports"), Err(Code::InvalidPorts));
    assert_eq!(c.ask(0, &[], step(job, "--overlap")), Err(Code::AccessDenied));
    assert_eq!(c.srun(job, "--immediate=5"), Ok(1));
    assert_eq!(c.srun(job, "--overlap"), Err(Code::StepLimit));
    c.wait(5);
    assert_eq!(c.step_states(), "1.0:R 1.1:F");
}

#[test]
fn a_job_is_completing_until_its_steps_are_gone() {
    let mut c = Cluster::new();
    let job = c.submit("-N2");
    c.srun(job, "-N2").unwrap();
    c.srun(job, "-N2").unwrap();
    c.end("1", 0);
    assert_eq!(
        (c.queue(), c.step_states(), c.orders()),
        ("1:CG".into(), "1.0:R 1.1:CA".into(), "n1:term n2:term".into())
    );
    assert_eq!(c.srun(job, ""), Err(Code::AlreadyCompleting));
    c.end_step("1.0", exited(0, 15));
    assert_eq!(
        (c.queue(), c.step_states(), c.history(job)),
        (String::new(), "1.0:CA 1.1:CA".into(), vec!["COMPLETED"])
    );
}

#[test]
fn signals_reach_the_steps_that_they_name() {
    let mut c = Cluster::new();
    let job = c.submit("-N2");
    c.srun(job, "-N1 -wn1").unwrap();
    c.srun(job, "-N1 -wn2").unwrap();
    for (name, signal, orders) in [("1", 10, "n1:10 n2:10"), ("1.1", 12, "n2:12"), ("1.0", 9, "n1:kill")] {
        let filter = Some(drover_model::JobFilter::of(vec![name.parse().unwrap()]));
        let act = Act { action: Action::Signal.into(), filter, signal, ..Act::default() };
        c.ask(USER, &[], Command::Act(Box::new(act))).unwrap();
        assert_eq!(c.orders(), orders);
    }
    assert_eq!(c.act(USER, Action::Cancel, "1.7"), Err(Code::InvalidJobId));
    assert_eq!(c.act(USER + 1, Action::Cancel, "1.1"), Err(Code::AccessDenied));
}

#[test]
fn a_steps_limit_can_be_changed_and_does_not_run_while_it_is_suspended() {
    let mut c = Cluster::new();
    let job = c.submit("-wn1");
    c.srun(job, "-t1").unwrap();
    c.update(USER, "1.0", UpdateJobs { time_limit_change: Some(1), ..UpdateJobs::default() }).unwrap();
    c.act(0, Action::Suspend, "1").unwrap();
    c.wait(500);
    c.act(0, Action::Resume, "1").unwrap();
    c.wait(119);
    assert_eq!(c.orders(), "n1:suspend n1:resume");
    c.wait(1);
    assert_eq!(c.orders(), "n1:term");
    c.end_step("1.0", exited(0, 15));
    assert_eq!((c.step_states(), c.queue()), ("1.0:TO".into(), "1:R".into()));
}

#[test]
fn ports_are_not_given_twice_on_a_node() {
    let mut c = Cluster::with("MpiParams=ports=12000-12002");
    for options in ["-wn1", "-wn1", "-wn2"] {
        let job = c.salloc(options);
        c.srun(job, "--resv-ports").unwrap();
    }
    assert_eq!(c.step_states(), "1.0:R 2.0:PD 3.0:R");
    c.end_step("1.0", exited(0, 0));
    assert!(c.steps.values().all(|record| record.step().ports == "12000-12001"));
}

#[test]
fn steps_outlive_a_restart_of_the_controller() {
    let mut c = Cluster::new();
    let job = c.submit("-wn1");
    c.srun(job, "").unwrap();
    c.srun(job, "").unwrap();
    c.crash();
    c.end_step("1.0", exited(3, 0));
    c.connect("n1");
    c.commit();
    assert_eq!(c.step_states(), "1.0:F 1.1:R");
    assert_eq!(c.records[&(job, 0)].status.derived_exit, Some(Exit { code: 3, signal: 0 }));
}

#[test]
fn a_step_avoids_a_silent_node_or_fails_soon() {
    let mut c = Cluster::new();
    let job = c.salloc("-N2");
    c.disconnect("n1");
    c.srun(job, "-N1 --overlap").unwrap();
    c.srun(job, "-N2 --overlap").unwrap();
    assert_eq!((c.step_states().as_str(), c.open_grants()[0].0), ("1.0:R 1.1:PD", "n2"));
    c.wait(15);
    assert_eq!(c.step_states(), "1.0:R 1.1:F");
    assert_eq!(c.srun(job, "-N2 --overlap"), Err(Code::NodeUnable));
}

#[test]
fn only_what_asked_to_survives_a_lost_node() {
    let mut c = Cluster::new();
    let job = c.salloc("-N2 --no-kill");
    c.srun(job, "-N2 --overlap").unwrap();
    c.srun(job, "-N2 --overlap --no-kill").unwrap();
    c.disconnect("n1");
    c.wait(100);
    assert_eq!(c.orders(), "n2:kill");
    c.end_step("1.0", exited(0, 9));
    c.end_step("1.1", exited(0, 0));
    assert_eq!((c.step_states(), c.queue()), ("1.0:NF 1.1:CD".into(), "1:R".into()));
}

#[test]
fn a_step_whose_srun_is_gone_is_ended() {
    let mut c = Cluster::new();
    let job = c.submit("-wn1");
    c.srun(job, "").unwrap();
    c.srun(job, "").unwrap();
    [1, 0].into_iter().for_each(|step| c.desert(Subject { job, step: Some(step) }, Route::Direct));
    assert_eq!((c.step_states(), c.orders()), ("1.0:R 1.1:CA".into(), "n1:kill".into()));
}

#[test]
fn processes_that_will_not_die_drain_their_node() {
    let mut c = Cluster::new();
    let job = c.salloc("-wn2");
    c.srun(job, "").unwrap();
    c.act(USER, Action::Cancel, "1").unwrap();
    c.wait(65);
    assert_eq!((c.step_states(), c.queue()), ("1.0:CA".into(), String::new()));
    assert!(c.view.nodes(c.now).nth(1).unwrap().record.unwrap().drain);
}

#[test]
fn the_parts_of_a_step_in_a_plain_job_get_nodes_of_their_own() {
    let mut c = Cluster::new();
    let job = c.salloc("-N2 -n4");
    assert!(c.srun(job, "-N2 : -N1").is_err());
    c.srun(job, "-N1 -n1 : -N1 -n1").unwrap();
    let Some(progress::Body::Granted(granted)) =
        c.view.progress(Subject { job, step: Some(0) }, &Default::default(), c.now)
    else {
        panic!()
    };
    let nodes: Vec<_> = granted.parts.iter().map(|part| part.layout.as_ref().unwrap().hostlist()).collect();
    assert_eq!((nodes.join(" "), c.step_states()), ("n1 n2".into(), "1.0:R".into()));
}
