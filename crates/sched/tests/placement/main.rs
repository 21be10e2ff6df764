//! Placement, tested through the crate's public face.

mod cluster;
mod cores;
mod features;
mod gres;
mod limits;
mod nodes;
mod properties;
mod refusals;
mod sharing;
mod steps;
