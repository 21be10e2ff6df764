//! The part of the state that only administration changes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::sync::Arc;

use drover_config::Config;
use drover_model::{Accounts, Mode, NodeRecord, NodeSpec, Partition};
use drover_sched::{Inventory, NodeIndex, Pool};

use crate::nodes::{PowerPolicy, UnableNodes};
use crate::policy::{FairShare, Scales};

/// The setup, with the accounts and the fair shares. Those change often, and must not cost a copy of it.
#[derive(Clone)]
pub(crate) struct Site {
    setup: Arc<Setup>,
    pub accounts: Arc<Accounts>,
    pub scales: Arc<Scales>,
    pub fair_share: Arc<FairShare>,
}

impl Deref for Site {
    type Target = Setup;

    fn deref(&self) -> &Setup {
        &self.setup
    }
}

pub(crate) struct Setup {
    pub config: Arc<Config>,
    /// As declared, with scontrol's changes. The dynamic ones come last.
    pub nodes: Vec<NodeSpec>,
    pub partitions: Vec<Partition>,
    /// The same, without their lists of nodes.
    pub bare_partitions: Vec<Partition>,
    /// With nothing in use, and no node available.
    pub inventory: Inventory,
    pub unable_nodes: UnableNodes,
    pub power: PowerPolicy,
    pools: Vec<Pool>,
    partitions_by_node: Vec<Vec<String>>,
}

impl Site {
    pub fn new(
        config: Arc<Config>,
        accounts: Arc<Accounts>,
        edited: Option<&[Partition]>,
        records: &BTreeMap<String, NodeRecord>,
        unable_nodes: UnableNodes,
    ) -> Self {
        let mut created: Vec<_> = records.values().filter_map(|record| record.created.as_ref()).collect();
        if !created.is_empty() {
            let declared: BTreeSet<_> = config.nodes.iter().map(|spec| &spec.name).collect();
            created.retain(|spec| !declared.contains(&spec.name));
            created.sort_by(|a, b| drover_hostlist::compare(&a.name, &b.name));
        }
        let nodes: Vec<_> =
            config.nodes.iter().chain(created).map(|spec| as_edited(&config, spec, records.get(&spec.name))).collect();
        let inventory = Inventory::new(&nodes, &config.selection, &config.gres_types);
        let mut partitions = edited.unwrap_or(&config.partitions).to_vec();
        let mut partitions_by_node = vec![Vec::new(); nodes.len()];
        for partition in &mut partitions {
            partition.nodes.retain(|name| inventory.index(name).is_some());
            admit_dynamic_nodes(&config, partition, &nodes[config.nodes.len()..]);
            for node in partition.nodes.iter().filter_map(|name| inventory.index(name)) {
                partitions_by_node[node].push(partition.name.clone());
            }
        }
        let pools = partitions.iter().map(|partition| inventory.pool(partition)).collect();
        let scales = Arc::new(Scales::new(&config, &accounts, &partitions));
        let power = PowerPolicy::new(&config, &nodes, &inventory, &partitions, records);
        let bare_partitions = partitions.iter().map(|it| Partition { nodes: Vec::new(), ..it.clone() }).collect();
        let setup = Setup {
            power,
            config,
            nodes,
            partitions,
            bare_partitions,
            inventory,
            unable_nodes,
            pools,
            partitions_by_node,
        };
        Self { setup: Arc::new(setup), accounts, scales, fair_share: Arc::default() }
    }

    pub fn with_fair_share(&self, fair_share: FairShare) -> Arc<Self> {
        Arc::new(Self { fair_share: Arc::new(fair_share), ..self.clone() })
    }

    pub fn with_accounts(&self, accounts: Arc<Accounts>) -> Arc<Self> {
        let scales = Arc::new(Scales::new(&self.config, &accounts, &self.partitions));
        Arc::new(Self { accounts, scales, ..self.clone() })
    }

    pub fn partition_position(&self, name: &str) -> Option<usize> {
        self.partitions.iter().position(|partition| partition.name == name)
    }

    pub fn partition(&self, name: &str) -> Option<&Partition> {
        self.partition_position(name).map(|position| &self.partitions[position])
    }

    pub fn pool(&self, partition: usize) -> &Pool {
        &self.pools[partition]
    }

    pub fn partitions_of(&self, node: NodeIndex) -> &[String] {
        &self.partitions_by_node[node]
    }

    pub fn is_dynamic(&self, node: NodeIndex) -> bool {
        node >= self.config.nodes.len()
    }

    pub fn hostlist(&self, nodes: impl IntoIterator<Item = NodeIndex>) -> String {
        drover_hostlist::fold(nodes.into_iter().map(|node| self.nodes[node].name.as_str()))
    }

    pub fn license_total(&self, name: &str) -> Option<u32> {
        self.config.licenses.iter().find(|license| license.name == name).map(|license| license.count)
    }
}

fn admit_dynamic_nodes(config: &Config, partition: &mut Partition, dynamic: &[NodeSpec]) {
    if dynamic.is_empty() || partition.open_to.is_empty() {
        return;
    }
    let (members, named): (BTreeSet<_>, BTreeSet<_>) =
        (partition.nodes.iter().collect(), partition.open_to.iter().collect());
    let groups: Vec<_> = named.iter().filter(|name| config.is_group(name)).collect();
    let is_meant = |node: &NodeSpec| named.contains(&node.name) || groups.iter().any(|name| config.covers(name, node));
    let added = dynamic.iter().filter(|node| !members.contains(&node.name) && is_meant(node));
    let added: Vec<_> = added.map(|node| node.name.clone()).collect();
    partition.nodes.extend(added);
}

fn as_edited(config: &Config, declared: &NodeSpec, record: Option<&NodeRecord>) -> NodeSpec {
    let mut spec = declared.clone();
    if let Some(record) = record {
        if spec.detects_gpus {
            // A node that lacks some is invalid, and its link says why.
            let _ = spec.adopt_gpus(&record.found_gpus);
        }
        spec.weight = record.weight.unwrap_or(spec.weight);
        if let Some(features) = &record.features {
            spec.features = features.split(',').filter(|name| !name.is_empty()).map(str::to_owned).collect();
        }
        config.helpers.equip(&mut spec);
        for name in record.inactive_features.iter().filter(|name| spec.features.contains(name)) {
            spec.modes.push(Mode { name: name.clone(), ..Mode::default() });
        }
    }
    spec
}
