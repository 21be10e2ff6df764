//! The gates that a job passes between allocation and launch, and between its end and the release of its nodes.
//!
//! A feature is the `Keeper` of a gate, and only says whether a job may pass. `passage` alone moves jobs and launches
//! them, so no combination of features can skip a launch or make two.

mod boot;
mod buffer;
mod components;
mod passage;

use drover_model::{Gate, Job, JobState, LaunchFailure};

use crate::hooks::{ControllerHook, NodeHook};
use crate::{Control, View};

pub(crate) trait Keeper {
    /// None if the job has no need of this gate. Every job that starts or ends is asked.
    fn seconds_allowed(&self, control: &Control, job: &Job) -> Option<u32>;

    /// Called once, in the commit that stores the job's position.
    fn arrive(&self, _control: &mut Control, _job: &Job) {}

    /// Must be safe to repeat. It is called on arrival, after a restart, when one of the job's nodes changes, after
    /// `review_gate`, and at the deadline.
    fn attend(&self, control: &mut Control, job: &Job) -> Verdict;

    /// The deadline has passed.
    fn overdue(&self, control: &mut Control, job: &Job) -> Setback;

    /// The attempt has ended at this entry gate.
    fn abandon(&self, _control: &mut Control, _job: &Job) {}

    /// Follows "waits for" in `drover why`.
    fn awaited(&self, view: &View, job: &Job) -> String;
}

pub(crate) enum Verdict {
    Pass,
    /// With the nodes that it waits for, if any.
    Wait(Vec<String>),
    Fail(Setback),
}

/// Why a job did not pass. At an exit gate it is only noted, and the job moves on.
pub(crate) struct Setback {
    pub failure: LaunchFailure,
    pub fate: Fate,
    /// How the attempt ends.
    pub state: JobState,
    /// Slurm's words, shown for a job that has failed or is held.
    pub reason: &'static str,
}

/// A job that may not be requeued always fails, and one that has failed too often is held.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fate {
    Requeue,
    /// Requeue after a pause, for a fault that other nodes would not avoid.
    Retry,
    Hold,
    Fail,
}

/// None for a gate that a later release stored.
pub(crate) fn keeper(gate: Gate) -> Option<&'static dyn Keeper> {
    Some(match gate {
        Gate::Boot => &boot::Boot,
        Gate::BufferMount => &buffer::Mount,
        Gate::Components => &components::Components,
        Gate::BufferUnmount => &buffer::Unmount,
        Gate::ControllerProlog => &ControllerHook(Gate::ControllerProlog),
        Gate::NodeProlog => &NodeHook(Gate::NodeProlog),
        Gate::ControllerEpilog => &ControllerHook(Gate::ControllerEpilog),
        Gate::NodeEpilog => &NodeHook(Gate::NodeEpilog),
        Gate::None => return None,
    })
}
