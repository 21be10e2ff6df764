//! A real agent, zygote and supervisors, with the test in the controller's place.

#![allow(clippy::unwrap_used, reason = "a helper that fails is a test that fails")]

mod commands;
mod crashes;
mod launching;
mod rig;
mod signals;
mod steps;
mod users;
