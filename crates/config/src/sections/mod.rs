//! The parts of [`Config`](crate::Config) that each belong to one feature.

pub mod accounting;
pub mod backfill;
pub mod buffers;
pub mod dashboard;
pub mod database;
pub mod filters;
pub mod hooks;
pub mod notices;
pub mod power;
pub mod preemption;
pub mod priority;
