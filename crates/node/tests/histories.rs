//! Random histories of orders, endings, lost connections and restarts, with the promises checked after each.

use std::collections::{BTreeMap, BTreeSet};

use drover_model::{Exit, Identity};
use drover_node::{Effect, Event, Node};
use drover_wire::agent::order::Body;
use drover_wire::agent::{Grant, Launch, Order, Outcome, RunKey, Terminate, Welcome};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const BOOT: &str = "this boot";
const JOBS: u32 = 4;

#[derive(Clone, Debug)]
enum Step {
    Welcome { epoch: u64 },
    Disconnect,
    RestartAgent,
    Launch { job: u32, this_boot: bool },
    Grant(u32),
    Open(u32),
    Tick(i64),
    Terminate(u32),
    Suspend(u32),
    Forget(u32),
    AccountFound(u32),
    Exit(u32),
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        4 => (0..4u64).prop_map(|epoch| Step::Welcome { epoch }),
        1 => Just(Step::Disconnect),
        1 => Just(Step::RestartAgent),
        6 => (0..JOBS, prop::bool::weighted(0.8)).prop_map(|(job, this_boot)| Step::Launch { job, this_boot }),
        4 => (0..JOBS).prop_map(Step::Grant),
        4 => (0..JOBS).prop_map(Step::Open),
        1 => (0..100i64).prop_map(Step::Tick),
        1 => (0..JOBS).prop_map(Step::Terminate),
        2 => (0..JOBS).prop_map(Step::Suspend),
        3 => (0..JOBS).prop_map(Step::Forget),
        6 => (0..JOBS).prop_map(Step::AccountFound),
        3 => (0..JOBS).prop_map(Step::Exit),
    ];
    prop::collection::vec(step, 0..120)
}

fn key(job: u32) -> RunKey {
    RunKey { job, attempt: 0, step: 0 }
}

/// A node, and what is true around it.
struct World {
    node: Node,
    now: i64,
    markers: BTreeMap<RunKey, Option<Outcome>>,
    /// The highest epoch that this agent has seen, and whether the present controller has it.
    epoch: u64,
    is_heeded: bool,
    /// What the controller has heard over the present connection.
    heard: BTreeMap<RunKey, Outcome>,
}

impl World {
    fn new() -> Self {
        let node = Node::new(BOOT.to_owned(), []);
        Self { node, now: 0, markers: BTreeMap::new(), epoch: 0, is_heeded: false, heard: BTreeMap::new() }
    }

    fn take(&mut self, step: &Step) {
        match *step {
            Step::Welcome { epoch } => {
                self.is_heeded = epoch >= self.epoch;
                self.epoch = self.epoch.max(epoch);
                let effects = self.order(Body::Welcome(Welcome { epoch, ..Welcome::default() }));
                assert_eq!(matches!(effects[..], [Effect::HangUp(_)]), !self.is_heeded);
            }
            Step::Disconnect => {
                self.is_heeded = false;
                self.feed(Event::Disconnected);
            }
            Step::RestartAgent => {
                (self.node, self.epoch, self.is_heeded) = (Node::new(BOOT.to_owned(), self.markers.clone()), 0, false);
            }
            Step::Launch { job, this_boot } => {
                let is_new = !self.node.runs().any(|run| run == key(job));
                let (boot_id, owner) = (if this_boot { BOOT } else { "another" }.to_owned(), Some(Identity::default()));
                let effects =
                    self.order(Body::Launch(Launch { key: Some(key(job)), boot_id, owner, ..Launch::default() }));
                assert_eq!(effects.len(), usize::from(self.is_heeded && this_boot && is_new));
            }
            Step::Grant(job) => {
                let (key, boot_id, owner) = (Some(key(job)), BOOT.to_owned(), Some(Identity::default()));
                self.order(Body::Grant(Grant { key, boot_id, owner, open_seconds: 60, ..Grant::default() }));
            }
            Step::Open(job) => drop(self.feed(Event::Opened(key(job)))),
            Step::Tick(seconds) => {
                self.now += seconds;
                self.feed(Event::Tick);
            }
            Step::Terminate(job) => {
                let effects = self.order(Body::Terminate(Terminate { key: Some(key(job)), ..Terminate::default() }));
                let is_passed_on = matches!(effects[..], [Effect::Control(..)]);
                assert!(
                    !self.is_heeded || is_passed_on || self.heard.contains_key(&key(job)),
                    "a terminate is answered"
                );
            }
            Step::Suspend(job) => drop(self.order(Body::Suspend(key(job)))),
            Step::Forget(job) => drop(self.order(Body::Forget(key(job)))),
            Step::AccountFound(job) => drop(self.feed(Event::AccountFound(key(job)))),
            Step::Exit(job) => {
                if let Some(marker) = self.markers.get_mut(&key(job)) {
                    let exit = Some(Exit { code: job, signal: 0 });
                    let outcome = marker.insert(Outcome { key: Some(key(job)), exit, ..Outcome::default() }).clone();
                    self.feed(Event::Ended(outcome));
                }
            }
        }
        self.check();
    }

    fn order(&mut self, body: Body) -> Vec<Effect> {
        let is_welcome = matches!(body, Body::Welcome(_));
        let effects = self.feed(Event::Order(Order { body: Some(body) }));
        assert!(self.is_heeded || is_welcome || effects.is_empty(), "only a welcomed controller is obeyed");
        effects
    }

    fn feed(&mut self, event: Event) -> Vec<Effect> {
        let mut effects = Vec::new();
        self.node.handle(event, self.now, &mut effects);
        effects.iter().for_each(|effect| self.carry_out(effect));
        effects
    }

    fn carry_out(&mut self, effect: &Effect) {
        match effect {
            Effect::Start(launch) => self.start(launch.key.unwrap_or_default()),
            Effect::StartStep(grant) => self.start(grant.key.unwrap_or_default()),
            Effect::Control(key, _) => assert_eq!(self.markers.get(key), Some(&None), "only a live run is controlled"),
            Effect::Report(outcome) => {
                let key = outcome.key.unwrap_or_default();
                assert!(self.is_heeded, "outcomes follow the welcome");
                assert!(self.markers.get(&key).is_none_or(|real| real.as_ref() == Some(outcome)), "no end is invented");
                self.heard.insert(key, outcome.clone());
            }
            Effect::Release(key) => {
                assert_ne!(self.markers.remove(key), Some(None), "a live run keeps its marker");
                assert!(self.heard.remove(key).is_some(), "an outcome is not dropped unheard");
            }
            Effect::Configure(_) | Effect::Describe(_) | Effect::HangUp(_) | Effect::LookUp { .. } => {}
            Effect::ReadModes(_) | Effect::SetModes { .. } | Effect::Reboot(_) | Effect::TellOfBoot(_) => {
                panic!("nobody asked for a boot")
            }
            Effect::RunHook(_) | Effect::ReportHook(_) | Effect::Stage(_) => {}
        }
    }

    fn start(&mut self, key: RunKey) {
        assert!(self.markers.insert(key, None).is_none(), "a run starts at most once");
        assert!(!self.heard.contains_key(&key), "a run does not start after its end was reported");
    }

    fn check(&mut self) {
        if !self.is_heeded {
            self.heard.clear();
        }
        let listed: BTreeSet<RunKey> = self.node.runs().collect();
        for (key, outcome) in &self.markers {
            assert!(listed.contains(key), "a registration lists every marker");
            assert!(!self.is_heeded || self.heard.get(key) == outcome.as_ref(), "every outcome is reported");
        }
        assert_eq!(self.node.is_running_anything(), self.markers.values().any(Option::is_none));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_promises_hold_and_every_run_can_be_cleared(history in steps()) {
        let mut world = World::new();
        history.iter().for_each(|step| world.take(step));
        world.take(&Step::Welcome { epoch: u64::MAX });
        for job in 0..JOBS {
            [Step::Open(job), Step::AccountFound(job), Step::Exit(job), Step::Forget(job)].iter().for_each(|step| world.take(step));
        }
        prop_assert_eq!((world.node.runs().count(), world.markers.len()), (0, 0));
    }
}

#[test]
fn an_order_for_a_run_that_is_being_prepared_follows_its_start() {
    let mut world = World::new();
    for step in [Step::Welcome { epoch: 1 }, Step::Launch { job: 1, this_boot: true }, Step::Suspend(1)] {
        world.take(&step);
    }
    assert!(matches!(world.feed(Event::AccountFound(key(1)))[..], [Effect::Start(_), Effect::Control(..)]));
}

#[test]
fn to_terminate_an_unknown_run_reports_it_lost() {
    let mut world = World::new();
    [Step::Welcome { epoch: 1 }, Step::Terminate(1)].iter().for_each(|step| world.take(step));
    assert!(world.heard[&key(1)].lost);
}

#[test]
fn a_grant_that_nobody_opens_ends_unless_its_job_is_suspended() {
    let mut world = World::new();
    for step in [Step::Welcome { epoch: 1 }, Step::Grant(1), Step::Grant(2), Step::Suspend(2), Step::Tick(60)] {
        world.take(&step);
    }
    assert!(world.heard.is_empty());
    world.take(&Step::Tick(1));
    assert_eq!(
        world.heard.values().map(|outcome| (outcome.key, outcome.abandoned)).collect::<Vec<_>>(),
        [(Some(key(1)), true)]
    );
}
