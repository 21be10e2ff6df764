//! Jobs at gates, with the site's hooks as the keepers.

use drover_model::{Gate, JobKind, JobState};
use drover_wire::agent::{Hook, HookEnded, report};
use drover_wire::command::Action;

use super::cluster::{Cluster, USER};
use super::preemption::TIERS;
use super::srun::allocation;
use crate::{Event, ProgramResult, View};

const HOOKS: &str = "PrologSlurmctld=/p EpilogSlurmctld=/e Prolog=/p Epilog=/e PrologEpilogTimeout=200\n";

impl Cluster {
    /// Ends the first hook that is running on a node, or on the "controller". An empty failure is success.
    fn end_hook(&mut self, place: &str, failure: &str) {
        if place == "controller" {
            let errand = self.hooks.pop_first().unwrap();
            let result = ProgramResult { failure: (!failure.is_empty()).then(|| failure.into()), ..Default::default() };
            self.handle(Event::ProgramEnded { errand, result });
            return self.commit();
        }
        let hook = self.node_hooks.iter().find(|(node, _)| node == place).unwrap().clone();
        self.node_hooks.remove(&hook);
        self.tell(place, report::Body::HookEnded(HookEnded { key: Some(hook.1), failure: failure.into() }));
        self.commit();
    }

    fn end_hooks(&mut self, places: &str) {
        places.split_whitespace().for_each(|place| self.end_hook(place, ""));
    }

    fn gate(&self, job: &str) -> Option<Gate> {
        self.view.find(&job.parse().unwrap())[0].gate()
    }

    /// Restarts the controller and the agents, which lose their hooks.
    fn restart(&mut self) {
        (self.hooks, self.node_hooks) = Default::default();
        self.crash();
        ["n1", "n2"].into_iter().for_each(|node| self.connect(node));
        self.commit();
    }

    fn drained(&self) -> Vec<String> {
        let last: std::collections::BTreeMap<_, _> = self.stored.nodes.iter().map(|it| (&it.name, it)).collect();
        last.values().filter(|it| it.drain).map(|it| format!("{}: {}", it.name, it.reason)).collect()
    }
}

#[test]
fn a_job_passes_each_gate_in_order_whenever_the_controller_crashes() {
    for crashes in [false, true] {
        let mut c = Cluster::with(HOOKS);
        c.submit("-N2 -t1");
        let pass = |c: &mut Cluster, gate, place| {
            crashes.then(|| c.restart());
            assert_eq!(c.gate("1"), Some(gate));
            c.wait(70);
            c.end_hook(place, "");
        };
        for (gate, place) in
            [(Gate::ControllerProlog, "controller"), (Gate::NodeProlog, "n2"), (Gate::NodeProlog, "n1")]
        {
            assert_eq!((c.queue().as_str(), c.launched.len()), ("1:CF", 0));
            pass(&mut c, gate, place);
        }
        c.wait(59);
        assert_eq!(c.queue(), "1:R", "the limit counts from the launch");
        c.end("1", 0);
        for (gate, place) in
            [(Gate::ControllerEpilog, "controller"), (Gate::NodeEpilog, "n1"), (Gate::NodeEpilog, "n2")]
        {
            assert_eq!(c.queue(), "1:CG");
            pass(&mut c, gate, place);
        }
        assert_eq!((c.history(1), c.records[&(1, 0)].elapsed(c.now)), (vec!["COMPLETED"], 59));
    }
}

#[test]
fn a_job_without_gates_is_launched_at_once_and_stores_no_history() {
    let mut c = Cluster::new();
    c.submit("-n1");
    assert_eq!(c.queue(), "1:R");
    c.end("1", 0);
    assert_eq!((c.records[&(1, 0)].status.history.len(), c.node_hooks.len(), c.hooks.len()), (0, 0, 0));
}

#[test]
fn a_failed_prolog_drains_its_node_and_the_settings_decide_the_rest() {
    for (settings, options, queue, history) in [
        ("", "", "1:launch failed requeued held", vec!["REQUEUED", "PENDING"]),
        ("SchedulerParameters=nohold_on_prolog_fail", "", "1:CF", vec!["REQUEUED", "CONFIGURING"]),
        ("", "--no-requeue", "", vec!["CANCELLED"]),
        (
            "PrologFlags=ForceRequeueOnFail",
            "--no-requeue",
            "1:launch failed requeued held",
            vec!["REQUEUED", "PENDING"],
        ),
    ] {
        let mut c = Cluster::with(&format!("Prolog=/p {settings}"));
        c.submit(options);
        c.end_hook("n1", "/p exited with status 1");
        c.end_hooks("n1");
        assert_eq!((c.queue().as_str(), c.history(1)), (queue, history), "{settings} {options}");
        assert_eq!((c.drained(), c.launched.len()), (vec!["n1: Prolog error".to_owned()], 0));
        let why = c.view.why(&c.view.find(&"1".parse().unwrap()), &crate::Caller::default(), c.now).join(" ");
        assert!(why.contains("status 1") || queue == "1:CF", "{why}");
    }
}

#[test]
fn a_controller_prolog_that_keeps_failing_is_tried_ever_less_often_and_then_held() {
    let mut c = Cluster::with("PrologSlurmctld=/p");
    c.submit("");
    for pause in [5, 10, 20, 40, 80] {
        c.end_hook("controller", "exited with status 1");
        c.wait(pause - 1);
        assert_eq!(c.queue(), "1:BeginTime");
        c.wait(1);
    }
    c.end_hook("controller", "exited with status 1");
    assert_eq!((c.queue().as_str(), c.drained().len()), ("1:launch failed requeued held", 0));
}

#[test]
fn a_node_that_never_answers_is_drained_at_the_deadline() {
    let mut c = Cluster::with("Epilog=/e EpilogTimeout=10");
    c.submit("-N2");
    c.end("1", 0);
    c.end_hooks("n1");
    c.wait(39);
    assert_eq!(c.queue(), "1:CG");
    c.wait(1);
    assert_eq!((c.history(1), c.drained()), (vec!["COMPLETED"], vec!["n2: Epilog error".to_owned()]));
}

#[test]
fn a_node_is_free_as_soon_as_its_own_epilog_ends() {
    let mut c = Cluster::with("Epilog=/e");
    c.submit("-N2 --exclusive");
    c.submit("-N1");
    c.end("1", 0);
    assert_eq!(c.queue(), "1:CG 2:Resources");
    c.end_hooks("n2");
    assert_eq!(c.queue(), "1:CG 2:R");
}

#[test]
fn a_job_can_be_taken_from_any_gate() {
    type Deed = fn(&mut Cluster);
    let deeds: [(Deed, &str); 4] = [
        (|c| c.act(USER, Action::Cancel, "1").unwrap(), "CANCELLED"),
        (|c| c.act(USER, Action::RequeueHold, "1").unwrap(), "REQUEUED"),
        (|c| _ = c.submit("-powner --exclusive"), "PREEMPTED"),
        (
            |c| {
                c.disconnect("n1");
                c.wait(100);
            },
            "NODE_FAIL",
        ),
    ];
    for (deed, state) in deeds {
        for passed in ["", "controller"] {
            let mut c = Cluster::with(&format!("{HOOKS}{TIERS}"));
            c.submit("-wn1");
            c.end_hooks(passed);
            c.wait(7);
            deed(&mut c);
            assert_eq!((c.gate("1"), c.hooks.len()), (Some(Gate::ControllerEpilog), 1), "{state} after {passed:?}");
            c.end_hooks("controller");
            while state != "NODE_FAIL" && c.gate("1").is_some() {
                c.end_hooks("n1");
            }
            let ended = &c.records[&(1, 0)];
            assert_eq!((ended.shown_state().name(), ended.elapsed(c.now), c.launched.len()), (state, 0, 0));
        }
    }
}

#[test]
fn the_components_of_a_job_are_launched_together_or_requeued_together() {
    for (failure, expected) in [("", "1+0:R 1+1:R"), ("bad", "1+0:CG 1+1:CG")] {
        let mut c = Cluster::with("Prolog=/p Epilog=/e");
        c.ask(USER, &[], allocation(JobKind::Batch, "-wn1 : -wn2")).unwrap();
        c.end_hooks("n1");
        assert_eq!((c.gate("1+0"), c.launched.len()), (Some(Gate::Components), 0));
        c.end_hook("n2", failure);
        assert_eq!(c.queue(), expected);
        if !failure.is_empty() {
            c.end_hooks("n2 n1");
            assert!(c.unfinished().iter().map(|job| job.status.state()).eq([JobState::Pending; 2]));
        }
    }
}

#[test]
fn a_dependency_on_its_start_waits_for_the_launch() {
    let mut c = Cluster::with("PrologSlurmctld=/p");
    c.submit("");
    c.submit("-dafter:1");
    assert_eq!(c.queue(), "1:CF 2:Dependency");
    c.end_hooks("controller");
    assert_eq!(c.queue(), "1:R 2:CF");
}

#[test]
fn health_checks_go_to_the_nodes_in_the_states_named() {
    for (states, seconds, expected) in [
        ("ANY", 9, ""),
        ("ANY", 10, "n1 n2"),
        ("IDLE", 10, "n2"),
        ("ALLOC", 10, ""),
        ("MIXED,ALLOC", 10, "n1"),
        ("CYCLE", 5, "n1"),
        ("CYCLE", 10, "n1 n2"),
        ("START_ONLY", 30, ""),
    ] {
        let mut c =
            Cluster::with(&format!("HealthCheckProgram=/h HealthCheckInterval=10 HealthCheckNodeState={states}"));
        c.submit("-wn1");
        c.wait(seconds);
        let checked = c.node_hooks.iter().filter(|(_, key)| key.hook() == Hook::HealthCheck);
        assert_eq!(checked.map(|(node, _)| node.as_str()).collect::<Vec<_>>().join(" "), expected, "{states}");
    }
}

#[test]
fn a_long_history_keeps_both_its_ends() {
    let mut c = Cluster::new();
    c.submit("--hold --begin=1900000000");
    for action in [Action::Release, Action::Hold].repeat(50) {
        c.act(USER, action, "1").unwrap();
    }
    c.act(0, Action::Cancel, "1").unwrap();
    let texts: Vec<_> = View::history(&mut [c.records[&(1, 0)].clone()]).into_iter().map(|it| it.text).collect();
    assert_eq!(
        (texts.len(), &*texts[1], &*texts[25], &*texts[49]),
        (51, "released", "(52 more entries were not kept)", "held")
    );
}

#[test]
fn a_node_that_is_lost_is_not_asked_for_its_epilog() {
    let mut c = Cluster::with("Epilog=/e");
    c.submit("-wn1 --no-requeue");
    c.disconnect("n1");
    c.wait(100);
    assert_eq!((c.queue().as_str(), c.history(1)), ("", vec!["NODE_FAIL"]));
}
