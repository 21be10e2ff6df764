//! `--json` and `--yaml`, in the shapes of Slurm's data parser v0.0.45.
//!
//! The functions named after things build values and print nothing; a [`Document`] prints a list of them.

mod change;
mod document;
mod group;
mod job;
mod reservation;
mod resources;
mod site;
#[cfg(test)]
mod tests;
mod value;
mod yaml;

pub use change::changes;
pub use document::{Document, Style, Syntax, meta};
pub use group::group;
pub use job::{job, job_state, step};
pub use reservation::reservation;
pub use site::{controller_mode, license, node, partition, ping};
pub use value::{NO_WORDS, exit_code, infinite, limit, number, object, optional, time, unset};
