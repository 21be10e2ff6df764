//! Whose job it is. These need root, in order to be someone else.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use drover_model::Identity;
use drover_sys::users;
use drover_wire::agent::Launch;

use crate::rig::{Rig, exit};

/// No account has these.
const UID: u32 = 54_321;
const OTHER_UID: u32 = 54_322;

pub fn has_root() -> bool {
    let has_root = users::own_uid() == 0;
    if !has_root {
        eprintln!("skipped: this test needs root");
    }
    has_root
}

fn owned_by(uid: u32, launch: Launch) -> Launch {
    Launch { owner: Some(Identity { uid, gid: uid, groups: vec![777] }), ..launch }
}

#[tokio::test]
async fn groups_come_from_the_node_and_else_from_the_submitter() {
    if !has_root() {
        return;
    }
    let mut rig = Rig::start().await;
    for (job, uid, expected) in [(1, UID, "54321 54321 777\n"), (2, 1, "1 1\n")] {
        rig.run(owned_by(uid, rig.job(job, "echo $(id -ru) $(id -G)"))).await;
        assert_eq!(rig.output(job), expected);
    }
}

#[tokio::test]
async fn files_are_opened_as_the_user() {
    if !has_root() {
        return;
    }
    let mut rig = Rig::start().await;
    fs::write(rig.path("secret"), "intact").unwrap();
    fs::set_permissions(rig.path("secret"), Permissions::from_mode(0o600)).unwrap();
    symlink(rig.path("secret"), rig.path("out1")).unwrap();
    let stdin = rig.path("secret").display().to_string();
    for job in [rig.job(1, "echo overwritten"), Launch { stdin, ..rig.job(2, "cat") }] {
        assert_eq!(rig.run(owned_by(UID, job)).await.failure.unwrap().errno, libc::EACCES);
    }
    assert_eq!(fs::read_to_string(rig.path("secret")).unwrap(), "intact");
}

#[tokio::test]
async fn a_script_is_its_owners_alone() {
    if !has_root() {
        return;
    }
    let mut rig = Rig::start().await;
    for (job, uid) in [(1, UID), (2, OTHER_UID)] {
        rig.run(owned_by(uid, rig.job(job, "stat -c '%u %a' $0"))).await;
        assert_eq!(rig.output(job), format!("{uid} 500\n"));
    }
}

#[tokio::test]
async fn the_uid_that_means_no_change_does_not_run_as_root() {
    let mut rig = Rig::start().await;
    assert!(rig.run(owned_by(u32::MAX, rig.job(1, "touch ran"))).await.failure.is_some());
    assert!(!rig.path("ran").exists());
}

#[tokio::test]
async fn an_agent_without_root_runs_only_its_own_users_jobs() {
    let (agent_uid, own) = if users::own_uid() == 0 { (Some(UID), UID) } else { (None, users::own_uid()) };
    let mut rig = Rig::start_as(agent_uid).await;
    assert_eq!(exit(&rig.run(owned_by(own, rig.job(1, "true"))).await), (0, 0));
    let failure = rig.run(owned_by(OTHER_UID, rig.job(2, "true"))).await.failure.unwrap();
    assert!(failure.remedy.contains("without root"), "{failure}");
}
