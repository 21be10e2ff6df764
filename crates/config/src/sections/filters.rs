//! The settings for what sees a job before it is queued.

use std::path::PathBuf;

use drover_model::{CommandFilter, CommandFilters};

use crate::Config;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filters {
    /// JobSubmitPlugins, in order.
    pub submit: Vec<SubmitPlugin>,
    /// CliFilterPlugins, in order.
    pub command: Vec<CommandFilter>,
    /// CliFilterParameters=cli_filter_lua_path.
    pub command_script: Option<String>,
    /// MessageTimeout: how long one call of `job_submit.lua` may take.
    pub seconds: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubmitPlugin {
    AllPartitions,
    Logging,
    Lua,
    Partition,
    RequireTimeLimit,
}

impl Default for Filters {
    fn default() -> Self {
        Self { submit: Vec::new(), command: Vec::new(), command_script: None, seconds: 10 }
    }
}

impl Config {
    /// The path of a file that lies beside `slurm.conf`.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.origin.path.as_ref().map_or_else(|| name.into(), |path| path.with_file_name(name))
    }

    /// What commands must know of CliFilterPlugins, if there are any.
    pub fn command_filters(&self) -> Option<CommandFilters> {
        let Filters { command, command_script, seconds, .. } = &self.filters;
        (!command.is_empty()).then(|| CommandFilters {
            filters: command.iter().map(|filter| (*filter).into()).collect(),
            script: command_script.clone().unwrap_or_else(|| CommandFilters::SCRIPT.to_owned()),
            // Only its own user waits for it.
            seconds: seconds * 3,
            cluster: self.cluster_name.clone(),
        })
    }

    /// The files by which other machines' commands run the same filters.
    pub(crate) fn command_filter_files(&self) -> Vec<(String, Vec<u8>)> {
        let Some(filters) = self.command_filters() else { return Vec::new() };
        let is_beside = filters.script == CommandFilters::SCRIPT && self.filters.command.contains(&CommandFilter::Lua);
        let script = is_beside.then(|| std::fs::read(self.beside(CommandFilters::SCRIPT)).ok()).flatten();
        let script = script.map(|text| (CommandFilters::SCRIPT.to_owned(), text));
        script.into_iter().chain([(CommandFilters::FILE.to_owned(), filters.to_bytes())]).collect()
    }
}
