//! Agents coming, reporting and going.

use std::collections::BTreeSet;
use std::sync::Arc;

use drover_config::Config;
use drover_model::{Failure, Gate, Hardware, Inability, Job, JobState, Load, NodeSpec, Power, RELEASE, Timestamp};
use drover_sched::NodeIndex;
use drover_wire::Hello;
use drover_wire::agent::{Outcome, Register, Report, RunKey, Terminate, order, report};

use crate::hooks::Health;
use crate::jobs::{Ending, script_key};
use crate::{Control, Effect, Session};

/// A cloud's machines have somewhat less than their price lists say.
const CLOUD_MEMORY_PERCENT: u32 = 90;

/// What an agent said of itself, and whether it is still there.
#[derive(Clone)]
pub(crate) struct Link {
    pub session: Option<Session>,
    /// When it connected, or when it was last heard.
    pub since: Timestamp,
    pub release: String,
    pub boot_id: String,
    pub hardware: Arc<Hardware>,
    pub load: Option<Load>,
    pub agent_start_time: Timestamp,
    pub stream_address: String,
    /// The stream port, if the agent has named no host of its own.
    pub port_at_node_address: Option<u32>,
    pub instance: u64,
    pub can_boot: bool,
    /// Its helpers have been asked, and have not answered.
    pub reads_modes: bool,
    pub modes_failure: String,
    pub inabilities: Arc<[Inability]>,
    pub runs_hooks: bool,
    pub health: Health,
    pub stages: bool,
    /// It shares no protocol, in these words.
    unusable: Option<String>,
    /// It shares one, but can take no new job.
    too_old: Option<String>,
}

impl Link {
    pub fn too_old(&self, config: &Config) -> Option<String> {
        let lacks_hooks = self.unusable.is_none() && !self.runs_hooks && config.hooks.run_on_nodes();
        let why = || format!("Drover {} there cannot run Prolog or Epilog", self.release.escape_debug());
        self.too_old.clone().or_else(|| lacks_hooks.then(why))
    }

    pub fn awaits_upgrade(&self, config: &Config) -> bool {
        self.unusable.is_some() || self.too_old(config).is_some()
    }

    /// Why the node is invalid, if it is.
    pub fn fault(&self, spec: &NodeSpec, config: &Config) -> Option<String> {
        if self.unusable.is_some() || config.config_overrides {
            return self.unusable.clone();
        }
        let found = &self.hardware;
        let percent = config.power.memory_percent.unwrap_or(if spec.is_cloud() { CLOUD_MEMORY_PERCENT } else { 100 });
        let amounts = [
            ("Low socket*core*thread count, Low CPUs", found.cpus.into(), spec.cpus.into()),
            ("Low RealMemory", found.memory_mib, spec.memory_mib * u64::from(percent) / 100),
            ("Low TmpDisk", found.tmp_disk_mib, spec.tmp_disk_mib),
        ];
        let low = amounts.into_iter().find(|(_, has, declared)| has < declared);
        low.map(|(what, has, declared)| format!("{what} (reported:{has} < configured:{declared})"))
            .or_else(|| spec.detects_gpus.then(|| spec.clone().adopt_gpus(&found.gres).err())?)
    }
}

impl Control {
    pub(crate) fn on_node_connected(&mut self, name: &str, session: Session, hello: &Hello, register: Register) {
        let hardware = Arc::new(register.hardware.clone().unwrap_or_default());
        let refusal: Option<Failure> = hello
            .shared_protocol()
            .err()
            .or_else(|| self.register_dynamic_node(name, register.description.as_ref()?, &hardware).err());
        let link = Link {
            session: refusal.is_none().then_some(session),
            since: self.now,
            release: hello.release.clone(),
            boot_id: register.boot_id.clone(),
            stream_address: self.stream_address(name, &register),
            inabilities: super::abilities::inabilities(name, hello, register.self_test.clone()),
            port_at_node_address: register.stream_host.is_empty().then_some(register.stream_port),
            instance: register.instance,
            can_boot: hello.can("boots"),
            reads_modes: false,
            modes_failure: String::new(),
            hardware,
            load: register.load,
            stages: hello.can("buffers"),
            agent_start_time: register.start_time,
            unusable: refusal.as_ref().map(|failure| failure.detail.clone()),
            too_old: refusal.is_none().then(|| super::releases::too_old(hello)).flatten(),
            runs_hooks: hello.can("hooks"),
            health: Health::default(),
        };
        let is_new_release =
            self.links.insert(name.to_owned(), link.into()).is_none_or(|old| old.release != hello.release);
        let node = self.site.inventory.index(name);
        if let Some(failure) = refusal {
            if is_new_release {
                self.log(format!("node {name} is refused: {failure}"));
            }
            self.out.effects.push(Effect::Refuse { session, failure });
            return node.into_iter().for_each(|node| self.on_node_refused(node));
        }
        if is_new_release && hello.release != RELEASE {
            self.log(format!("node {name} runs Drover {}, and the controller {RELEASE}", hello.release.escape_debug()));
        }
        self.out.effects.push(Effect::Admit { session });
        self.note_abilities(name);
        let known: BTreeSet<_> = register.runs.iter().copied().collect();
        if let Some(node) = node {
            self.note_gpus(node, &self.links[name].hardware.clone().gres);
            self.describe_node(node);
            self.learn_whereabouts(node, &register);
            if register.unchecked {
                self.check_new_agent(name, register.booted || self.node_record(node).boot_id != register.boot_id);
            }
            self.note_boot(node, &register, &known);
            self.read_modes(node);
            self.send_reboot(node);
            self.review_gates_on(node);
            for id in self.index.jobs_by_node[node].clone() {
                self.catch_up_steps(id, name, &register.boot_id, &known);
                if let Some(job) = self.jobs.get(id).filter(|job| job.script_host() == Some(name)).cloned() {
                    self.catch_up(&job, known.contains(&script_key(&job)));
                }
            }
        }
        for key in register.runs {
            let wanted = self.jobs.get(key.job).filter(|job| job.script_host() == Some(name));
            if wanted.is_none_or(|job| script_key(job) != key) && self.step_run(name, key).is_none() {
                // Its job has gone on without it, and its resources may be someone else's by now.
                self.log(format!("node {name} still has job {}, which is not on record there; ending it", key.job));
                let cause = "DUE TO NODE FAILURE".to_owned();
                self.order(session, order::Body::Terminate(Terminate { key: Some(key), cause, immediately: true }));
            }
        }
        // Last, so that what is left of a job has been killed before its epilog runs.
        node.into_iter().for_each(|node| self.catch_up_hooks(node));
    }

    /// Ends the jobs that a reboot has killed, and applies ReturnToService.
    fn note_boot(&mut self, node: NodeIndex, register: &Register, known: &BTreeSet<RunKey>) {
        let (record, name) = (self.node_record(node), self.site.nodes[node].name.clone());
        let (cycle, boot_id) = (record.cycle(), &register.boot_id);
        let rebooted = !record.boot_id.is_empty() && record.boot_id != *boot_id;
        // An agent says `booted` until it has been welcomed, which may take it more than one connection.
        let is_new_agent = register.instance == 0 || register.instance != cycle.agent;
        let has_woken = cycle.power() == Power::Off && (is_new_agent || cycle.begun_boot().is_some());
        let booted = (register.booted && is_new_agent) || has_woken;
        for job in self.jobs_on(node).into_iter().filter(|job| (rebooted || booted) && job.gate() != Some(Gate::Boot)) {
            if job.script_host() != Some(&name) {
                self.take_node_from(job.id(), &name);
            } else if !known.contains(&script_key(&job)) {
                self.lose_script(job.id(), &name);
            }
        }
        self.edit_node(node, |record| record.boot_id.clone_from(boot_id));
        // It may go down yet.
        if cycle.power() == Power::GoingDown {
            return;
        }
        self.edit_node(node, |record| {
            record.future.take_if(|is_future| *is_future && is_new_agent);
            if register.instance != 0 {
                record.cycle_mut().agent = register.instance;
            }
        });
        if (rebooted || booted) && record.cycle.is_some() {
            self.note_return(node);
        }
        let policy = self.site.config.return_to_service;
        if rebooted && !booted && cycle.is_steady() && policy < 2 {
            self.log(format!("node {name} has rebooted unexpectedly, and is down until resumed (ReturnToService)"));
            self.edit_node(node, |record| record.down &= !record.lost);
            self.mark_lost(node, "Node unexpectedly rebooted");
            self.edit_node(node, |record| record.lost = false);
        } else if record.lost && policy > 0 || (record.down && policy == 2 && (rebooted || booted)) {
            self.edit_node(node, |record| (record.down, record.lost) = (false, false));
        }
    }

    fn lose_script(&mut self, id: drover_model::JobId, node: &str) {
        if let Some(job) = self.jobs.get(id).filter(|job| job.awaits_script() && !job.status.completing).cloned() {
            self.end(&job, Ending::NodeFailed { node: node.to_owned() });
        }
        self.give_up_on_outcome(id);
    }

    /// Sends again whatever the node may have missed. All of it is safe to repeat.
    fn catch_up(&mut self, job: &Job, known: bool) {
        let key = script_key(job);
        if job.status.completing {
            if !known {
                return self.give_up_on_outcome(job.id());
            }
            self.send_terminate(job);
        } else if !known && job.status.from_backup {
            let (node, end_time) = (job.script_host().unwrap_or_default().to_owned(), self.now);
            self.log(format!("job {} ended on {node} after the backup was taken, and nobody knows how", job.label()));
            return self.on_outcome(&node, Outcome { key: Some(key), lost: true, end_time, ..Outcome::default() });
        } else {
            if !known {
                self.send_launch(job);
            }
            if job.status.state() == JobState::Suspended {
                self.order_script(job, order::Body::Suspend(key));
            } else if job.status.suspend_time.is_some() {
                self.order_script(job, order::Body::Resume(key));
            }
        }
        self.arm(job);
    }

    pub(crate) fn on_node_reported(&mut self, name: &str, session: Session, report: Report) {
        if self.links.get(name).is_none_or(|link| link.session != Some(session)) {
            return;
        }
        match report.body {
            Some(report::Body::Ended(outcome)) => {
                let key = outcome.key;
                match key.filter(|key| key.step != drover_model::BATCH_STEP) {
                    Some(key) => self.on_step_outcome(name, key, outcome),
                    None => self.on_outcome(name, outcome),
                }
                key.into_iter().for_each(|key| self.order(session, order::Body::Forget(key)));
            }
            Some(report::Body::Load(load)) => {
                self.links.get_mut(name).map(Arc::make_mut).into_iter().for_each(|link| link.load = Some(load));
                self.index.stale_nodes.extend(self.site.inventory.index(name));
                if load.spool_has_room {
                    self.on_spool_has_room(name);
                }
            }
            Some(report::Body::Modes(read)) => {
                self.site.inventory.index(name).into_iter().for_each(|node| self.on_modes_read(node, read.clone()));
            }
            Some(report::Body::Rebooting(news)) => {
                self.site.inventory.index(name).into_iter().for_each(|node| self.on_rebooting(node, news.clone()));
            }
            Some(report::Body::Staged(answer)) if self.is_stager_of(answer.job, name) => {
                self.on_buffer_answered(answer)
            }
            Some(report::Body::Copying(done)) if self.is_stager_of(done.job, name) => self.on_copy_progress(done),
            Some(report::Body::Staged(_) | report::Body::Copying(_)) => {}
            Some(report::Body::SelfTest(self_test)) => self.on_self_test(name, self_test),
            // The daemon passes it to whoever asked.
            Some(report::Body::NotRestarted(_) | report::Body::Inspected(_)) => {}
            Some(report::Body::HookEnded(ended)) => {
                let key = ended.key;
                self.on_hook_ended(name, ended);
                key.into_iter().for_each(|key| self.order(session, order::Body::ForgetHook(key)));
            }
            None => {}
        }
    }

    pub(crate) fn on_node_disconnected(&mut self, name: &str, session: Session, silent_seconds: u32) {
        let Some(link) = self.links.get_mut(name).map(Arc::make_mut).filter(|link| link.session == Some(session))
        else {
            return;
        };
        (link.session, link.since) = (None, self.now - i64::from(silent_seconds));
        if let Some(node) = self.site.inventory.index(name) {
            self.review_node(node);
            self.review_gates_on(node);
        }
    }
}
