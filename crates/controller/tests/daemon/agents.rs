use std::fs;

use drover_model::{ArrayRequest, Exit, JobRequest, Load};
use drover_net::Credentials;
use drover_wire::agent::{Outcome, order::Body as Order, report::Body as Report};
use drover_wire::command::{Empty, Invite, reply, request::Body};

use crate::rig::{Link, Rig, SCRIPT};

#[tokio::test]
async fn an_array_runs_from_the_store_and_gives_its_worst_exit() {
    let mut rig = Rig::start("");
    let id = rig.submit(JobRequest { array: Some("0-2".parse::<ArrayRequest>().unwrap()), ..JobRequest::default() });
    rig.restart();
    let (mut link, _) = Link::register(&rig.enroll("n1", false)).await;
    let (mut codes, mut forgotten) = (vec![2, 7, 0], 0);
    while forgotten < 3 {
        match link.order().await.unwrap() {
            Order::Launch(launch) => {
                assert_eq!(launch.payload.unwrap().script, SCRIPT);
                let exit = Some(Exit { code: codes.pop().unwrap(), signal: 0 });
                link.report(Report::Ended(Outcome { key: launch.key, exit, ..Outcome::default() })).await;
            }
            Order::Forget(_) => forgotten += 1,
            other => panic!("unexpected order: {other:?}"),
        }
    }
    assert_eq!(rig.client.call(Body::Wait(id)).unwrap().body, Some(reply::Body::Exit(Exit { code: 7, signal: 0 })));
}

#[tokio::test]
async fn an_agent_is_welcomed_answered_and_kept_up_to_date() {
    let rig = Rig::start("KillWait=5");
    let kill_wait = |order| if let Order::Welcome(welcome) = order { Some(welcome.kill_wait_seconds) } else { None };
    let (mut link, first) = Link::register(&rig.enroll("n1", false)).await;
    assert_eq!(kill_wait(first), Some(5));
    link.report(Report::Load(Load::default())).await;
    assert_eq!(link.order().await, Some(Order::Alive(Empty {})));

    rig.configure("KillWait=9");
    rig.client.call(Body::Reconfigure(Empty {})).unwrap();
    assert_eq!(link.order().await.and_then(kill_wait), Some(9));
}

#[tokio::test]
async fn a_session_ends_when_it_is_replaced_or_falls_silent() {
    let rig = Rig::start("SlurmdTimeout=0");
    let node = rig.enroll("n1", false);
    let (mut old, _) = Link::register(&node).await;
    let _new = Link::register(&node).await;
    assert_eq!(old.order().await, None);

    let rig = Rig::start("SlurmdTimeout=1");
    let (mut silent, _) = Link::register(&rig.enroll("n1", false)).await;
    assert_eq!(silent.order().await, None);
}

#[tokio::test]
async fn a_login_node_joins_with_a_token_from_before_a_restart_and_can_be_withdrawn() {
    let mut rig = Rig::start("");
    let invitation = rig.client.call(Body::Invite(Invite::default())).unwrap();
    let Some(reply::Body::Lines(mut lines)) = invitation.body else { panic!("no token in {invitation:?}") };
    rig.restart();
    let dir = rig.dir.clone();
    tokio::task::spawn_blocking(move || drover_net::join(&dir, &lines.names.remove(0), "login").unwrap())
        .await
        .unwrap();
    let node = Credentials::load(&rig.dir, "login").unwrap();
    assert!(matches!(Link::register(&node).await.1, Order::Welcome(_)));

    fs::remove_file(rig.dir.authority().join("members/login")).unwrap();
    assert!(matches!(Link::register(&node).await.1, Order::Refused(_)));
    let report = format!("{:?}", rig.client.call(Body::Doctor(Empty {})).unwrap());
    assert!(report.contains("the certificate of login was replaced or withdrawn"), "{report}");
}
