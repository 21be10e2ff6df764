//! Trackable resources: the sums behind `cpu=2,mem=1G,node=1,billing=2`.

use std::collections::BTreeMap;

use crate::accounts::is_mebibytes;
use crate::{Allocation, BillingRule, GresScope, GresShare, Job, JobRequest, License, NodeSpec, Step, Totals};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tres {
    pub cpus: u64,
    pub memory_mib: u64,
    pub nodes: u64,
    pub billing: u64,
    /// By names such as `gres/gpu`, `gres/gpu:a100` and `license/matlab`.
    pub counted: BTreeMap<String, u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TresOrder {
    /// As squeue and scontrol print them.
    Queue,
    /// As sacct prints them.
    Alphabetical,
}

impl Tres {
    /// The names and amounts that are not zero. Of the counted ones, only those in `tracked` (AccountingStorageTRES).
    pub fn entries<'a>(&'a self, tracked: &[String], order: TresOrder) -> Vec<(&'a str, u64)> {
        let fixed = [("cpu", self.cpus), ("mem", self.memory_mib), ("node", self.nodes), ("billing", self.billing)];
        let counted = self.counted.iter().filter(|(name, _)| tracked.contains(name));
        let mut entries: Vec<_> =
            fixed.into_iter().chain(counted.map(|(name, count)| (name.as_str(), *count))).collect();
        entries.retain(|(_, amount)| *amount > 0);
        if order == TresOrder::Alphabetical {
            entries.sort_unstable();
        }
        entries
    }

    /// `memory` writes an amount of MiB.
    pub fn to_text(&self, tracked: &[String], order: TresOrder, memory: impl Fn(u64) -> String) -> String {
        let word =
            |(name, amount)| format!("{name}={}", if is_mebibytes(name) { memory(amount) } else { amount.to_string() });
        self.entries(tracked, order).into_iter().map(word).collect::<Vec<_>>().join(",")
    }

    fn add(&mut self, name: String, count: u64) {
        let sum = self.counted.entry(name).or_default();
        *sum = sum.saturating_add(count);
    }

    pub fn add_gres(&mut self, name: &str, kind: &str, count: u64) {
        self.add(format!("gres/{name}"), count);
        if !kind.is_empty() {
            self.add(format!("gres/{name}:{kind}"), count);
        }
    }

    /// Adds what some jobs or steps hold.
    pub fn with_gres<'a>(mut self, held: impl IntoIterator<Item = &'a GresShare>) -> Self {
        held.into_iter().for_each(|gres| self.add_gres(&gres.name, &gres.kind, gres.count));
        self
    }

    pub fn of_allocation(allocation: &Allocation) -> Self {
        let (cpus, nodes) = (allocation.cpus().into(), allocation.shares.len() as u64);
        Self { cpus, memory_mib: allocation.memory_mib(), nodes, ..Self::default() }
            .with_gres(allocation.shares.iter().flat_map(|share| &share.gres))
    }

    pub fn with_licenses(mut self, licenses: &[License]) -> Self {
        licenses.iter().for_each(|license| self.add(format!("license/{}", license.name), license.count.into()));
        self
    }

    fn with_buffer(mut self, request: &JobRequest) -> Self {
        request.buffer.iter().for_each(|buffer| self.add(buffer.resource(), buffer.mib()));
        self
    }

    /// All that some nodes have.
    pub fn of_nodes<'a>(nodes: impl IntoIterator<Item = &'a NodeSpec>) -> Self {
        nodes.into_iter().fold(Self::default(), |mut sum, node| {
            sum.nodes += 1;
            sum.cpus += u64::from(node.cpus);
            sum.memory_mib = sum.memory_mib.saturating_add(node.memory_mib);
            node.gres.iter().for_each(|gres| sum.add_gres(&gres.name, &gres.kind, gres.count));
            Self { billing: sum.cpus, ..sum }
        })
    }

    pub fn amount(&self, name: &str) -> u64 {
        match name {
            "cpu" => self.cpus,
            "mem" => self.memory_mib,
            "node" => self.nodes,
            "billing" => self.billing,
            _ => self.counted.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map_or(0, |(_, count)| *count),
        }
    }

    /// The bill under a partition's TRESBillingWeights. With none, it is the CPUs.
    pub fn weighed(&self, weights: &[(String, f64)], rule: BillingRule) -> f64 {
        if weights.is_empty() {
            return self.cpus as f64;
        }
        let (mut largest, mut sum) = (0.0_f64, 0.0);
        for (name, weight) in weights.iter().filter(|(name, _)| name != "billing") {
            let cost = self.amount(name) as f64 * weight;
            let competes = match rule {
                BillingRule::Sum => false,
                BillingRule::Largest => !name.contains('/') || name.starts_with("gres/"),
                BillingRule::LargestPlusGres => !name.contains('/'),
            };
            if competes { largest = largest.max(cost) } else { sum += cost }
        }
        // Decimal weights that add up to a whole number must not be rounded down to the one below.
        ((largest + sum).max(0.0) * 1e6).round() / 1e6
    }
}

impl JobRequest {
    /// What it needs at the least, with no billing.
    pub fn least_tres(&self, least: Totals) -> Tres {
        let (shape, nodes) = (self.shape(), least.nodes.into());
        let mut tres = Tres { cpus: least.cpus.into(), memory_mib: least.memory_mib, nodes, ..Tres::default() };
        for gres in &shape.gres {
            let times = match gres.scope() {
                GresScope::Job => 1,
                GresScope::Node => nodes,
                GresScope::Socket => nodes * u64::from(shape.sockets_per_node.unwrap_or(1)),
                GresScope::Task => shape.tasks.map_or(nodes * u64::from(shape.tasks_per_node.unwrap_or(1)), u64::from),
            };
            tres.add_gres(&gres.name, &gres.kind, gres.count.saturating_mul(times));
        }
        tres.with_licenses(&shape.licenses).with_buffer(self)
    }

    /// What it has with an allocation, with no billing.
    pub fn tres_of(&self, allocation: &Allocation) -> Tres {
        Tres::of_allocation(allocation).with_licenses(&self.shape().licenses).with_buffer(self)
    }
}

impl Job {
    pub fn requested_tres(&self) -> Tres {
        let tres = self.request.least_tres(self.status.requested.unwrap_or_default());
        Tres { billing: self.status.requested_billing.unwrap_or(tres.cpus), ..tres }
    }

    /// What it was given, or until then what it asks for.
    pub fn tres(&self) -> Tres {
        if self.has_started() { self.allocated_tres() } else { self.requested_tres() }
    }

    /// Empty for a job that has not started.
    pub fn allocated_tres(&self) -> Tres {
        let Some(allocation) = &self.status.allocation else { return Tres::default() };
        Tres { billing: self.status.billing, ..self.request.tres_of(allocation) }
    }
}

impl Step {
    pub fn tres(&self) -> Tres {
        let (cpus, nodes) = (self.cpus.into(), self.node_count.into());
        Tres { cpus, memory_mib: self.memory_mib, nodes, ..Tres::default() }.with_gres(&self.gres)
    }
}
