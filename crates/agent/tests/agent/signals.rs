//! Signals, suspension and cancellation, and that no process outlives its run.

use std::fs;
use std::process::Command;

use drover_sys::processes::Process;
use drover_wire::agent::order::Body;
use drover_wire::agent::{Launch, Notify, Signal};

use crate::rig::{Rig, exit, is_gone, key, until};

/// Starts an orphan in a session of its own, and prints its id and the script's.
const WITH_ESCAPEE: &str = "echo $(setsid sh -c 'echo $$; exec sleep 600 >&-' &) $$";

#[tokio::test]
async fn what_a_script_leaves_behind_is_gone_before_its_end_is_reported() {
    let mut rig = Rig::start().await;
    rig.run(rig.job(1, WITH_ESCAPEE)).await;
    let escapee = rig.output(1).split(' ').next().unwrap().parse().unwrap();
    assert_eq!(Process::find(escapee), None);
}

#[tokio::test]
async fn the_reason_is_written_before_term_and_kill_follows() {
    let mut rig = Rig::start().await;
    let script = format!("exec 2>/dev/null; trap 'echo TERM' TERM; {WITH_ESCAPEE}; while :; do sleep 1 & wait; done");
    let processes = rig.launch_and_await(1, &script).await;
    rig.terminate(1, "DUE TO TIME LIMIT").await;
    rig.terminate(1, "AGAIN").await;
    assert_eq!(exit(&rig.outcome().await), (0, 9));
    assert!(processes.iter().all(is_gone));
    let output = rig.output(1);
    assert!(output.contains("] error: *** JOB 1 ON n1 CANCELLED AT "), "{output}");
    assert!(output.ends_with(" DUE TO TIME LIMIT ***\nTERM\n") && !output.contains("AGAIN"), "{output}");
}

#[tokio::test]
async fn a_job_that_is_stuck_opening_its_output_can_be_cancelled() {
    let mut rig = Rig::start().await;
    let fifo = rig.path("fifo").display().to_string();
    assert!(Command::new("mkfifo").arg(&fifo).status().unwrap().success());
    rig.order(Body::Launch(Launch { stdout: fifo.clone(), stderr: fifo, ..rig.job(1, "true") })).await;
    // The agent, the zygote, the supervisor, and the child that has not yet become the script.
    until(|| rig.daemons().len() == 4).await;
    rig.terminate(1, "").await;
    assert_eq!(exit(&rig.outcome().await), (0, 15));
}

#[tokio::test]
async fn a_signal_reaches_descendants_only_when_asked() {
    let mut rig = Rig::start().await;
    let script = format!("trap 'echo got' USR1; {WITH_ESCAPEE}; while :; do sleep 1 & wait; done");
    let escapee = rig.launch_and_await(1, &script).await[0];
    let signal = |descendants| Body::Signal(Signal { key: Some(key(1)), signal: libc::SIGUSR1 as u32, descendants });
    rig.order(signal(false)).await;
    until(|| rig.output(1).contains("got")).await;
    assert!(!is_gone(&escapee));
    rig.order(signal(true)).await;
    until(|| is_gone(&escapee)).await;
}

#[tokio::test]
async fn suspension_stops_every_process_and_does_not_stop_a_cancel() {
    let mut rig = Rig::start().await;
    let is_stopped =
        |process: &Process| fs::read_to_string(format!("/proc/{}/stat", process.pid)).unwrap().contains(") T");
    for (job, preamble) in [(1, ":"), (2, "trap 'echo warned' TSTP")] {
        let script = format!("{preamble}; {WITH_ESCAPEE}; while :; do sleep 1 & wait; done");
        let processes = rig.launch_and_await(job, &script).await;
        for (order, stopped) in [(Body::Suspend as fn(_) -> _, true), (Body::Resume, false), (Body::Suspend, true)] {
            rig.order(order(key(job))).await;
            until(|| processes.iter().all(|process| is_stopped(process) == stopped)).await;
        }
        rig.terminate(job, "").await;
        assert_eq!(exit(&rig.outcome().await), (0, 15));
    }
    assert!(rig.output(2).contains("warned"));
}

#[tokio::test]
async fn a_notice_goes_to_standard_error() {
    let mut rig = Rig::start().await;
    rig.launch_and_await(1, "echo $$; exec sleep 600").await;
    rig.order(Body::Notify(Notify { key: Some(key(1)), message: "save your work".into() })).await;
    until(|| rig.output(1).ends_with("] error: save your work\n")).await;
}
