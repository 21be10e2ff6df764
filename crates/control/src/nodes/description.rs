//! What a node and the controller tell each other of its hardware.

use drover_model::{Containment, GresSpec};
use drover_sched::NodeIndex;
use drover_wire::agent::order;

use crate::Control;

impl Control {
    /// Keeps the GPUs that an agent has found, so that jobs are placed near them even before it next connects.
    pub(super) fn note_gpus(&mut self, node: NodeIndex, found: &[GresSpec]) {
        if self.site.nodes[node].detects_gpus && self.node_record(node).found_gpus != found {
            self.edit_node(node, |record| record.found_gpus = found.to_vec());
            self.adopt(self.site.config.clone());
        }
    }

    /// An agent needs this to know which CPUs and devices a share stands for.
    pub(crate) fn describe_node(&mut self, node: NodeIndex) {
        let spec = &self.site.nodes[node];
        let has_files = spec.gres.iter().flat_map(|gres| &gres.devices).any(|device| !device.files.is_empty());
        let session = self.links.get(&spec.name).and_then(|link| link.session);
        if let Some(session) = session.filter(|_| has_files || self.site.config.containment != Containment::default()) {
            self.order(session, order::Body::Describe(spec.clone()));
        }
    }
}
