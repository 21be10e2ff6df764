//! `drover doctor`: what is wrong with the nodes, the partitions and the queue.

use std::collections::{BTreeMap, BTreeSet};

use drover_model::{Ability, Job, NodeInfo, PartitionState, RELEASE, Timestamp};
use drover_wire::command::Finding;

use super::View;
use super::reasons::Wait;
use super::why::node_name;
use crate::Caller;
use crate::queue::Obstacle;

impl View {
    pub fn doctor(&self, now: Timestamp) -> Vec<Finding> {
        let mut problems = self.node_problems();
        problems.extend(self.buffer_problems());
        let mut notes = self.with_inabilities(BTreeMap::new(), |ability| ability == Ability::Containment);
        problems.extend(self.helper_problems());
        notes.extend(self.power_notes(now));
        if self.site.partitions.iter().all(|partition| !partition.is_default) {
            notes.push("No partition is the default, so every job must name one with -p.".to_owned());
        }
        notes.extend(self.failed_health_checks());
        for partition in &self.site.partitions {
            let (name, state) = (&partition.name, partition.state());
            if state != PartitionState::Up {
                notes.push(format!(
                    "Partition {name} is {state:?}; `scontrol update PartitionName={name} State=UP` opens it."
                ));
            } else if partition.nodes.is_empty() {
                notes.push(format!("Partition {name} has no nodes."));
            }
        }
        let (queued, limit) = (self.jobs.unfinished_tasks(), self.config().max_job_count);
        if queued * 10 >= u64::from(limit) * 9 {
            problems.push(format!("The queue holds {queued} jobs; submissions are refused at MaxJobCount={limit}."));
        }
        let findings = problems.into_iter().map(|text| (true, text)).chain(notes.into_iter().map(|text| (false, text)));
        findings.map(|(is_problem, text)| Finding { is_problem, text }).collect()
    }

    /// Of those that the caller may see.
    pub fn stuck_jobs(&self, caller: &Caller, now: Timestamp) -> Option<Finding> {
        let is_final = |it: &Obstacle| matches!(it, Obstacle::Unfit(_) | Obstacle::OverLimit(_) | Obstacle::Barred(..));
        let is_stuck = |job: &Job| match self.wait(job, now) {
            Some(Wait::Obstacle(obstacle)) => is_final(&obstacle),
            wait => wait == Some(Wait::HopelessDependency),
        };
        let owners: Vec<_> =
            self.verdicts.iter().filter(|(_, it)| is_final(&it.obstacle)).map(|(key, _)| key.uid).collect();
        let of_owners = (!owners.is_empty()).then(|| self.jobs.unfinished_of(&owners)).into_iter().flatten();
        let stuck = self.jobs.hopeless().chain(of_owners).filter(|job| is_stuck(job) && self.shows(job, caller));
        let stuck: BTreeSet<_> = stuck.map(|job| job.id()).collect();
        let (id, count) = (stuck.first()?, stuck.len());
        let text = format!("{count} job(s) cannot start until someone changes them; try `drover why {id}`.");
        Some(Finding { is_problem: false, text })
    }

    fn failed_health_checks(&self) -> Vec<String> {
        let mut by_failure: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for (name, link) in self.links.iter().filter(|(_, link)| !link.health.failure.is_empty()) {
            by_failure.entry(&link.health.failure).or_default().push(name);
        }
        let line = |(failure, names): (&str, Vec<&str>)| {
            let (nodes, failure) = (drover_hostlist::fold(names), failure.replace(char::is_control, " "));
            format!("The last health check of {nodes} failed: {failure}.")
        };
        by_failure.into_iter().map(line).collect()
    }

    /// Nodes with the same trouble share a line.
    fn node_problems(&self) -> Vec<String> {
        let mut by_trouble: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for info in self
            .nodes
            .iter()
            .filter(|info| !info.takes_work() && !is_awaited_later(info) && !super::power::is_passing_through(info))
        {
            by_trouble.entry(self.ailment(info)).or_default().push(node_name(info));
        }
        for (name, link) in self.links.iter().filter(|(_, link)| link.session.is_some() && link.release != RELEASE) {
            let trouble = format!(
                "runs Drover {}, and the controller {RELEASE}; `drover upgrade` ends that",
                link.release.escape_debug()
            );
            by_trouble.entry(trouble).or_default().push(name);
        }
        self.with_inabilities(by_trouble, |ability| ability != Ability::Containment)
    }

    pub(super) fn ailment(&self, info: &NodeInfo) -> String {
        match self.links.get(node_name(info)).filter(|link| link.session.is_some() && link.health.is_awaited) {
            Some(_) => "has just started, and gets work when its HealthCheckProgram has ended".to_owned(),
            None => ailment(info),
        }
    }

    fn with_inabilities<'a>(
        &'a self,
        mut by_trouble: BTreeMap<String, Vec<&'a str>>,
        is_meant: fn(Ability) -> bool,
    ) -> Vec<String> {
        for (name, link) in self.links.iter().filter(|(_, link)| link.session.is_some()) {
            let meant = link.inabilities.iter().filter(|inability| is_meant(inability.ability()));
            for failure in meant.filter_map(|inability| inability.failure.as_ref()) {
                let trouble = format!("cannot {}: {}. {}", failure.stage, failure.cause, failure.remedy);
                let trouble = trouble.trim_end_matches(['.', ' ']).replace(char::is_control, " ");
                by_trouble.entry(trouble).or_default().push(name);
            }
        }
        by_trouble
            .into_iter()
            .map(|(trouble, names)| format!("Node {} {trouble}.", drover_hostlist::fold(names)))
            .collect()
    }
}

fn is_awaited_later(info: &NodeInfo) -> bool {
    let is_new_cloud_node = info.hardware.is_none() && info.spec.as_ref().is_some_and(|spec| spec.is_cloud());
    info.is_dormant() || (is_new_cloud_node && info.record.as_ref().is_none_or(|record| !record.down))
}

/// Why a node takes no work, as the rest of a sentence.
fn ailment(info: &NodeInfo) -> String {
    let record = info.record.clone().unwrap_or_default();
    let reason = &record.reason;
    if info.awaits_upgrade {
        let (state, release) = (if info.invalid { "invalid" } else { "drained" }, info.release.escape_debug());
        format!("is {state} ({reason:?}); it runs Drover {release}, and returns by itself once that is {RELEASE}")
    } else if info.invalid {
        format!("is invalid ({reason:?}); correct the node or its line in slurm.conf")
    } else if info.is_dormant() {
        "is FUTURE, and takes work once its agent is started".to_owned()
    } else if !info.responding && record.cycle().is_steady() {
        let state = if record.down { format!("down ({reason:?}) and ") } else { String::new() };
        format!("is {state}not responding; run `drover up` there, or read its agent's log")
    } else {
        let state = if record.down { "down" } else { "drained" };
        format!("is {state} ({reason:?}); `scontrol update NodeName=... State=RESUME` returns it to service")
    }
}
