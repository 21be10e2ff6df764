//! What ranks and nodes send. Whatever it is, an innocent rank is still served.
#![no_main]

use std::time::Duration;

#[allow(dead_code, reason = "the tests of `pmi` use the rest")]
#[path = "../../crates/pmi/tests/step/support.rs"]
mod support;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut step = support::Step::joined(&[&[0, 1], &[2]]);
    for (kind, bytes) in input.split(|byte| *byte == b'\x0c').filter_map(<[u8]>::split_first) {
        match kind {
            b'c' => step.write(0, support::counted(&String::from_utf8_lossy(bytes)).as_bytes()),
            b'n' => step.hub.on_bytes(1, bytes, Duration::ZERO),
            b'w' => drop(drover_pmi::World::decode(bytes)),
            b'2' => step.write(2, bytes),
            _ => step.write(0, bytes),
        }
    }
    step.heard(1);
    assert_eq!(step.ask(1, "cmd=get_appnum"), "cmd=appnum rc=0 appnum=0");
});
