//! `helpers.conf`: the features that nodes have only in some modes.

use std::mem::take;

use drover_model::Mode;

use crate::Config;
use crate::keys::power::{HELPER_KEYS, HelperLine};
use crate::report::Report;
use crate::text::line::Line;

pub fn read(config: &mut Config, lines: &[Line], report: &mut Report) {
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
        nodes.iter_mut().for_each(|names| names.sort());
        let mode = |name| Mode { name, helper: helper.clone(), needs_no_reboot };
        config.helpers.modes.push((nodes, features.into_iter().map(mode).collect()));
    }
    config.nodes.iter_mut().for_each(|node| config.helpers.equip(node));
}
