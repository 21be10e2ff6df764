//! The columns that squeue can print.

mod job;
mod step;
mod values;

use drover_wire::command::{PartitionInfo, SiteFacts};

pub use job::{JOB_FIELDS, JobValue};
pub use step::{STEP_FIELDS, StepValue};

use super::options::Options;
use crate::common::Clock;

/// What a column needs besides its row.
pub struct Context<'a> {
    pub options: &'a Options,
    pub site: &'a SiteFacts,
    /// Empty unless an option needs them.
    pub partitions: &'a [PartitionInfo],
    pub clock: &'a Clock,
    /// The room for an array's list of tasks, counting C's closing byte; 0 is unlimited.
    pub task_text_bytes: usize,
}
