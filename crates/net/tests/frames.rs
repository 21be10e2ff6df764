use std::time::Duration;

use drover_net::Connection;
use drover_wire::Hello;
use drover_wire::frame;
use tokio::io::{AsyncWriteExt, duplex};
use tokio::time::timeout;

#[tokio::test]
async fn a_bad_frame_is_named_for_what_it_is() {
    for (bytes, expected) in [
        (&b""[..], "the connection was closed"),
        (b"\0\0", "the connection was closed in the middle of a message"),
        (b"\0\0\0\x09abc", "the connection was closed in the middle of a message"),
        (b"\xff\xff\xff\xff", "a message of 4294967295 bytes is over the limit of 100"),
        (b"\0\0\0\x01\xff", "a message cannot be read"),
    ] {
        let (mut peer, ours) = duplex(64);
        peer.write_all(bytes).await.unwrap();
        drop(peer);
        let error = Connection::new(ours).reader.read::<Hello>(100).await.unwrap_err().to_string();
        assert!(error.starts_with(expected), "{bytes:?} gave {error}");
    }
}

#[tokio::test]
async fn a_read_that_is_cancelled_at_every_byte_loses_nothing() {
    let (mut peer, ours) = duplex(64);
    let mut reader = Connection::new(ours).reader;
    let mut bytes = Vec::new();
    frame::append(&mut bytes, &Hello::ours()).unwrap();
    let last = bytes.pop().unwrap();
    for byte in bytes {
        peer.write_all(&[byte]).await.unwrap();
        assert!(timeout(Duration::ZERO, reader.read::<Hello>(Hello::MAX_BYTES)).await.is_err());
    }
    peer.write_all(&[last]).await.unwrap();
    assert_eq!(reader.read::<Hello>(Hello::MAX_BYTES).await.unwrap(), Hello::ours());
}

#[tokio::test]
async fn frames_of_any_size_arrive_whole_and_in_order() {
    let (theirs, ours) = duplex(4096);
    let bodies: Vec<Vec<u8>> = [0, 1, 300_000, 7, 20_000].into_iter().map(|size| vec![size as u8; size]).collect();
    let mut writer = Connection::new(theirs).writer;
    bodies.iter().for_each(|body| writer.queue_raw(body).unwrap());
    tokio::spawn(async move { writer.flush().await });
    let mut reader = Connection::new(ours).reader;
    for body in bodies {
        assert_eq!(reader.read_raw(frame::MAX_BYTES).await.unwrap(), body);
    }
}
