//! Prolog and Epilog. The job's record lists the nodes that have yet to answer, and each is asked again when it connects.

use drover_model::{Gate, Job, LaunchFailure};
use drover_sched::NodeIndex;
use drover_wire::agent::{Hook, HookEnded, HookKey, RunHook, order};

use super::{REPORTING_SECONDS, setback, variables};
use crate::gates::{Fate, Keeper, Setback, Verdict};
use crate::{Control, View};

const MAX_FAILURE_BYTES: usize = 1024;

pub(crate) struct NodeHook(pub Gate);

impl NodeHook {
    /// Sends the order to each of `nodes` that is there.
    fn order(&self, control: &mut Control, job: &Job, is_meant: impl Fn(&String) -> bool) {
        let (hook, context) =
            if self.0.is_exit() { (Hook::Epilog, "epilog_slurmd") } else { (Hook::Prolog, "prolog_slurmd") };
        let key = Some(HookKey { hook: hook.into(), job: job.id(), attempt: job.status.attempt });
        let common = variables::of_job(&control.site, job, context);
        for share in job.shares().iter().filter(|share| is_meant(&share.node)) {
            let link = control.links.get(&share.node).filter(|link| link.runs_hooks);
            if let Some(session) = link.and_then(|link| link.session) {
                let variables = [common.clone(), variables::of_share(&control.site, share)].concat();
                control.order(session, order::Body::RunHook(RunHook { key, variables }));
            }
        }
    }

    fn drain(&self, control: &mut Control, node: &str) {
        control.drain_for_fault(node, if self.0.is_exit() { "Epilog error" } else { "Prolog error" });
    }

    fn failure(&self, node: String, cause: String) -> LaunchFailure {
        let remedy = "The node is drained until an administrator resumes it".to_owned();
        LaunchFailure { node, stage: format!("run its {}", self.0.name()), errno: 0, cause, remedy }
    }

    fn setback(&self, control: &mut Control, job: &Job, failure: LaunchFailure) -> Setback {
        let hooks = &control.site.config.hooks;
        let fate = if hooks.requeues_unheld { Fate::Requeue } else { Fate::Hold };
        if hooks.forces_requeue && !self.0.is_exit() && job.has_script() {
            job.family().for_each(|id| control.edit(id, |job| job.status.requeue = true));
        }
        setback(control.jobs.get(job.id()).map_or(job, AsRef::as_ref), fate, failure)
    }
}

impl Keeper for NodeHook {
    fn seconds_allowed(&self, control: &Control, job: &Job) -> Option<u32> {
        let hooks = &control.site.config.hooks;
        let seconds = if !self.0.is_exit() {
            (!hooks.prologs.is_empty()).then(|| hooks.prolog_seconds())?
        } else if job.status.stopped_at == Some(Gate::NodeProlog.into()) {
            // Its nodes are not free until their prologs have ended.
            hooks.prolog_seconds() + hooks.epilog_seconds()
        } else {
            (!hooks.epilogs.is_empty() && job.reached(Gate::ControllerProlog)).then(|| hooks.epilog_seconds())?
        };
        let nodes =
            job.shares().iter().filter(|_| hooks.serial).filter_map(|it| control.site.inventory.index(&it.node));
        let ahead = nodes.map(|node| control.index.jobs_by_node[node].len() as u32).max().unwrap_or_default();
        let queueing = ahead.saturating_mul(hooks.prolog_seconds().max(hooks.epilog_seconds()));
        Some(queueing.saturating_add(seconds + REPORTING_SECONDS))
    }

    fn arrive(&self, control: &mut Control, job: &Job) {
        self.order(control, job, |_| true);
    }

    fn attend(&self, control: &mut Control, job: &Job) -> Verdict {
        let mut nodes = job.awaited_nodes().to_vec();
        let is_too_old = |node: &String| control.links.get(node).is_some_and(|link| !link.runs_hooks);
        if self.0.is_exit() {
            nodes.retain(|node| !control.is_gone(node) && !is_too_old(node));
        } else if let Some(node) = nodes.iter().find(|node| is_too_old(node)) {
            let failure = self.failure(node.clone(), "its agent is too old".to_owned());
            let failure = LaunchFailure { remedy: "It gets no jobs until it is upgraded".to_owned(), ..failure };
            return Verdict::Fail(setback(job, Fate::Requeue, failure));
        }
        if nodes.is_empty() { Verdict::Pass } else { Verdict::Wait(nodes) }
    }

    fn overdue(&self, control: &mut Control, job: &Job) -> Setback {
        job.awaited_nodes().iter().for_each(|node| self.drain(control, node));
        let nodes = drover_hostlist::fold(job.awaited_nodes().iter().map(String::as_str));
        self.setback(control, job, self.failure(nodes, "no answer came by the deadline".to_owned()))
    }

    fn awaited(&self, view: &View, job: &Job) -> String {
        let gate = if job.status.stopped_at == Some(Gate::NodeProlog.into()) { Gate::NodeProlog } else { self.0 };
        let mut programs = view.config().hooks.named_by(gate.name()).to_vec();
        programs.extend_from_slice(if gate == self.0 { &[] } else { &view.config().hooks.epilogs });
        format!("{} to end on its nodes", programs.join(" and "))
    }
}

impl Control {
    /// Nothing will come from it.
    fn is_gone(&self, node: &str) -> bool {
        let is_away = self.links.get(node).is_none_or(|link| link.session.is_none());
        self.site.inventory.index(node).is_none() || (is_away && self.node_records.get(node).is_some_and(|it| it.down))
    }

    /// For a node that has just connected.
    pub(crate) fn catch_up_hooks(&mut self, node: NodeIndex) {
        let name = self.site.nodes[node].name.clone();
        for job in self.jobs_on(node).iter().filter(|job| job.awaited_nodes().contains(&name)) {
            if let Some(gate @ (Gate::NodeProlog | Gate::NodeEpilog)) = job.gate() {
                NodeHook(gate).order(self, job, |node| *node == name);
            }
        }
    }

    pub(crate) fn on_hook_ended(&mut self, node: &str, HookEnded { key, mut failure }: HookEnded) {
        let Some(key) = key else { return };
        failure.truncate(failure.floor_char_boundary(MAX_FAILURE_BYTES));
        let gate = match key.hook() {
            Hook::HealthCheck => return self.on_health_checked(node, failure),
            Hook::Prolog => Gate::NodeProlog,
            Hook::Epilog => Gate::NodeEpilog,
        };
        let hook = NodeHook(gate);
        let failure = (!failure.is_empty()).then(|| hook.failure(node.to_owned(), failure));
        // The node is at fault even if the job has gone on without it.
        if failure.is_some() {
            hook.drain(self, node);
        }
        let job = self.standing_at(key.job, key.attempt, gate).cloned();
        let job = job.filter(|job| job.awaited_nodes().iter().any(|awaited| awaited == node));
        match (&job, failure) {
            (Some(job), Some(failure)) if gate == Gate::NodeProlog => {
                let setback = hook.setback(self, job, failure);
                return self.settle_gate(key.job, key.attempt, gate, Err(setback));
            }
            (_, Some(failure)) => {
                self.log(format!("job {}: {:?}", key.job, failure.to_string()));
                job.iter().for_each(|job| self.note(job.id(), failure.to_string()));
            }
            (_, None) => {}
        }
        if let Some(job) = job {
            self.await_nodes(key.job, job.awaited_nodes().iter().filter(|other| *other != node).cloned().collect());
            self.review_gate(key.job);
        }
    }
}
