//! The controller's state machine: events in, effects out. Pure: no IO, clock or threads.
//!
//! Records are the truth, and everything in `state::Indexes` is derived from them. A job's record changes only
//! through `Control::edit`, which keeps the indexes true and marks the record for the next commit.

mod accounts;
mod api;
mod jobs;
mod nodes;
mod partitions;
mod queue;
mod state;
mod view;

pub use api::{Batch, Caller, Command, Effect, Event, Session, Ticket};
pub use state::Control;
pub use view::View;

#[cfg(test)]
mod tests;
