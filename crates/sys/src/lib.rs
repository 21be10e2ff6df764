//! The system calls that Drover needs, behind safe functions. All `unsafe` code lives here.

#![allow(unsafe_code, reason = "this crate exists to contain it")]

pub mod allocator;
pub mod bare;
pub mod children;
pub mod clock;
pub mod confine;
pub mod device_filter;
pub mod limits;
pub mod loopback;
pub mod lua;
pub mod machine;
mod meter;
mod mutex;
pub mod nvml;
mod own;
mod peer;
mod pid_file;
pub mod pmix;
pub mod processes;
pub mod signals;
pub mod site_program;
pub mod spawn;
pub mod successor;
pub mod terminal;
pub mod users;

pub use mutex::lock;
pub use own::{address_towards, hostname, session_id, umask};
pub use peer::peer_identity;
pub use pid_file::{PidFile, PidFileError, is_running};
