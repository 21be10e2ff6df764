//! How each kind of record becomes rows, and is read back.

pub mod accounts;
pub mod attempts;
pub mod buffers;
pub mod crontabs;
pub mod editions;
pub mod node_events;
pub mod payloads;
pub mod reservations;
pub mod settings;
pub mod steps;
pub mod triggers;
pub mod usage;
