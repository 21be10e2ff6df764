//! Nodes: whether each takes work, and what becomes of its jobs when it cannot.

mod abilities;
mod admin;
mod description;
mod dynamic;
pub(crate) mod kinds;
mod links;
mod power;
mod releases;
mod spool;
mod whereabouts;

use std::mem::take;
use std::sync::Arc;

use drover_config::Config;
use drover_model::{DeclaredState, Job, JobId, NodeInfo, NodeRecord, NodeSpec, Timestamp};
use drover_sched::{Inventory, NodeIndex};

pub(crate) use abilities::{Needs, UnableNodes, excluding};
pub(crate) use links::Link;
pub(crate) use power::{PowerDesk, PowerPolicy};

use crate::Control;
use crate::jobs::Ending;
use crate::state::{Timer, holds_resources};

impl Control {
    /// Works out which nodes take work.
    pub(crate) fn adopt_nodes(&mut self) {
        (0..self.site.nodes.len()).for_each(|node| self.review_node(node));
    }

    /// One that is down has a timer only while jobs wait for it, which `adopt_nodes` comes too early to see.
    pub(crate) fn await_nodes_that_are_down(&mut self) {
        let down = self.node_records.values().filter(|record| record.down);
        let down: Vec<_> = down.filter_map(|record| self.site.inventory.index(&record.name)).collect();
        down.into_iter().for_each(|node| self.review_node(node));
    }

    /// Only for a configuration that has just been read, since it undoes an administrator's RESUME.
    pub(crate) fn apply_declared_states(&mut self) {
        (0..self.site.config.nodes.len()).for_each(|node| self.apply_declared_state(node));
    }

    fn apply_declared_state(&mut self, node: NodeIndex) {
        let spec = &self.site.clone().nodes[node];
        let (declared, now) = (spec.declared_state(), self.now);
        let out_of_service = matches!(declared, DeclaredState::Down | DeclaredState::Drain | DeclaredState::Fail);
        if out_of_service && self.node_record(node).reason.is_empty() {
            self.edit_node(node, |record| {
                record.down = declared == DeclaredState::Down;
                record.drain = declared == DeclaredState::Drain;
                record.fail = declared == DeclaredState::Fail;
                let given = Some(spec.declared_reason.as_str()).filter(|reason| !reason.is_empty());
                give_reason(record, given.unwrap_or("Set in slurm.conf"), 0, now);
            });
        }
    }

    fn node_record(&self, node: NodeIndex) -> NodeRecord {
        let name = &self.site.nodes[node].name;
        self.node_records
            .get(name)
            .cloned()
            .unwrap_or_else(|| NodeRecord { name: name.clone(), ..NodeRecord::default() })
    }

    fn is_dormant(&self, node: NodeIndex) -> bool {
        let spec = &self.site.nodes[node];
        let is_responding = self.links.get(&spec.name).is_some_and(|link| link.session.is_some());
        spec.is_dormant(self.node_records.get(&spec.name), is_responding)
    }

    fn edit_node(&mut self, node: NodeIndex, change: impl FnOnce(&mut NodeRecord)) {
        let old = self.node_record(node);
        let mut record = old.clone();
        change(&mut record);
        if !(record.down || record.drain || record.fail || record.cycle().reboot.is_some()) {
            (record.reason, record.reason_uid, record.reason_time) = Default::default();
            (record.lost, record.resume_time) = (false, None);
        }
        if record != old {
            self.node_records.insert(record.name.clone(), record.clone());
            self.out.changes.nodes.push(record);
            self.review_gates_on(node);
        }
        self.review_node(node);
    }

    /// Brings the node's availability and its timer up to date.
    pub(crate) fn review_node(&mut self, node: NodeIndex) {
        let info = self.node_info(node);
        self.index.inventory.set_condition(node, &info);
        self.index.queue.touch();
        self.review_stager(&self.site.clone().nodes[node].name);
        self.index.stale_nodes.insert(node);
        let resume = info.record.and_then(|record| record.resume_time);
        let due = self.lost_time(node).into_iter().chain(resume).min();
        self.index.timers.set(Timer::Node(node), due);
    }

    /// When a node that is away will count as lost.
    fn lost_time(&self, node: NodeIndex) -> Option<Timestamp> {
        let (spec, timeout) = (&self.site.nodes[node], self.site.config.node_timeout);
        let mut jobs = self.index.jobs_by_node[node].iter().filter_map(|id| self.jobs.get(*id));
        // A gate stops waiting for a node that is down, but only after the timers have fired.
        let is_down = self.node_records.get(&spec.name).is_some_and(|record| record.down);
        let busy = jobs.any(|job| {
            !job.status.completing
                || (!is_down && job.awaited_nodes().contains(&spec.name))
                || job.script_host() == Some(&spec.name)
                || self.steps_on(job.id(), &spec.name).next().is_some()
        });
        // A boot has a deadline of its own.
        if !self.cycle(node).is_steady() || (!busy && self.node_record(node).future == Some(true)) {
            return None;
        }
        let expected = match spec.declared_state() {
            DeclaredState::Future => false,
            DeclaredState::Cloud => self.site.config.power.is_enabled(),
            _ => true,
        };
        let away_since = match self.links.get(&spec.name) {
            Some(link) if link.session.is_some() => return None,
            Some(link) => link.since,
            None if expected || busy => self.started,
            None => return None,
        };
        (timeout > 0 && (busy || !is_down)).then(|| away_since + i64::from(timeout))
    }

    pub(crate) fn on_node_timer(&mut self, node: NodeIndex) {
        if self.node_record(node).resume_time.is_some_and(|time| time <= self.now) {
            self.return_to_service(node);
        }
        if self.lost_time(node).is_some_and(|time| time <= self.now) {
            self.log(format!("node {} is lost: it has been away for SlurmdTimeout", self.site.nodes[node].name));
            self.mark_lost(node, "Not responding");
            self.evict(node);
        }
        self.review_node(node);
    }

    fn mark_lost(&mut self, node: NodeIndex, reason: &str) {
        let now = self.now;
        self.edit_node(node, |record| {
            record.lost |= !record.down;
            record.down = true;
            if record.reason.is_empty() {
                give_reason(record, reason, 0, now);
            }
        });
    }

    fn return_to_service(&mut self, node: NodeIndex) {
        self.edit_node(node, |record| (record.down, record.drain, record.fail) = (false, false, false));
    }

    /// Keeps new work from a node that has failed a job.
    pub(crate) fn drain_for_fault(&mut self, name: &str, reason: &str) {
        let Some(node) = self.site.inventory.index(name) else { return };
        self.log(format!("node {name} is drained: {reason:?}"));
        let now = self.now;
        self.edit_node(node, |record| {
            record.drain = true;
            give_reason(record, reason, 0, now);
        });
    }

    pub(crate) fn jobs_on(&self, node: NodeIndex) -> Vec<Arc<Job>> {
        self.index.jobs_by_node[node].iter().filter_map(|id| self.jobs.get(*id).cloned()).collect()
    }

    fn evict(&mut self, node: NodeIndex) {
        let name = self.site.nodes[node].name.clone();
        self.jobs_on(node).iter().for_each(|job| self.take_node_from(job.id(), &name));
    }

    /// Ends a job that has lost a node, unless it asked to go on without.
    pub(crate) fn take_node_from(&mut self, id: JobId, name: &str) {
        let Some(job) = self.jobs.get(id).filter(|job| holds_resources(job)).cloned() else { return };
        let runs_script = job.script_host() == Some(name);
        let position = job.shares().iter().position(|share| share.node == name);
        if job.has_launched() && !runs_script && !job.status.completing && job.request.no_kill && job.shares().len() > 1
        {
            self.edit(id, |job| drop_share(job, name));
            self.note(id, format!("lost node {name}, and goes on without it"));
            position.into_iter().for_each(|position| self.drop_share_from_steps(id, position as u32));
            return self.lose_steps_on(id, name);
        }
        if !job.status.completing {
            self.end(&job, Ending::NodeFailed { node: name.to_owned() });
        }
        let is_away = self.links.get(name).is_none_or(|link| link.session.is_none());
        if is_away || self.site.inventory.index(name).is_none() {
            self.lose_steps_on(id, name);
        }
        if runs_script && is_away {
            self.give_up_on_outcome(id);
        }
    }

    pub(crate) fn refresh_node_infos(&mut self) {
        for node in take(&mut self.index.stale_nodes) {
            let mut info = self.node_info(node);
            let old = self.index.node_infos[node].clone();
            self.pull_node_triggers(node, &old, &info);
            self.report_node_change(&old, &info);
            let was_busy = old.allocated_cpus > 0 || old.spec.is_none();
            let last_seen_busy = if was_busy || info.allocated_cpus > 0 { self.now } else { old.last_busy_time };
            info.last_busy_time = info.cycle().idle_since.unwrap_or(last_seen_busy);
            self.index.sorting.file(node, &info);
            self.index.node_infos.set(node, Arc::new(info));
        }
    }

    pub(crate) fn node_info(&self, node: NodeIndex) -> NodeInfo {
        let spec = &self.site.nodes[node];
        let link = self.links.get(&spec.name);
        let mut record = self.node_record(node);
        record.created = self.site.is_dynamic(node).then(NodeSpec::default);
        let (power, can_boot) = (&self.site.config.power, link.is_none_or(|link| link.can_boot));
        // What a node had before it was powered down says nothing of what it will have.
        let fault = link
            .filter(|_| record.cycle().power() == drover_model::Power::On)
            .and_then(|link| link.fault(spec, &self.site.config));
        if let Some(fault) = fault.as_ref().filter(|_| record.reason.is_empty()) {
            give_reason(&mut record, fault, 0, link.map_or(self.now, |link| link.since));
        }
        // It shows as drained, but nothing is stored, so it returns by itself.
        if let Some((link, too_old)) = link.and_then(|link| Some((link, link.too_old(&self.site.config)?))) {
            record.drain = true;
            if record.reason.is_empty() {
                give_reason(&mut record, &too_old, 0, link.since);
            }
        }
        let (allocated_cpus, allocated_memory_mib, allocated_gres) = self.index.inventory.in_use(node);
        // Slurm shows what a completing job holds as free, though nobody else can have it yet.
        let ids = self.index.leaving.range((node, 0)..=(node, drover_model::JobId::MAX));
        let shares = ids.filter_map(|(_, id)| self.jobs.get(*id)).flat_map(|job| job.shares());
        let leaving: Vec<_> = shares.filter(|share| share.node == spec.name).collect();
        NodeInfo {
            spec: Some(whereabouts::located(spec, record.whereabouts.as_ref())),
            reads_modes: link.is_some_and(|link| link.reads_modes && link.session.is_some()),
            can_reboot: !power.reboot_program.is_empty() && (can_boot || power.reboots_from_controller),
            can_switch_modes: can_boot,
            record: Some(record),
            responding: link.is_some_and(|link| link.session.is_some() && !link.health.is_awaited),
            invalid: fault.is_some(),
            awaits_upgrade: link.is_some_and(|link| link.awaits_upgrade(&self.site.config)),
            completing: !leaving.is_empty(),
            allocated_cpus: allocated_cpus.saturating_sub(leaving.iter().map(|share| share.cpus.len() as u32).sum()),
            allocated_memory_mib: allocated_memory_mib.saturating_sub(leaving.iter().map(|it| it.memory_mib).sum()),
            allocated_gres,
            partitions: self.site.partitions_of(node).to_vec(),
            release: link.map(|link| link.release.clone()).unwrap_or_default(),
            hardware: link.map(|link| (*link.hardware).clone()),
            load: link.and_then(|link| link.load),
            agent_start_time: link.map(|link| link.agent_start_time),
            last_busy_time: self.now,
            ..NodeInfo::default()
        }
    }
}

/// The nodes that a name stands for: one, or those of a NodeSet.
fn members(config: &Config, nodes: &[NodeSpec], inventory: &Inventory, name: &str) -> Vec<NodeIndex> {
    let Some(declared) = config.node_sets.get(name) else { return inventory.index(name).into_iter().collect() };
    let dynamic = (config.nodes.len()..nodes.len()).filter(|&node| config.covers(name, &nodes[node]));
    declared.iter().filter_map(|name| inventory.index(name)).chain(dynamic).collect()
}

fn give_reason(record: &mut NodeRecord, reason: &str, uid: u32, now: Timestamp) {
    (record.reason, record.reason_uid, record.reason_time) = (reason.to_owned(), uid, now);
}

fn drop_share(job: &mut Job, name: &str) {
    let Some(allocation) = job.status.allocation.as_mut() else { return };
    if let Some(position) = allocation.shares.iter().position(|share| share.node == name) {
        allocation.shares.remove(position);
        allocation.batch_share -= u32::from(position < allocation.batch_share as usize);
        job.status.failed_node = name.to_owned();
    }
}
