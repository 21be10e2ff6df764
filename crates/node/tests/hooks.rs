//! Which of the site's hooks a node starts, and what it reports.

use drover_model::NodeHooks;
use drover_node::{Effect, Event, Node};
use drover_wire::agent::order::Body;
use drover_wire::agent::{Hook, HookEnded, HookKey, Order, RunHook, Welcome};

/// "p1" is job 1's prolog, "e1" its epilog, and "h0" the health check.
fn key(name: &str) -> HookKey {
    let hook = [Hook::HealthCheck, Hook::Prolog, Hook::Epilog]["hpe".find(&name[..1]).unwrap_or_default()];
    HookKey { hook: hook.into(), job: name[1..].parse().unwrap_or_default(), attempt: 0 }
}

fn name(key: Option<HookKey>) -> String {
    let key = key.unwrap_or_default();
    format!("{}{}", ["h", "p", "e"][key.hook as usize], key.job)
}

fn effects(serial: bool, events: &str) -> String {
    let (mut node, mut out) = (Node::new("boot".to_owned(), []), Vec::new());
    let order = |body| Event::Order(Order { body: Some(body) });
    let hooks = Some(NodeHooks { serial, ..NodeHooks::default() });
    for word in format!("welcome {events}").split(' ') {
        let event = match word.split_once(':') {
            Some(("run", hook)) => order(Body::RunHook(RunHook { key: Some(key(hook)), variables: Vec::new() })),
            Some(("forget", hook)) => order(Body::ForgetHook(key(hook))),
            Some((_, hook)) => Event::HookEnded(HookEnded { key: Some(key(hook)), failure: String::new() }),
            None if word == "welcome" => order(Body::Welcome(Welcome { hooks: hooks.clone(), ..Welcome::default() })),
            None => Event::Disconnected,
        };
        node.handle(event, 0, &mut out);
    }
    let words = out.into_iter().filter_map(|effect| match effect {
        Effect::RunHook(hook) => Some(format!("run:{}", name(hook.key))),
        Effect::ReportHook(ended) => Some(format!("tell:{}", name(ended.key))),
        _ => None,
    });
    words.collect::<Vec<_>>().join(" ")
}

#[test]
fn each_hook_starts_once_and_in_its_turn() {
    for (why, serial, events, expected) in [
        ("a repeated order", false, "run:p1 run:p1 end:p1 run:p1", "run:p1 tell:p1"),
        (
            "an end is told until forgotten",
            false,
            "run:p1 away end:p1 welcome forget:p1 away welcome",
            "run:p1 tell:p1",
        ),
        ("one that runs is not forgotten", false, "run:h0 forget:h0 run:h0", "run:h0"),
        ("a check recurs", false, "run:h0 end:h0 forget:h0 run:h0", "run:h0 tell:h0 run:h0"),
        ("an epilog waits for its prolog", false, "run:p1 run:e1 run:e2 end:p1", "run:p1 run:e2 run:e1 tell:p1"),
        ("Serial, which spares the check", true, "run:p1 run:e2 run:h0 end:p1", "run:p1 run:h0 run:e2 tell:p1"),
        (
            "a prolog that is no longer needed",
            true,
            "run:p1 run:p2 run:e2 end:p1 end:e2",
            "run:p1 run:e2 tell:p1 tell:e2",
        ),
    ] {
        assert_eq!(effects(serial, events), expected, "{why}");
    }
}
