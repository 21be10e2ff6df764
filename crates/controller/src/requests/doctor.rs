//! What is wrong with the cluster: `control`'s findings, and those that only the daemon can make.

use std::collections::BTreeSet;

use drover_config::{Config, Verdict};
use drover_control::Caller;
use drover_model::{Code, Failure};
use drover_wire::command::{Finding, Findings, reply};

use crate::shared::{Shared, lock, now};

const LOW_SPACE_MIB: u64 = 64;

pub fn examine(shared: &Shared, caller: &Caller) -> Result<reply::Body, Failure> {
    let view = shared.view();
    let private = view.config().accounting.private;
    if (private.nodes || private.partitions) && !caller.is_operator() {
        return Err(Code::AccessDenied.because("PrivateData hides the nodes or the partitions; ask an operator"));
    }
    let mut findings = Vec::from_iter(storage(shared).map(|text| Finding { is_problem: true, text }));
    findings.extend(shared.post.roster.findings());
    findings.extend(view.doctor(now()));
    findings.extend(view.stuck_jobs(caller, now()));
    findings.extend(crate::site::missing_hooks(view.config()).map(|text| Finding { is_problem: true, text }));
    findings.extend(shared.refusals.findings());
    findings.extend(shared.leftovers.findings(true));
    findings.extend(shared.mismatches.findings(false));
    findings.extend(crate::filters::findings(shared));
    findings.extend(crate::membership::findings(shared));
    findings.extend(unsupported(view.config()).map(|text| Finding { is_problem: false, text }));
    Ok(reply::Body::Findings(Findings { findings }))
}

fn storage(shared: &Shared) -> Option<String> {
    if let Some((since, failure)) = &*lock(&shared.outage) {
        let (seconds, cause) = (now() - since, &failure.detail);
        return Some(format!("Changes have been refused for {seconds} s, and listings are that old: {cause}."));
    }
    shared.post.location.file()?;
    let state = shared.dir.state();
    let space = rustix::fs::statvfs(&state).ok()?;
    let free_mib = space.f_bavail.saturating_mul(space.f_frsize) >> 20;
    (free_mib < LOW_SPACE_MIB).then(|| {
        format!("Only {free_mib} MiB are free for {}; submissions are refused when none are.", state.display())
    })
}

/// Each key once, however many lines set it.
fn unsupported(config: &Config) -> impl Iterator<Item = String> {
    let mut seen = BTreeSet::new();
    config.findings().iter().filter_map(move |drover_config::Finding { scope, key, verdict, place }| {
        let Verdict::NotSupported(consequence) = verdict else { return None };
        seen.insert((scope, key)).then(|| format!("{key} ({place}) is not supported: {consequence}."))
    })
}
