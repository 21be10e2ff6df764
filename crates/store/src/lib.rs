//! The controller's durable state: jobs, their history, scripts and nodes, in SQLite or PostgreSQL.
//!
//! One [`Store`] writes. Each other thread reads through a [`Reader`] of its own. Both keep records as `tables` says,
//! and speak to either database through `sql`.

mod backup;
mod error;
mod failover;
mod location;
mod reader;
mod schema;
mod sql;
mod tables;
mod writer;

pub use backup::copy::{Existing, copy, retire};
pub use backup::rewind;
pub use error::{Cause, StoreError};
pub use failover::lease::{Bid, LEASE, Presence, Seat, Term, is_controlled};
pub use failover::papers::Papers;
pub use location::Location;
pub use reader::Reader;
pub use schema::{Format, inspect};
pub use tables::payloads::payload_id;
pub use writer::{MAX_ENDED_JOBS, Store};
