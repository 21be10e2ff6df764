//! Work goes only to a node that has said it can do it.

use drover_model::{Job, JobKind};
use drover_wire::agent::order;

use super::require;
use crate::site::node_index;
use crate::world::{Limitation, World};

impl World {
    /// An order has reached an agent.
    pub fn check_order(&self, machine: usize, order: &order::Body) {
        let machine = &self.machines[machine];
        let Some(limitation) = machine.limitation else { return };
        let is_beyond_it = match order {
            order::Body::Launch(_) => limitation == Limitation::Lacks("batch"),
            order::Body::Stage(_) => limitation == Limitation::Lacks("buffers"),
            order::Body::RunHook(_) => limitation == Limitation::Lacks("hooks"),
            order::Body::ReadModes(_) | order::Body::Reboot(_) => limitation == Limitation::Lacks("boots"),
            order::Body::Grant(grant) if limitation == Limitation::NoTerminals => {
                grant.key.and_then(|key| self.disk.steps.get(&key)).is_some_and(|step| step.request().needs_terminal)
            }
            order::Body::Grant(_) => matches!(limitation, Limitation::Lacks("batch" | "steps")),
            _ => false,
        };
        require!("abilities", !is_beyond_it, "{} has {limitation:?}, and was sent {order:?}", machine.name);
    }

    /// A job has just been given its nodes.
    pub(super) fn check_placement(&self, job: &Job, closed: &[String]) {
        let (label, required) = (job.label(), &job.request.shape().required_nodes);
        for node in job.shares().iter().map(|share| &share.node) {
            require!("abilities", !closed.contains(node), "{label} was given {node}, which is out of service");
            require!("abilities", job.status.partition == "main" || node != "n3", "{label} has left its partition");
        }
        let has_its_node = required.is_empty() || job.shares().iter().any(|share| share.node == *required);
        require!("abilities", has_its_node, "{label} asked for {required}, and was given {}", job.node_list());
    }

    /// A job is launched. One that needed a boot may have been given its nodes before they had spoken.
    pub(super) fn check_nodes_are_able(&self, job: &Job) {
        let label = job.label();
        for node in job.shares().iter().map(|share| &share.node) {
            let is_able = match self.machines[node_index(node)].limitation {
                Some(Limitation::Lacks("batch")) => false,
                Some(Limitation::Lacks("steps")) => job.request.kind() == JobKind::Batch,
                Some(Limitation::NoTerminals) => job.request.first_step.as_ref().is_none_or(|it| !it.needs_terminal),
                _ => true,
            };
            require!("abilities", is_able, "{label} is launched on {node}, which cannot run it");
        }
    }
}
