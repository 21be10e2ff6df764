//! A node that fails a launch is drained. If its spool was full, it comes back by itself when there is room.

use drover_model::LaunchFailure;

use crate::Control;

const SPOOL_FULL: &str = "Spool directory is full; the node resumes when there is room";
const ENOSPC: i32 = 28;

impl Control {
    pub(crate) fn drain_for_launch_failure(&mut self, name: &str, failure: &LaunchFailure) {
        let Some(node) = self.site.inventory.index(name) else { return };
        if failure.errno != ENOSPC {
            self.drain_for_fault(name, &format!("Cannot {}: {}", failure.stage, failure.cause));
        } else if self.node_record(node).reason.is_empty() {
            // A node that is out for another reason keeps it, and so is not brought back.
            self.drain_for_fault(name, SPOOL_FULL);
        }
    }

    pub(super) fn on_spool_has_room(&mut self, name: &str) {
        let was_full = self.node_records.get(name).is_some_and(|record| record.drain && record.reason == SPOOL_FULL);
        if let Some(node) = self.site.inventory.index(name).filter(|_| was_full) {
            self.log(format!("node {name} has room in its spool directory again"));
            self.edit_node(node, |record| record.drain = false);
        }
    }
}
