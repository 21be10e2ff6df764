//! A job's life, from submission to its record.

mod act;
mod adapt;
mod admission;
mod allocate;
mod components;
mod cron;
mod deeds;
mod dependencies;
mod ending;
pub(crate) mod environment;
mod import;
mod launch;
mod limits;
mod select;
mod shrink;
mod split;
mod submit;
mod update;

pub(crate) use act::node_is_away;
pub(crate) use admission::check_texts;
pub(crate) use deeds::signal_name;
pub(crate) use dependencies::Dependents;
pub(crate) use ending::{Ending, exit_of, termination_cause};
pub(crate) use launch::script_key;
pub(crate) use limits::REPORTING_SECONDS;
pub(crate) use select::wrong_state;
