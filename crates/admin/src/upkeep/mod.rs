//! What an administrator does now and then: checking, trying a change, backing up and upgrading.

pub mod backup;
pub mod check;
pub mod editions;
pub mod simulate;
pub mod store;
pub mod upgrade;
