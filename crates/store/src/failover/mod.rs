//! What lets several controllers share one store.

pub mod fence;
pub mod lease;
pub mod papers;
