//! This machine's part in a cluster: its directory, its daemons, and who may log in.

pub mod daemons;
pub mod down;
pub mod env;
pub mod foreground;
pub mod join;
pub mod layout;
mod logging;
pub mod pam;
pub mod shell;
pub mod up;
