//! The agent's state machine: events in, effects out. Pure: no IO, clock or threads.

mod boots;
mod effect;
mod hooks;
mod machine;

pub use effect::{Control, Effect, Event};
pub use machine::{Node, Standing};
