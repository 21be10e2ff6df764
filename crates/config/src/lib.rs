//! Reads `slurm.conf` and `gres.conf`. It resolves no name and starts nothing.
//!
//! `text` turns files into pairs, `keys` says what each key means, and `read` builds the [`Config`] from them.

mod accounting;
mod backfill;
mod buffers;
mod config;
mod dashboard;
mod database;
mod filters;
mod hooks;
mod keys;
mod notices;
mod power;
mod preemption;
mod priority;
mod read;
mod report;
mod settings;
mod text;

pub use accounting::{Accounting, Enforce, PrivateData, StoreFlags};
pub use backfill::BackfillTuning;
pub use buffers::Buffers;
pub use config::{BackfillPolicy, Config, EnforceLimits, Host};
pub use dashboard::Dashboard;
pub use database::{Database, SslMode};
pub use filters::{Filters, SubmitPlugin};
pub use hooks::{CheckedState, HealthCheck, Hooks};
pub use notices::{Archive, Completion, Notices};
pub use power::{ExcludedNodes, ExcludedState, Helpers, PowerSaving};
pub use preemption::{PreemptBasis, Preemption};
pub use priority::{FairShareRule, Priority, ResetPeriod, Unscaled, UsageReset};
pub use report::{Errors, Finding, Mistake, Place, Verdict};
