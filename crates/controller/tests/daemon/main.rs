//! A real controller on a thread, with real sockets and a real store. The tests play its commands and agents.

#![cfg(test)]

mod agents;
mod bad_input;
mod commands;
mod rig;
mod roles;
