//! Jobs without a script, heterogeneous jobs, and nodes that cannot do everything.

use drover_model::{Ability, Code, Inability, JobKind, LaunchFailure, SelfTest};
use drover_wire::agent::{Outcome, Report, report};
use drover_wire::command::{Action, NodeChange, UpdateJobs, UpdateNodes, progress};

use super::cluster::{Cluster, SITE, USER};
use super::srun::{allocation, exited, relinquish};
use crate::{Command, Event, Route, Subject};

#[test]
fn a_job_that_srun_made_ends_as_its_step_did() {
    for (outcome, state) in [
        (exited(0, 0), "COMPLETED"),
        (exited(3, 0), "FAILED"),
        (exited(0, 11), "FAILED"),
        (Outcome { out_of_memory: true, ..exited(0, 9) }, "OUT_OF_MEMORY"),
        (Outcome { abandoned: true, ..exited(0, 9) }, "CANCELLED"),
    ] {
        let mut c = Cluster::new();
        c.create(allocation(JobKind::OneStep, "-N2")).unwrap();
        assert_eq!((c.step_states().as_str(), c.alive().len()), ("1.0:R", 0));
        c.end_step("1.0", outcome);
        assert_eq!((c.queue(), c.history(1)), (String::new(), vec![state]));
    }
}

#[test]
fn salloc_gives_its_job_its_exit_code_and_cannot_requeue_it() {
    let mut c = Cluster::new();
    let job = c.salloc("");
    assert_eq!(c.act(USER, Action::Requeue, "1"), Err(Code::BatchOnly));
    assert_eq!(c.ask(USER + 1, &[], relinquish(job, 0)), Err(Code::AccessDenied));
    c.ask(USER, &[], relinquish(job, 6)).unwrap();
    assert_eq!((c.history(job), c.records[&(job, 0)].status.exit.unwrap().code), (vec!["FAILED"], 6));
}

#[test]
fn immediate_gives_up_on_time() {
    let mut c = Cluster::new();
    c.salloc("-wn1 --exclusive --immediate=1");
    c.salloc("-wn1 --immediate=1");
    c.salloc("-wn1 --immediate=5");
    assert_eq!(c.queue(), "1:R 3:Resources");
    c.wait(5);
    assert_eq!(c.queue(), "1:R");
}

#[test]
fn an_attendant_has_a_grace_unless_it_is_known_to_be_gone() {
    let through = |node: &str| Route::Agent(node.to_owned());
    for (why, route, lasts) in [
        ("the controller's own socket", Route::Direct, 0),
        ("an agent that is still there", through("n1"), 2),
        ("an agent that has gone too", through("n2"), 120),
    ] {
        let mut c = Cluster::new();
        let job = c.salloc("-wn1");
        c.wait(10);
        c.disconnect("n2");
        c.desert(Subject { job, step: None }, route);
        if lasts > 0 {
            c.wait(lasts - 1);
            assert_eq!(c.queue(), "1:R", "{why}");
            c.wait(1);
        }
        assert_eq!(c.history(job), ["CANCELLED"], "{why}");
    }
}

#[test]
fn after_a_restart_only_jobs_that_nobody_came_back_for_are_ended() {
    let mut c = Cluster::new();
    for kind in [JobKind::Attended, JobKind::Attended, JobKind::Unattended, JobKind::OneStep] {
        c.create(allocation(kind, "-wn1")).unwrap();
    }
    c.crash();
    c.connect("n1");
    c.handle(Event::Attended { subject: Subject { job: 1, step: None }, attendant: 1 });
    c.wait(300);
    assert_eq!(c.queue(), "1:R 3:R 4:R");
}

#[test]
fn work_avoids_a_node_that_cannot_do_it() {
    let mut c = Cluster::new();
    let failure = LaunchFailure { node: "n1".into(), stage: "open a terminal".into(), ..LaunchFailure::default() };
    let inability = Inability { ability: Ability::Terminal.into(), failure: Some(failure) };
    let report = |c: &mut Cluster, inabilities| {
        let report = Report { body: Some(report::Body::SelfTest(SelfTest { inabilities })) };
        c.handle(Event::NodeReported { node: "n1".into(), session: 1, report });
        c.commit();
    };
    report(&mut c, vec![inability]);
    assert!(c.view.doctor(c.now).iter().any(|it| it.is_problem && it.text.contains("n1 cannot open a terminal")));
    assert_eq!(c.create(allocation(JobKind::OneStep, "--pty -wn1")), Err(Code::NodeUnable));
    c.create(allocation(JobKind::OneStep, "--pty")).unwrap();
    let job = c.salloc("-N2");
    assert_eq!(c.srun(job, "--pty -N1 -wn1"), Err(Code::NodeUnable));
    c.srun(job, "--pty -N1").unwrap();
    assert_eq!(c.open_grants().iter().map(|(node, _)| *node).collect::<Vec<_>>(), ["n2", "n2"]);
    report(&mut c, Vec::new());
    c.create(allocation(JobKind::OneStep, "--pty -wn1")).unwrap();
}

#[test]
fn components_start_together_and_end_with_their_leader() {
    let mut c = Cluster::new();
    assert_eq!(c.create(allocation(JobKind::Batch, "-wn1 -c3 : -wn1 -c3")), Err(Code::NodeConfiguration));
    c.submit("-wn2 --exclusive");
    c.create(allocation(JobKind::Batch, "-n1 : -wn2 -n2")).unwrap();
    assert_eq!(c.queue(), "1:R 2+0:Resources 2+1:Priority");
    c.end("1", 0);
    assert_eq!((c.queue(), c.alive()), ("2+0:R 2+1:R".into(), vec![(2, 0)]));
    assert_eq!((c.srun(3, "--overlap"), c.srun(2, "-n1 : -n2")), (Ok(0), Ok(1)));
    c.act(USER, Action::Requeue, "2").unwrap();
    c.end("2+0", 1);
    ["3.0", "2.1", "3.1"].into_iter().for_each(|step| c.end_step(step, exited(0, 15)));
    assert_eq!(c.alive(), [(2, 1)]);
    c.end("2+0", 0);
    assert_eq!([c.history(2), c.history(3)], [["REQUEUED", "COMPLETED"]; 2]);
}

#[test]
fn one_component_can_be_cancelled_only_once_they_run() {
    for (options, left) in [("-n1 : -n1", "1+0:R"), ("--hold : -n1", "")] {
        let mut c = Cluster::new();
        c.salloc(options);
        c.act(USER, Action::Cancel, "1+1").unwrap();
        assert_eq!(c.queue(), left);
    }
}

#[test]
fn salloc_learns_of_every_component_and_of_the_launchers() {
    let mut c = Cluster::new();
    let job = c.salloc("-wn1 : -wn2 -n2");
    let Some(progress::Body::Granted(granted)) =
        c.view.progress(Subject { job, step: None }, &Default::default(), c.now)
    else {
        panic!()
    };
    for entry in ["SLURM_HET_SIZE=2", "SLURM_JOB_ID=1", "SLURM_NTASKS_HET_GROUP_1=2", "HYDRA_BOOTSTRAP=slurm"] {
        assert!(granted.variables.iter().any(|it| it == entry), "{entry}");
    }
    assert!(!granted.variables.iter().any(|it| it.starts_with("SLURMD_NODENAME")));
}

#[test]
fn components_that_lack_licences_keep_nobody_waiting() {
    let mut c = Cluster::new();
    assert_eq!(c.create(allocation(JobKind::Batch, "-Lmatlab : -Lmatlab:2")), Err(Code::InvalidLicense));
    c.submit("-wn1 -Lmatlab");
    c.create(allocation(JobKind::Batch, "-Lmatlab : -Lmatlab")).unwrap();
    c.submit("");
    assert_eq!(c.queue(), "1:R 2+0:Licenses 2+1:Licenses 4:R");
}

#[test]
fn a_component_keeps_its_name_when_its_leader_is_forgotten() {
    let mut c = Cluster::new();
    c.create(allocation(JobKind::OneStep, "-wn1 : -wn2")).unwrap();
    let (node, key) = c.open_grants()[0];
    c.exit_grant(node, key, exited(0, 0));
    c.wait(700);
    assert_eq!((c.queue().as_str(), c.view.find(&"1".parse().unwrap()).len()), ("1+1:R", 1));
    assert_eq!(c.act(USER, Action::Cancel, "1+1"), Ok(()));
}

#[test]
fn a_component_remembers_the_node_that_it_went_on_without() {
    let mut c = Cluster::new();
    c.create(allocation(JobKind::Batch, "-wn1 : -N2 --no-kill")).unwrap();
    let down = UpdateNodes { nodes: "n2".into(), reason: Some("hot".into()), ..UpdateNodes::default() };
    c.ask(0, &[], Command::UpdateNodes(UpdateNodes { change: NodeChange::Down.into(), ..down })).unwrap();
    c.end("1+0", 0);
    let status = &c.records[&(2, 0)].status;
    assert_eq!((status.state().name(), status.failed_node.as_str()), ("COMPLETED", "n2"));
}

#[test]
fn components_that_no_longer_fit_together_say_so_and_hold_nobody_up() {
    let mut c = Cluster::new();
    c.submit("-wn1");
    c.create(allocation(JobKind::Batch, "-wn1 -c2 : -wn1 -c2")).unwrap();
    let larger = UpdateJobs { cpus_per_task: Some(3), ..UpdateJobs::default() };
    assert_eq!(c.update(USER, "3", larger), Err(Code::NodeConfiguration));
    let smaller = drover_config::Config::parse(&SITE.replace("CPUs=4", "CPUs=3")).unwrap();
    c.ask(0, &[], Command::Reconfigure(smaller.into())).unwrap();
    c.submit("-wn1");
    assert_eq!(c.queue(), "1:R 2+0:BadConstraints 2+1:BadConstraints 4:R");
}
