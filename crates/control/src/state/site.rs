//! The part of the state that only administration changes.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use drover_config::Config;
use drover_model::{Accounts, NodeRecord, NodeSpec, Partition};
use drover_sched::{Inventory, NodeIndex, Pool};

use crate::nodes::UnableNodes;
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
    /// As declared, with scontrol's changes.
    pub nodes: Vec<NodeSpec>,
    pub partitions: Vec<Partition>,
    /// With nothing in use, and no node available.
    pub inventory: Inventory,
    pub unable_nodes: UnableNodes,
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
        let nodes: Vec<_> = config.nodes.iter().map(|spec| as_edited(spec, records.get(&spec.name))).collect();
        let inventory = Inventory::new(&nodes, &config.selection, &config.gres_types);
        let mut partitions = edited.unwrap_or(&config.partitions).to_vec();
        let mut partitions_by_node = vec![Vec::new(); nodes.len()];
        for partition in &mut partitions {
            partition.nodes.retain(|name| inventory.index(name).is_some());
            for node in partition.nodes.iter().filter_map(|name| inventory.index(name)) {
                partitions_by_node[node].push(partition.name.clone());
            }
        }
        let pools = partitions.iter().map(|partition| inventory.pool(partition)).collect();
        let scales = Arc::new(Scales::new(&config, &accounts, &partitions));
        let setup = Setup { config, nodes, partitions, inventory, unable_nodes, pools, partitions_by_node };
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

    pub fn hostlist(&self, nodes: impl IntoIterator<Item = NodeIndex>) -> String {
        drover_hostlist::fold(nodes.into_iter().map(|node| self.nodes[node].name.as_str()))
    }

    pub fn license_total(&self, name: &str) -> Option<u32> {
        self.config.licenses.iter().find(|license| license.name == name).map(|license| license.count)
    }
}

fn as_edited(declared: &NodeSpec, record: Option<&NodeRecord>) -> NodeSpec {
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
    }
    spec
}
