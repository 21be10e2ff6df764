//! Reading the order that starts a run.

use drover_wire::agent::Grant;
use drover_wire::stream::{Broadcast, Task};

use crate::protocol::Start;

impl Start {
    pub(crate) fn uid(&self) -> u32 {
        self.owner.as_ref().map_or(0, |owner| owner.uid)
    }

    pub(crate) fn grant(&self) -> Option<&Grant> {
        self.step.as_ref()?.grant.as_ref()
    }

    pub(crate) fn broadcast(&self) -> Option<&Broadcast> {
        self.step.as_ref()?.broadcast.as_ref()
    }

    /// With the program's own name.
    pub(crate) fn arguments_of<'a>(&'a self, task: &'a Task) -> &'a [Vec<u8>] {
        if task.arguments.is_empty() { &self.arguments } else { &task.arguments }
    }
}
