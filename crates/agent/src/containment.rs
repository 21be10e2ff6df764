//! The agent's use of the warden, and the words for what it cannot enforce.

use std::os::unix::ffi::OsStrExt;

use drover_cgroup::{Shortfall, Tenant, Warden};
use drover_model::{Ability, GresSpec, Inability, JobRef, NodeShare};
use drover_supervisor::launch_failure;
use drover_supervisor::protocol::Start;
use drover_wire::ClusterDir;

/// Only root may ask the system's own systemd for a scope.
fn remedy_for_privilege() -> &'static str {
    match drover_sys::users::own_uid() {
        0 => "Start the agent with `systemd-run --scope -p Delegate=yes`",
        _ => "Start the agent as root, or with `systemd-run --user --scope -p Delegate=yes`",
    }
}

pub fn warden(dir: &ClusterDir, node: &str, found_gpus: Vec<GresSpec>) -> Warden {
    // Two clusters on one machine may have nodes of the same name.
    let cluster = blake3::hash(dir.root().as_os_str().as_bytes()).to_hex();
    Warden::new(format!("drover.{node}.{}", &cluster[..8]), found_gpus)
}

pub fn enclose(warden: &Warden, start: &mut Start, job_share: &NodeShare, share: &NodeShare) {
    let key = start.key.unwrap_or_default();
    let tenant = Tenant { job: key.job, attempt: key.attempt, step: &JobRef::step_name(key.step), job_share, share };
    start.enclosure = Some(warden.enclose(&tenant));
}

pub fn inabilities(warden: &Warden, node: &str) -> Vec<Inability> {
    let word = |Shortfall { consequence, fault, wants_privilege }: &Shortfall| {
        let remedy = if *wants_privilege {
            format!("{consequence}. {}", remedy_for_privilege())
        } else {
            (*consequence).to_owned()
        };
        let failure = Some(launch_failure(node, &fault.stage, &fault.error, &remedy));
        Inability { ability: Ability::Containment.into(), failure }
    };
    warden.shortfalls().iter().map(word).collect()
}
