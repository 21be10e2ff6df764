//! A job waits for its nodes to boot. `nodes::power` boots them, and turns the job away if one fails to.

use drover_model::{Job, JobState, Power};
use drover_sched::NodeIndex;

use super::{Keeper, Setback, Verdict};
use crate::nodes::Needs;
use crate::{Control, View};

pub(super) struct Boot;

impl Keeper for Boot {
    fn seconds_allowed(&self, control: &Control, job: &Job) -> Option<u32> {
        if !control.site.power.has_work {
            return None;
        }
        let deadline = nodes(control, job).filter_map(|node| control.boot_deadline(node)).max();
        // One whose modes another component has just changed is turned away at the gate.
        let is_unfit = || nodes(control, job).any(|node| missing_mode(control, job, node).is_some());
        let deadline = deadline.or_else(|| is_unfit().then_some(control.now))?;
        Some((deadline - control.now).max(1).try_into().unwrap_or(u32::MAX))
    }

    fn attend(&self, control: &mut Control, job: &Job) -> Verdict {
        let mut awaited = Vec::new();
        for node in nodes(control, job) {
            let (info, name) = (control.node_info(node), &control.site.nodes[node].name);
            let (cycle, record) = (info.cycle(), info.record.as_ref());
            let reason = record.map_or("", |record| &record.reason);
            let cause = match missing_mode(control, job, node) {
                _ if record.is_some_and(|record| record.down) => format!("it is down ({reason})"),
                _ if cycle.boot.is_none() && cycle.power() != Power::On => "it was powered down".to_owned(),
                _ if cycle.boot.is_some() || !info.responding || info.reads_modes => {
                    awaited.push(name.clone());
                    continue;
                }
                _ if info.invalid => format!("it came back invalid ({reason})"),
                Some(mode) => format!("it is no longer in the mode {mode}"),
                None => match inability(control, job, name) {
                    Some(cause) => cause,
                    None => continue,
                },
            };
            return Verdict::Fail(Setback::at_boot(name, JobState::BootFail, cause));
        }
        if awaited.is_empty() { Verdict::Pass } else { Verdict::Wait(awaited) }
    }

    fn overdue(&self, control: &mut Control, job: &Job) -> Setback {
        nodes(control, job).collect::<Vec<_>>().into_iter().for_each(|node| control.expire_boot(node));
        let late = drover_hostlist::fold(job.awaited_nodes().iter().map(String::as_str));
        Setback::at_boot(&late, JobState::NodeFail, "it was not ready in time".to_owned())
    }

    fn awaited(&self, _view: &View, job: &Job) -> String {
        match job.status.allocation.as_ref().map(|it| it.modes.join(",")).filter(|modes| !modes.is_empty()) {
            Some(modes) => format!("its nodes to boot into {modes}"),
            None => "its nodes to boot".to_owned(),
        }
    }
}

fn nodes<'a>(control: &'a Control, job: &'a Job) -> impl Iterator<Item = NodeIndex> + 'a {
    job.shares().iter().filter_map(|share| control.site.inventory.index(&share.node))
}

/// A controller that has restarted does not know what a sleeping node last said that it cannot do.
fn inability(control: &Control, job: &Job, node: &str) -> Option<String> {
    let link = control.links.get(node)?;
    let refusal = || Needs::of_job(&job.request).refusal(&link.inabilities).filter(|_| !job.has_script());
    link.too_old(&control.site.config).or_else(|| Some(refusal()?.detail))
}

fn missing_mode<'a>(control: &'a Control, job: &Job, node: NodeIndex) -> Option<&'a String> {
    let wanted = &job.status.allocation.as_ref()?.modes;
    control.site.nodes[node].modes_beyond(&control.cycle(node).modes).find(|mode| wanted.contains(mode))
}
