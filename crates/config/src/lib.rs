//! Reads `slurm.conf` and `gres.conf`. It resolves no name and starts nothing.
//!
//! `text` turns files into pairs, `keys` says what each key means, and `read` builds the [`Config`] from them.

mod accounting;
mod config;
mod keys;
mod preemption;
mod read;
mod report;
mod settings;
mod text;

pub use accounting::{Accounting, Enforce, PrivateData};
pub use config::{Config, EnforceLimits, Host, Priority};
pub use preemption::{PreemptBasis, Preemption};
pub use report::{Errors, Finding, Mistake, Place, Verdict};
