//! Powering a node up or rebooting it, until it is back in the right modes or is given up on.

use drover_model::{
    AfterReboot, Boot, BootKind, Gate, Job, JobState, LaunchFailure, NodeProgram, NodeRecord, Power, Timestamp,
};
use drover_sched::NodeIndex;
use drover_wire::agent::{Reboot, Rebooting, order};

use super::Allowance;
use crate::gates::{Fate, Setback};
use crate::nodes::give_reason;
use crate::{Control, RESTART_GRACE_SECONDS};

const ISSUED: &str = " : reboot issued";

impl Control {
    /// Has the nodes that a job has just been given powered up or rebooted, as it needs.
    pub(crate) fn boot_nodes_for(&mut self, job: &Job) {
        let site = self.site.clone();
        let Some(allocation) = job.status.allocation.as_ref().filter(|_| site.power.has_work) else { return };
        let downs_on_idle =
            site.partition(&job.status.partition).and_then(|it| it.power).is_some_and(|it| it.down_on_idle);
        for node in allocation.shares.iter().filter_map(|share| site.inventory.index(&share.node)) {
            let offered = site.nodes[node].modes.iter().map(|mode| &mode.name);
            let modes: Vec<String> = offered.filter(|name| allocation.modes.contains(name)).cloned().collect();
            let (cycle, reboots) = (self.cycle(node), job.request.shape().reboot);
            let must_reboot = reboots || modes.iter().any(|mode| !cycle.modes.contains(mode));
            if cycle.boot.is_none() && cycle.power() == Power::Off {
                self.plan_power_up(node, Boot { for_job: true, modes, ..Boot::default() });
            } else if cycle.boot.is_none() && must_reboot && self.index.jobs_by_node[node].is_empty() {
                self.begin_reboot(node, Boot { for_job: true, modes, ..Boot::default() }, reboots);
            } else if cycle.boot.as_ref().is_some_and(|it| it.kind() == BootKind::PowerUp && it.modes.is_empty()) {
                // The job counts on the modes in which the node went down, and it may wake in others.
                self.edit_cycle(node, |cycle| cycle.boot.iter_mut().for_each(|boot| boot.modes.clone_from(&modes)));
            }
            if downs_on_idle && site.config.power.is_enabled() && !site.power.always_up.contains(node) {
                self.edit_cycle(node, |cycle| cycle.power_down_requested = true);
            }
        }
    }

    /// Unless one is booting already. Returns by when it will be ready or given up on.
    pub(crate) fn power_any_node_up(&mut self) -> Option<Timestamp> {
        let nodes = || 0..self.site.nodes.len();
        if let Some(deadline) = nodes().filter_map(|node| self.boot_deadline(node)).min() {
            return Some(deadline.max(self.now));
        }
        let node = nodes().find(|&node| self.cycle(node).power() == Power::Off && self.node_info(node).takes_work());
        let node = node.or_else(|| {
            nodes().find(|&node| self.cycle(node).power() == Power::GoingDown && !self.node_record(node).down)
        })?;
        self.plan_power_up(node, Boot::default());
        self.boot_deadline(node)
    }

    pub(super) fn plan_power_up(&mut self, node: NodeIndex, boot: Boot) {
        let turn = self.power.resumes.book(self.site.config.power.resume_rate, self.now);
        self.edit_cycle(node, |cycle| {
            let start_time = if cycle.power() == Power::GoingDown { turn.max(cycle.off_time) } else { turn };
            cycle.boot = Some(Boot { kind: BootKind::PowerUp.into(), start_time, ..boot });
            cycle.power_down_requested = false;
        });
    }

    pub(super) fn begin_requested_reboot(&mut self, node: NodeIndex) {
        self.begin_reboot(node, Boot::default(), true);
        self.edit_node(node, |record| record.reason.push_str(ISSUED));
    }

    /// Unless `insists`, modes that need no reboot get none.
    fn begin_reboot(&mut self, node: NodeIndex, Boot { for_job, modes, .. }: Boot, insists: bool) {
        let (spec, active) = (&self.site.nodes[node], &self.cycle(node).modes);
        let mut changing = spec.modes.iter().filter(|it| modes.contains(&it.name) && !active.contains(&it.name));
        let reboots = insists || changing.any(|mode| !mode.needs_no_reboot);
        let is_ours = reboots && self.site.config.power.reboots_from_controller;
        let boot = Boot {
            kind: if reboots { BootKind::Reboot } else { BootKind::Switch }.into(),
            for_job,
            start_time: self.now,
            deadline: Some(self.now + self.site.resume_timeout(node)),
            awaits_agent: !is_ours,
            modes,
            ..Boot::default()
        };
        let deed = if reboots { "rebooted" } else { "switched" };
        let purpose = if boot.modes.is_empty() { String::new() } else { format!(" into {}", boot.modes.join(",")) };
        self.log(format!("node {} is {deed}{purpose}", spec.name));
        self.edit_cycle(node, |cycle| {
            (cycle.boot, cycle.boots, cycle.idle_since) = (Some(boot), cycle.boots + 1, None)
        });
        if is_ours { self.owe(node, NodeProgram::Reboot) } else { self.send_reboot(node) }
    }

    /// Safe to repeat.
    pub(in crate::nodes) fn send_reboot(&mut self, node: NodeIndex) {
        let (spec, cycle, config) = (&self.site.nodes[node], self.cycle(node), &self.site.config);
        let Some(boot) = cycle.boot.as_ref().filter(|boot| boot.awaits_agent) else { return };
        let Some((link, session)) = self.links.get(&spec.name).and_then(|link| Some((link, link.session?))) else {
            return;
        };
        let reboots = boot.kind() == BootKind::Reboot;
        if !link.can_boot {
            return self.give_up_on_boot(node, &format!("it runs Drover {}, which cannot reboot", link.release));
        } else if reboots && config.power.reboot_program.is_empty() {
            return self.give_up_on_boot(node, "slurm.conf no longer has a RebootProgram");
        }
        let reboot = Reboot {
            serial: cycle.boots,
            boot_id: link.boot_id.clone(),
            modes: spec.modes.iter().filter(|mode| boot.modes.contains(&mode.name)).cloned().collect(),
            seconds: config.helpers.exec_seconds(),
            program: if reboots { config.power.reboot_program.clone() } else { String::new() },
        };
        self.order(session, order::Body::Reboot(reboot));
    }

    pub(in crate::nodes) fn on_rebooting(&mut self, node: NodeIndex, report: Rebooting) {
        let cycle = self.cycle(node);
        let is_awaited = |boot: &&Boot| !boot.returned && boot.kind() != BootKind::PowerUp;
        let Some(boot) = cycle.boot.as_ref().filter(is_awaited).filter(|_| cycle.boots == report.serial) else {
            return;
        };
        let (is_switch, complaint) = (boot.kind() == BootKind::Switch, super::modes::one_line(&report.failure));
        if report.is_hopeless {
            return self.give_up_on_boot(node, &complaint);
        }
        let boot = Boot { awaits_agent: false, returned: is_switch, complaint, ..boot.clone() };
        self.edit_cycle(node, |cycle| cycle.boot = Some(boot));
        if is_switch {
            self.read_modes(node);
        }
    }

    /// The node has booted, whether or not it was asked to.
    pub(in crate::nodes) fn note_return(&mut self, node: NodeIndex) {
        let (is_cloud, deadline) = (self.site.nodes[node].is_cloud(), self.now + self.site.resume_timeout(node));
        self.edit_cycle(node, |cycle| {
            cycle.set_power(Power::On);
            cycle.set_owed(NodeProgram::None);
            cycle.idle_since = None;
            let Some(boot) = &mut cycle.boot else { return };
            (boot.returned, boot.awaits_agent) = (true, false);
            boot.deadline.get_or_insert(deadline);
            // Its ResumeProgram chose the image, and its helpers may have nothing to say.
            if is_cloud && boot.kind() == BootKind::PowerUp {
                cycle.modes.clone_from(&boot.modes);
            }
        });
    }

    pub(super) fn tend_boot(&mut self, node: NodeIndex) -> Option<Timestamp> {
        let (boot, link) = (self.cycle(node).boot.clone()?, self.links.get(&self.site.nodes[node].name));
        let is_heard = link.is_some_and(|link| link.session.is_some() && !link.reads_modes);
        match boot.deadline {
            _ if boot.returned && is_heard => self.conclude_boot(node, boot),
            Some(deadline) if self.now < deadline => return Some(deadline),
            Some(_) => self.expire_boot(node),
            None if boot.for_job && self.index.jobs_by_node[node].is_empty() => {
                self.edit_cycle(node, |cycle| (cycle.boot, cycle.power_down_requested) = (None, false));
            }
            None if self.now < boot.start_time => return Some(boot.start_time),
            None => {
                let deadline = Some(self.now + self.site.resume_timeout(node));
                self.edit_cycle(node, |cycle| cycle.boot = Some(Boot { deadline, ..boot }));
                self.owe(node, NodeProgram::Resume);
            }
        }
        None
    }

    fn conclude_boot(&mut self, node: NodeIndex, boot: Boot) {
        let (spec, active) = (&self.site.nodes[node], &self.cycle(node).modes);
        if !spec.modes_beyond(active).any(|mode| boot.modes.contains(mode)) {
            return self.edit_node(node, |record| end_reboot(record, " : reboot complete", false));
        }
        if boot.kind() == BootKind::PowerUp && !spec.is_cloud() {
            // Its helpers could not be reached while it was off.
            if self.index.jobs_by_node[node].is_empty() {
                return self.edit_cycle(node, |cycle| cycle.boot = None);
            }
            self.begin_reboot(node, Boot { for_job: true, ..boot }, false);
            return self.extend_boot_gates(node);
        }
        let failure = self.links.get(&spec.name).map(|link| link.modes_failure.as_str()).filter(|it| !it.is_empty());
        let found = if active.is_empty() { "none".to_owned() } else { active.join(",") };
        let note = failure.map(|failure| format!(" ({failure})")).unwrap_or_default();
        let reason = format!("Came back in the wrong mode: wanted {}, has {found}{note}", boot.modes.join(","));
        self.drain_after_boot(node, &reason);
    }

    /// A job that was given the node before another asked for a mode has not reckoned with a second boot.
    fn extend_boot_gates(&mut self, node: NodeIndex) {
        let Some(deadline) = self.boot_deadline(node) else { return };
        for job in self.jobs_on(node).iter().filter(|job| job.gate() == Some(Gate::Boot)) {
            self.put_off_gate_deadline(job.id(), deadline);
        }
    }

    fn give_up_on_boot(&mut self, node: NodeIndex, cause: &str) {
        self.drain_after_boot(node, &format!("Cannot reboot or change modes: {cause}"));
    }

    fn drain_after_boot(&mut self, node: NodeIndex, reason: &str) {
        self.edit_cycle(node, |cycle| (cycle.boot, cycle.reboot) = (None, None));
        self.drain_for_fault(&self.site.nodes[node].name.clone(), reason);
        self.turn_jobs_away(node, JobState::BootFail, reason);
    }

    /// Gives the node up if its time is over.
    pub(crate) fn expire_boot(&mut self, node: NodeIndex) {
        let Some(boot) = self.cycle(node).boot.clone() else { return };
        let now = self.now;
        if boot.deadline.is_none_or(|deadline| now < deadline) {
            return;
        }
        let is_requested = self.cycle(node).is_reboot_issued();
        let note = if boot.complaint.is_empty() { String::new() } else { format!("; {}", boot.complaint) };
        let cause = format!("it was not back within ResumeTimeout, {} s{note}", self.site.resume_timeout(node));
        self.log(format!("node {} is down: {cause:?}", self.site.nodes[node].name));
        self.edit_node(node, |record| {
            if is_requested {
                end_reboot(record, &format!(" : reboot timed out{note}"), true);
            } else if !record.down {
                give_reason(record, "ResumeTimeout reached", 0, now);
            }
            (record.down, record.lost) = (true, false);
            let cycle = record.cycle_mut();
            cycle.boot = None;
            cycle.power_down_requested &= cycle.power() == Power::On;
        });
        let tells_site = !is_requested && self.site.config.power.is_enabled();
        self.owe(node, if tells_site { NodeProgram::ResumeFail } else { NodeProgram::None });
        self.turn_jobs_away(node, JobState::NodeFail, &cause);
    }

    fn turn_jobs_away(&mut self, node: NodeIndex, state: JobState, cause: &str) {
        for job in self.jobs_on(node) {
            let setback = Setback::at_boot(&self.site.nodes[node].name, state, cause.to_owned());
            self.settle_gate(job.id(), job.status.attempt, Gate::Boot, Err(setback));
        }
    }

    /// By when the node will be ready or given up on, if it is to boot.
    pub(crate) fn boot_deadline(&self, node: NodeIndex) -> Option<Timestamp> {
        let (boot, timeout) = (self.cycle(node).boot.as_ref()?, self.site.resume_timeout(node));
        let may_reboot_too =
            boot.kind() == BootKind::PowerUp && !boot.modes.is_empty() && !self.site.nodes[node].is_cloud();
        Some(boot.deadline.unwrap_or(boot.start_time + timeout) + if may_reboot_too { timeout } else { 0 })
    }

    /// For a controller that has just started.
    pub(crate) fn resume_boots(&mut self) {
        for node in 0..self.site.nodes.len() {
            self.resume_power_down(node);
            let Some(boot) = self.cycle(node).boot.clone() else { continue };
            if boot.deadline.is_none() && boot.start_time > self.power.resumes.minute {
                self.power.resumes = Allowance { minute: boot.start_time, used: self.site.config.power.resume_rate };
            }
            let earliest = self.now + self.site.resume_timeout(node).min(RESTART_GRACE_SECONDS);
            let deadline = boot.deadline.map(|deadline| deadline.max(earliest));
            self.edit_cycle(node, |cycle| cycle.boot = Some(Boot { deadline, ..boot }));
        }
    }
}

impl Setback {
    pub(crate) fn at_boot(node: &str, state: JobState, cause: String) -> Self {
        let remedy = "`sinfo -R` lists the nodes that are out of service".to_owned();
        let failure = LaunchFailure { node: node.to_owned(), stage: "boot".to_owned(), errno: 0, cause, remedy };
        Self { failure, fate: Fate::Requeue, state, reason: "NodeDown" }
    }
}

/// Ends the boot, and leaves the node as `scontrol reboot` asked, if that is what it was for.
fn end_reboot(record: &mut NodeRecord, outcome: &str, has_failed: bool) {
    let cycle = record.cycle_mut();
    let was_issued = cycle.is_reboot_issued();
    cycle.boot = None;
    let Some(request) = cycle.reboot.take_if(|_| was_issued) else { return };
    record.drain &= !request.asap && request.after() == AfterReboot::AsBefore;
    if has_failed || request.after() == AfterReboot::Down {
        (record.down, record.lost) = (true, false);
        record.reason.push_str(outcome);
    } else if request.after() == AfterReboot::Resume {
        (record.down, record.fail) = (false, false);
    } else if let Some(own) = record.reason.strip_suffix(ISSUED) {
        record.reason = own.to_owned();
    }
}
