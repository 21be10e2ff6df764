//! A fault at each stage of a launch reaches both the waiting command and the controller.

use std::fs;
use std::process::Command;

use drover_model::{Ability, Code, Identity, ResourceLimit};
use drover_wire::agent::{Grant, order};
use drover_wire::stream::open::Purpose;
use drover_wire::stream::{Launch, TargetKind};

use super::client::{Client, target};
use crate::rig::{Rig, exit};
use crate::users::has_root;

#[tokio::test]
async fn each_stage_of_a_task_names_itself() {
    let mut rig = Rig::start().await;
    fs::write(rig.path("plain"), "").unwrap();
    fs::write(rig.path("headless"), "echo").unwrap();
    fs::set_permissions(rig.path("headless"), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let failing = rig.script("failing", "exit 3");
    let program = |name: &str| Launch { arguments: vec![name.into()], ..rig.tasks(1, "") };
    let with = |edit: &dyn Fn(&mut drover_wire::stream::Task)| {
        let mut launch = rig.tasks(1, "echo text");
        edit(&mut launch.tasks[0]);
        launch
    };
    let full = Some(drover_wire::stream::Target { path: "/dev/full".into(), ..rig.file("", "0: ").unwrap() });
    let cases = [
        (program("no-such-program"), 2, "run the program no-such-program: No such file"),
        (program("plain"), 13, "run the program plain: Permission denied"),
        (program("./headless"), 8, "run the program ./headless: Exec format error"),
        (program("a\0b"), 1, "prepare the job"),
        (with(&|task| task.stdout = rig.file("plain/out", "")), 1, "plain/out: Not a directory"),
        (with(&|task| task.stdout = rig.file("plain/out", "0: ")), 1, "plain/out: Not a directory"),
        (with(&|task| task.stdout = full.clone()), 1, "write the file /dev/full: No space left"),
        (with(&|task| task.stderr = rig.file("plain/err", "")), 1, "open the error file"),
        (with(&|task| task.stdin = rig.file("missing", "")), 1, "open the input file"),
        (Launch { task_prolog: failing, ..program("true") }, 1, "failing: It ended with exit status: 3"),
        (Launch { task_prolog: "/missing".into(), ..program("true") }, 1, "task prolog /missing: No such file"),
    ];
    for (step, (launch, code, words)) in (0..).zip(cases) {
        let (client, outcome) = rig.run_step(step, launch).await;
        let failure = client.finished.unwrap().failure.unwrap();
        assert!(failure.to_string().starts_with("n1 could not") && failure.to_string().contains(words), "{failure}");
        assert_eq!((exit(&outcome), outcome.failure, outcome.node_at_fault), ((code, 0), Some(failure), false));
    }
}

#[tokio::test]
async fn what_a_task_can_do_without_is_only_reported() {
    let mut rig = Rig::start_with(|agent| wrap(agent, "ulimit -n 200")).await;
    let limits = vec![ResourceLimit { name: "NOFILE".to_owned(), soft: None }];
    let launch = Launch { work_dir: "/missing".into(), limits, limits_chosen: true, ..rig.tasks(1, "pwd") };
    let (client, outcome) = rig.run_step(0, launch).await;
    assert_eq!((&*client.stdout(0), exit(&outcome)), ("/tmp\n", (0, 0)));
    assert!(["RLIMIT_NOFILE", "/missing': No such file"].iter().all(|words| client.text(0, true).contains(words)));
}

#[tokio::test]
async fn a_task_that_is_stuck_on_its_file_is_named() {
    let mut rig = Rig::start().await;
    assert!(Command::new("mkfifo").arg(rig.path("fifo")).status().unwrap().success());
    let mut launch = rig.tasks(2, "true");
    launch.tasks[1].stdout = rig.file("fifo", "");
    let mut client = rig.start_step(0, launch).await;
    client.read_until(|client| client.notes.contains("on n1, task 1 is still opening its files"));
    drop(client);
    assert!(rig.outcome().await.abandoned);
}

#[tokio::test]
async fn tasks_that_cannot_all_start_are_all_ended() {
    let mut rig = Rig::start_with(|agent| wrap(agent, "ulimit -n 200")).await;
    let (client, outcome) = rig.run_step(0, rig.tasks(100, "exec sleep 600")).await;
    assert_eq!(client.finished.unwrap().failure.unwrap().errno, libc::EMFILE);
    assert_eq!(outcome.failure.unwrap().errno, libc::EMFILE);
}

#[tokio::test]
async fn a_user_that_the_node_cannot_become_is_named() {
    if !has_root() {
        return;
    }
    let mut rig = Rig::start_as(Some(54_321)).await;
    rig.order(order::Body::Grant(rig.grant(0, 1))).await;
    let failure = rig.connect(0, Purpose::Launch(rig.tasks(1, "true"))).unwrap().finish().failure.unwrap();
    assert_eq!(failure.stage, "become user 0");
    assert_eq!(rig.outcome().await.failure, Some(failure));
}

#[tokio::test]
async fn a_launch_must_fit_its_grant_and_happens_once() {
    let mut rig = Rig::start().await;
    rig.order(order::Body::Grant(rig.grant(0, 1))).await;
    let code = |refused: Result<Client, drover_model::Failure>| refused.err().unwrap().code();
    assert_eq!(code(rig.connect(0, Purpose::Launch(rig.tasks(2, "true")))), Code::InvalidTaskCount);
    assert_eq!(code(rig.connect(0, Purpose::Broadcast(Default::default()))), Code::Disabled);
    let huge = Launch { arguments: vec![vec![b'x'; 20 << 20]], ..rig.tasks(1, "") };
    assert_eq!(code(rig.connect(0, Purpose::Launch(huge))), Code::TooLarge);
    let _first = rig.connect(0, Purpose::Launch(rig.tasks(1, "cat"))).unwrap();
    let second = Launch { token: "another".into(), ..rig.tasks(1, "true") };
    assert_eq!(code(rig.connect(0, Purpose::Launch(second))), Code::Disabled);
}

#[tokio::test]
async fn a_terminal_is_its_users_and_a_closed_folder_hides_no_program() {
    if !has_root() {
        return;
    }
    let mut rig = Rig::start().await;
    let owner = Some(Identity { uid: 54_321, gid: 54_321, groups: Vec::new() });
    let mut launch = rig.tasks(2, "stat -c %u $(tty <&2)");
    launch.environment[0] = format!("PATH={}/runs:/usr/bin:/bin", rig.dir.spool("n1").display()).into();
    launch.tasks[0].stderr = target(TargetKind::Terminal);
    launch.tasks[1].arguments = vec!["no-such-program".into()];
    rig.order(order::Body::Grant(Grant { owner, ..rig.grant(0, 2) })).await;
    let mut client = rig.connect(0, Purpose::Launch(launch)).unwrap();
    client.finish();
    assert_eq!((&*client.stdout(0), client.exit(1)), ("54321\n", (2, 0)));
}

#[tokio::test]
async fn a_node_without_terminals_finds_that_out_and_says_so() {
    if !has_root() || !Command::new("unshare").args(["-m", "true"]).status().is_ok_and(|status| status.success()) {
        return;
    }
    let mut rig = Rig::start_with(|agent| {
        let inner = wrap(agent, "mount -t tmpfs none /dev/pts");
        ["unshare", "-m"].map(str::to_owned).into_iter().chain(inner).collect()
    })
    .await;
    let lacks = rig.findings().await.inabilities;
    assert_eq!(lacks.iter().map(|lack| lack.ability()).collect::<Vec<_>>(), [Ability::Terminal]);
    let mut launch = rig.tasks(1, "true");
    launch.tasks[0].stdout = target(TargetKind::Terminal);
    let (client, outcome) = rig.run_step(0, launch).await;
    assert_eq!([&client.finished.unwrap().failure, &outcome.failure], [&lacks[0].failure; 2]);
    assert!(outcome.failure.unwrap().to_string().starts_with("n1 could not open a terminal: No such"));
    assert_eq!(exit(&rig.run_step(1, rig.tasks(1, "true")).await.1), (0, 0));
}

/// The words that run `agent` once `setup` has.
fn wrap(agent: Vec<String>, setup: &str) -> Vec<String> {
    ["sh", "-c", &format!("{setup} && exec \"$@\""), "sh"].map(str::to_owned).into_iter().chain(agent).collect()
}
