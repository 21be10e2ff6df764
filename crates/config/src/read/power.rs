//! Settings for power saving that the rest of the file leaves without effect.

use std::cell::LazyCell;

use super::helpers::could_be_node;
use crate::report::Report;
use crate::{Config, Verdict};

pub fn review(config: &Config, report: &mut Report) {
    let power = &config.power;
    if !power.is_enabled() {
        let verdict = Verdict::NotSupported(crate::keys::power::NEEDS_BOTH_PROGRAMS);
        for key in ["SuspendProgram", "ResumeProgram", "ResumeFailProgram"] {
            overrule(report, key, key.to_owned(), verdict);
        }
    }
    let nodes = power.excluded_nodes.iter().flat_map(|group| &group.names).map(String::as_str);
    // Most sites exclude none, and every command may read the file.
    let is_node = LazyCell::new(|| could_be_node(config));
    let nodes: Vec<_> = nodes.filter(|name| !is_node(name) && !config.node_sets.contains_key(*name)).collect();
    let is_partition = |name: &str| config.partitions.iter().any(|partition| partition.name == name);
    let partitions: Vec<_> =
        power.excluded_partitions.iter().map(String::as_str).filter(|it| !is_partition(it)).collect();
    for (key, unknown) in [("SuspendExcNodes", drover_hostlist::fold(nodes)), ("SuspendExcParts", partitions.join(","))]
    {
        if !unknown.is_empty() {
            let verdict = Verdict::NotSupported("nothing has this name, so it keeps no node up; check its spelling");
            overrule(report, key, format!("{key}={}", unknown.escape_debug()), verdict);
        }
    }
}

fn overrule(report: &mut Report, key: &str, shown: String, verdict: Verdict) {
    let is_it = |finding: &&mut crate::Finding| finding.scope.is_empty() && finding.key == key;
    if let Some(finding) = report.findings.iter_mut().rfind(is_it).filter(|it| it.verdict == Verdict::Honoured) {
        (finding.key, finding.verdict) = (shown, verdict);
    }
}
