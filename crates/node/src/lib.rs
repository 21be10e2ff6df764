//! The agent's state machine: events in, effects out. Pure: no IO, clock or threads.
