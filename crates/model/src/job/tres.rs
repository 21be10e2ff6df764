//! Trackable resources: the sums behind `cpu=2,mem=1G,node=1,billing=2`.

use std::collections::BTreeMap;

use crate::{GresScope, GresShare, Job, Step};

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
            |(name, amount)| if name == "mem" { format!("mem={}", memory(amount)) } else { format!("{name}={amount}") };
        self.entries(tracked, order).into_iter().map(word).collect::<Vec<_>>().join(",")
    }

    fn add(&mut self, name: String, count: u64) {
        let sum = self.counted.entry(name).or_default();
        *sum = sum.saturating_add(count);
    }

    fn add_gres(&mut self, name: &str, kind: &str, count: u64) {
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

    fn with_licenses(mut self, job: &Job) -> Self {
        for license in &job.request.shape().licenses {
            self.add(format!("license/{}", license.name), license.count.into());
        }
        self
    }
}

impl Job {
    pub fn requested_tres(&self) -> Tres {
        let (least, shape) = (self.status.requested.unwrap_or_default(), self.request.shape());
        let (cpus, nodes) = (least.cpus.into(), least.nodes.into());
        let mut tres = Tres { cpus, memory_mib: least.memory_mib, nodes, billing: cpus, ..Tres::default() };
        for gres in &shape.gres {
            let times = match gres.scope() {
                GresScope::Job => 1,
                GresScope::Node => nodes,
                GresScope::Socket => nodes * u64::from(shape.sockets_per_node.unwrap_or(1)),
                GresScope::Task => shape.tasks.map_or(nodes * u64::from(shape.tasks_per_node.unwrap_or(1)), u64::from),
            };
            tres.add_gres(&gres.name, &gres.kind, gres.count.saturating_mul(times));
        }
        tres.with_licenses(self)
    }

    /// Empty for a job that has not started.
    pub fn allocated_tres(&self) -> Tres {
        let Some(allocation) = &self.status.allocation else { return Tres::default() };
        let tres = Tres {
            cpus: allocation.cpus().into(),
            memory_mib: allocation.memory_mib(),
            nodes: allocation.shares.len() as u64,
            billing: self.status.billing,
            ..Tres::default()
        };
        tres.with_gres(allocation.shares.iter().flat_map(|share| &share.gres)).with_licenses(self)
    }
}

impl Step {
    pub fn tres(&self) -> Tres {
        let (cpus, nodes) = (self.cpus.into(), self.node_count.into());
        Tres { cpus, memory_mib: self.memory_mib, nodes, ..Tres::default() }.with_gres(&self.gres)
    }
}
