//! Streams that come through another machine's daemon, which here is a thread.

use std::os::unix::net::UnixStream;

use drover_model::{Code, Failure, Identity};
use drover_net::{Authority, Connection, Credentials, Member, Relay};
use drover_sys::users;
use drover_wire::agent::{Grant, order};
use drover_wire::command::{Forwarded, Reply, Request, reply, request};
use drover_wire::frame::MAX_BYTES;
use drover_wire::stream::open::Purpose;
use drover_wire::stream::{Attach, Open, Resume};
use prost::Message;

use super::client::{Client, TOKEN, admitted, open};
use crate::rig::{PATIENCE, Rig, exit};

fn through(rig: &Rig, relay: &Relay, uid: u32, open: Open) -> UnixStream {
    let address = format!("{}:{}", rig.registration.stream_host, rig.registration.stream_port);
    let (relay, open) = (relay.clone(), Open { address, ..open });
    let (ours, theirs) = UnixStream::pair().unwrap();
    ours.set_read_timeout(Some(PATIENCE)).unwrap();
    theirs.set_nonblocking(true).unwrap();
    let carry = async move {
        let mut command = Connection::new(tokio::net::UnixStream::from_std(theirs).unwrap());
        command.writer.queue(&drover_wire::Hello::ours()).unwrap();
        let request = Request { body: Some(request::Body::Stream(open.clone())), ..Request::default() };
        match relay.dial(Identity { uid, gid: uid, groups: Vec::new() }, &open, &request.encode_to_vec()).await {
            Ok(node) => Relay::carry(&mut command, node).await,
            Err(failure) => command.writer.send(&Reply::from(failure)).await.unwrap(),
        }
    };
    std::thread::spawn(|| tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(carry));
    ours
}

fn controllers(rig: &Rig) -> Relay {
    Relay::of_controller(&Authority::open(&rig.dir).unwrap()).unwrap()
}

fn refusal(socket: UnixStream) -> Failure {
    admitted(socket).unwrap_err()
}

#[tokio::test]
async fn a_broken_stream_is_resumed_with_nothing_lost_or_repeated() {
    let mut rig = Rig::start().await;
    assert_eq!(rig.registration.stream_host, "127.0.0.1");
    let (relay, uid) = (controllers(&rig), users::own_uid());
    rig.order(order::Body::Grant(rig.grant(0, 1))).await;
    let launch = open(0, Purpose::Launch(rig.tasks(1, "seq 600000; cat")));
    let mut client = Client::new(admitted(through(&rig, &relay, uid, launch)).unwrap());
    client.type_in(b"before\n", false);
    client.see(0, "\n1000\n");
    let port = rig.registration.stream_port;
    rig.stop_agent(libc::SIGKILL);
    client.type_in(b"during\n", true);
    rig.start_agent().await;
    assert_eq!(rig.registration.stream_port, port);

    let resume = |token: &[u8]| through(&rig, &relay, uid, open(0, Purpose::Resume(Resume { token: token.to_vec() })));
    assert_eq!(refusal(resume(b"another")).code(), Code::Disabled);
    client.socket = admitted(resume(TOKEN)).unwrap();
    client.channel.reconnect();
    client.finish();
    let expected: String = (1..=600_000).map(|line| format!("{line}\n")).collect();
    assert!(client.stdout(0) == expected + "before\nduring\n");
    assert_eq!(exit(&rig.outcome().await), (0, 0));
}

#[tokio::test]
async fn a_step_ends_with_a_command_on_another_machine() {
    let mut rig = Rig::start().await;
    rig.order(order::Body::Grant(rig.grant(0, 1))).await;
    let launch = open(0, Purpose::Launch(rig.tasks(1, "yes")));
    Client::new(admitted(through(&rig, &controllers(&rig), users::own_uid(), launch)).unwrap()).see(0, "y");
    assert!(rig.outcome().await.abandoned);
}

#[tokio::test]
async fn only_the_owner_reaches_a_step() {
    let mut rig = Rig::start().await;
    let (relay, stranger) = (controllers(&rig), users::own_uid() + 1);
    rig.order(order::Body::Grant(rig.grant(0, 1))).await;
    let launch = Purpose::Launch(rig.tasks(1, "cat"));
    assert_eq!(refusal(through(&rig, &relay, stranger, open(0, launch.clone()))).code(), Code::AccessDenied);
    let _owner = rig.connect(0, launch.clone()).unwrap();
    for purpose in [launch, Purpose::Attach(Attach {}), Purpose::Measure(Default::default())] {
        assert_eq!(refusal(through(&rig, &relay, stranger, open(0, purpose))).code(), Code::AccessDenied);
    }
    let elsewhere = Open { node: "n2".to_owned(), ..open(0, Purpose::Attach(Attach {})) };
    assert!(refusal(through(&rig, &relay, 0, elsewhere)).detail.contains("another node answers there"));
}

#[tokio::test]
async fn a_node_must_be_of_the_cluster_and_on_its_roll_and_may_not_speak_for_root() {
    let mut rig = Rig::start().await;
    let relay_of = |dir: &drover_wire::ClusterDir| {
        let member = Member { name: "n2".to_owned(), administrative: false };
        Authority::open(dir).unwrap().enroll(dir, &member, &["127.0.0.1:1".to_owned()]).unwrap();
        Credentials::load(dir, "n2").unwrap().relay().clone()
    };
    let (relay, foreign) = (relay_of(&rig.dir), relay_of(&drover_wire::ClusterDir::new(rig.path("foreign"))));
    let owner = Some(Identity { uid: 54_321, gid: 54_321, groups: Vec::new() });
    rig.order(order::Body::Grant(Grant { owner, ..rig.grant(0, 1) })).await;
    // With too many tasks, so that a relay that is let in gets an answer of its own.
    let launch = open(0, Purpose::Launch(rig.tasks(2, "true")));
    assert!(refusal(through(&rig, &foreign, 54_321, launch.clone())).detail.contains("handshake"));
    assert!(refusal(through(&rig, &relay, 0, launch.clone())).detail.contains("may not speak for root"));
    for (answer, expected) in [
        (Reply::from(Code::AccessDenied.because("withdrawn")), Code::AccessDenied),
        (reply::Body::Done(Default::default()).into(), Code::InvalidTaskCount),
    ] {
        let socket = through(&rig, &relay, 54_321, launch.clone());
        let (mut link, _) = rig.accept().await;
        let asked: Forwarded = link.reader.read(MAX_BYTES).await.unwrap();
        assert!(matches!(Request::decode(&asked.request[..]).unwrap().body, Some(request::Body::Recognise(_))));
        link.writer.send(&answer).await.unwrap();
        assert_eq!(refusal(socket).code(), expected);
    }
}

#[tokio::test]
async fn a_stream_ends_when_its_sender_is_struck_off_the_roll() {
    let (mut rig, uid) = (Rig::start().await, users::own_uid());
    let member = Member { name: "n2".to_owned(), administrative: true };
    Authority::open(&rig.dir).unwrap().enroll(&rig.dir, &member, &["127.0.0.1:1".to_owned()]).unwrap();
    let relay = Credentials::load(&rig.dir, "n2").unwrap().relay().clone();
    rig.order(order::Body::Grant(rig.grant(0, 1))).await;
    let launch = open(0, Purpose::Launch(rig.tasks(1, "cat")));
    let _first = admitted(through(&rig, &controllers(&rig), uid, launch)).unwrap();
    // A resumed stream is let in before the controller is asked, and so stands for one that was open already.
    let resume = open(0, Purpose::Resume(Resume { token: TOKEN.to_vec() }));
    let mut socket = admitted(through(&rig, &relay, uid, resume)).unwrap();
    let (mut link, _) = rig.accept().await;
    link.reader.read::<Forwarded>(MAX_BYTES).await.unwrap();
    link.writer.send(&Reply::from(Code::AccessDenied.because("revoked"))).await.unwrap();
    std::io::copy(&mut socket, &mut std::io::sink()).expect("it ends before the socket's timeout");
}
