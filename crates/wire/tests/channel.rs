//! Two ends of a stream, over a connection that stalls and breaks at random.

#![allow(clippy::unwrap_used, reason = "a helper that fails is a test that fails")]

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Write};

use drover_wire::channel::{CHUNK_BYTES, Channel, WINDOW_BYTES};
use drover_wire::frame;
use drover_wire::stream::frame::Body;
use drover_wire::stream::{Frame, Input};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[derive(Clone, Debug)]
enum Move {
    Send(usize),
    /// The connection takes this many bytes.
    Flush(usize),
    Read,
    Consume,
    Break,
}

#[derive(Default)]
struct End {
    channel: Channel,
    /// On their way to this end.
    in_flight: VecDeque<u8>,
    sent: Vec<Body>,
    received: Vec<Body>,
    held_bytes: usize,
}

struct Narrow<'a>(&'a mut VecDeque<u8>, usize);

impl Write for Narrow<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.1 == 0 {
            return Err(ErrorKind::WouldBlock.into());
        }
        self.0.write(&bytes[..bytes.len().min(self.1)]).inspect(|count| self.1 -= count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn make(ends: &mut [End; 2], side: usize, next: &Move) {
    let [own, other] = ends.get_disjoint_mut([side, 1 - side]).unwrap();
    match *next {
        Move::Send(size) => {
            let body =
                Body::Input(Input { data: vec![own.sent.len() as u8; size.min(own.channel.room())], end: false });
            own.channel.send(body.clone()).unwrap();
            own.sent.push(body);
        }
        Move::Flush(size) => own.channel.flush(Narrow(&mut other.in_flight, size)).unwrap(),
        Move::Read => {
            while !own.in_flight.is_empty() {
                own.channel.fill(&mut own.in_flight).unwrap();
                while let Some(Body::Input(input)) = own.channel.take().unwrap() {
                    own.held_bytes += input.data.len();
                    own.received.push(Body::Input(input));
                }
            }
            assert!(own.held_bytes <= WINDOW_BYTES);
        }
        Move::Consume => own.channel.consume(std::mem::take(&mut own.held_bytes)),
        Move::Break => {
            for end in [own, other] {
                end.in_flight.clear();
                end.channel.reconnect();
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn every_frame_comes_once_and_in_order(moves in prop::collection::vec((0..2usize, prop_oneof![
        6 => prop_oneof![0..9usize, Just(CHUNK_BYTES)].prop_map(Move::Send),
        4 => prop_oneof![0..30usize, 0..WINDOW_BYTES].prop_map(Move::Flush),
        3 => Just(Move::Read),
        1 => Just(Move::Consume),
        1 => Just(Move::Break),
    ]), 0..400)) {
        let mut ends = <[End; 2]>::default();
        moves.iter().for_each(|(side, next)| make(&mut ends, *side, next));
        for side in [0, 1, 0, 1, 0] {
            [Move::Read, Move::Consume, Move::Flush(usize::MAX)].iter().for_each(|next| make(&mut ends, side, next));
        }
        prop_assert!(ends[0].sent == ends[1].received && ends[1].sent == ends[0].received);
        prop_assert!(ends.iter().all(|end| end.channel.room() >= CHUNK_BYTES), "no window stays shut");
    }
}

#[test]
fn a_sender_that_skips_a_frame_or_overruns_the_window_is_refused() {
    for (serial, size) in [(2, 1), (1, WINDOW_BYTES + 1)] {
        let (mut channel, mut bytes) = (Channel::default(), Vec::new());
        let body = Some(Body::Input(Input { data: vec![0; size], end: false }));
        frame::append(&mut bytes, &Frame { serial, body }).unwrap();
        channel.feed(&bytes);
        assert!(channel.take().is_err());
    }
}
