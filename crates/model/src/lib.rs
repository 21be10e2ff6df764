//! The vocabulary that every other crate shares: jobs, nodes, partitions, times and sizes.
//!
//! Whatever is stored or sent is generated from `proto/`; the modules here add behaviour to those types.

pub mod accounts;
mod buffer_paths;
mod containment;
mod cron;
pub mod edition;
mod failure;
mod filters;
mod index_set;
mod job;
mod ledger;
mod outline;
mod power;
mod reservation;
mod site;
pub mod text;
mod trigger;
mod usage;
pub mod variables;

mod generated {
    include!(concat!(env!("OUT_DIR"), "/drover.model.rs"));
}

pub use accounts::{Accounts, AssociationId, Member, NORMAL_QOS, QosId, ROOT, ROOT_ASSOCIATION, TresAmounts};
pub use buffer_paths::split_buffer_path;
pub use edition::Edition;
pub use generated::*;
pub use job::{
    BATCH_STEP, EXTERN_STEP, FIRST_TRANSFER_STEP, INTERACTIVE_STEP, Job, PackedJob, Stream, TaskPlace, Tres, TresOrder,
};
pub use ledger::{Changes, Counters, Receipt, Stored};
pub use site::{Geometry, Granularity, Selection};
pub use usage::Payer;
pub use variables::Variables;

/// This build's release.
pub const RELEASE: &str = env!("CARGO_PKG_VERSION");
/// The release of Slurm whose behaviour Drover has.
pub const SLURM_RELEASE: &str = "26.05.3";
/// A time limit, in minutes, that never falls.
pub const UNLIMITED: u32 = u32::MAX;
/// Slurm's limit on the components of a heterogeneous job or step.
pub const MAX_COMPONENTS: usize = 128;
/// Slurm's exit for whatever the kernel killed for want of memory.
pub const OUT_OF_MEMORY: Exit = Exit { code: 0, signal: 125 };

pub type JobId = u32;
/// Unix seconds.
pub type Timestamp = i64;
