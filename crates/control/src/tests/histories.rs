//! Random histories of commands and faults. `Cluster` cross-checks the indexes, which the fault simulator cannot see.

use drover_model::{JobId, JobKind};
use drover_wire::agent::Outcome;
use drover_wire::command::{Action, NodeChange, UpdateJobs, UpdateNodes};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use super::cluster::{Cluster, NODES, USER, act, submission, update};
use super::srun::{allocation, exited, relinquish, step};
use crate::{Command, Event, Route, Subject};

const SHAPES: [&str; 20] = [
    "-pnap -c3",
    "-pspot -c2",
    "-powner -c2 -t4",
    "--reservation=r -t2",
    "",
    "-c2 -t1",
    "-N2 -t5",
    "-N2 --no-kill",
    "--exclusive -t3",
    "-pone,main -c3",
    "-wn2 --no-requeue",
    "-Lmatlab",
    "-Lmatlab:2 -t2",
    "--gres=gpu:1",
    "--hold",
    "--begin=1800000100",
    "--deadline=1800000400 -t2",
    "-a1-4",
    "-a1-6%2 -c2",
    "-a0-8:2 --nice=3 -t9 --time-min=1",
];
const ALLOCATIONS: [&str; 7] =
    ["", "-N2 -n4", "-N2 --no-kill", "-n2 -t1", "--exclusive --immediate=9", "-n1 : -n2", "-wn2 -t2 : -N2 : -n1"];
const JOB_KINDS: [JobKind; 4] = [JobKind::Batch, JobKind::Attended, JobKind::Unattended, JobKind::OneStep];
const STEPS: [&str; 8] = [
    "",
    "-n1 --exact",
    "-N1 -n1 -t1",
    "-N2 --overlap",
    "-N2 --overlap --no-kill",
    "--overlap --resv-ports",
    "--immediate=20",
    "-n1 : -n1",
];
const KINDS: [&str; 5] = ["after", "afterany", "afterok", "afternotok", "aftercorr"];
const ACTIONS: [Action; 8] = [
    Action::Cancel,
    Action::Hold,
    Action::Release,
    Action::Requeue,
    Action::RequeueHold,
    Action::Suspend,
    Action::Resume,
    Action::Top,
];

#[derive(Clone, Debug)]
pub(super) enum Happening {
    Submit(String),
    Act(Action, String),
    Update(String, u32),
    Exit(Index, u32),
    Allocate(JobKind, &'static str),
    Relinquish(JobId),
    /// In one of the jobs that have not finished.
    Step(Index, &'static str),
    StepExit(Index, u32),
    Desert(Subject),
    Node(&'static str, NodeChange),
    Connect(&'static str),
    Disconnect(&'static str),
    Reboot(&'static str),
    Reconfigure,
    Reserve(i64, &'static str),
    Wait(i64),
    Crash,
    Commit,
}

pub(super) fn happening() -> impl Strategy<Value = Happening> {
    let job = || {
        (1..12u32, select(&["", "", "", "_2", "_[1-3]", ".0", "+1"][..])).prop_map(|(id, tasks)| format!("{id}{tasks}"))
    };
    let dependency = prop_oneof![
        4 => Just(String::new()),
        1 => Just("-dsingleton".to_owned()),
        3 => (select(&KINDS[..]), job()).prop_map(|(kind, job)| format!("-d{kind}:{}", job.trim_end_matches("+1"))),
    ];
    let node = || select(&NODES[..]);
    let changes = &[NodeChange::Drain, NodeChange::Down, NodeChange::Resume][..];
    prop_oneof![
        12 => (select(&SHAPES[..]), dependency).prop_map(|(shape, it)| Happening::Submit(format!("{shape} {it}"))),
        8 => (select(&ACTIONS[..]), job()).prop_map(|(action, job)| Happening::Act(action, job)),
        2 => (job(), 1..5u32).prop_map(|(job, number)| Happening::Update(job, number)),
        10 => (any::<Index>(), 0..2u32).prop_map(|(run, code)| Happening::Exit(run, code)),
        5 => (select(&JOB_KINDS[..]), select(&ALLOCATIONS[..])).prop_map(|(kind, it)| Happening::Allocate(kind, it)),
        1 => (1..12u32).prop_map(Happening::Relinquish),
        12 => (any::<Index>(), select(&STEPS[..])).prop_map(|(job, options)| Happening::Step(job, options)),
        8 => (any::<Index>(), 0..4u32).prop_map(|(run, how)| Happening::StepExit(run, how)),
        1 => (1..12u32, prop::option::of(0..2u32)).prop_map(|(job, step)| Happening::Desert(Subject { job, step })),
        1 => (node(), select(changes)).prop_map(|(node, change)| Happening::Node(node, change)),
        4 => node().prop_map(Happening::Connect),
        1 => node().prop_map(Happening::Disconnect),
        1 => node().prop_map(Happening::Reboot),
        1 => (0..3i64, select(&["nodes=n2", "cores=2", "licenses=matlab:1", "nodes=n1"][..]))
            .prop_map(|(start, settings)| Happening::Reserve(start, settings)),
        1 => Just(Happening::Reconfigure),
        3 => (1..150i64).prop_map(Happening::Wait),
        1 => Just(Happening::Crash),
        14 => Just(Happening::Commit),
    ]
}

fn change_node(c: &mut Cluster, nodes: &str, change: NodeChange) {
    let reason = Some("test".to_owned());
    let update = UpdateNodes { nodes: nodes.to_owned(), change: change.into(), reason, ..UpdateNodes::default() };
    c.send(0, &[], Command::UpdateNodes(update));
}

pub(super) fn play(c: &mut Cluster, happening: Happening) {
    match happening {
        Happening::Submit(options) => c.send(USER, &[], submission(&options)),
        Happening::Act(action, job) => c.send(0, &[], act(action, &job)),
        Happening::Update(job, number) => {
            let changes = match number {
                1 => UpdateJobs { name: Some("renamed".to_owned()), ..UpdateJobs::default() },
                2 => UpdateJobs { throttle: Some(1), ..UpdateJobs::default() },
                3 => UpdateJobs { cpus_per_task: Some(2), ..UpdateJobs::default() },
                _ => UpdateJobs { time_limit: Some(number), ..UpdateJobs::default() },
            };
            c.send(0, &[], update(&job, changes));
        }
        Happening::Exit(run, code) if !c.alive().is_empty() => c.exit(*run.get(&c.alive()), code),
        Happening::Allocate(kind, options) => c.send(USER, &[], allocation(kind, options)),
        Happening::Relinquish(job) => c.send(USER, &[], relinquish(job, 0)),
        Happening::Step(job, options) if !c.unfinished().is_empty() => {
            c.send(USER, &[], step(job.get(&c.unfinished()).id(), options));
        }
        Happening::StepExit(run, how) if !c.open_grants().is_empty() => {
            let (node, key) = *run.get(&c.open_grants());
            c.exit_grant(node, key, Outcome { lost: how == 2, abandoned: how == 3, ..exited(how % 2, 0) });
        }
        Happening::Desert(subject) => {
            c.handle(Event::Attended { subject, attendant: 0 });
            c.handle(Event::Deserted { subject, attendant: 0, route: Route::Direct });
        }
        Happening::Exit(..) | Happening::Step(..) | Happening::StepExit(..) | Happening::Commit => c.commit(),
        Happening::Node(node, change) => change_node(c, node, change),
        Happening::Connect(node) => c.connect(node),
        Happening::Disconnect(node) => c.disconnect(node),
        Happening::Reboot(node) => c.reboot(node),
        Happening::Reconfigure => c.send(0, &[], Command::Reconfigure(c.view.config().clone())),
        Happening::Reserve(start, settings) => {
            let settings = format!("{settings} flags=NO_HOLD_JOBS_AFTER_END,MAGNETIC");
            c.send(0, &[], super::reservations::reservation(c.now, "r", start, &settings));
        }
        Happening::Wait(seconds) => c.wait(seconds),
        Happening::Crash => c.crash(),
    }
}

pub(super) fn heal(c: &mut Cluster) {
    NODES.iter().for_each(|node| c.connect(node));
    c.wait(4000);
    change_node(c, "ALL", NodeChange::Idle);
    for _ in 0..1000 {
        c.send(0, &[], act(Action::Release, ""));
        c.commit();
        let is_allocation = |job: &&drover_model::Job| job.has_started() && !job.has_script();
        let allocations: Vec<_> = c.unfinished().iter().filter(is_allocation).map(|job| job.id()).collect();
        let is_idle = c.alive().is_empty() && c.open_grants().is_empty() && allocations.is_empty();
        if is_idle && c.unfinished().iter().all(|job| !job.status.reason.contains("eld")) {
            return;
        }
        c.open_grants().into_iter().for_each(|(node, key)| c.exit_grant(node, key, exited(0, 0)));
        allocations.into_iter().for_each(|job| c.send(USER, &[], relinquish(job, 0)));
        c.alive().into_iter().for_each(|attempt| c.exit(attempt, 0));
    }
    panic!("the queue never drained: {}", c.queue());
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_indexes_agree_with_the_records_after_every_event(history in prop::collection::vec(happening(), 1..120)) {
        let mut c = Cluster::with(&format!("{}\nMpiParams=ports=12000-12004", super::preemption::TIERS));
        for happening in history {
            play(&mut c, happening);
        }
        heal(&mut c);
        prop_assert!(c.steps.values().all(|record| record.has_ended()), "a step is left in {}", c.step_states());
    }
}
