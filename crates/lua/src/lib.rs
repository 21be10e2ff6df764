//! Runs a site's Lua scripts, each in a process of its own that can be killed at a deadline.
//!
//! `worker` is the caller's end and `child` the script's. `records` shows jobs and partitions under Slurm's names.

mod child;
mod codes;
mod messages;
pub mod records;
mod value;
mod worker;

pub use child::{NAME, main};
pub use codes::{INVALID_TIME_LIMIT, MISSING_TIME_LIMIT, refusal};
pub use messages::{Level, Log};
pub use records::job_info;
pub use value::{INFINITE, NO_VAL, Value};
pub use worker::{Answer, Error, Host, Stopper, Worker};
