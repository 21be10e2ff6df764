//! CliFilterPlugins: the site's and the user's say on the options of `sbatch`, `salloc` and `srun`.

mod script;
mod shown;
mod user_defaults;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::time::Duration;

use drover_getopt::Table;
use drover_lua::{NO_VAL, Value, Worker};
use drover_model::{CommandFilter, CommandFilters};
use drover_wire::ClusterDir;
use script::{Call, Options};
#[doc(hidden)]
pub use user_defaults::parse as parse_user_defaults;

use crate::common::{Clock, Console, Error, Result};
use crate::job_options::{Component, Key, Source};

/// The default does nothing.
#[derive(Default)]
pub struct Filters {
    site: CommandFilters,
    script: Option<Worker>,
}

/// A command that is reading its options.
pub struct Reading<'a, T: 'static> {
    pub table: &'static Table<Key<T>>,
    pub component: &'a mut Component<T>,
    pub clock: &'a Clock,
    pub console: &'a mut Console,
}

impl Filters {
    /// On a cluster with none, this is one `open` that fails.
    pub fn of(directory: &ClusterDir) -> Result<Self> {
        let path = directory.etc().join(CommandFilters::FILE);
        let unreadable = |why: String| script::failure(format_args!("{} cannot be read: {why}", path.display()));
        let site = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            // Connecting will say what is wrong with the directory.
            Err(_) if !directory.run().exists() => return Ok(Self::default()),
            Err(error) => return Err(unreadable(error.to_string())),
            Ok(bytes) => CommandFilters::from_bytes(&bytes).map_err(|error| unreadable(error.to_string()))?,
        };
        let script = site.filters().any(|filter| filter == CommandFilter::Lua).then(|| {
            let link = directory.config_link();
            let main = std::fs::read_link(&link).map_or(link, |target| directory.root().join(target));
            Worker::new(&main.with_file_name("").join(&site.script), None)
        });
        Ok(Self { site, script })
    }

    /// The filters of the cluster, if it was found. If not, the options are still read, and may ask only for help.
    pub fn of_found<E>(client: &Result<drover_client::Client, E>) -> Result<Self> {
        client.as_ref().map_or_else(|_| Ok(Self::default()), |client| Self::of(client.directory()))
    }

    /// Before any option of a component is applied.
    pub fn set_defaults<T: Default>(&mut self, mut reading: Reading<T>) -> Result {
        for filter in self.site.filters().collect::<Vec<_>>() {
            if filter == CommandFilter::UserDefaults {
                user_defaults::apply(&mut reading, &self.site.cluster);
                continue;
            }
            // Only sbatch has an early pass, in which it looks for the script.
            for is_early in [true, false].into_iter().skip(usize::from(reading.table.command != "sbatch")) {
                let mut options = Options { reading: &mut reading, source: Source::Default, operands: &[] };
                self.call(&mut options, "slurm_cli_setup_defaults", vec![Value::object("options"), is_early.into()])?;
            }
        }
        Ok(())
    }

    /// After all the options of the component at `offset` have been applied.
    pub fn review<T: Default>(&mut self, mut reading: Reading<T>, offset: u32, operands: &[OsString]) -> Result {
        let mut options = Options { reading: &mut reading, source: Source::CommandLine, operands };
        self.call(&mut options, "slurm_cli_pre_submit", vec![Value::object("options"), offset.into()])
    }

    /// The job exists, so nothing that the script does stops the command.
    pub fn announce(mut self, job: u32, components: usize, step: Option<u32>, console: &mut Console) {
        for offset in 0..components as u32 {
            let arguments = vec![offset.into(), job.saturating_add(offset).into(), step.unwrap_or(NO_VAL).into()];
            if let Err(Error { explanation, .. }) = self.call(console, "slurm_cli_post_submit", arguments)
                && !explanation.is_empty()
            {
                return console.warn(explanation);
            }
        }
    }

    fn call(&mut self, host: &mut dyn script::Listener, function: &str, arguments: Vec<Value>) -> Result {
        let Some(worker) = &mut self.script else { return Ok(()) };
        let patience = Duration::from_secs(self.site.seconds.into());
        if !(Call { listener: host, cluster: &self.site.cluster }).make(worker, function, arguments, patience)? {
            self.script = None;
        }
        Ok(())
    }
}
