//! What tasks get, and what comes back from them.

use std::fs;

use drover_model::ResourceLimit;
use drover_sys::processes::Process;
use drover_wire::agent::{Terminate, order};
use drover_wire::channel::{CHUNK_BYTES, WINDOW_BYTES};
use drover_wire::stream::frame::Body;
use drover_wire::stream::open::Purpose;
use drover_wire::stream::{self, Launch, TargetKind, Terminal, WindowSize};

use super::client::{Client, admitted, key, open, target};
use crate::rig::{Rig, exit, is_gone};

#[tokio::test]
async fn each_task_has_its_own_streams_variables_and_exit() {
    let mut rig = Rig::start().await;
    let script = "echo $TASK $(umask) $(ulimit -n) $(($SLURM_TASK_PID == $$)) $(ls /proc/self/fd); cat >&2; exit $TASK";
    let limits = vec![ResourceLimit { name: "NOFILE".to_owned(), soft: Some(99) }];
    let mut client = rig.start_step(0, Launch { limits, umask: 0o027, ..rig.tasks(3, script) }).await;
    client.type_in(b"no newline", true);
    client.finish();
    for task in 0..3 {
        assert_eq!(client.stdout(task), format!("{task} 0027 99 1 0 1 2 3\n"));
        assert_eq!((&*client.text(task, true), client.exit(task)), ("no newline", (task, 0)));
    }
    assert_eq!(exit(&rig.outcome().await), (2, 0));
}

#[tokio::test]
async fn a_stream_may_come_before_its_grant() {
    let mut rig = Rig::start().await;
    let early = rig.knock(open(1, Purpose::Launch(rig.tasks(1, "echo ran"))));
    rig.run_step(0, rig.tasks(1, "true")).await;
    rig.order(order::Body::Grant(rig.grant(1, 1))).await;
    Client::new(admitted(early).unwrap()).see(0, "ran");
}

#[tokio::test]
async fn input_larger_than_the_window_reaches_each_task_that_reads_it() {
    let mut rig = Rig::start().await;
    let mut client = rig.start_step(0, rig.tasks(3, "[ $TASK = 1 ] || wc -c")).await;
    for _ in 0..3 * WINDOW_BYTES / CHUNK_BYTES {
        client.read_until(|client| client.channel.room() >= CHUNK_BYTES);
        client.type_in(&[7; CHUNK_BYTES], false);
    }
    client.type_in(b"", true);
    client.finish();
    assert_eq!([0, 1, 2].map(|task| client.stdout(task)), ["3145728\n", "", "3145728\n"]);
}

#[tokio::test]
async fn a_slow_reader_slows_its_task_and_can_still_signal_it() {
    let mut rig = Rig::start().await;
    let mut client = rig.start_step(0, rig.tasks(1, "head -c 9000000 /dev/zero; touch done")).await;
    let mut bytes = 0;
    while bytes <= WINDOW_BYTES - CHUNK_BYTES {
        bytes += if let Some(Body::Output(output)) = client.poll() { output.data.len() } else { 0 };
    }
    client.send(Body::Signal(libc::SIGUSR1.unsigned_abs()));
    let exited = std::iter::repeat_with(|| client.poll()).flatten().next();
    assert!(matches!(exited, Some(Body::Exited(exited)) if exited.exit.unwrap().signal == 10));
    assert!(!rig.path("done").exists());
    client.channel.consume(bytes);
    client.finish();
}

#[tokio::test]
async fn a_thousand_tasks_deliver_everything_in_bounded_memory() {
    const BYTES: usize = 200_000;
    let mut rig = Rig::start().await;
    let mut client = rig.start_step(0, rig.tasks(1000, &format!("exec head -c {BYTES} /dev/zero"))).await;
    let mut counts = vec![0; 1000];
    loop {
        match client.poll() {
            Some(Body::Output(output)) => {
                client.channel.consume(output.data.len());
                counts[output.task as usize] += output.data.len();
            }
            Some(Body::Finished(finished)) => break assert_eq!(finished.failure, None),
            _ => {}
        }
    }
    assert_eq!(counts, [BYTES; 1000]);
    for daemon in rig.daemons() {
        let status = fs::read_to_string(format!("/proc/{}/status", daemon.pid)).unwrap();
        let peak = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap();
        assert!(peak.parse::<u64>().unwrap() < 50 << 10, "{peak} KiB");
    }
}

#[tokio::test]
async fn a_shared_file_is_emptied_once_and_labelled_if_asked() {
    let mut rig = Rig::start().await;
    for (step, label, append, expected) in
        [(0, "", false, "a b a b"), (1, "x:", false, "x:a x:b x:a x:b"), (2, "", true, "old a b a b")]
    {
        fs::write(rig.path("all"), "old\n").unwrap();
        let mut launch = Launch { append, ..rig.tasks(2, "echo a; echo b >&2") };
        for task in &mut launch.tasks {
            (task.stdout, task.stderr) = (rig.file("all", label), rig.file("all", label));
        }
        rig.run_step(step, launch).await;
        let sorted = |text: &str| {
            let mut words: Vec<String> = text.split_whitespace().map(str::to_owned).collect();
            words.sort();
            words
        };
        assert_eq!(sorted(&fs::read_to_string(rig.path("all")).unwrap()), sorted(expected));
    }
}

#[tokio::test]
async fn a_terminal_controls_its_task_and_follows_the_window() {
    let mut rig = Rig::start().await;
    let script = "stty size >/dev/tty; read line; stty size; exec sleep 600";
    let terminal = Some(Terminal { size: Some(WindowSize { rows: 24, columns: 80 }) });
    let mut launch = Launch { terminal, ..rig.tasks(1, script) };
    let task = &mut launch.tasks[0];
    [task.stdin, task.stdout, task.stderr] = [TargetKind::Terminal; 3].map(target);
    let mut client = rig.start_step(0, launch).await;
    client.see(0, "24 80\r\n");
    client.send(Body::Resize(WindowSize { rows: 50, columns: 132 }));
    client.type_in(b"\r", false);
    client.see(0, "50 132\r\n");
    client.type_in(b"\x03", false);
    client.finish();
    assert_eq!(client.exit(0), (0, 2));
}

#[tokio::test]
async fn unbuffered_output_is_a_terminal_that_changes_nothing() {
    let mut rig = Rig::start().await;
    let mut launch = rig.tasks(1, "test -t 1 && printf 'a\\tb\\n'");
    launch.tasks[0].stdout = target(TargetKind::Unbuffered);
    assert_eq!(rig.run_step(0, launch).await.0.stdout(0), "a\tb\n");
}

#[tokio::test]
async fn what_tasks_leave_behind_is_killed() {
    let mut rig = Rig::start().await;
    let (client, _) = rig.run_step(0, rig.tasks(1, "setsid sleep 600 & echo $!")).await;
    assert!(Process::find(client.stdout(0).trim().parse().unwrap()).is_none_or(|left| is_gone(&left)));
}

#[tokio::test]
async fn hooks_wrap_a_task_and_its_epilog_outlives_a_kill() {
    let mut rig = Rig::start().await;
    let task_prolog = rig.script("prolog", "echo export PATH=$PWD/bin; echo unset TASK; echo print $SLURM_TASK_PID");
    let task_epilog = rig.script("epilog", "sleep 1.5; echo $TASK $SLURM_SCRIPT_CONTEXT >after");
    fs::create_dir(rig.path("bin")).unwrap();
    rig.script("bin/found", "echo $$ ${TASK-gone}; read line");
    let launch = Launch { task_prolog, task_epilog, arguments: vec!["found".into()], ..rig.tasks(1, "") };
    let mut client = rig.start_step(0, launch).await;
    client.see(0, "gone");
    assert_eq!(client.stdout(0), format!("{0}\n{0} gone\n", client.pids[0]));
    client.send(Body::Terminate(stream::Terminate { immediately: true }));
    client.finish();
    assert_eq!((client.exit(0), &*fs::read_to_string(rig.path("after")).unwrap()), ((0, 9), "0 epilog_task\n"));
}

#[tokio::test]
async fn a_cancelled_step_says_so() {
    let mut rig = Rig::start().await;
    let mut client = rig.start_step(3, rig.tasks(2, "exec sleep 600")).await;
    rig.order(order::Body::Terminate(Terminate { key: Some(key(3)), ..Terminate::default() })).await;
    client.finish();
    assert!(client.notes.contains("*** STEP 1.3 ON n1 CANCELLED AT"), "{}", client.notes);
    assert_eq!([client.exit(0), client.exit(1), exit(&rig.outcome().await)], [(0, 15); 3]);
}
