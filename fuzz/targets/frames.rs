//! Bytes from a socket: frames, a step's stream, and the walk that finds what a release lacks.
#![no_main]

use drover_wire::agent::{Order, Report};
use drover_wire::channel::Channel;
use drover_wire::command::{Reply, Request, reply};
use drover_wire::novelties::{self, Kind};
use drover_wire::{Hello, Opening, frame};
use prost::Message;

fn read_all<M: Message + Default>(mut bytes: &[u8]) -> Vec<M> {
    std::iter::from_fn(|| frame::read(&mut bytes, Hello::MAX_BYTES).ok()).collect()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((piece, bytes)) = input.split_first() else { return };
    read_all::<Hello>(bytes).iter().for_each(|hello| drop(hello.shared_protocol()));
    let _ = (Request::decode(bytes), Order::decode(bytes), Report::decode(bytes));
    if let Ok(Reply { body: Some(reply::Body::Jobs(page)), .. }) = Reply::decode(bytes) {
        page.into_jobs().for_each(drop);
    }
    let _ = Opening::in_request(bytes).map(Opening::understood);
    let _ = (novelties::needs(Kind::Request, bytes), novelties::needs(Kind::Order, bytes));

    let mut channel = Channel::default();
    for chunk in bytes.chunks(usize::from(*piece) + 1) {
        channel.feed(chunk);
        while channel.take().map(|body| body.is_some()).is_ok_and(|has_more| has_more) {}
        let _ = (channel.room(), channel.flush(Vec::new()));
    }
});
