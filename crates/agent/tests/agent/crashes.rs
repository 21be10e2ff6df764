//! Agents, supervisors, zygotes and controllers that die or stop.

use std::fs;

use drover_sys::processes::Process;
use drover_wire::agent::Welcome;
use drover_wire::agent::open::Purpose;
use drover_wire::agent::order::Body;
use libc::{SIGCONT, SIGKILL, SIGSTOP, SIGTERM};

use crate::rig::{NODE, Rig, exit, is_gone, key, until};

const WAITS_FOR_GO: &str = "echo $$ $PPID; until [ -e go ]; do sleep 0.02; done; exit 7";

#[tokio::test]
async fn an_agent_that_may_leave_beats_out_does_not_rest_while_one_is_unanswered() {
    let mut rig = Rig::start().await;
    let welcome = Welcome { epoch: rig.epoch, timeout_seconds: 1, spare_beats: 10_000, ..Welcome::default() };
    rig.order(Body::Welcome(welcome)).await;
    assert!(matches!(rig.accept().await.1, Purpose::Register(_)));
}

#[tokio::test]
async fn a_running_job_is_found_by_the_next_agent_and_not_started_again() {
    for signal in [SIGKILL, SIGTERM] {
        let mut rig = Rig::start().await;
        rig.launch_and_await(1, WAITS_FOR_GO).await;
        let first_output = rig.output(1);
        rig.stop_agent(signal);
        rig.start_agent().await;
        assert_eq!(rig.registration.runs, [key(1)]);
        rig.order(Body::Launch(rig.job(1, WAITS_FOR_GO))).await;
        fs::write(rig.path("go"), "").unwrap();
        assert_eq!(exit(&rig.outcome().await), (7, 0));
        assert_eq!(rig.output(1), first_output);
    }
}

#[tokio::test]
async fn an_outcome_is_kept_and_sent_again_until_it_is_forgotten() {
    let mut rig = Rig::start().await;
    rig.launch_and_await(1, WAITS_FOR_GO).await;
    rig.stop_agent(SIGKILL);
    fs::write(rig.path("go"), "").unwrap();
    until(|| rig.daemons().is_empty()).await;
    rig.start_agent().await;
    assert_eq!(exit(&rig.outcome().await), (7, 0));
    rig.welcome().await;
    assert_eq!(exit(&rig.outcome().await), (7, 0));
    rig.order(Body::Forget(key(1))).await;
    until(|| fs::read_dir(rig.dir.spool(NODE).join("runs")).unwrap().count() == 0).await;
    rig.stop_agent(SIGKILL);
    rig.start_agent().await;
    assert_eq!(rig.registration.runs, []);
}

#[tokio::test]
async fn a_marker_of_another_boot_is_discarded_and_unknown_files_are_left() {
    let mut rig = Rig::start().await;
    rig.order(Body::Launch(rig.job(1, "true"))).await;
    rig.outcome().await;
    rig.stop_agent(SIGTERM);
    let runs = rig.dir.spool(NODE).join("runs");
    let mut marker = fs::read(only_marker(&rig)).unwrap();
    let boot_id = rig.registration.boot_id.as_bytes();
    let position = marker.windows(boot_id.len()).position(|window| window == boot_id).unwrap();
    marker[position] = b'x';
    fs::write(only_marker(&rig), marker).unwrap();
    for (name, content) in [("9.run", &b"damaged"[..]), ("of-a-later-release", b"")] {
        fs::write(runs.join(name), content).unwrap();
    }
    rig.start_agent().await;
    assert_eq!(rig.registration.runs, []);
    let left: Vec<_> = fs::read_dir(runs).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(left, ["of-a-later-release"]);
}

#[tokio::test]
async fn a_job_whose_supervisor_is_killed_is_lost_and_does_not_run_on() {
    let mut rig = Rig::start().await;
    let processes = rig.launch_and_await(1, "setsid sleep 600 & echo $PPID $$ $!; wait").await;
    processes[0].signal(SIGKILL);
    assert!(rig.outcome().await.lost);
    until(|| processes.iter().all(is_gone)).await;
}

#[tokio::test]
async fn a_job_that_outlived_all_of_drover_is_ended_by_the_next_agent() {
    let mut rig = Rig::start().await;
    let processes = rig.launch_and_await(1, "setsid sleep 600 & echo $$ $!; wait").await;
    let marker = only_marker(&rig);
    until(|| drover_supervisor::Marker::read(&marker).session.is_some()).await;
    let daemons = rig.daemons();
    for signal in [SIGSTOP, SIGKILL] {
        daemons.iter().for_each(|daemon| daemon.signal(signal));
    }
    rig.stop_agent(SIGKILL);
    until(|| daemons.iter().all(is_gone)).await;
    assert!(!processes.iter().any(is_gone));
    rig.start_agent().await;
    assert!(rig.outcome().await.lost);
    until(|| processes.iter().all(is_gone)).await;
}

#[tokio::test]
async fn a_stopped_supervisor_holds_up_no_other_job() {
    let mut rig = Rig::start().await;
    let supervisor: Process = rig.launch_and_await(1, WAITS_FOR_GO).await[1];
    supervisor.signal(SIGSTOP);
    rig.terminate(1, "").await;
    assert_eq!(exit(&rig.run(rig.job(2, "true")).await), (0, 0));
    supervisor.signal(SIGCONT);
    assert_eq!(exit(&rig.outcome().await), (0, 15));
}

#[tokio::test]
async fn a_controller_of_an_older_epoch_is_dropped() {
    let mut rig = Rig::start().await;
    rig.run(rig.job(1, "true")).await;
    rig.epoch = 0;
    rig.welcome().await;
    // The agent dials again although this side keeps the connection open.
    rig.accept().await;
}

#[tokio::test]
async fn an_idle_agent_leaves_nothing_behind_and_a_second_one_does_not_start() {
    let mut rig = Rig::start().await;
    rig.run(rig.job(1, "true")).await;
    let second = rig.agent_command().output().unwrap();
    assert!(String::from_utf8_lossy(&second.stderr).contains("already running"));
    rig.stop_agent(SIGTERM);
    until(|| rig.daemons().is_empty()).await;
    assert_eq!(drover_sys::is_running(&rig.dir.pid_file(NODE)), None);
}

fn only_marker(rig: &Rig) -> std::path::PathBuf {
    let mut paths = fs::read_dir(rig.dir.spool(NODE).join("runs")).unwrap().map(|entry| entry.unwrap().path());
    paths.find(|path| path.extension().is_some_and(|extension| extension == "run")).unwrap()
}
