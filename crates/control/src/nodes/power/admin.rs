//! `scontrol reboot`, `scontrol power`, and the exclusions that `scontrol update` sets.

use std::sync::Arc;

use drover_config::Config;
use drover_model::{AfterReboot, Boot, Code, Failure, NodeProgram, Power, RebootRequest};
use drover_sched::NodeIndex;
use drover_wire::command::{NodeChange, PowerChange, Setting, UpdateNodes};

use crate::nodes::give_reason;
use crate::{Caller, Control};

const MAX_EXCLUSION_BYTES: usize = 1 << 20;

impl Control {
    /// Refuses what this site or these nodes cannot do.
    pub(in crate::nodes) fn check_cycle_update(
        &self,
        nodes: &[NodeIndex],
        update: &UpdateNodes,
    ) -> Result<(), Failure> {
        let power = &self.site.config.power;
        let needs_saving =
            !matches!(update.power(), PowerChange::Unspecified | PowerChange::CancelReboot | PowerChange::Future);
        if needs_saving && !power.is_enabled() {
            return Err(Code::NotSupported.because("set SuspendProgram and ResumeProgram in slurm.conf first"));
        }
        if update.reboot.is_some() && power.reboot_program.is_empty() {
            return Err(Code::NotSupported.because("set RebootProgram in slurm.conf first"));
        }
        let needs_agents = update.reboot.is_some() && !power.reboots_from_controller;
        for name in nodes.iter().filter(|_| needs_agents).map(|&node| &self.site.nodes[node].name) {
            if let Some(link) = self.links.get(name).filter(|link| !link.can_boot) {
                let why =
                    format!("{name} runs Drover {}, which cannot reboot; upgrade it", link.release.escape_debug());
                return Err(Code::NotSupported.because(why));
            }
        }
        Ok(())
    }

    /// Why the update does not apply to the node as it is.
    pub(in crate::nodes) fn cycle_objection(&self, node: NodeIndex, update: &UpdateNodes) -> Option<&'static str> {
        let cycle = self.cycle(node);
        match update.power() {
            PowerChange::CancelReboot if cycle.is_reboot_issued() => Some("has been told to reboot already"),
            PowerChange::CancelReboot if cycle.reboot.is_none() => Some("has no reboot pending"),
            _ => None,
        }
    }

    /// The reason, if one was given, is set afterwards.
    pub(in crate::nodes) fn update_cycle(&mut self, caller: &Caller, node: NodeIndex, update: &UpdateNodes) {
        if let Some(request) = update.reboot {
            self.request_reboot(caller, node, request, update.evicts);
        }
        let cycle = self.cycle(node);
        let (is_up, is_issued, has_boot) = (cycle.power() == Power::On, cycle.is_reboot_issued(), cycle.boot.is_some());
        match update.power() {
            PowerChange::Unspecified => {}
            PowerChange::Up if !is_up && !has_boot => self.plan_power_up(node, Boot::default()),
            PowerChange::Up => self.edit_cycle(node, |cycle| {
                (cycle.power_down_requested, cycle.power_down_forced, cycle.idle_since) = (false, false, None);
            }),
            PowerChange::Down | PowerChange::DownAsap | PowerChange::DownForce => {
                self.request_power_down(caller, node, update.power());
            }
            PowerChange::CancelReboot if is_issued => {}
            PowerChange::CancelReboot => self.edit_node(node, |record| {
                record.drain &= record.cycle_mut().reboot.take().is_none_or(|it| !it.asap || it.drained_before);
            }),
            PowerChange::Future => {
                self.edit_node(node, |record| record.future = Some(true));
                self.evict(node);
            }
        }
        match update.change() {
            NodeChange::Resume | NodeChange::Idle => self.resume_cycle(node),
            // A drain that comes later than the request is not undone by the reboot.
            NodeChange::Drain if self.cycle(node).reboot.is_some() => self.edit_cycle(node, |cycle| {
                let after = cycle.reboot.map(|it| it.after).filter(|it| *it != i32::from(AfterReboot::Resume));
                cycle.reboot = Some(RebootRequest { after: after.unwrap_or_default(), ..RebootRequest::default() });
            }),
            _ => {}
        }
    }

    /// A node that is off, or is rebooting already, boots afresh anyway.
    fn request_reboot(&mut self, caller: &Caller, node: NodeIndex, request: RebootRequest, evicts: bool) {
        if self.cycle(node).power() != Power::On || self.cycle(node).is_reboot_issued() || self.is_dormant(node) {
            return;
        }
        let now = self.now;
        self.edit_node(node, |record| {
            let earlier = record.cycle().reboot.filter(|it| it.asap);
            let drained_before = earlier.map_or(record.drain, |it| it.drained_before);
            let asap = request.asap || earlier.is_some();
            record.cycle_mut().reboot = Some(RebootRequest { asap, drained_before, ..request });
            record.drain |= asap;
            if !(drained_before || record.down || record.fail)
                && (earlier.is_none() && asap || record.reason.is_empty())
            {
                give_reason(record, if asap { "Reboot ASAP" } else { "reboot requested" }, caller.identity.uid, now);
            }
        });
        if evicts {
            self.evict(node);
        }
    }

    fn request_power_down(&mut self, caller: &Caller, node: NodeIndex, change: PowerChange) {
        let (now, is_forced) = (self.now, change == PowerChange::DownForce);
        let is_going_down = self.cycle(node).power() == Power::GoingDown;
        self.edit_node(node, |record| {
            let cycle = record.cycle_mut();
            if is_going_down {
                cycle.boot = None;
                if is_forced {
                    (record.down, record.drain, record.fail) = (false, false, false);
                }
                return;
            }
            cycle.power_down_requested = true;
            cycle.power_down_forced |= is_forced;
            cycle.boot.take_if(|_| is_forced);
            record.drain |= change != PowerChange::Down;
            if record.reason.is_empty() {
                give_reason(
                    record,
                    if is_forced { "POWER_DOWN_FORCE" } else { "POWER_DOWN_ASAP" },
                    caller.identity.uid,
                    now,
                );
            }
        });
        if is_forced {
            self.evict(node);
        }
    }

    /// Whether RESUME would change anything here.
    pub(in crate::nodes) fn is_held_by_cycle(&self, node: NodeIndex) -> bool {
        let cycle = self.cycle(node);
        cycle.reboot.is_some()
            || cycle.power_down_requested
            || cycle.power() == Power::GoingDown
            || self.is_dormant(node)
    }

    fn resume_cycle(&mut self, node: NodeIndex) {
        if !self.is_held_by_cycle(node) {
            return;
        }
        let (now, is_dormant) = (self.now, self.is_dormant(node));
        self.edit_node(node, |record| {
            record.future = if is_dormant { Some(false) } else { record.future };
            let cycle = record.cycle_mut();
            if cycle.is_reboot_issued() {
                (cycle.boot, cycle.owed) = (None, NodeProgram::None.into());
            }
            (cycle.reboot, cycle.power_down_requested, cycle.power_down_forced) = (None, false, false);
            cycle.off_time = cycle.off_time.min(now);
        });
    }

    pub(crate) fn edit_exclusion(&mut self, caller: &Caller, Setting { key, value }: &Setting) -> Result<(), Failure> {
        let (mut config, name) = (Config::clone(&self.site.config), key.trim_end_matches(['+', '-']));
        if value.len() + config.exclusion(name).len() > MAX_EXCLUSION_BYTES {
            return Err(Code::TooLarge.because(format!("{name} may have {MAX_EXCLUSION_BYTES} bytes")));
        }
        config.edit_exclusion(key, value).map_err(|fault| Code::InvalidConfiguration.because(fault))?;
        let power = &config.power;
        if name == "SuspendExcNodes" && !key.ends_with('-') {
            power.excluded_nodes.iter().flat_map(|it| &it.names).try_for_each(|it| self.named_nodes(it).map(drop))?;
        }
        let unknown = power.excluded_partitions.iter().find(|name| self.site.partition(name).is_none());
        if let Some(unknown) = unknown.filter(|_| name == "SuspendExcParts" && !key.ends_with('-')) {
            return Err(Code::InvalidPartition.because(format!("there is no partition {unknown:?}")));
        }
        self.log(format!("uid {} set {name} to {:?}", caller.identity.uid, config.exclusion(name)));
        self.edited_settings.retain(|(key, _)| key != name);
        self.edited_settings.push((name.to_owned(), config.exclusion(name).to_owned()));
        self.out.changes.settings = Some(self.edited_settings.clone());
        self.adopt(Arc::new(config));
        Ok(())
    }

    /// The configuration with what `scontrol update` has set.
    pub(crate) fn with_edited_settings(&self, mut config: Arc<Config>) -> Arc<Config> {
        for (key, value) in &self.edited_settings {
            // It was accepted once, so only another release could refuse it, and then the file's value stands.
            let _ = Arc::make_mut(&mut config).edit_exclusion(key, value);
        }
        config
    }
}
