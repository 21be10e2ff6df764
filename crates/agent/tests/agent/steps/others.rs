//! The streams of sattach, sstat and sbcast.

use std::fs;
use std::os::unix::fs::MetadataExt;

use drover_model::{BATCH_STEP, StepKind};
use drover_wire::agent::{Grant, order};
use drover_wire::stream::frame::Body;
use drover_wire::stream::open::Purpose;
use drover_wire::stream::{Attach, Broadcast, Measure};

use crate::rig::{Rig, until};

#[tokio::test]
async fn a_watcher_sees_recent_output_and_may_type() {
    let mut rig = Rig::start().await;
    let mut launcher = rig.start_step(0, rig.tasks(1, "echo early; read line; echo $line")).await;
    launcher.see(0, "early");
    drop(rig.connect(0, Purpose::Attach(Attach {})).unwrap());
    let mut watcher = rig.connect(0, Purpose::Attach(Attach {})).unwrap();
    watcher.type_in(b"late\n", false);
    for client in [&mut watcher, &mut launcher] {
        client.finish();
        assert_eq!((&*client.stdout(0), client.exit(0), client.pids.len()), ("early\nlate\n", (0, 0), 1));
    }
}

#[tokio::test]
async fn a_watcher_that_does_not_read_slows_nobody() {
    let mut rig = Rig::start().await;
    let mut launcher = rig.start_step(0, rig.tasks(1, "read line; head -c 5000000 /dev/zero; read line")).await;
    let mut watcher = rig.connect(0, Purpose::Attach(Attach {})).unwrap();
    launcher.type_in(b"\n", false);
    launcher.read_until(|client| client.output.values().map(Vec::len).sum::<usize>() == 5_000_000);
    launcher.type_in(b"\n", false);
    watcher.finish();
    assert!(watcher.notes.contains("bytes of output were left out"), "{}", watcher.notes);
}

#[tokio::test]
async fn running_tasks_and_scripts_are_measured() {
    let mut rig = Rig::start().await;
    let script = "text=$(head -c 8000000 /dev/zero | tr '\\0' x); echo $$; sleep 600";
    rig.launch_and_await(1, script).await;
    let mut launcher = rig.start_step(0, rig.tasks(1, script)).await;
    launcher.see(0, "\n");
    for step in [0, BATCH_STEP] {
        let mut enquirer = rig.connect(step, Purpose::Measure(Measure {})).unwrap();
        let Some(Body::Usage(usage)) = enquirer.poll() else { panic!("no usage") };
        assert!(usage.tasks[0].usage.unwrap().max_rss_kib > 7800, "{usage:?}");
    }
}

#[tokio::test]
async fn a_broadcast_file_appears_whole_or_not_at_all() {
    let mut rig = Rig::start().await;
    let path = rig.bytes_of("copy");
    let file = Broadcast { path, size: 3, mode: 0o751, modified_time: Some(1000), ..Broadcast::default() };
    for (step, text, force, cause, kept) in [
        (0, "one", false, None, "one"),
        (1, "two", false, Some("File exists"), "one"),
        (2, "tw", true, Some("2 bytes came in place of 3"), "one"),
        (3, "two", true, None, "two"),
    ] {
        rig.order(order::Body::Grant(Grant { kind: StepKind::Transfer.into(), ..rig.grant(step, 1) })).await;
        let mut client = rig.connect(step, Purpose::Broadcast(Broadcast { force, ..file.clone() })).unwrap();
        client.type_in(text.as_bytes(), true);
        assert_eq!(client.finish().failure.as_ref().map(|failure| &*failure.cause), cause);
        assert_eq!(fs::read_to_string(rig.path("copy")).unwrap(), kept);
        rig.outcome().await;
    }
    let copy = fs::metadata(rig.path("copy")).unwrap();
    assert_eq!((copy.mode() & 0o777, copy.mtime()), (0o751, 1000));

    rig.order(order::Body::Grant(Grant { kind: StepKind::Transfer.into(), ..rig.grant(4, 1) })).await;
    let interrupted = rig.connect(4, Purpose::Broadcast(Broadcast { force: true, ..file })).unwrap();
    let files = |rig: &Rig| fs::read_dir(rig.path("")).unwrap().count();
    until(|| files(&rig) == 2).await;
    drop(interrupted);
    rig.outcome().await;
    assert_eq!(files(&rig), 1);
}
