//! Nodes of other releases. A release keeps work away from a node, and never fails or holds up a job.

use drover_model::RELEASE;
use drover_sched::NodeIndex;
use drover_wire::Hello;

use crate::Control;

/// Any batch job may launch steps.
const EVERY_JOB_NEEDS: [(&str, &str); 2] = [("batch", "batch jobs"), ("steps", "job steps")];

/// Why a node that shares a protocol can take no new job, if that is so. Those that it has go on.
pub(super) fn too_old(hello: &Hello) -> Option<String> {
    let (_, what) = EVERY_JOB_NEEDS.iter().find(|(capability, _)| !hello.can(capability))?;
    Some(format!("Drover {} there cannot run {what} for Drover {RELEASE}", hello.release.escape_debug()))
}

impl Control {
    /// The node shares no protocol, and dials every few seconds. Its running jobs' outcomes wait there for its
    /// upgrade, but it cannot be told to end a job, so none waits for that.
    pub(super) fn on_node_refused(&mut self, node: NodeIndex) {
        let name = self.site.nodes[node].name.clone();
        for job in self.jobs_on(node).into_iter().filter(|job| job.status.completing) {
            self.take_node_from(job.id(), &name);
        }
        self.review_node(node);
    }
}
