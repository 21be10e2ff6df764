//! Powering nodes down and up.

use drover_config::Config;
use drover_model::{Code, Power};
use drover_wire::agent::Register;
use drover_wire::command::{Action, PowerChange, Setting};

use super::{Cluster, HELPERS, REBOOTS, SAVING, SITE};
use crate::{Command, Event, ProgramResult};

const NOTHING: [&str; 0] = [];

/// Both nodes are off, and their agents gone.
fn asleep(settings: &str) -> Cluster {
    let mut c = Cluster::with(&format!("{SAVING}{settings}"));
    c.power("n[1-2]", PowerChange::Down);
    assert_eq!(c.programs(), ["/suspend n[1-2]"]);
    ["n1", "n2"].iter().for_each(|name| c.disconnect(name));
    c.wait(10);
    c
}

#[test]
fn idle_nodes_are_powered_down_unless_excluded() {
    for (settings, expected) in [
        ("", &["/suspend n[1-2]"][..]),
        ("SuspendExcNodes=n2", &["/suspend n1"]),
        ("SuspendExcNodes=n[1-2]:1", &["/suspend n1"]),
        ("SuspendExcParts=one", &["/suspend n2"]),
        ("SuspendExcStates=DRAIN\nDownNodes=n1 State=DRAIN", &["/suspend n2"]),
        ("PartitionName=slow Nodes=n1 SuspendTime=31", &["/suspend n2"]),
        ("PartitionName=never Nodes=ALL SuspendTime=INFINITE", &[]),
        ("SuspendRate=1", &["/suspend n1"]),
    ] {
        let mut c = Cluster::with(&format!("{SAVING}SuspendTime=30\n{settings}"));
        c.wait(29);
        assert_eq!(c.programs(), NOTHING, "{settings}");
        c.crash();
        c.commit();
        c.wait(1);
        assert_eq!(c.programs(), expected, "{settings}");
    }
}

#[test]
fn a_node_stays_up_for_a_job_behind_a_flood_of_starts() {
    let site = SITE.replace("CPUs=4 RealMemory=1000", "CPUs=1100 RealMemory=200000");
    let mut c = Cluster::with_config(Config::parse(&format!("{site}{SAVING}SuspendTime=30")).unwrap(), Vec::new());
    c.submit_all(&["-wn1 --exclusive", "-wn1 -a1-1000", "-wn1 -a1-100"]);
    let last = c.submit("-wn2 --nice=5 -dafterany:1");
    c.now += 30;
    c.end("1", 0);
    assert!(!c.job(last).has_started());
    assert_eq!(c.programs(), NOTHING);
    assert!(c.job(last).has_launched());
}

#[test]
fn a_cluster_that_sleeps_sets_no_timer_of_its_own() {
    assert_eq!(asleep("SuspendTime=30").next_deadline(), Cluster::new().next_deadline());
}

#[test]
fn a_job_wakes_only_what_it_needs() {
    let mut c = asleep("");
    c.submit("-wn2");
    let file = c.node_programs[0].1.file.clone().unwrap().1;
    assert!(file.contains(r#""all_nodes_resume":"n2""#) && file.contains(r#""job_id":1"#), "{file}");
    c.submit("-c1");
    assert_eq!((c.programs(), c.queue().as_str()), (vec!["/resume n2".to_owned()], "1:CF 2:CF"));
    c.start_agent("n2", 0, false);
    assert_eq!(c.queue(), "1:R 2:R");
}

#[test]
fn a_wide_job_takes_the_nodes_that_are_up_first() {
    let mut c = Cluster::with(&format!("{SAVING}NodeName=n3 CPUs=4 RealMemory=1000\nPartitionName=all Nodes=ALL"));
    c.start_agent("n3", 1, false);
    c.power("n[1-2]", PowerChange::Down);
    c.wait(10);
    c.submit("-pall -N2");
    assert_eq!(c.job(1).node_list(), "n[1,3]");
}

#[test]
fn a_node_that_does_not_come_up_is_down_and_its_job_goes_elsewhere() {
    let mut c = asleep("");
    c.submit("-c1");
    let (errand, _) = c.node_programs.remove(0);
    let result = ProgramResult { failure: Some("exited with status 1".into()), ..ProgramResult::default() };
    c.handle(Event::ProgramEnded { errand, result });
    c.wait(199);
    assert!(c.explanation("1").contains("ResumeProgram exited with status 1"), "{}", c.explanation("1"));
    c.wait(1);
    let mut programs = c.programs();
    programs.sort();
    assert_eq!(programs, ["/failed n1", "/resume n2"]);
    assert_eq!((c.trouble("n1").as_str(), c.node("n1").cycle().power()), ("down: ResumeTimeout reached", Power::Off));
    c.start_agent("n2", 1, false);
    assert_eq!(c.history(1), ["NODE_FAIL", "RUNNING"]);
}

#[test]
fn a_program_that_was_not_seen_to_end_is_run_again() {
    let mut c = asleep("");
    c.submit("-c1");
    c.node_programs.clear();
    for expected in [&["/resume n1"][..], &[]] {
        c.crash();
        c.commit();
        assert_eq!(c.programs(), expected);
    }
}

#[test]
fn resume_rate_delays_a_node_without_using_up_its_time() {
    let mut c = asleep("ResumeRate=1");
    c.submit("-N2");
    assert_eq!(c.programs(), ["/resume n1"]);
    c.start_agent("n1", 1, false);
    assert!(c.explanation("1").contains("(ResumeRate)"));
    c.wait(60);
    assert_eq!(c.programs(), ["/resume n2"]);
    c.wait(199);
    c.start_agent("n2", 1, false);
    assert_eq!(c.history(1), ["RUNNING"]);
}

#[test]
fn a_job_that_is_cancelled_before_its_node_s_turn_wakes_nothing() {
    let mut c = asleep("ResumeRate=1");
    c.submit("-N2");
    c.act(0, Action::Cancel, "1").unwrap();
    c.wait(60);
    assert_eq!(c.programs(), ["/resume n1"]);
}

#[test]
fn max_powered_nodes_keeps_a_job_waiting() {
    let mut c = asleep("SlurmctldParameters=max_powered_nodes=1");
    c.submit_all(&["-wn2", "-wn1"]);
    assert_eq!(c.programs(), ["/resume n2"]);
    assert!(c.explanation("2").contains("max_powered_nodes"), "{}", c.explanation("2"));
}

#[test]
fn each_kind_of_power_down_treats_a_running_job_its_own_way() {
    for (change, queue, trouble) in [
        (PowerChange::Down, "1:R 2:R", ""),
        (PowerChange::DownAsap, "1:R 2:ReqNodeNotAvail", "drain: POWER_DOWN_ASAP"),
        (PowerChange::DownForce, "1:CG 2:ReqNodeNotAvail", ""),
    ] {
        let mut c = Cluster::with(SAVING);
        c.submit("-wn1");
        c.power("n1", change);
        c.submit("-wn1");
        assert!(c.queue().starts_with(queue) && c.programs().is_empty(), "{change:?}: {}", c.queue());
        c.alive().into_iter().for_each(|attempt| c.exit(attempt, 0));
        c.commit();
        assert_eq!((c.programs(), c.trouble("n1").as_str()), (vec!["/suspend n1".to_owned()], trouble), "{change:?}");
    }
}

#[test]
fn power_down_on_idle_comes_before_the_next_job() {
    let mut c = Cluster::with(&format!("{SAVING}PartitionName=once Nodes=n1 PowerDownOnIdle=YES"));
    c.submit_all(&["-ponce -c4", "-ponce -c4"]);
    c.end("1", 0);
    c.wait(10);
    assert_eq!((c.programs(), c.queue().as_str()), (vec!["/suspend n1".to_owned(), "/resume n1".to_owned()], "2:CF"));
}

#[test]
fn only_another_agent_wakes_a_node_unasked() {
    let mut c = Cluster::with(SAVING);
    c.start_agent("n1", 1, false);
    c.power("n1", PowerChange::Down);
    c.wait(10);
    for (instance, power) in [(1, Power::Off), (2, Power::On)] {
        c.start_agent("n1", instance, false);
        assert_eq!(c.node("n1").cycle().power(), power);
    }
}

#[test]
fn a_node_that_comes_up_in_another_mode_is_rebooted_for_its_job() {
    let mut c = Cluster::with_modes(&format!("{SAVING}{REBOOTS}"), HELPERS);
    c.power("n1", PowerChange::Down);
    c.wait(10);
    c.submit("-wn1 -Cfast");
    for modes in ["safe", "fast"] {
        c.wait(199);
        c.boot("n1");
        c.report_modes("n1", modes);
    }
    assert_eq!((c.history(1), c.reboot_orders().len()), (vec!["RUNNING"], 1));
}

#[test]
fn a_cloud_node_has_its_address_and_modes_only_while_it_is_up() {
    let cloud = format!("{SAVING}NodeName=c1 CPUs=4 RealMemory=1000 State=CLOUD\nPartitionName=cloud Nodes=c1");
    let mut c = Cluster::with_modes(&cloud, HELPERS);
    let seen = |c: &Cluster| (c.node("c1").spec.unwrap().address, c.node("c1").cycle().modes.join(","));
    c.submit("-pcloud -Cfast");
    assert_eq!(c.programs(), ["/resume c1"]);
    c.connect_as("c1", Register { peer_address: "192.0.2.7".into(), ..Register::default() });
    c.commit();
    c.report_modes("c1", "");
    assert_eq!((c.queue().as_str(), seen(&c)), ("1:R", ("192.0.2.7".to_owned(), "fast".to_owned())));
    c.end("1", 0);
    c.power("c1", PowerChange::Down);
    c.wait(10);
    assert_eq!(seen(&c), ("c1".to_owned(), String::new()));
}

#[test]
fn exclusions_set_with_scontrol_outlast_a_crash() {
    let mut c = Cluster::with(&format!("{SAVING}SuspendTime=30 SuspendExcNodes=n1"));
    let mut set = |key: &str, value: &str| {
        c.ask(0, &[], Command::EditExclusion(Setting { key: key.into(), value: value.into() })).err()
    };
    assert_eq!(set("SuspendExcNodes+", "n9"), Some(Code::InvalidNodeName));
    assert_eq!(set("SuspendExcStates", "ASLEEP"), Some(Code::InvalidConfiguration));
    assert_eq!([set("SuspendExcNodes+", "n2"), set("SuspendExcNodes-", "n1")], [None, None]);
    assert_eq!(c.stored.settings, [("SuspendExcNodes".to_owned(), "n2".to_owned())]);
    c.crash();
    c.wait(30);
    assert_eq!(c.programs(), ["/suspend n1"]);
}

#[test]
fn a_buffer_wakes_a_node_to_stage_it_and_keeps_that_awake() {
    let mut c = asleep("SuspendTime=30");
    let mut config = drover_config::Config::clone(c.view.config());
    (config.buffers.kind, config.buffers.pools) = (drover_model::BufferKind::Directory, crate::tests::buffers::pools());
    c.ask(0, &[], crate::Command::Reconfigure(config.into())).unwrap();
    c.submit("--bb=#DW+jobdw+capacity=1GiB+pool=fast");
    assert_eq!(c.programs(), ["/resume n1"]);
    c.start_agent("n1", 7, false);
    c.wait(60);
    assert!(c.programs().is_empty() && c.buffer_calls.contains_key(&1));
}

#[test]
fn an_allocation_is_not_launched_on_a_node_that_wakes_up_unable_to_run_steps() {
    use drover_model::{Ability, Inability, SelfTest};
    let mut c = asleep("");
    c.salloc("-wn1");
    let inabilities = vec![Inability { ability: Ability::Steps.into(), failure: Some(Default::default()) }];
    c.connect_as("n1", Register { instance: 7, self_test: Some(SelfTest { inabilities }), ..Register::default() });
    c.commit();
    assert_eq!(c.history(1), ["BOOT_FAIL"]);
}

#[test]
fn a_suspend_program_that_is_run_again_has_its_whole_timeout() {
    let mut c = Cluster::with(SAVING);
    c.power("n1", PowerChange::Down);
    c.node_programs.clear();
    c.now += 30;
    c.crash();
    c.commit();
    c.start_agent("n1", 7, false);
    c.submit("-wn1");
    assert_eq!((c.programs(), c.history(1)), (vec!["/suspend n1".to_owned()], vec!["PENDING"]));
    c.disconnect("n1");
    c.wait(10);
    assert_eq!(c.programs(), ["/resume n1"]);
}

#[test]
fn a_node_that_wakes_in_another_mode_is_rebooted_for_a_job_that_joined_its_power_up() {
    let mut c = Cluster::with_modes(&format!("{SAVING}RebootProgram=/reboot"), HELPERS);
    c.power("n1", PowerChange::Down);
    c.programs();
    c.disconnect("n1");
    c.wait(10);
    c.submit_all(&["-wn1", "-wn1 -Csafe"]);
    c.wait(150);
    c.boot("n1");
    c.report_modes("n1", "fast");
    assert_eq!(c.reboot_orders()[0].1.modes[0].name, "safe");
    c.wait(150);
    c.boot("n1");
    c.report_modes("n1", "safe");
    assert_eq!([c.history(1), c.history(2)], [["RUNNING"]; 2]);
}

#[test]
fn a_job_passes_another_only_if_its_boot_fits_the_gap_too() {
    for policy in ["conservative", "easy"] {
        for (minutes, state) in [(5, "CONFIGURING"), (7, "PENDING")] {
            let mut c = Cluster::with(&format!("{SAVING}BackfillPolicy={policy}"));
            c.power("n2", PowerChange::Down);
            c.disconnect("n2");
            c.wait(10);
            c.submit_all(&["-wn1 --exclusive -t10", "-N2 --exclusive -t10", &format!("-t{minutes}")]);
            assert_eq!(c.history(3), [state], "{policy}: {minutes} minutes, and up to four for the boot");
        }
    }
}
