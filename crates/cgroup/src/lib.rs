//! Holds a run to its CPUs, memory and devices, and measures it, with cgroups v1 or v2 or without any.
//!
//! The agent's [`Warden`] finds out what the machine allows, and plans an [`Enclosure`] for each run. The run's
//! supervisor builds a [`Cell`] from that.

mod binding;
mod cell;
mod devices;
mod files;
mod limits;
mod lodging;
mod measure;
mod mounts;
mod removal;
mod topology;
mod tree;
mod warden;

mod generated {
    include!(concat!(env!("OUT_DIR"), "/drover.cgroup.rs"));
}

pub use binding::Binding;
pub use cell::Cell;
pub use files::Fault;
pub use generated::*;
pub use lodging::Lodging;
pub use removal::clear;
pub use topology::Topology;
pub use tree::Shortfall;
pub use warden::{Tenant, Warden};
