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

use std::collections::HashSet;
use std::hash::Hash;

/// In their order, without those that a later one with the same key replaces.
fn latest<T, K: Eq + Hash>(records: &[T], key: impl Fn(&T) -> K) -> impl Iterator<Item = &T> {
    let mut seen = HashSet::with_capacity(records.len());
    records.iter().rev().filter(|record| seen.insert(key(record))).collect::<Vec<_>>().into_iter().rev()
}
