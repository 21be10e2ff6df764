//! Reads `slurm.conf` and `gres.conf`. It resolves no name and starts nothing.
//!
//! `text` turns files into pairs, `keys` says what each key means, and `read` builds the [`Config`] from them.
//! `sections` holds the types of its parts.

mod config;
mod keys;
mod read;
mod report;
mod sections;
mod settings;
mod text;

pub use config::{BackfillPolicy, Config, EnforceLimits, Host};
pub use report::{Errors, Finding, Mistake, Place, Verdict};
pub use sections::accounting::{Accounting, Enforce, PrivateData, StoreFlags};
pub use sections::backfill::BackfillTuning;
pub use sections::buffers::Buffers;
pub use sections::dashboard::Dashboard;
pub use sections::database::{Database, SslMode};
pub use sections::filters::{Filters, SubmitPlugin};
pub use sections::hooks::{CheckedState, HealthCheck, Hooks};
pub use sections::notices::{Archive, Completion, Notices};
pub use sections::power::{ExcludedNodes, ExcludedState, Helpers, PowerSaving};
pub use sections::preemption::{PreemptBasis, Preemption};
pub use sections::priority::{FairShareRule, Priority, ResetPeriod, Unscaled, UsageReset};
