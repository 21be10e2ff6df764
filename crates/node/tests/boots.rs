//! Orders to change modes and reboot.

use drover_node::{Effect, Event, Node};
use drover_wire::agent::{ModesRead, Order, ReadModes, Reboot, Welcome, order};

fn order(body: order::Body) -> Event {
    Event::Order(Order { body: Some(body) })
}

fn reboot(boot_id: &str, serial: u64) -> Event {
    order(order::Body::Reboot(Reboot {
        serial,
        boot_id: boot_id.into(),
        program: "/reboot".into(),
        ..Reboot::default()
    }))
}

#[test]
fn a_node_reboots_once_for_each_order_and_only_if_its_helpers_succeed() {
    let (done, failed) = (|| Event::ModesSet { failure: None }, Event::ModesSet { failure: Some("no".into()) });
    let read = order(order::Body::ReadModes(ReadModes::default()));
    for (why, events, expected) in [
        ("as ordered", vec![reboot("a", 1), done()], "set tell reboot"),
        (
            "a repeat is only answered",
            vec![reboot("a", 1), reboot("a", 1), done(), reboot("a", 1)],
            "set tell reboot tell",
        ),
        ("an order for another boot", vec![reboot("b", 1)], ""),
        ("a helper fails", vec![reboot("a", 1), failed], "set tell"),
        ("a later order replaces it", vec![reboot("a", 1), reboot("a", 2), done(), done()], "set set tell reboot"),
        ("helpers take turns", vec![read, reboot("a", 1), Event::ModesRead(ModesRead::default())], "read tell set"),
    ] {
        let (mut node, mut effects) = (Node::new("a".into(), []), Vec::new());
        node.handle(order(order::Body::Welcome(Welcome::default())), 0, &mut Vec::new());
        events.into_iter().for_each(|event| node.handle(event, 0, &mut effects));
        let word = |effect: &Effect| match effect {
            Effect::ReadModes(_) => "read",
            Effect::SetModes { .. } => "set",
            Effect::Reboot(_) => "reboot",
            Effect::TellOfBoot(_) => "tell",
            other => panic!("{other:?}"),
        };
        assert_eq!(effects.iter().map(word).collect::<Vec<_>>().join(" "), expected, "{why}");
    }
}
