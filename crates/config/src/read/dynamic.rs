//! Nodes that are added to a running cluster.

use std::path::Path;

use drover_model::NodeSpec;

use super::nodes::{self, has};
use super::{GRES_FILE, gres};
use crate::Config;
use crate::Verdict::NotSupported;
use crate::report::Report;
use crate::text::line;
use crate::text::value::is_one_of;

impl Config {
    /// Reads one NodeName line, with `gres.conf` merged in. A key that Drover does not support is an error.
    pub fn describe_nodes(&self, text: &str) -> Result<Vec<NodeSpec>, String> {
        let (file, mut report) = (Path::new("").into(), Report::default());
        let pairs: Vec<_> = line::split(&file, text).iter().flat_map(|line| line.pairs(&mut report)).collect();
        let is_named =
            pairs.first().is_some_and(|it| is_one_of(&it.key, "NodeName") && !is_one_of(&it.value, "DEFAULT"));
        let mut scratch = Self::default();
        nodes::declare(&mut scratch, is_named.then_some(pairs.as_slice()).into_iter(), &mut report);
        if let Some(mistake) = report.mistakes.first() {
            return Err(mistake.message.clone());
        }
        for finding in &report.findings {
            if let NotSupported(consequence) = finding.verdict
                && finding.key != "CPUs"
            {
                return Err(format!("{} is not supported: {consequence}", finding.key));
            }
        }
        if scratch.nodes.is_empty() {
            return Err("begin with NodeName= and the names of the nodes".to_owned());
        }
        let devices = self.origin.files.iter().find(|(name, _)| name == GRES_FILE).map(|(_, text)| text.as_slice());
        let devices = line::split(&file, &String::from_utf8_lossy(devices.unwrap_or_default()));
        gres::merge(&mut scratch, &devices, &mut report);
        Ok(scratch.nodes)
    }

    /// ALL, or a NodeSet.
    pub fn is_group(&self, name: &str) -> bool {
        is_one_of(name, "ALL") || self.node_sets.contains_key(name)
    }

    /// Whether a node that the file does not declare is in that group.
    pub fn covers(&self, name: &str, node: &NodeSpec) -> bool {
        let is_member = |rule: &SetRule| rule.names.contains(&node.name) || rule.features.iter().any(|f| has(node, f));
        is_one_of(name, "ALL") || self.set_rules.get(name).is_some_and(is_member)
    }

    /// As if the file had declared these nodes too, for reading a list that may name them.
    pub fn with_nodes<'a>(&self, added: impl Iterator<Item = &'a NodeSpec>) -> Self {
        let mut config = self.clone();
        for node in added {
            let sets = config.node_sets.iter_mut().filter(|(name, _)| self.covers(name, node));
            sets.for_each(|(_, members)| members.push(node.name.clone()));
            config.nodes.push(node.clone());
        }
        config
    }
}

/// Which of the nodes that come later belong to a NodeSet.
#[derive(Clone, Debug)]
pub(crate) struct SetRule {
    pub names: Vec<String>,
    pub features: Vec<String>,
}
