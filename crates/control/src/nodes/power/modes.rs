//! Learning which modes a node is in.

use std::sync::Arc;

use drover_model::{Code, Failure, NodeRecord, NodeSpec};
use drover_sched::NodeIndex;
use drover_wire::agent::{ModesRead, ReadModes, order};

use crate::Control;

const MAX_QUOTED_BYTES: usize = 512;

impl Control {
    /// The node takes no work until it has answered, which ExecTime bounds.
    pub(crate) fn read_modes(&mut self, node: NodeIndex) {
        let site = self.site.clone();
        let spec = &site.nodes[node];
        let mut helpers: Vec<String> =
            spec.modes.iter().map(|it| it.helper.clone()).filter(|it| !it.is_empty()).collect();
        helpers.sort();
        helpers.dedup();
        let Some(link) = self.links.get_mut(&spec.name).map(Arc::make_mut).filter(|_| !helpers.is_empty()) else {
            return;
        };
        let Some(session) = link.session else { return };
        if !link.can_boot {
            let failure = format!("Drover {} there runs no helpers", link.release);
            return self.on_modes_read(node, ModesRead { active: Vec::new(), failure });
        }
        link.reads_modes = true;
        self.order(session, order::Body::ReadModes(ReadModes { helpers, seconds: site.config.helpers.exec_seconds() }));
        self.review_node(node);
    }

    pub(in crate::nodes) fn on_modes_read(&mut self, node: NodeIndex, read: ModesRead) {
        let site = self.site.clone();
        let spec = &site.nodes[node];
        let Some(link) = self.links.get_mut(&spec.name).map(Arc::make_mut) else { return };
        (link.reads_modes, link.modes_failure) = (false, one_line(&read.failure));
        if !read.failure.is_empty() {
            self.log(format!("node {} cannot tell its modes: {:?}", spec.name, one_line(&read.failure)));
        }
        let reported = spec.modes.iter().filter(|mode| !mode.helper.is_empty() && read.active.contains(&mode.name));
        let modes: Vec<String> = reported.map(|mode| mode.name.clone()).collect();
        let keeps_its_own = spec.is_cloud() && modes.is_empty();
        self.edit_cycle(node, |cycle| {
            if !keeps_its_own {
                cycle.modes = modes;
            }
        });
        self.review_gates_on(node);
    }
}

/// `scontrol update ActiveFeatures=`, for a node that offers `available`.
pub(in crate::nodes) fn check_active(spec: &NodeSpec, available: &[&str], active: &str) -> Result<(), Failure> {
    let is_offered = |name: &str| available.contains(&name) || spec.modes.iter().any(|mode| is_helped(mode, name));
    match active.split(',').find(|name| !name.is_empty() && !is_offered(name)) {
        Some(name) => Err(Code::InvalidFeature
            .because(format!("{} does not offer {name:?}; add it to AvailableFeatures first", spec.name))),
        None => Ok(()),
    }
}

pub(in crate::nodes) fn set_active(record: &mut NodeRecord, spec: &NodeSpec, available: &[&str], active: &str) {
    let active: Vec<&str> = active.split(',').collect();
    let has_helper = |name: &&str| spec.modes.iter().any(|mode| is_helped(mode, name));
    let inactive = available.iter().copied().filter(|name| !active.contains(name) && !has_helper(name));
    record.inactive_features = inactive.map(str::to_owned).collect();
    record.cycle_mut().modes = active.into_iter().filter(has_helper).map(str::to_owned).collect();
}

fn is_helped(mode: &drover_model::Mode, name: &str) -> bool {
    mode.name == name && !mode.helper.is_empty()
}

/// What a node or a program has said, fit to be part of a reason.
pub(super) fn one_line(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_QUOTED_BYTES)].replace(char::is_control, " ")
}
