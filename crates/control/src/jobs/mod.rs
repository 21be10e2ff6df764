//! A job's life, from submission to its record.

mod act;
mod admission;
mod dependencies;
mod ending;
mod environment;
mod launch;
mod limits;
mod select;
mod split;
mod submit;
mod update;

pub(crate) use dependencies::Dependents;
pub(crate) use ending::Ending;
pub(crate) use launch::script_key;
