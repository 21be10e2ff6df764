//! Divides a job's allocation among its steps.
//!
//! - `terms` is all that an edition decides; `wish` is the whole request, with the job's defaults filled in.
//! - `room` weighs one node, `choice` picks the nodes, and `ranks` numbers the tasks.
//! - `blame` says why a step must wait, or can never run.
//! - `compare` works a step out under the other editions.

mod blame;
mod choice;
mod compare;
mod gres;
mod ranks;
mod room;
mod terms;
mod wish;

use drover_model::{Allocation, Edition, Failure, JobRequest, Memory, NodeSpec, Selection, StepLayout, StepRequest};

pub use compare::{Shadows, Trial, result};
use terms::Terms;
use wish::Wish;

/// A running job, as its next step finds it.
#[derive(Clone, Copy)]
pub struct Within<'a> {
    pub job: &'a JobRequest,
    pub allocation: &'a Allocation,
    /// The job's memory with the site's defaults applied.
    pub memory: Option<Memory>,
    pub selection: &'a Selection,
    /// One for each share.
    pub nodes: &'a [&'a NodeSpec],
    /// In the order of their ids.
    pub running: &'a [(u32, &'a StepLayout)],
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fit {
    Now(StepLayout),
    /// It will fit once `steps` have ended, if not before.
    Wait {
        steps: Vec<u32>,
        explanation: String,
    },
}

/// Refuses a step that would not fit even if it were the job's only one.
pub fn lay_out(within: &Within, request: &StepRequest, edition: Edition) -> Result<Fit, Failure> {
    let wish = Wish::new(within, request, Terms::new(within, request, edition))?;
    match choice::attempt(within, &wish) {
        Ok(layout) => Ok(Fit::Now(layout)),
        Err(lack) => blame::explain(within, &wish, lack),
    }
}
