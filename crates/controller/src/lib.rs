//! The controller: the sockets, the clock and the disk around `control`.
//!
//! `listeners` take connections, `requests` answer commands, and `owner` alone changes the state.

mod agents;
mod archive;
pub mod authority;
mod buffers;
mod callers;
mod daemon;
mod errands;
mod filters;
mod inspection;
mod journal;
mod listeners;
mod membership;
mod mismatches;
mod notices;
mod owner;
mod payloads;
mod quota;
mod requests;
mod shared;
mod site;
mod succession;
mod term;
mod trends;
mod usage;
mod waiters;
mod watchers;

pub use daemon::run;
pub use requests::Dashboard;
pub use site::addresses;
pub use succession::own_host;
