//! Whatever one rank or one node sends, nothing panics and the other ranks are still served.

use std::time::Duration;

use drover_pmi::protocol::message::Body;
use drover_pmi::protocol::{Abort, Fence, Fetch};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::support::{Step, counted};

const VERBS: &str = "init initack put get barrier_in finalize abort publish_name lookup_name fullinit kvs-put kvs-get \
                     kvs-fence ring info-getnodeattr info-putnodeattr info-getjobattr name-lookup spawn";
const FIELDS: &str = "pmi_version=1 pmi_version=2 pmiid=4294967295 srcid=1 key=k key= value=; wait=true service=s name=s \
                      exitcode=-9999999999 ring-left=l ring-right=r mcmd=spawn endcmd thrid=;; = ;";

fn utterance() -> impl Strategy<Value = Vec<u8>> {
    let words = |text: &'static str| select(text.split(' ').collect::<Vec<_>>());
    prop_oneof![
        1 => vec(any::<u8>(), 0..20),
        4 => (words(VERBS), vec(words(FIELDS), 0..6)).prop_map(|(verb, rest)| format!("cmd={verb} {}\n", rest.join(" ")).into()),
        4 => (words(VERBS), vec(words(FIELDS), 0..6)).prop_map(|(verb, rest)| counted(&format!("cmd={verb};{};", rest.join(";"))).into()),
    ]
}

fn message() -> impl Strategy<Value = Body> {
    let number = || select(vec![0, 1, 2, 3, u32::MAX]);
    let fetch = || (number(), number()).prop_map(|(rank, asker)| Fetch { rank, asker, serial: 0, data: None });
    prop_oneof![
        number().prop_map(Body::Joined),
        number().prop_map(Body::Finalized),
        Just(Body::Waiting(true)),
        vec(number(), 0..3).prop_map(|ranks| Body::Fence(Fence { ranks, data: vec![1] })),
        (number(), any::<i32>()).prop_map(|(rank, code)| Body::Abort(Abort { rank, code, text: "\n".to_owned() })),
        fetch().prop_map(Body::Fetch),
        fetch().prop_map(Body::Fetched),
    ]
}

fn is_served(step: &mut Step) -> bool {
    step.heard(1);
    step.ask(1, "cmd=get_appnum") == "cmd=appnum rc=0 appnum=0"
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn from_a_rank(speaks_pmi2: bool, utterances in vec(utterance(), 1..8)) {
        let mut step = Step::joined(&[&[0, 1], &[2]]);
        if speaks_pmi2 {
            step.ask(0, "cmd=init pmi_version=2");
        }
        utterances.iter().for_each(|bytes| step.write(0, bytes));
        prop_assert!(is_served(&mut step));
    }

    #[test]
    fn from_a_node(messages in vec((0..3usize, message()), 0..12), noise in vec(any::<u8>(), 0..30)) {
        let mut step = Step::joined(&[&[0, 1], &[2]]);
        messages.into_iter().for_each(|(node, body)| step.pmix_says(node, body));
        step.hub.on_bytes(1, &noise, Duration::ZERO);
        step.end(2, 0);
        step.pass(40);
        prop_assert!(is_served(&mut step));
    }
}
