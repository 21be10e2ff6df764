//! Partitions, as the file declares them and as `scontrol` edits them.

use std::collections::HashSet;

use drover_hostlist::fold;
use drover_model::Partition;

use super::nodes::{resolve, take_undeclared};
use crate::Config;
use crate::Verdict::{NotNeeded, NotSupported};
use crate::keys::partition::KEYS;
use crate::keys::why;
use crate::report::{Report, quoted};
use crate::text::line::Pair;
use crate::text::value::{Parsed, hosts, is_one_of};

pub fn declare<'a>(config: &mut Config, records: impl Iterator<Item = &'a [Pair]>, report: &mut Report) {
    let mut defaults = Partition { disable_root_jobs: config.disable_root_jobs, ..Partition::named("") };
    let mut places = Vec::new();
    for pairs in records {
        let Pair { place, value: name, .. } = &pairs[0];
        if is_one_of(name, "DEFAULT") {
            KEYS.apply(&mut defaults, pairs, report);
            continue;
        }
        if name.is_empty() || name.contains([',', '=']) {
            report.mistake(place, format!("{} cannot name a partition; write one word", quoted(name)));
            continue;
        }
        let mut partition = defaults.clone();
        KEYS.apply(&mut partition, pairs, report);
        partition.open_to = take_undeclared(config, &mut partition.nodes);
        partition.open_to.extend(groups_among(config, &partition.nodes));
        partition.nodes = report.accept(place, resolve(config, &partition.nodes)).unwrap_or_default();
        if partition.max_time.is_some() && partition.default_time > partition.max_time {
            report.overrule(
                place,
                KEYS.scope,
                "DefaultTime",
                NotSupported("it is over MaxTime, which is the default instead"),
            );
            partition.default_time = None;
        }
        if partition.is_default {
            config.partitions.iter_mut().for_each(|earlier| earlier.is_default = false);
        }
        if let Some(index) = config.partitions.iter().position(|earlier| earlier.name == partition.name) {
            report.find(places.remove(index), KEYS.scope, "PartitionName", NotNeeded(why::SET_AGAIN));
            config.partitions.remove(index);
        }
        config.partitions.push(partition);
        places.push(place);
    }
}

/// Those through which dynamic nodes could join, if the site has room for any.
fn groups_among(config: &Config, names: &[String]) -> Vec<String> {
    names.iter().filter(|name| config.power.max_node_count > 0 && config.is_group(name)).cloned().collect()
}

impl Config {
    /// Sets one key of `partition`, or on an error leaves it as it was. `Nodes+` adds to a list, and `Nodes-` takes
    /// from it. A key or a value that Drover does not support is an error.
    pub fn edit_partition(&self, partition: &mut Partition, key: &str, value: &str) -> Result<(), String> {
        let word = key.strip_suffix(['+', '-']).unwrap_or(key);
        let name = KEYS.key(word)?.name;
        if name == "PartitionName" {
            return Err("a partition cannot be renamed; create another".to_owned());
        }
        let mut edited = self.with_value(partition, name, value)?;
        if word != key {
            let (mut items, named) = (list_of(partition, name)?, list_of(&edited, name)?);
            let dropped: HashSet<&String> = named.iter().collect();
            items.retain(|item| !dropped.contains(item));
            if key.ends_with('+') {
                items.extend(named);
            }
            if items.is_empty() && name.starts_with("Allo") {
                return Err(format!("an empty {name} would admit all; to mean that, write {name}=ALL"));
            }
            let is_hosts = is_one_of(name, "Nodes AllocNodes");
            let list = if is_hosts { fold(items.iter().map(String::as_str)) } else { items.join(",") };
            let open_to = [partition.open_to.clone(), edited.open_to].concat();
            edited = self.with_value(partition, name, &list)?;
            if name == "Nodes" && key.ends_with('+') {
                edited.open_to = open_to;
            }
        }
        *partition = edited;
        Ok(())
    }

    fn with_value(&self, partition: &Partition, key: &str, value: &str) -> Parsed<Partition> {
        let mut edited = partition.clone();
        for (name, verdict) in KEYS.key(key)?.apply(&mut edited, value)? {
            if let NotSupported(consequence) = verdict {
                return Err(format!("{name}={} is not supported: {consequence}", quoted(value)));
            }
        }
        if key == "Nodes" {
            edited.open_to = groups_among(self, &edited.nodes);
            edited.nodes = resolve(self, &edited.nodes)?;
        }
        Ok(edited)
    }
}

fn list_of(partition: &Partition, key: &str) -> Parsed<Vec<String>> {
    Ok(match key {
        "Nodes" => partition.nodes.clone(),
        "AllocNodes" => hosts(&partition.alloc_nodes)?,
        "AllowGroups" => partition.allow_groups.clone(),
        "AllowAccounts" => partition.allow_accounts.clone(),
        "DenyAccounts" => partition.deny_accounts.clone(),
        "AllowQos" => partition.allow_qos.clone(),
        "DenyQos" => partition.deny_qos.clone(),
        _ => return Err(format!("{key} is not a list, so it takes = and not += or -=")),
    })
}
