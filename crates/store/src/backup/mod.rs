//! Work on a store as a whole: copying it, and putting a copy in its place.

pub mod copy;
pub mod rewind;
