//! `scontrol reboot` and `--reboot`.

use drover_model::{AfterReboot, Code, RebootRequest};
use drover_wire::command::{NodeChange, PowerChange, UpdateNodes};

use super::{Cluster, REBOOTS};
use crate::tests::cluster::submission;

fn reboot(asap: bool, after: AfterReboot) -> UpdateNodes {
    let reboot = RebootRequest { asap, after: after.into(), ..RebootRequest::default() };
    UpdateNodes { reboot: Some(reboot), ..UpdateNodes::default() }
}

#[test]
fn a_node_reboots_once_it_is_empty_and_is_left_as_asked() {
    for (asap, after, queue, trouble) in [
        (false, AfterReboot::AsBefore, "1:R 2:R", ""),
        (true, AfterReboot::AsBefore, "1:R 2:ReqNodeNotAvail", ""),
        (true, AfterReboot::Resume, "1:R 2:ReqNodeNotAvail", ""),
        (true, AfterReboot::Down, "1:R 2:ReqNodeNotAvail", "down: Reboot ASAP : reboot issued : reboot complete"),
    ] {
        let mut c = Cluster::with(&format!("{REBOOTS}ReturnToService=0"));
        c.submit("-wn1");
        c.update_nodes("n1", reboot(asap, after)).unwrap();
        c.submit("-wn1");
        assert!(c.queue().starts_with(queue) && c.reboot_orders().is_empty(), "{}", c.queue());
        c.alive().into_iter().for_each(|attempt| c.exit(attempt, 0));
        c.commit();
        assert_eq!((c.reboot_orders().len(), c.node("n1").takes_work()), (1, false));
        c.crash();
        c.boot("n1");
        assert_eq!((c.trouble("n1").as_str(), c.node("n1").cycle().reboot), (trouble, None), "{after:?}");
    }
}

#[test]
fn a_reboot_that_times_out_says_so() {
    let mut c = Cluster::with(REBOOTS);
    c.update_nodes("n1", UpdateNodes { reason: Some("kernel".into()), ..reboot(false, AfterReboot::Resume) }).unwrap();
    c.wait(200);
    assert_eq!(c.trouble("n1"), "down: kernel : reboot issued : reboot timed out");
}

#[test]
fn only_a_pending_reboot_can_be_called_off() {
    let mut c = Cluster::with(REBOOTS);
    c.submit("-wn1");
    c.update_nodes("n[1-2]", reboot(true, AfterReboot::AsBefore)).unwrap();
    let cancel = UpdateNodes { power: PowerChange::CancelReboot.into(), ..UpdateNodes::default() };
    assert_eq!(c.update_nodes("n[1-2]", cancel), Err(Code::InvalidNodeState));
    assert_eq!([c.trouble("n1"), c.trouble("n2")], ["", "drain: Reboot ASAP : reboot issued"]);
}

#[test]
fn a_job_s_reboot_is_for_administrators_and_takes_the_whole_node() {
    assert_eq!(Cluster::new().ask(0, &[], submission("--reboot")).err(), Some(Code::NotSupported));
    let mut c = Cluster::with(REBOOTS);
    assert_eq!(c.try_submit(&[], "--reboot"), Err(Code::AccessDenied));
    c.submit("-wn1");
    c.ask(0, &[], submission("--reboot")).unwrap();
    c.submit("-wn2");
    assert_eq!(c.queue(), "1:R 2:CF 3:Resources");
    c.boot("n2");
    assert_eq!(c.queue(), "1:R 2:R 3:Resources");
}

#[test]
fn as_in_slurm_resume_ends_the_wait_for_a_reboot_and_a_job_that_loses_the_node_is_requeued() {
    let mut c = Cluster::with(&format!("{REBOOTS}ReturnToService=2"));
    c.update_nodes("n1", reboot(true, AfterReboot::Down)).unwrap();
    c.update_nodes("n1", UpdateNodes { change: NodeChange::Resume.into(), ..UpdateNodes::default() }).unwrap();
    c.submit("-wn1");
    assert_eq!(c.history(1), ["RUNNING"]);
    c.boot("n1");
    assert_eq!(c.history(1), ["NODE_FAIL", "RUNNING"]);
}
