//! The options that describe a job, for every command that asks for one, and the request that they add up to.

mod buffer;
mod caller;
mod component;
mod environment;
mod hosts;
mod request;
mod table;
mod value;
mod words;

use std::collections::BTreeMap;
use std::ffi::OsString;

pub use caller::{Caller, forecast};
pub use component::{
    Component, carried_over, check_component_count, following, name_of, parse_components, submit_line,
};
use drover_model::{JobRequest, Memory, Resources};
pub use environment::{OF_ENCLOSING_JOB, parse_umask, split_entry};
pub use hosts::read_hosts;
pub use request::read_edition;
pub use table::{Key, Shared};
pub use value::{BAD_USAGE, Source, Value, put};
pub use words::{mail_events, read_switches, set_open_mode};

/// What the options have said so far. A later use of an option replaces an earlier one.
#[derive(Debug, Default)]
pub struct JobOptions {
    /// All but `resources`, and whatever the fields below decide.
    pub request: JobRequest,
    pub resources: Resources,
    pub clusters: Option<String>,
    pub quiet: bool,
    pub verbose: bool,
    pub test_only: bool,
    /// It describes a step of a job that is there already.
    pub is_for_step: bool,
    /// `-N0` is for the controller to judge.
    pub may_have_no_nodes: bool,
    /// Which of `--bb` and `--bbf` has been given.
    buffer_option: Option<&'static str>,
    pub umask: Option<u32>,
    /// For the command to print.
    pub warnings: Vec<String>,
    /// One for each of `--mem`, `--mem-per-cpu` and `--mem-per-gpu`.
    memory: Vec<(Memory, Source)>,
    /// `-B` was given, which asks for a task on each thread that it describes.
    fills_layout: bool,
    hint: Option<words::Hint>,
    /// Lists that Slurm's controller reads, so that a mistake in one is a refusal and not a usage error.
    lists: Lists,
    export: Option<OsString>,
    /// The environment to start from, in place of this process's.
    pub environment: Option<Vec<u8>>,
    pub login_environment: bool,
    propagate: Option<Vec<&'static str>>,
    /// Variables by which the job's steps inherit options.
    for_steps: BTreeMap<&'static str, String>,
    /// Those of them that no option stands for.
    filter_variables: Vec<(String, String)>,
}

impl JobOptions {
    /// The variables by which the job's steps inherit options.
    pub fn all_for_steps(&self) -> impl Iterator<Item = (&str, &str)> {
        self.for_steps.iter().map(|(name, value)| (*name, value.as_str()))
    }

    /// Gives the job a variable that a filter has set.
    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.for_steps.insert(name.to_owned().leak(), value.to_owned());
        self.filter_variables.push((name.to_owned(), value.to_owned()));
    }

    pub fn for_steps(&self, variable: &str) -> Option<&str> {
        self.for_steps.get(variable).map(String::as_str)
    }

    /// `--gres=none`, or no GPUs by name.
    pub fn wants_no_gres(&self) -> bool {
        self.lists.gres.eq_ignore_ascii_case("none") || self.lists.gpus.as_deref() == Some("0")
    }
}

#[derive(Debug, Default)]
struct Lists {
    gres: String,
    gpus: Option<String>,
    gpus_per_node: Option<String>,
    gpus_per_socket: Option<String>,
    gpus_per_task: Option<String>,
    tres_per_task: String,
    licenses: String,
}
