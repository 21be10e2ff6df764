//! The sections of an option table that commands share.

mod general;
mod interactive;
mod placement;
mod resources;
mod scheduling;
mod unsupported;

use std::marker::PhantomData;

use drover_getopt::Opt;

use super::{JobOptions, Value};
use crate::common::Result;

type Set<T> = fn(&mut T, &Value) -> Result;

/// What an option does: to the job, or to the settings `T` of the command that reads it.
pub enum Key<T> {
    Job(Set<JobOptions>),
    Own(Set<T>),
}

impl<T> Clone for Key<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Key<T> {}

/// Holds the shared sections, for a command whose own settings are `T`.
pub struct Shared<T>(PhantomData<T>);

type Section<T> = &'static [Opt<Key<T>>];

const fn flag<T>(long: &'static str, help: &'static str, set: Set<JobOptions>) -> Opt<Key<T>> {
    Opt::flag(Key::Job(set), long, help)
}

const fn value<T>(long: &'static str, value: &'static str, help: &'static str, set: Set<JobOptions>) -> Opt<Key<T>> {
    flag(long, help, set).taking(value)
}
