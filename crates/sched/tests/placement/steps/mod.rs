//! Steps within a job. A row gives the job's options, then each step's, separated by `;`.
//!
//! Beside options, a step may have `NAME=value` for a variable, and `env` to inherit the job's counts.

mod editions;
mod layout;
mod properties;
mod sharing;

use drover_model::{Allocation, Edition, Failure, JobKind, JobRequest, NodeSpec, StepLayout, StepNode, StepRequest};
use drover_sched::step::{Fit, Within, lay_out};

use crate::cluster::{Site, list, request};

pub struct Job<'a> {
    site: &'a Site,
    request: JobRequest,
    allocation: Allocation,
    running: Vec<StepLayout>,
}

impl<'a> Job<'a> {
    pub fn start(site: &'a Site, options: &str) -> Option<Self> {
        let allocation = site.up().start(options)?;
        let request = JobRequest { resources: Some(request(options).0), ..JobRequest::default() };
        Some(Self { site, request, allocation, running: Vec::new() })
    }

    pub fn within<T>(&self, look: impl FnOnce(&Within) -> T) -> T {
        let spec = |name: &String| self.site.nodes.iter().find(|node| node.name == *name).expect("a known node");
        let nodes: Vec<&NodeSpec> = self.allocation.shares.iter().map(|share| spec(&share.node)).collect();
        let running: Vec<_> = (0..).zip(&self.running).collect();
        let selection = &self.site.selection;
        let memory = self.request.shape().memory.or(selection.default_memory);
        look(&Within {
            job: &self.request,
            allocation: &self.allocation,
            memory,
            selection,
            nodes: &nodes,
            running: &running,
        })
    }

    pub fn step(&self, words: &str) -> StepRequest {
        let (mut step, mut options) = (StepRequest::default(), Vec::new());
        for word in words.split_whitespace().filter(|word| *word != "env") {
            match word.split_once('=').map_or((word, None), |(name, value)| (name, value.parse().ok())) {
                ("--exact", _) => step.exact = true,
                ("--exclusive", _) => step.exclusive = true,
                ("--whole", _) => step.whole = true,
                ("--overlap", _) => step.overlap = true,
                ("--external-launcher", _) => step.external_launcher = true,
                ("--relative", first) => step.relative = first,
                ("SLURM_EXACT", _) => step.exact_variable = true,
                ("SLURM_WHOLE", _) => step.whole_variable = true,
                ("SRUN_CPUS_PER_TASK", cpus) => step.srun_cpus_per_task = cpus,
                _ if word == "--gres=none" => step.no_gres = true,
                _ => options.push(word),
            }
        }
        let (mut shape, job) = (request(&options.join(" ")).0, self.request.shape());
        if words.split_whitespace().any(|word| word == "env") {
            let inherit = |own: &mut Option<u32>, value: Option<u32>| {
                own.is_none() && {
                    *own = value;
                    value.is_some()
                }
            };
            let tasks = job.tasks.or(job.tasks_per_node).map(|_| self.allocation.tasks());
            step.nodes_inherited = inherit(&mut shape.min_nodes, Some(self.allocation.shares.len() as u32));
            step.tasks_inherited = inherit(&mut shape.tasks, tasks);
            step.tasks_per_node_inherited = inherit(&mut shape.tasks_per_node, job.tasks_per_node);
            step.slurm_cpus_per_task = job.cpus_per_task;
            step.memory_inherited = shape.memory.is_none();
            shape.memory = shape.memory.or(job.memory).or(self.site.selection.default_memory);
        }
        StepRequest { resources: Some(shape), ..step }
    }

    pub fn run(&mut self, words: &str, edition: Edition) -> Result<Fit, Failure> {
        let step = self.step(words);
        let fit = self.within(|within| lay_out(within, &step, edition))?;
        if let Fit::Now(layout) = &fit {
            self.running.push(layout.clone());
        }
        Ok(fit)
    }

    /// The step of an srun that has the job's own options.
    pub fn run_alone(&mut self) -> Result<Fit, Failure> {
        self.request.set_kind(JobKind::OneStep);
        let step = StepRequest { resources: self.request.resources.clone(), ..StepRequest::default() };
        self.within(|within| lay_out(within, &step, Edition::default()))
    }
}

/// What becomes of the last step of a row.
pub fn last(site: &Site, edition: &str, row: &str) -> Result<Fit, Failure> {
    let mut parts = row.split(';');
    let mut job = Job::start(site, parts.next().expect("a job")).expect("room for the job");
    let mut fits: Vec<_> = parts.map(|step| job.run(step, edition.parse().expect("an edition"))).collect();
    fits.pop().unwrap_or_else(|| job.run_alone())
}

pub fn outcome(fit: Result<Fit, Failure>, show: fn(&StepNode) -> String) -> String {
    match fit {
        Ok(Fit::Now(layout)) => {
            let named =
                layout.nodes.iter().zip(layout.shares()).map(|(node, it)| format!("{}:{}", it.node, show(node)));
            named.collect::<Vec<_>>().join(" ")
        }
        Ok(Fit::Wait { steps, .. }) => format!("waits for {}", list(&steps)),
        Err(failure) => format!("refused {:?}", failure.code()),
    }
}

/// Each row is why, the job and its steps, and what the last step gets. A job alone stands for `srun` outside any.
#[track_caller]
pub fn check(site: &Site, show: fn(&StepNode) -> String, rows: &[(&str, &str, &str)]) {
    let wrong = rows.iter().filter_map(|(why, row, expected)| {
        let got = outcome(last(site, "26.05", row), show);
        (got != *expected).then(|| format!("{why}: `{row}` gave {got:?}, not {expected:?}"))
    });
    let wrong: Vec<String> = wrong.collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

pub fn task_ids(node: &StepNode) -> String {
    list(&node.task_ids)
}

pub fn size(node: &StepNode) -> String {
    node.share.as_ref().map(crate::cluster::cpus_and_memory).unwrap_or_default()
}

pub fn cpu_ids(node: &StepNode) -> String {
    node.share.as_ref().map(crate::cluster::cpu_ids).unwrap_or_default()
}

pub fn devices(node: &StepNode) -> String {
    list(&node.share.iter().flat_map(|it| &it.gres).flat_map(|it| &it.devices).copied().collect::<Vec<_>>())
}
