//! What a job is measured against: the highest priorities, the size of the cluster, and the billing weights.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use drover_config::Config;
use drover_model::text::weights;
use drover_model::{Accounts, Limits, NodeSpec, Partition, Qos, QosFlag, Tres};

use crate::state::Site;

pub(crate) struct Scales {
    pub highest_association: u32,
    pub highest_qos: u32,
    pub highest_partition: u32,
    /// Fair share counts towards priority, or a QOS has a threshold on it.
    pub ranks_users: bool,
    pub limits_accrual: bool,
    /// For the partitions that have any.
    billing_weights: BTreeMap<String, Vec<(String, f64)>>,
    cluster_total: OnceLock<Tres>,
    partition_totals: BTreeMap<String, OnceLock<Tres>>,
}

impl Scales {
    pub fn new(config: &Config, accounts: &Accounts, partitions: &[Partition]) -> Self {
        let members = || accounts.all_associations().filter(|member| !member.deleted);
        let qos = || accounts.all_qos().filter(|qos| !qos.deleted);
        let on_accrual =
            |it: &Limits| it.grp_jobs_accrue.or(it.max_jobs_accrue_per_user).or(it.max_jobs_accrue_per_account);
        let mut limits = members().map(|member| member.own_limits()).chain(qos().map(Qos::limits));
        let weighted = partitions.iter().filter(|partition| !partition.billing_weights.is_empty());
        let priority = &config.priority;
        Self {
            highest_association: members().filter_map(|member| member.priority).max().unwrap_or_default(),
            highest_qos: qos().map(|qos| qos.priority).max().unwrap_or_default(),
            highest_partition: partitions.iter().map(|it| it.priority_job_factor).max().unwrap_or_default(),
            ranks_users: priority.multifactor
                && (priority.weight_fair_share > 0 || qos().any(|qos| qos.has(QosFlag::EnforceUsageThreshold))),
            limits_accrual: config.accounting.enforce.limits
                && !priority.accrues_always
                && limits.any(|it| on_accrual(it).is_some()),
            billing_weights: weighted
                .filter_map(|it| Some((it.name.clone(), weights::parse(&it.billing_weights).ok()?)))
                .collect(),
            cluster_total: OnceLock::new(),
            partition_totals: partitions.iter().map(|partition| (partition.name.clone(), OnceLock::new())).collect(),
        }
    }
}

impl Site {
    pub(crate) fn partition_qos(&self, partition: &Partition) -> Option<&Qos> {
        Some(&partition.qos).filter(|name| !name.is_empty()).and_then(|name| self.accounts.qos_named(name))
    }

    /// What a second of `tres` costs in a partition.
    pub(crate) fn billing(&self, partition: &str, tres: &Tres) -> f64 {
        let weights = self.scales.billing_weights.get(partition).map_or(&[][..], Vec::as_slice);
        tres.weighed(weights, self.config.priority.billing_rule)
    }

    pub(crate) fn billed(&self, partition: &str, tres: Tres) -> Tres {
        Tres { billing: self.billing(partition, &tres) as u64, ..tres }
    }

    /// All that a partition has, or else the cluster.
    pub(crate) fn all_tres(&self, partition: Option<&Partition>) -> &Tres {
        match partition.and_then(|it| Some((it, self.scales.partition_totals.get(&it.name)?))) {
            None => self.scales.cluster_total.get_or_init(|| self.sum("", self.nodes.iter())),
            Some((partition, total)) => total.get_or_init(|| {
                let nodes = partition.nodes.iter().filter_map(|name| self.inventory.index(name));
                self.sum(&partition.name, nodes.map(|node| &self.nodes[node]))
            }),
        }
    }

    fn sum<'a>(&self, partition: &str, nodes: impl Iterator<Item = &'a NodeSpec>) -> Tres {
        self.billed(partition, Tres::of_nodes(nodes).with_licenses(&self.config.licenses))
    }
}
