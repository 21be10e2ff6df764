//! What `drover why` and `drover doctor` say of nodes that boot and power down.

use std::collections::BTreeMap;

use drover_model::text::time::format_short_duration;
use drover_model::{BootKind, Gate, Job, NodeInfo, Power, Timestamp};
use drover_sched::NodeIndex;

use super::View;
use super::why::node_name;

/// `drover why` has at most this many lines about nodes.
const MOST_LINES: usize = 8;

impl View {
    pub(super) fn explain_boots(&self, job: &Job, now: Timestamp) -> impl Iterator<Item = String> {
        let awaited = job.awaited_nodes().iter().filter(|_| job.gate() == Some(Gate::Boot));
        grouped(awaited.filter_map(|name| self.node(name)), move |info| transition(info, now)).take(MOST_LINES)
    }

    /// What the nodes that a waiting job could have are doing, since a boot may outlast the job that began it.
    pub(super) fn explain_transitions(&self, is_candidate: impl Fn(NodeIndex) -> bool, now: Timestamp) -> Vec<String> {
        let candidates = self.nodes.iter().enumerate().filter(|(node, _)| is_candidate(*node));
        grouped(candidates.map(|(_, info)| &**info), move |info| transition(info, now)).take(MOST_LINES).collect()
    }

    /// Boots and power-downs that are under way or to come.
    pub(super) fn power_notes(&self, now: Timestamp) -> impl Iterator<Item = String> {
        grouped(self.nodes.iter().map(|info| &**info), move |info| transition(info, now))
    }

    pub(super) fn helper_problems(&self) -> impl Iterator<Item = String> {
        grouped(self.nodes.iter().map(|info| &**info), |info| {
            let link =
                self.links.get(node_name(info)).filter(|link| info.responding && !link.modes_failure.is_empty())?;
            Some(format!("cannot tell which modes it is in: {}", link.modes_failure))
        })
    }

    /// Why a job cannot have a node that is in service, as the rest of a sentence.
    pub(super) fn unreadiness(&self, info: &NodeInfo, job: &Job, now: Timestamp) -> Option<String> {
        let (cycle, spec, config) = (info.cycle(), info.spec.as_ref()?, self.config());
        if !info.takes_work() {
            return transition(info, now).filter(|_| is_in_service(info));
        }
        let (shape, users) = (job.request.shape(), &config.helpers.allowed_users);
        let is_named = |mode: &&String| shape.constraint.split(|c| "&,|()[]*".contains(c)).any(|name| name == *mode);
        let missing = spec.modes_beyond(cycle.expected_modes()).find(is_named);
        let is_off = cycle.power() == Power::Off && cycle.boot.is_none();
        let hindrance = match missing {
            Some(_) if !users.is_empty() && !users.contains(&job.request.user_name) => {
                "AllowUserBoot does not let this user change that"
            }
            Some(mode) if spec.modes.iter().any(|it| it.name == *mode && it.helper.is_empty()) => {
                "only `scontrol update ActiveFeatures=` changes that"
            }
            _ if is_off && let Some(most) = config.selection.max_powered_nodes => {
                return Some(format!("is powered down, and at most {most} nodes may be up (max_powered_nodes)"));
            }
            Some(_) if spec.is_cloud() && !is_off => "a cloud node keeps its modes until it is powered down",
            Some(_) if config.power.reboot_program.is_empty() => "slurm.conf has no RebootProgram",
            _ if !info.can_reboot => return Some(format!("runs Drover {}, which cannot reboot", info.release)),
            _ => return Some("is not free to be put into the modes that the job asks for".to_owned()),
        };
        Some(format!("is not in the mode {}, and {hindrance}", missing?))
    }
}

/// It takes no work only for as long as a boot or a power-down lasts.
pub(super) fn is_passing_through(info: &NodeInfo) -> bool {
    let cycle = info.cycle();
    let is_drained_for_reboot = cycle.reboot.is_some_and(|it| it.asap && !it.drained_before);
    is_drained_for_reboot || (is_in_service(info) && (!cycle.is_steady() || info.reads_modes))
}

fn is_in_service(info: &NodeInfo) -> bool {
    info.record.as_ref().is_none_or(|record| !(record.down || record.drain || record.fail))
}

/// As the rest of a sentence.
fn transition(info: &NodeInfo, now: Timestamp) -> Option<String> {
    let (cycle, from_now) = (info.cycle(), |time: Timestamp| format_short_duration((time - now).max(0)));
    let Some(boot) = &cycle.boot else {
        return Some(match cycle.power() {
            Power::GoingDown => {
                format!("is powering down, and can be had again in {} (SuspendTimeout)", from_now(cycle.off_time))
            }
            _ if cycle.power_down_requested => "is to be powered down once it has no job".to_owned(),
            _ if cycle.reboot.is_some() => "is to reboot once it has no job".to_owned(),
            _ if info.reads_modes => "is being asked which modes it is in".to_owned(),
            _ => return None,
        });
    };
    let Some(deadline) = boot.deadline else {
        let bound = if cycle.power() == Power::GoingDown { "SuspendTimeout" } else { "ResumeRate" };
        return Some(format!("will be powered up in {} ({bound})", from_now(boot.start_time)));
    };
    let doing = match boot.kind() {
        _ if boot.returned => "is back, and is being asked which modes it is in",
        BootKind::PowerUp => "is being powered up",
        BootKind::Reboot => "is rebooting",
        BootKind::Switch => "is changing modes",
    };
    let complaint = if boot.complaint.is_empty() { String::new() } else { format!(", although {}", boot.complaint) };
    Some(format!("{doing}{complaint}; it is set down unless it is ready in {} (ResumeTimeout)", from_now(deadline)))
}

/// Nodes of which the same is said share a line.
fn grouped<'a>(
    nodes: impl Iterator<Item = &'a NodeInfo>,
    say: impl Fn(&NodeInfo) -> Option<String>,
) -> impl Iterator<Item = String> {
    let mut by_words: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for info in nodes {
        say(info).into_iter().for_each(|words| by_words.entry(words).or_default().push(node_name(info)));
    }
    by_words.into_iter().map(|(words, names)| format!("Node {} {words}.", drover_hostlist::fold(names)))
}
