//! The site's say on jobs: JobSubmitPlugins, which run here, and CliFilterPlugins, of which commands are told.

mod built_in;
mod script;
mod session;

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use drover_config::{Config, SubmitPlugin};
use drover_control::Caller;
use drover_lua::records::Description;
use drover_model::{CommandFilter, CommandFilters, Failure, Job};
use drover_wire::ClusterDir;
use drover_wire::command::{Finding, Reply, UpdateJobs};
pub use script::Script;
use tracing::warn;

use crate::shared::Shared;

/// One request on its way through the plugins.
#[derive(Clone, Default)]
pub struct Review {
    pub caller: Arc<Caller>,
    /// From `slurm.log_user`.
    notes: Vec<String>,
    warnings: Vec<String>,
    /// A plugin has set what only an administrator may.
    grants_standing: bool,
    /// The user has asked for such a thing too.
    oversteps: bool,
}

impl Review {
    pub fn new(caller: &Arc<Caller>) -> Self {
        Self { caller: caller.clone(), ..Self::default() }
    }

    /// Lets each plugin change or refuse `job`, which is an edit of `record` or else a submission.
    pub async fn pass(
        &mut self,
        shared: &Arc<Shared>,
        mut job: Description,
        record: Option<&Job>,
    ) -> Result<Description, Failure> {
        let (view, asked) = (shared.view(), standing(&job.changes));
        for plugin in &view.config().filters.submit {
            match plugin {
                SubmitPlugin::Lua => job = shared.submit_script.run(shared, self, job, record).await?,
                other => built_in::run(*other, &view, &self.caller, &mut job)?,
            }
        }
        let (nice, priority, comment, factor, reboots) = &asked;
        let jumps = *nice < 0 || priority.is_some() || factor.is_some();
        self.oversteps |= comment.is_some() || *reboots || (jumps && !self.caller.is_operator());
        self.grants_standing |= standing(&job.changes) != asked;
        Ok(job)
    }

    /// The caller, with the right to what the plugins have set.
    pub fn vouched_caller(&self) -> Arc<Caller> {
        if !self.grants_standing || self.oversteps {
            return self.caller.clone();
        }
        Arc::new(Caller { has_site_standing: true, ..Caller::clone(&self.caller) })
    }

    pub fn annotate(self, mut reply: Reply) -> Reply {
        reply.notes = self.notes;
        reply.warnings.extend(self.warnings);
        reply
    }
}

/// What decides a job's place in the queue, beyond a hold, its AdminComment, and whether it reboots nodes.
fn standing(changes: &UpdateJobs) -> (i32, Option<u32>, Option<String>, Option<i32>, bool) {
    let priority = changes.priority.filter(|priority| ![0, drover_lua::INFINITE].contains(priority));
    (
        changes.nice.unwrap_or(0),
        priority,
        changes.admin_comment.clone(),
        changes.site_factor,
        changes.reboot == Some(true),
    )
}

/// Acts on a configuration that has just been adopted.
pub fn adopt(shared: &Arc<Shared>) {
    let view = shared.view();
    if let Err(error) = tell_commands(&shared.dir, view.config()) {
        warn!("commands on this machine cannot learn of CliFilterPlugins: {}: {error}", shared.dir.etc().display());
    }
    missing_command_script(view.config()).inspect(|text| warn!("{text}"));
    if view.config().filters.submit.contains(&SubmitPlugin::Lua) {
        let shared = shared.clone();
        tokio::spawn(async move { shared.submit_script.prepare(&shared).await });
    }
}

pub fn findings(shared: &Shared) -> impl Iterator<Item = Finding> + use<> {
    let view = shared.view();
    let in_use = view.config().filters.submit.contains(&SubmitPlugin::Lua);
    let of_script = if in_use { shared.submit_script.findings() } else { Vec::new() };
    let missing = missing_command_script(view.config()).map(|text| Finding { is_problem: false, text });
    of_script.into_iter().chain(missing)
}

fn missing_command_script(config: &Config) -> Option<String> {
    let filters = config.command_filters().filter(|_| config.filters.command.contains(&CommandFilter::Lua))?;
    let path = config.beside("").join(filters.script);
    (!path.exists()).then(|| format!("{} does not exist, so commands run without it.", path.display()))
}

fn tell_commands(dir: &ClusterDir, config: &Config) -> io::Result<()> {
    let path = dir.etc().join(CommandFilters::FILE);
    let Some(filters) = config.command_filters() else {
        return fs::remove_file(path)
            .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) });
    };
    if !dir.etc().exists() {
        fs::create_dir(dir.etc())?;
        fs::set_permissions(dir.etc(), Permissions::from_mode(0o755))?;
    }
    let draft = path.with_extension("new");
    fs::write(&draft, filters.to_bytes())?;
    fs::set_permissions(&draft, Permissions::from_mode(0o644))?;
    fs::rename(draft, path)
}
