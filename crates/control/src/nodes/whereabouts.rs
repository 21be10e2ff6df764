//! The addresses of nodes whose declarations cannot know them.

use std::sync::Arc;

use drover_model::{Code, Failure, NodeSpec, Whereabouts};
use drover_sched::NodeIndex;
use drover_wire::agent::Register;
use drover_wire::command::UpdateNodes;

use crate::Control;

const MAX_NAME_BYTES: usize = 255;

/// The lists of an `UpdateNodes`: addresses, host names, instance ids and instance types.
pub(super) struct NewWhereabouts([Option<Vec<String>>; 4]);

impl NewWhereabouts {
    pub fn read(update: &UpdateNodes, nodes: usize) -> Result<Self, Failure> {
        let read = |key: &str, list: &Option<String>| {
            let Some(list) = list else { return Ok(None) };
            let invalid = |why: String| Code::InvalidNodeName.because(format!("{key}: {why}"));
            let names = drover_hostlist::expand(list).map_err(|error| invalid(error.to_string()))?;
            if names.len() > 1 && names.len() != nodes {
                return Err(invalid(format!("it has {} names for {nodes} nodes; give one for each", names.len())));
            } else if let Some(name) = names.iter().find(|name| !is_plain(name)) {
                return Err(invalid(format!("{name:?} is not one word of at most {MAX_NAME_BYTES} bytes")));
            }
            Ok(Some(names))
        };
        Ok(Self([
            read("NodeAddr", &update.addresses)?,
            read("NodeHostname", &update.hostnames)?,
            read("InstanceId", &update.instance_ids)?,
            read("InstanceType", &update.instance_types)?,
        ]))
    }
}

impl Control {
    /// `position` is the node's among those named.
    pub(super) fn update_whereabouts(&mut self, node: NodeIndex, position: usize, new: &NewWhereabouts) {
        if new.0.iter().all(Option::is_none) {
            return;
        }
        self.edit_node(node, |record| {
            let it = record.whereabouts.get_or_insert_default();
            it.learnt &= new.0[0].is_none();
            let fields = [&mut it.address, &mut it.hostname, &mut it.instance_id, &mut it.instance_type];
            for (field, names) in fields.into_iter().zip(&new.0).filter_map(|(field, it)| Some((field, it.as_ref()?))) {
                *field = names.get(position).or(names.first()).cloned().unwrap_or_default();
            }
        });
        self.review_stream_address(node);
    }

    /// Takes a cloud or dynamic node's address from its connection, unless somebody has said where it is.
    pub(super) fn learn_whereabouts(&mut self, node: NodeIndex, register: &Register) {
        let (spec, known) = (&self.site.nodes[node], self.node_record(node).whereabouts.unwrap_or_default());
        let learns = match self.site.config.power.learns_addresses {
            Some(learns) if spec.is_cloud() => learns,
            _ => (spec.is_cloud() || self.site.is_dynamic(node)) && spec.address == spec.name,
        };
        if learns && !register.peer_address.is_empty() && (known.learnt || known.address.is_empty()) {
            let reported = register.hardware.as_ref().map(|it| &it.hostname).filter(|name| is_plain(name));
            let hostname =
                reported.filter(|_| known.learnt || known.hostname.is_empty()).unwrap_or(&known.hostname).clone();
            let learnt = Whereabouts { address: register.peer_address.clone(), hostname, learnt: true, ..known };
            self.edit_node(node, |record| record.whereabouts = Some(learnt));
        }
        self.review_stream_address(node);
    }

    fn review_stream_address(&mut self, node: NodeIndex) {
        let spec = &self.site.nodes[node];
        let known = self.node_records.get(&spec.name).and_then(|record| record.whereabouts.as_ref());
        let host = known.map(|it| &it.address).filter(|address| !address.is_empty()).unwrap_or(&spec.address);
        if let Some(link) = self.links.get_mut(&spec.name).map(Arc::make_mut)
            && let Some(port) = link.port_at_node_address
        {
            link.stream_address = super::abilities::host_and_port(host, port);
        }
    }
}

/// The node as it is shown.
pub(super) fn located(spec: &NodeSpec, known: Option<&Whereabouts>) -> NodeSpec {
    let Some(known) = known else { return spec.clone() };
    let or = |name: &String, declared: &String| if name.is_empty() { declared } else { name }.clone();
    NodeSpec {
        address: or(&known.address, &spec.address),
        hostname: or(&known.hostname, &spec.hostname),
        ..spec.clone()
    }
}

fn is_plain(name: &str) -> bool {
    name.len() <= MAX_NAME_BYTES && !name.contains(|c: char| c.is_control() || c.is_whitespace())
}
