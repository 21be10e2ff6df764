//! The controller's state machine: events in, effects out. Pure: no IO, clock or threads.
//!
//! Records are the truth, and everything in `state::Indexes` is derived from them. A job's record changes only
//! through `Control::edit`, which keeps the indexes true and marks the record for the next commit.

mod accounts;
mod api;
mod buffers;
mod editions;
mod gates;
mod hooks;
mod jobs;
mod nodes;
mod notices;
mod partitions;
mod policy;
mod preemption;
mod programs;
mod queue;
mod reservations;
mod state;
mod steps;
mod view;

pub use api::{Arrivals, Attendant, Batch, Caller, Command, Effect, Event, Notice, Route, Session, Subject, Ticket};
pub use buffers::{BufferCall, script_for_back_end};
pub use programs::{Errand, Program, ProgramResult};
pub use state::Control;
pub use view::{Stage, View};

/// After a restart, a gate, a boot or a step of a buffer has at least this long to be heard of again.
const RESTART_GRACE_SECONDS: i64 = 60;

#[cfg(test)]
mod tests;
