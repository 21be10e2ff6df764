//! The order of the gates, and a job's place among them.

use crate::{Gate, Job, JobState, NodeShare};

impl Gate {
    /// Between allocation and launch, while the job is CONFIGURING.
    pub const ENTRIES: [Self; 5] =
        [Self::Boot, Self::BufferMount, Self::ControllerProlog, Self::NodeProlog, Self::Components];
    /// Between the end of its processes and the release of its resources, while it is COMPLETING.
    pub const EXITS: [Self; 3] = [Self::BufferUnmount, Self::ControllerEpilog, Self::NodeEpilog];

    pub fn is_exit(self) -> bool {
        Self::EXITS.contains(&self)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::None => "unknown",
            Self::Boot => "boot",
            Self::BufferMount => "buffer mount",
            Self::ControllerProlog => "PrologSlurmctld",
            Self::NodeProlog => "Prolog",
            Self::Components => "components",
            Self::BufferUnmount => "buffer unmount",
            Self::NodeEpilog => "Epilog",
            Self::ControllerEpilog => "EpilogSlurmctld",
        }
    }
}

impl Job {
    /// The gate at which it stands.
    pub fn gate(&self) -> Option<Gate> {
        self.status.passage.as_ref().map(|passage| passage.gate())
    }

    /// The nodes that it waits for at its gate.
    pub fn awaited_nodes(&self) -> &[String] {
        self.status.passage.as_ref().map_or(&[], |passage| &passage.nodes)
    }

    /// Its shares, less those on nodes whose epilogs have ended. One slow node must not keep the others idle.
    pub fn held_shares(&self) -> impl Iterator<Item = &NodeShare> {
        let is_leaving = self.gate() == Some(Gate::NodeEpilog);
        // Both lists are in the same order.
        let mut awaited = self.awaited_nodes().iter().peekable();
        self.shares().iter().filter(move |share| !is_leaving || awaited.next_if_eq(&&share.node).is_some())
    }

    /// It has ended for good and its processes are gone, though it may still stand at an exit gate.
    pub fn is_over(&self) -> bool {
        self.is_finished() || (self.gate().is_some_and(Gate::is_exit) && self.status.next_attempt.is_none())
    }

    /// It has passed every entry gate, and may have ended since.
    pub fn has_launched(&self) -> bool {
        self.has_started() && self.status.state() != JobState::Configuring && self.status.stopped_at.is_none()
    }

    /// Whether this attempt has got as far as an entry gate.
    pub fn reached(&self, gate: Gate) -> bool {
        let position = |gate| Gate::ENTRIES.iter().position(|entry| *entry == gate);
        let furthest = self.status.stopped_at.map(|_| self.status.stopped_at()).or(self.gate());
        self.has_launched() || furthest.is_some_and(|furthest| position(furthest) >= position(gate))
    }
}
