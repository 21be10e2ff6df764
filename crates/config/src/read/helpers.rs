//! `helpers.conf`: the features that nodes have only in some modes.

use std::collections::BTreeSet;
use std::mem::take;

use drover_model::Mode;

use crate::keys::power::{HELPER_KEYS, HelperLine};
use crate::report::Report;
use crate::text::line::Line;
use crate::{Config, Verdict};

pub fn read(config: &mut Config, lines: &[Line], report: &mut Report) {
    let is_node = could_be_node(config);
    for line in lines {
        let earlier_mistakes = report.mistakes.len();
        let mut said = HelperLine { site: take(&mut config.helpers), ..HelperLine::default() };
        HELPER_KEYS.apply(&mut said, &line.pairs(report), report);
        let HelperLine { mut nodes, features, helper, needs_no_reboot, exclusive, site } = said;
        config.helpers = site;
        config.selection.exclusive_modes.extend((!exclusive.is_empty()).then_some(exclusive));
        let says_none = features.is_empty() && helper.is_empty() && nodes.is_none() && !needs_no_reboot;
        if says_none || report.mistakes.len() > earlier_mistakes {
            continue;
        }
        if features.is_empty() || !helper.starts_with('/') {
            report.mistake(&line.place, "write Feature=NAME and Helper=/FULL/PATH on one line");
            continue;
        }
        let unknown = drover_hostlist::fold(nodes.iter().flatten().map(String::as_str).filter(|name| !is_node(name)));
        if !unknown.is_empty() {
            let verdict = Verdict::NotSupported("slurm.conf has no such node, so it gets no modes; check its spelling");
            report.overrule(&line.place, HELPER_KEYS.scope, "NodeName", verdict);
        }
        nodes.iter_mut().for_each(|names| names.sort());
        let mode = |name| Mode { name, helper: helper.clone(), needs_no_reboot };
        config.helpers.modes.push((nodes, features.into_iter().map(mode).collect()));
    }
    config.nodes.iter_mut().for_each(|node| config.helpers.equip(node));
}

/// Where MaxNodeCount leaves room, a node of any name may yet be added.
pub(super) fn could_be_node(config: &Config) -> impl Fn(&str) -> bool + use<> {
    let has_room = config.power.max_node_count as usize > config.nodes.len();
    let names: BTreeSet<String> = config.nodes.iter().map(|node| node.name.clone()).collect();
    move |name| has_room || names.contains(name)
}
