use drover_model::{Code, JobRequest, RELEASE};
use drover_wire::Hello;
use drover_wire::command::{Need, Request, Submit, request::Body};
use prost::Message;

use crate::rig::{Rig, framed, request, submission};

/// Field 999, with the value 1.
const UNKNOWN_FIELD: &[u8] = &[0xb8, 0x3e, 1];

#[test]
fn a_request_that_is_not_understood_in_full_is_refused_with_the_cause() {
    let rig = Rig::start("");
    let good = request(submission(JobRequest::default()));
    let needs = vec![Need { capability: "teleport".into(), option: "--teleport".into() }];
    let encoded = good.encode_to_vec();
    let releases = format!("the command is Drover 9.9.9 and the controller is Drover {RELEASE}");
    let newer = Hello { release: "9.9.9".into(), ..Hello::ours() };
    for (bytes, code, words) in [
        (vec![0xff; 4], Code::TooLarge, "over the limit of 33554432"),
        (framed(&encoded)[..10].to_vec(), Code::Protocol, "in the middle of a message"),
        (vec![0, 0], Code::Protocol, "in the middle of a message"),
        (framed(b"\xff\xff"), Code::Protocol, "cannot be read"),
        (framed(UNKNOWN_FIELD), Code::Protocol, "does not know this kind of request"),
        (framed(&[&encoded, UNKNOWN_FIELD].concat()), Code::Protocol, &releases),
        (framed(&Request { needs, ..good.clone() }.encode_to_vec()), Code::Protocol, "cannot honour --teleport"),
        (framed(&Request { key: vec![1; 65], ..good }.encode_to_vec()), Code::Protocol, "key is too long"),
        (framed(&request(Body::Submit(Submit::default())).encode_to_vec()), Code::Protocol, "needs both"),
    ] {
        let failure = rig.send_raw(&newer, &bytes).unwrap_err();
        assert!(failure.code() == code && failure.detail.contains(words), "wanted {words:?}, got {failure}");
    }
    assert_eq!(rig.queue_length(), 0);
}

#[test]
fn a_peer_with_no_protocol_in_common_is_told_both_releases() {
    let future = Hello { release: "9.9.9".into(), oldest_protocol: 900, newest_protocol: 999, ..Hello::ours() };
    let failure = Rig::start("").send_raw(&future, &[]).unwrap_err();
    assert!(failure.detail.contains(&format!("Drover {RELEASE} and Drover 9.9.9")), "{failure}");
}
