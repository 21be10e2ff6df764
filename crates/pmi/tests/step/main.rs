//! Steps of several nodes, with each rank's bytes going in and coming out.

mod any_bytes;
mod exchanges;
mod losses;
mod support;
mod worlds;
