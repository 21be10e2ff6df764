//! One look at the cluster, and one at its queue.

use std::collections::BTreeMap;

use drover_cli::site::{Condition, Node};
use drover_client::{Client, unexpected_reply};
use drover_model::{Code, Failure, Job, JobState, Timestamp};
use drover_wire::command::{Empty, reply, request};
use drover_wire::inspect::BrowseJobs;
use serde_json::{Value, json};

use crate::watch::doctor;

#[derive(Default)]
pub struct Overview {
    pub cluster: String,
    /// In the order of the configuration. There are none if PrivateData hides them.
    pub nodes: Vec<Condition>,
    /// What jobs hold, and what there is.
    pub cpus: [u64; 2],
    pub memory_mib: [u64; 2],
    pub gpus: [u64; 2],
    pub releases: BTreeMap<String, usize>,
    pub jobs: BTreeMap<JobState, u64>,
    pub problems: Vec<String>,
}

#[derive(Default)]
pub struct Queue {
    pub query: BrowseJobs,
    pub now: Timestamp,
    pub jobs: Vec<Job>,
}

impl Overview {
    pub fn take(client: &Client) -> Result<Self, Failure> {
        let listing = client.nodes()?;
        let mut overview = Self { cluster: listing.site.cluster, ..Self::default() };
        listing.nodes.iter().filter(|info| !info.is_dormant()).for_each(|info| overview.count(Node::new(info)));
        let Some(reply::Body::Census(census)) = client.call(request::Body::Census(Empty {}))?.body else {
            return Err(unexpected_reply());
        };
        census.counts.iter().for_each(|count| *overview.jobs.entry(count.state()).or_default() += count.jobs);
        overview.problems = match doctor::findings(client) {
            Err(failure) if failure.code() == Code::AccessDenied => Vec::new(),
            findings => findings?.into_iter().filter(|it| it.is_problem).map(|it| it.text).collect(),
        };
        Ok(overview)
    }

    fn count(&mut self, node: Node<'_>) {
        let add =
            |sum: &mut [u64; 2], held: u64, all: u64| *sum = [sum[0].saturating_add(held), sum[1].saturating_add(all)];
        self.nodes.push(Condition::of(node.state()));
        add(&mut self.cpus, node.info.allocated_cpus.into(), node.spec.cpus.into());
        add(&mut self.memory_mib, node.info.allocated_memory_mib, node.spec.memory_mib);
        let held = node.info.allocated_gres.iter().filter(|gres| gres.name == "gpu").map(|gres| gres.count).sum();
        add(&mut self.gpus, held, node.spec.gres.iter().filter(|gres| gres.name == "gpu").map(|gres| gres.count).sum());
        if let Some(count) = self.releases.get_mut(&node.info.release) {
            *count += 1;
        } else if !node.info.release.is_empty() {
            self.releases.insert(node.info.release.clone(), 1);
        }
    }

    pub fn conditions(&self) -> BTreeMap<Condition, usize> {
        let mut counts = BTreeMap::new();
        self.nodes.iter().for_each(|condition| *counts.entry(*condition).or_default() += 1);
        counts
    }

    pub fn document(&self, queue: &Queue) -> Value {
        let amount = |[held, total]: [u64; 2]| json!({ "held": held, "total": total });
        let row = |job: &Job| {
            json!({
                "job": job.label(),
                "name": job.request.name,
                "user": job.request.user_name,
                "partitions": job.partitions(),
                "state": job.shown_state().name(),
                "reason": job.status.reason,
                "elapsed_s": job.elapsed(queue.now),
                "cpus": job.cpu_count(),
                "nodes": job.node_list(),
            })
        };
        json!({
            "cluster": self.cluster,
            "time": queue.now,
            "nodes": self.conditions().iter().map(|(condition, count)| (condition.name(), count)).collect::<BTreeMap<_, _>>(),
            "releases": self.releases,
            "cpus": amount(self.cpus),
            "memory_mib": amount(self.memory_mib),
            "gpus": amount(self.gpus),
            "problems": self.problems,
            "job_counts": self.jobs.iter().map(|(state, count)| (state.name(), count)).collect::<BTreeMap<_, _>>(),
            "jobs": queue.jobs.iter().map(row).collect::<Vec<_>>(),
            "partial": queue.is_partial(),
        })
    }
}

impl Queue {
    pub fn take(client: &Client, query: BrowseJobs) -> Result<Self, Failure> {
        let (site, jobs) = client.browse(query.clone())?;
        Ok(Self { query, now: site.now, jobs })
    }

    pub fn is_partial(&self) -> bool {
        self.jobs.len() >= self.query.count as usize
    }
}
