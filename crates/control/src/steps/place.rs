//! Where a step can run now: its layout, on nodes that answer and can do what it needs, and its ports.

use std::collections::BTreeSet;

use drover_model::{
    Code, Failure, Job, JobState, NodeShare, StepKind, StepLayout, StepNode, StepRecord, StepRequest, Timestamp,
};
use drover_sched::step::{Fit, Within, lay_out};

use crate::Control;
use crate::nodes::Needs;
use crate::state::Timer;

/// How long a step waits for a node that is away, as every node is just after the controller has started.
const PATIENCE_SECONDS: i64 = 15;

pub(super) enum Placement<T> {
    Now(T),
    /// Says what is in the way.
    Later(String),
}

enum Trouble {
    Unable(Failure),
    Away { node: String, since: Timestamp },
}

impl Control {
    /// All of a step's parts start together. Each record gets a layout for each of its requests.
    pub(super) fn place_step(&mut self, parts: &[StepRecord]) -> Result<Placement<Vec<Vec<StepLayout>>>, Failure> {
        let (mut layouts, mut obstacle) = (Vec::new(), None);
        for record in parts {
            match self.place_record(record)? {
                Placement::Now(layout) => layouts.push(layout),
                Placement::Later(why) => obstacle = obstacle.or(Some(why)),
            }
        }
        Ok(obstacle.map_or(Placement::Now(layouts), Placement::Later))
    }

    fn place_record(&mut self, record: &StepRecord) -> Result<Placement<Vec<StepLayout>>, Failure> {
        let (job, mut layouts) = (self.job_of(record), Vec::<StepLayout>::new());
        for request in [record.request()].into_iter().chain(&record.further_requests) {
            let placement = if layouts.is_empty() {
                self.place_part(&job, request)?
            } else {
                let taken = layouts.iter().flat_map(StepLayout::shares).map(|share| share.node.as_str());
                let resources = Some(crate::nodes::excluding(request.shape(), taken));
                self.place_part(&job, &StepRequest { resources, ..request.clone() }).map_err(|failure| Failure {
                    detail: format!("{}. Each part of the step needs nodes of its own", failure.detail),
                    ..failure
                })?
            };
            match placement {
                Placement::Now(layout) => layouts.push(layout),
                Placement::Later(why) => return Ok(Placement::Later(why)),
            }
        }
        Ok(Placement::Now(layouts))
    }

    fn place_part(&mut self, job: &Job, request: &StepRequest) -> Result<Placement<StepLayout>, Failure> {
        let mut layout = match self.lay_out(job, request)? {
            Fit::Now(layout) => layout,
            Fit::Wait { explanation, .. } => return Ok(Placement::Later(explanation)),
        };
        if job.status.state() != JobState::Running {
            return Ok(Placement::Later(format!("job {} is {}", job.label(), job.status.state().name())));
        }
        let needs = Needs::of_step(request);
        let trouble = layout.shares().find_map(|share| self.trouble(&share.node, needs));
        match trouble.map(|trouble| self.lay_out_elsewhere(job, request, &layout).ok_or(trouble)) {
            None => {}
            Some(Ok(other)) => layout = other,
            Some(Err(Trouble::Unable(failure))) => return Err(failure),
            Some(Err(Trouble::Away { node, since })) => return self.await_node(job, &node, since),
        }
        self.add_ports(layout, request.reserved_ports)
    }

    fn lay_out(&self, job: &Job, request: &StepRequest) -> Result<Fit, Failure> {
        let allocation = job.status.allocation.as_ref().expect("only a job that has started has steps");
        let first = allocation.batch_share as usize;
        match request.kind() {
            StepKind::Interactive => Ok(Fit::Now(one_task_each(job, first..first + 1))),
            StepKind::Transfer => Ok(Fit::Now(one_task_each(job, receivers(job, request)?))),
            StepKind::Numbered => self.within(job, |within| lay_out(within, request, job.request.edition()))?,
        }
    }

    /// Gives `look` the job as its next step finds it.
    pub(crate) fn within<T>(&self, job: &Job, look: impl FnOnce(&Within) -> T) -> Result<T, Failure> {
        let allocation = job.status.allocation.as_ref().expect("only a job that has started has steps");
        let spec = |share: &NodeShare| self.site.inventory.index(&share.node).map(|node| &self.site.nodes[node]);
        let nodes: Option<Vec<_>> = allocation.shares.iter().map(spec).collect();
        let nodes = nodes.ok_or_else(|| Code::InvalidNodeName.because("a node of the job has left the cluster"))?;
        let running: Vec<_> =
            self.steps.started(job.id()).filter_map(|record| Some((record.id(), record.layout.as_ref()?))).collect();
        let within = Within {
            job: &job.request,
            allocation,
            nodes: &nodes,
            running: &running,
            memory: job.status.memory,
            selection: &self.site.config.selection,
        };
        Ok(look(&within))
    }

    fn trouble(&self, node: &str, needs: Needs) -> Option<Trouble> {
        match self.links.get(node) {
            Some(link) if link.session.is_some() => needs.refusal(&link.inabilities).map(Trouble::Unable),
            link => Some(Trouble::Away { node: node.to_owned(), since: link.map_or(self.started, |link| link.since) }),
        }
    }

    /// The same number of nodes and tasks, without the nodes that are in trouble.
    fn lay_out_elsewhere(&self, job: &Job, request: &StepRequest, first: &StepLayout) -> Option<StepLayout> {
        let needs = Needs::of_step(request);
        let is_troubled = |share: &&NodeShare| self.trouble(&share.node, needs).is_some();
        let mut request = request.clone();
        let troubled = job.shares().iter().filter(is_troubled).map(|share| share.node.as_str());
        request.resources = Some(crate::nodes::excluding(request.shape(), troubled));
        let Ok(Fit::Now(other)) = self.lay_out(job, &request) else { return None };
        let is_alike = (other.nodes.len(), other.tasks()) == (first.nodes.len(), first.tasks());
        (is_alike && !other.shares().any(|share| is_troubled(&share))).then_some(other)
    }

    fn await_node(&mut self, job: &Job, node: &str, since: Timestamp) -> Result<Placement<StepLayout>, Failure> {
        let deadline = since + PATIENCE_SECONDS;
        if deadline <= self.now {
            return Err(Code::NodeUnable.because(format!(
                "{node} could not be given the step: it has not answered the controller for {} s. \
                 Leave it out with --exclude, or ask an administrator to start its agent",
                self.now - since
            )));
        }
        self.index.timers.set(Timer::WaitingSteps(*job.family().start()), Some(deadline));
        let left = deadline - self.now;
        Ok(Placement::Later(format!("node {node} is not responding; the step fails unless it is back in {left} s")))
    }

    /// A port is reserved on the step's nodes only.
    fn add_ports(&self, mut layout: StepLayout, wanted: Option<u32>) -> Result<Placement<StepLayout>, Failure> {
        let Some(wanted) = wanted else { return Ok(Placement::Now(layout)) };
        let range = self.site.config.reserved_ports.clone();
        let range =
            range.ok_or_else(|| Code::InvalidPorts.because("--resv-ports needs MpiParams=ports= in slurm.conf"))?;
        let most_tasks = layout.nodes.iter().map(|node| node.task_ids.len()).max().unwrap_or_default();
        let count = if wanted == 0 { most_tasks + 1 } else { wanted as usize };
        if count > range.len() {
            return Err(
                Code::InvalidPorts.because(format!("it needs {count} ports, and MpiParams has {}", range.len()))
            );
        }
        let own: BTreeSet<&str> = layout.shares().map(|share| share.node.as_str()).collect();
        let others = self.neighbours(&layout).into_iter().flat_map(|job| self.steps.started(job));
        let overlapping = others
            .filter_map(|record| record.layout.as_ref())
            .filter(|other| !other.ports.is_empty() && other.shares().any(|share| own.contains(share.node.as_str())));
        let taken: BTreeSet<u32> = overlapping.flat_map(|other| other.ports.iter().copied()).collect();
        layout.ports = range.map(u32::from).filter(|port| !taken.contains(port)).take(count).collect();
        Ok(if layout.ports.len() == count {
            Placement::Now(layout)
        } else {
            Placement::Later(format!("other steps on its nodes hold {} of the ports in MpiParams", taken.len()))
        })
    }

    /// The jobs that have a share of any of these nodes.
    pub(super) fn neighbours(&self, layout: &StepLayout) -> BTreeSet<drover_model::JobId> {
        let nodes = layout.shares().filter_map(|share| self.site.inventory.index(&share.node));
        nodes.flat_map(|node| self.index.jobs_by_node[node].iter().copied()).collect()
    }
}

/// It may use all that the job has there, and keeps none of it from other steps.
fn one_task_each(job: &Job, positions: impl IntoIterator<Item = usize>) -> StepLayout {
    let node = |(task, position): (u32, usize)| StepNode {
        share: job.shares().get(position).map(|share| NodeShare { tasks: 1, ..share.clone() }),
        task_ids: vec![task],
        job_share: position as u32,
    };
    StepLayout { nodes: (0..).zip(positions).map(node).collect(), ..StepLayout::default() }
}

/// The positions of the nodes that a copy names, or of all the job's.
fn receivers(job: &Job, request: &StepRequest) -> Result<Vec<usize>, Failure> {
    let named = drover_hostlist::expand(&request.shape().required_nodes);
    let mut named: BTreeSet<_> =
        named.map_err(|it| Code::InvalidNodeName.because(it.to_string()))?.into_iter().collect();
    let (shares, wants_all) = (job.shares(), named.is_empty());
    let positions = (0..shares.len()).filter(|position| wants_all || named.remove(&shares[*position].node)).collect();
    match named.first() {
        Some(other) => {
            Err(Code::InvalidNodeName.because(format!("{other} is not among the job's nodes, {}", job.node_list())))
        }
        None => Ok(positions),
    }
}
