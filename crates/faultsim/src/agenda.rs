//! The fake clock, and what is due to happen by it.

use std::collections::BTreeMap;

use drover_model::Timestamp;

/// Unix milliseconds, or a span of them.
pub type Millis = i64;
pub const SECOND: Millis = 1000;
pub const BEGINNING: Millis = 1_800_000_000 * SECOND;

/// An entry's place. Those of one instant keep the order in which they were made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub time: Millis,
    serial: u64,
}

pub struct Agenda<T> {
    pub now: Millis,
    made: u64,
    entries: BTreeMap<Slot, T>,
}

impl<T> Agenda<T> {
    pub fn new() -> Self {
        Self { now: BEGINNING, made: 0, entries: BTreeMap::new() }
    }

    /// The time as the daemons read it.
    pub fn clock(&self) -> Timestamp {
        self.now / SECOND
    }

    /// Seconds since the run began.
    pub fn elapsed(&self) -> f64 {
        (self.now - BEGINNING) as f64 / SECOND as f64
    }

    pub fn after(&mut self, delay: Millis, entry: T) -> Slot {
        self.made += 1;
        let slot = Slot { time: self.now + delay.max(0), serial: self.made };
        self.entries.insert(slot, entry);
        slot
    }

    pub fn cancel(&mut self, slot: Option<Slot>) {
        slot.and_then(|slot| self.entries.remove(&slot));
    }

    pub fn next_time(&self) -> Option<Millis> {
        self.entries.first_key_value().map(|(slot, _)| slot.time)
    }

    pub fn take_due(&mut self) -> Option<T> {
        self.entries.first_entry().filter(|entry| entry.key().time <= self.now).map(|entry| entry.remove())
    }
}
