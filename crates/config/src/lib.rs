//! Reads `slurm.conf` and `gres.conf`. It resolves no name and starts nothing.

mod config;

pub use config::{Config, EnforceLimits, Host, Priority};
