//! Commands that reach the controller through the agent.

use drover_model::Code;
use drover_net::Connection;
use drover_sys::users;
use drover_wire::command::{Forwarded, Reply, reply};
use drover_wire::frame::MAX_BYTES;
use drover_wire::{Hello, frame};
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;

use crate::rig::{NODE, Rig, in_time};

/// A field that no release knows.
const REQUEST: &[u8] = b"\xf8\x7f\x01";

/// Connects, and sends a hello and then `bytes`.
async fn command(rig: &Rig, bytes: &[u8]) -> Connection {
    let mut stream = UnixStream::connect(rig.dir.socket(NODE)).await.unwrap();
    let mut hello = Vec::new();
    frame::append(&mut hello, &Hello::ours()).unwrap();
    stream.write_all(&[&hello, bytes].concat()).await.unwrap();
    let mut connection = Connection::new(stream);
    assert_eq!(in_time(connection.reader.read::<Hello>(MAX_BYTES)).await.unwrap(), Hello::ours());
    connection
}

async fn ask(rig: &Rig) -> Connection {
    command(rig, &[&(REQUEST.len() as u32).to_be_bytes(), REQUEST].concat()).await
}

async fn refusal(command: &mut Connection) -> Code {
    match in_time(command.reader.read::<Reply>(MAX_BYTES)).await.unwrap().body {
        Some(reply::Body::Failure(failure)) => failure.code(),
        other => panic!("not refused: {other:?}"),
    }
}

#[tokio::test]
async fn requests_go_up_unchanged_with_the_kernels_identity_over_one_connection() {
    let mut rig = Rig::start().await;
    let mut command = ask(&rig).await;
    let (mut controller, _) = rig.accept().await;
    for _ in 0..2 {
        let forwarded: Forwarded = in_time(controller.reader.read(MAX_BYTES)).await.unwrap();
        assert_eq!((&forwarded.request[..], forwarded.caller.unwrap().uid), (REQUEST, users::own_uid()));
        for more in [true, true, false] {
            controller.writer.send(&Reply { more, ..Reply::default() }).await.unwrap();
            assert_eq!(in_time(command.reader.read::<Reply>(MAX_BYTES)).await.unwrap().more, more);
        }
        command = ask(&rig).await;
    }
}

#[tokio::test]
async fn each_side_learns_when_the_other_has_gone() {
    let mut rig = Rig::start().await;
    let mut command = ask(&rig).await;
    drop(rig.accept().await);
    assert_eq!(refusal(&mut command).await, Code::Unreachable);

    let command = ask(&rig).await;
    let (mut controller, _) = rig.accept().await;
    in_time(controller.reader.read::<Forwarded>(MAX_BYTES)).await.unwrap();
    drop(command);
    in_time(controller.reader.closed()).await;
}

#[tokio::test]
async fn an_oversized_request_is_refused_by_its_header() {
    let rig = Rig::start().await;
    assert_eq!(refusal(&mut command(&rig, &[0xff; 4]).await).await, Code::TooLarge);
}
