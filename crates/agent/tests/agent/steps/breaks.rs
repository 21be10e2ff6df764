//! What becomes of a step when something around it dies.

use drover_sys::processes::Process;
use drover_wire::agent::order;
use drover_wire::stream::Resume;
use drover_wire::stream::open::Purpose;

use super::client::{TOKEN, admitted, key, open};
use crate::rig::{Rig, exit, is_gone, until};

#[tokio::test]
async fn a_step_ends_with_its_command() {
    let mut rig = Rig::start().await;
    let mut client = rig.start_step(0, rig.tasks(2, "trap '' TERM; echo up; sleep 600")).await;
    client.see(1, "up");
    drop(client);
    let outcome = rig.outcome().await;
    assert_eq!((exit(&outcome), outcome.abandoned), ((0, 9), true));
}

#[tokio::test]
async fn a_step_outlives_its_agent_and_its_controller() {
    let mut rig = Rig::start().await;
    let mut client = rig.start_step(0, rig.tasks(1, "cat; exit 4")).await;
    rig.stop_agent(libc::SIGKILL);
    client.type_in(b"alone\n", false);
    client.see(0, "alone");
    rig.start_agent().await;
    assert_eq!(rig.registration.runs, [key(0)]);
    client.type_in(b"", true);
    client.finish();
    assert_eq!(exit(&rig.outcome().await), (4, 0));
}

#[tokio::test]
async fn a_command_learns_that_its_supervisor_was_killed() {
    for with_zygote in [false, true] {
        let mut rig = Rig::start().await;
        let mut client = rig.start_step(0, rig.tasks(2, "echo up; exec sleep 600")).await;
        client.type_in(b"", true);
        [0, 1].into_iter().for_each(|task| client.see(task, "up"));
        let tasks: Vec<Process> = client.pids.iter().map(|&pid| Process::find(pid).unwrap()).collect();
        let supervisor = Process::find(tasks[0].parent).unwrap();
        if with_zygote {
            rig.stop_agent(libc::SIGKILL);
            Process::find(supervisor.parent).unwrap().signal(libc::SIGKILL);
        }
        supervisor.signal(libc::SIGKILL);
        if with_zygote {
            until(|| is_gone(&supervisor)).await;
            rig.start_agent().await;
        }
        let outcome = rig.outcome().await;
        assert!(outcome.lost && tasks.iter().all(is_gone));
        rig.order(order::Body::Forget(key(0))).await;
        client.socket = admitted(rig.knock(open(0, Purpose::Resume(Resume { token: TOKEN.to_vec() })))).unwrap();
        client.channel.reconnect();
        assert_eq!(client.finish().failure.unwrap().cause, "Its supervisor was killed");
    }
}
