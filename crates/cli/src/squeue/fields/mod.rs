//! The columns that squeue can print.

mod job;
mod step;
mod values;

use drover_client::Nodes;

pub use job::{JOB_FIELDS, JobValue};
pub use step::{STEP_FIELDS, StepValue};

use super::options::Options;

/// What a column needs besides its row.
pub struct Context<'a> {
    pub options: &'a Options,
    /// It has nodes and partitions only where an option needs them.
    pub listing: &'a Nodes,
    /// The room for an array's list of tasks, counting C's closing byte; 0 is unlimited.
    pub task_text_bytes: usize,
}
