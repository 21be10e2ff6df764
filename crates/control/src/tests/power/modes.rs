//! Jobs that need their nodes in a mode.

use drover_model::Code;
use drover_wire::agent::{Rebooting, report};
use drover_wire::command::UpdateNodes;

use super::{Cluster, HELPERS, REBOOTS};

/// Job 1 waits for n1 to reboot into "fast".
fn rebooting() -> Cluster {
    let mut c = Cluster::with_modes(REBOOTS, HELPERS);
    c.submit("-Cfast -t5");
    assert_eq!((c.queue().as_str(), c.job(1).node_list().as_str()), ("1:CF", "n1"));
    c
}

#[test]
fn components_get_their_modes_or_are_refused() {
    use crate::tests::srun::allocation;
    for (why, options, expected) in [
        ("they share one reboot", "-wn1 -Cfast : -wn1 -Cfast", Ok("1+0:CF 1+1:CF")),
        ("the one that needs the reboot goes first", "-wn1 : -wn1 -Cfast", Ok("1+0:CF 1+1:CF")),
        ("a node has one mode", "-wn1 -Cfast : -wn1 -Csafe", Err(Code::NodeConfiguration)),
    ] {
        let mut c = Cluster::with_modes(REBOOTS, HELPERS);
        let queue = c.create(allocation(drover_model::JobKind::Batch, options)).map(|_| c.queue());
        assert_eq!(queue, expected.map(str::to_owned), "{why}");
    }
}

#[test]
fn a_job_is_launched_once_its_node_is_back_in_the_mode() {
    let mut c = rebooting();
    let orders = c.reboot_orders();
    assert_eq!(
        (orders.len(), orders[0].1.modes[0].name.as_str(), orders[0].1.program.as_str()),
        (1, "fast", "/reboot")
    );
    c.disconnect("n1");
    c.wait(150);
    assert!(c.explanation("1").contains("Node n1 is rebooting"), "SlurmdTimeout does not apply");
    c.boot("n1");
    assert_eq!(c.queue(), "1:CF", "its mode is not known yet");
    c.report_modes("n1", "fast");
    assert_eq!((c.queue(), c.job(1).status.start_time), ("1:R".to_owned(), Some(c.now)));
}

#[test]
fn an_agent_that_merely_restarts_has_not_booted() {
    let mut c = rebooting();
    c.reboot_orders();
    c.start_agent("n1", 7, false);
    c.report_modes("n1", "fast");
    assert_eq!((c.queue().as_str(), c.reboot_orders().len()), ("1:CF", 1), "the order is sent again");
    c.start_agent("n1", 8, true);
    c.report_modes("n1", "fast");
    c.start_agent("n1", 8, true);
    assert_eq!(c.history(1), ["RUNNING"], "one agent's --booted counts once");
}

#[test]
fn a_boot_outlasts_the_controller() {
    let mut c = rebooting();
    c.crash();
    c.now += 1000;
    c.crash();
    c.commit();
    c.boot("n1");
    c.report_modes("n1", "fast");
    assert_eq!(c.history(1), ["RUNNING"]);
}

#[test]
fn a_node_that_fails_is_marked_and_its_job_goes_elsewhere() {
    type Fault = fn(&mut Cluster);
    let faults: [(Fault, &str, &str); 3] = [
        (|c| c.wait(200), "down: ResumeTimeout reached", "NODE_FAIL"),
        (
            |c| {
                c.boot("n1");
                c.report_modes("n1", "safe");
            },
            "drain: Came back in the wrong mode: wanted fast, has safe",
            "BOOT_FAIL",
        ),
        (
            |c| {
                let news = Rebooting { serial: 1, failure: "/mode exited with status 1".into(), is_hopeless: true };
                c.tell("n1", report::Body::Rebooting(news));
                c.commit();
            },
            "drain: Cannot reboot or change modes: /mode exited with status 1",
            "BOOT_FAIL",
        ),
    ];
    for (fault, trouble, state) in faults {
        let mut c = rebooting();
        fault(&mut c);
        assert_eq!((c.trouble("n1").as_str(), c.job(1).node_list().as_str()), (trouble, "n2"));
        assert!(c.view.doctor(c.now).iter().any(|it| it.is_problem && it.text.contains("n1")), "{trouble}");
        c.boot("n2");
        c.report_modes("n2", "fast");
        assert_eq!(c.history(1), [state, "RUNNING"], "{trouble}");
    }
}

#[test]
fn placement_prefers_nodes_in_the_mode_and_reboots_only_empty_ones() {
    for (why, jobs, queue, nodes) in [
        ("a node that is in the mode", &["-Cfast"][..], "1:R", "n2"),
        ("either mode will do", &["-Csafe|fast -wn2"], "1:R", "n2"),
        ("but all nodes get the same", &["-Csafe|fast -N2"], "1:CF", "n[1-2]"),
        ("a reboot, when that one is full", &["-Cfast -c4", "-Cfast"], "1:R 2:CF", "n1"),
        ("a busy node is not rebooted", &["-Cfast -c4", "-wn1", "-Cfast"], "1:R 2:R 3:Resources", ""),
        ("others may join a boot", &["-Cfast -wn1", "-Cfast -wn1"], "1:CF 2:CF", "n1"),
        ("but not in the mode that it leaves", &["-Cfast -wn1", "-Csafe -wn1"], "1:CF 2:Resources", ""),
        ("a node that is up comes first", &["-Cfast -wn1", "-c1"], "1:CF 2:R", "n2"),
    ] {
        let mut c = Cluster::with_modes(REBOOTS, HELPERS);
        c.boot("n2");
        c.report_modes("n2", "fast");
        c.submit_all(jobs);
        assert_eq!((c.queue().as_str(), c.job(jobs.len() as u32).node_list().as_str()), (queue, nodes), "{why}");
    }
}

#[test]
fn impossible_modes_are_refused() {
    let mut c = Cluster::with_modes(REBOOTS, HELPERS);
    for options in ["-Cfast&safe", "-C!fast", "-Cslow"] {
        assert_eq!(c.try_submit(&[], options), Err(Code::InvalidFeature), "{options}");
    }
}

#[test]
fn a_job_that_may_cause_no_reboot_says_so_and_holds_nobody_up() {
    for (settings, helpers, words) in [(REBOOTS, "AllowUserBoot=root", "AllowUserBoot"), ("", "", "no RebootProgram")] {
        let mut c = Cluster::with_modes(settings, &format!("{HELPERS}{helpers}"));
        c.submit_all(&["-Cfast", "-Csafe"]);
        assert!(c.queue().starts_with("1:Nodes required") && c.queue().ends_with("2:R"), "{}", c.queue());
        assert!(c.explanation("1").contains(words), "{}", c.explanation("1"));
    }
}

#[test]
fn a_rebootless_mode_needs_only_its_helper() {
    let mut c = Cluster::with_modes("", "Feature=fast,safe Helper=/mode Flags=rebootless");
    c.submit("-Cfast");
    assert_eq!(c.reboot_orders()[0].1.program, "");
    c.tell("n1", report::Body::Rebooting(Rebooting { serial: 1, ..Rebooting::default() }));
    c.commit();
    c.report_modes("n1", "fast");
    assert_eq!(c.queue(), "1:R");
}

#[test]
fn the_controller_can_do_the_rebooting() {
    let mut c = Cluster::with_modes(&format!("{REBOOTS}SlurmctldParameters=reboot_from_controller"), HELPERS);
    c.submit("-Cfast -N2");
    assert_eq!((c.programs(), c.reboot_orders().len()), (vec!["/reboot n[1-2] fast".to_owned()], 0));
}

#[test]
fn a_feature_that_scontrol_has_made_inactive_is_waited_for() {
    let mut c = Cluster::with(REBOOTS);
    let features = |all: Option<&str>, active: &str| UpdateNodes {
        features: all.map(str::to_owned),
        active_features: Some(active.to_owned()),
        ..UpdateNodes::default()
    };
    assert_eq!(c.update_nodes("n1", features(None, "a")), Err(Code::InvalidFeature));
    c.update_nodes("n1", features(Some("a,b"), "a")).unwrap();
    c.submit("-Cb");
    assert!(c.explanation("1").contains("ActiveFeatures="), "{}", c.explanation("1"));
    c.update_nodes("n1", features(None, "a,b")).unwrap();
    assert_eq!(c.queue(), "1:R");
}
