//! `scontrol update node`.

use std::sync::Arc;

use drover_model::{Code, Failure, NodeRecord, NodeSpec, UNLIMITED};
use drover_sched::NodeIndex;
use drover_wire::command::{NodeChange, PowerChange, UpdateNodes};

use super::whereabouts::NewWhereabouts;
use super::{give_reason, members, power};
use crate::{Caller, Control};

const MAX_TEXT_BYTES: usize = 4096;

impl Control {
    pub(crate) fn update_nodes(&mut self, caller: &Caller, update: &UpdateNodes) -> Result<(), Failure> {
        let nodes = self.named_nodes(&update.nodes)?;
        let change = update.change();
        let texts = [&update.reason, &update.comment, &update.extra, &update.features, &update.active_features];
        if texts.into_iter().flatten().any(|text| text.len() > MAX_TEXT_BYTES) {
            return Err(Code::TooLarge.because(format!("a reason or comment may have {MAX_TEXT_BYTES} bytes")));
        }
        let takes_out = matches!(change, NodeChange::Drain | NodeChange::Down | NodeChange::Fail);
        if takes_out && update.reason.as_ref().is_none_or(String::is_empty) {
            return Err(Code::InvalidNodeState.because("give a Reason= for taking nodes out of service"));
        }
        self.check_cycle_update(&nodes, update)?;
        let (whereabouts, site) = (NewWhereabouts::read(update, nodes.len())?, self.site.clone());
        for spec in nodes.iter().map(|&node| &site.nodes[node]) {
            update.active_features.iter().try_for_each(|it| power::check_active(spec, &available(spec, update), it))?;
        }
        let (mut unchanged, mut objection) = (Vec::new(), "");
        for (position, node) in nodes.into_iter().enumerate() {
            let record = self.node_record(node);
            let nothing_to_undo = match change {
                NodeChange::Resume => !(record.down || record.drain || record.fail || self.is_held_by_cycle(node)),
                NodeChange::Undrain => !record.drain,
                _ => false,
            };
            let own = self.cycle_objection(node, update).or(nothing_to_undo.then_some("was in service already"));
            if let Some(own) = own.filter(|own| objection.is_empty() || objection == *own) {
                objection = own;
                unchanged.push(node);
            }
            self.update_whereabouts(node, position, &whereabouts);
            self.update_cycle(caller, node, update);
            self.update_node(caller, node, update);
        }
        let deed = match (update.reboot, update.power()) {
            (Some(_), _) => "Reboot".to_owned(),
            (None, PowerChange::Unspecified) => format!("{change:?}"),
            (None, power) => power.as_str_name().replace("_CHANGE", ""),
        };
        self.log(format!("uid {} changed nodes {:?}: {deed}", caller.identity.uid, update.nodes));
        if update.weight.is_some() || update.features.is_some() || update.active_features.is_some() {
            self.adopt(self.site.config.clone());
        }
        if !unchanged.is_empty() {
            return Err(Code::InvalidNodeState.because(format!("{} {objection}", self.site.hostlist(unchanged))));
        }
        Ok(())
    }

    fn update_node(&mut self, caller: &Caller, node: NodeIndex, update: &UpdateNodes) {
        let (now, change) = (self.now, update.change());
        let site = self.site.clone();
        let spec = &site.nodes[node];
        // A node that is still away gets a whole timeout before it is lost again.
        match self
            .links
            .get_mut(&spec.name)
            .map(Arc::make_mut)
            .filter(|_| matches!(change, NodeChange::Resume | NodeChange::Idle))
        {
            Some(link) if link.session.is_none() => link.since = now,
            _ => {}
        }
        self.edit_node(node, |record| {
            match change {
                NodeChange::Drain => record.drain = true,
                NodeChange::Undrain => record.drain = false,
                NodeChange::Fail => record.fail = true,
                NodeChange::Down => (record.down, record.lost) = (true, false),
                NodeChange::Resume | NodeChange::Idle => {
                    (record.down, record.drain, record.fail) = (false, false, false)
                }
                NodeChange::Unspecified => {}
            }
            if let Some(reason) = &update.reason {
                give_reason(record, reason, caller.identity.uid, now);
            }
            record.comment = update.comment.clone().unwrap_or_else(|| record.comment.clone());
            record.extra = update.extra.clone().unwrap_or_else(|| record.extra.clone());
            record.weight = update.weight.or(record.weight);
            record.features = update.features.clone().or(record.features.take());
            if let Some(active) = &update.active_features {
                power::set_active(record, spec, &available(spec, update), active);
            }
            if let Some(seconds) = update.resume_after_seconds {
                record.resume_time = (seconds != UNLIMITED).then(|| now + i64::from(seconds));
            }
        });
        if change == NodeChange::Down {
            self.evict(node);
        }
    }

    pub(crate) fn named_nodes(&self, text: &str) -> Result<Vec<NodeIndex>, Failure> {
        if text.eq_ignore_ascii_case("ALL") {
            return Ok((0..self.site.nodes.len()).collect());
        }
        let names = drover_hostlist::expand(text).map_err(|error| Code::InvalidNodeName.because(error.to_string()))?;
        let (site, mut nodes) = (&self.site, Vec::new());
        for name in &names {
            let found = members(&site.config, &site.nodes, &site.inventory, name);
            if found.is_empty() && !site.config.node_sets.contains_key(name) {
                return Err(Code::InvalidNodeName.because(format!("there is no node {name:?}; see `sinfo -N`")));
            }
            nodes.extend(found);
        }
        Ok(nodes)
    }

    /// Goes back to the weights and features of the configuration.
    pub(crate) fn drop_node_overrides(&mut self) {
        let is_edited =
            |it: &&mut NodeRecord| it.weight.is_some() || it.features.is_some() || !it.inactive_features.is_empty();
        for record in self.node_records.values_mut().filter(is_edited) {
            *record = NodeRecord { weight: None, features: None, inactive_features: Vec::new(), ..record.clone() };
            self.out.changes.nodes.push(record.clone());
        }
    }
}

/// The features that a node offers once the update is made.
fn available<'a>(spec: &'a NodeSpec, update: &'a UpdateNodes) -> Vec<&'a str> {
    match &update.features {
        Some(list) => list.split(',').filter(|name| !name.is_empty()).collect(),
        None => spec.features.iter().map(String::as_str).collect(),
    }
}
