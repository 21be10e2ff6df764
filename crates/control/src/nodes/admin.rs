//! `scontrol update node`.

use drover_model::{Code, Failure, NodeRecord, UNLIMITED};
use drover_sched::NodeIndex;
use drover_wire::command::{NodeChange, UpdateNodes};

use super::give_reason;
use crate::{Caller, Control};

const MAX_TEXT_BYTES: usize = 4096;

impl Control {
    pub(crate) fn update_nodes(&mut self, caller: &Caller, update: &UpdateNodes) -> Result<(), Failure> {
        let nodes = self.named_nodes(&update.nodes)?;
        let change = update.change();
        let texts = [&update.reason, &update.comment, &update.extra, &update.features];
        if texts.into_iter().flatten().any(|text| text.len() > MAX_TEXT_BYTES) {
            return Err(Code::TooLarge.because(format!("a reason or comment may have {MAX_TEXT_BYTES} bytes")));
        }
        let takes_out = matches!(change, NodeChange::Drain | NodeChange::Down | NodeChange::Fail);
        if takes_out && update.reason.as_ref().is_none_or(String::is_empty) {
            return Err(Code::InvalidNodeState.because("give a Reason= for taking nodes out of service"));
        }
        let mut unchanged = Vec::new();
        for node in nodes {
            let record = self.node_record(node);
            let nothing_to_undo = match change {
                NodeChange::Resume => !(record.down || record.drain || record.fail),
                NodeChange::Undrain => !record.drain,
                _ => false,
            };
            if nothing_to_undo {
                unchanged.push(node);
            }
            self.update_node(caller, node, update);
        }
        self.log(format!("uid {} changed nodes {:?}: {change:?}", caller.identity.uid, update.nodes));
        if update.weight.is_some() || update.features.is_some() {
            self.adopt(self.site.config.clone());
        }
        if !unchanged.is_empty() {
            return Err(
                Code::InvalidNodeState.because(format!("{} was in service already", self.site.hostlist(unchanged)))
            );
        }
        Ok(())
    }

    fn update_node(&mut self, caller: &Caller, node: NodeIndex, update: &UpdateNodes) {
        let (now, change) = (self.now, update.change());
        let name = self.site.nodes[node].name.clone();
        // A node that is still away gets a whole timeout before it is lost again.
        match self.links.get_mut(&name).filter(|_| matches!(change, NodeChange::Resume | NodeChange::Idle)) {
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
        let members = names.iter().flat_map(|name| match self.site.config.node_sets.get(name) {
            Some(members) => members.as_slice(),
            None => std::slice::from_ref(name),
        });
        let unknown = |name: &str| Code::InvalidNodeName.because(format!("there is no node {name:?}; see `sinfo -N`"));
        members.map(|name| self.site.inventory.index(name).ok_or_else(|| unknown(name))).collect()
    }

    /// Goes back to the weights and features of the configuration.
    pub(crate) fn drop_node_overrides(&mut self) {
        for record in self.node_records.values_mut().filter(|it| it.weight.is_some() || it.features.is_some()) {
            *record = NodeRecord { weight: None, features: None, ..record.clone() };
            self.out.changes.nodes.push(record.clone());
        }
    }
}
