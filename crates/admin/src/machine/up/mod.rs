//! `drover up`.

mod enrolment;
mod launch;
mod private;
mod warnings;

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use drover_cli::common::Console;
use drover_config::Config;
use drover_model::{DeclaredState, NodeSpec};
use drover_sys::machine::{self, Machine};
use drover_wire::ClusterDir;
use serde_json::{Value, json};

use crate::machine::daemons::{self, CONTROLLER};
use crate::machine::layout;
use crate::machine::shell::hint;
pub use enrolment::enroll_latecomer;
pub use launch::launch;

pub struct Started {
    /// Those that were not running before.
    pub daemons: Vec<String>,
    /// Absent on a machine that has joined a controller elsewhere.
    config: Option<Config>,
}

pub fn up(dir: &ClusterDir, config: Option<&Path>, console: &mut Console) -> Result<Value> {
    let Started { daemons, config } = start(dir, config, console)?;
    let root = dir.root().display();
    if daemons.is_empty() {
        writeln!(console, "Everything in {root} is already running.");
    } else {
        writeln!(console, "Started {} in {root}.", daemons::describe(&daemons));
    }
    writeln!(console, "To use it:  eval \"$({})\"", hint(dir, "env"));
    writeln!(console, "To stop it: {}", hint(dir, "down"));
    if let (Some(config), Some(file)) = (config, layout::config_file(dir))
        && daemons.iter().any(|name| name == CONTROLLER)
    {
        if file == layout::own_config_file(dir)
            && config.controllers.iter().all(|host| machine::is_loopback(&host.address))
        {
            writeln!(console, "It is private to this machine. The top of {} says how to add others.", file.display());
        } else if let Some(folder) = warnings::closed_folder(dir) {
            console.warn(format_args!(
                "other users cannot use this cluster, because they cannot enter {}",
                folder.display()
            ));
        }
        warnings::report_unsupported(&config, &file, console);
    }
    Ok(json!({ "dir": root.to_string(), "started": daemons }))
}

/// Starts those of this machine's daemons that are not running, and returns once its agents have registered.
pub fn start(dir: &ClusterDir, given: Option<&Path>, console: &mut Console) -> Result<Started> {
    let callers_umask = layout::create(dir)?;
    let _lock = layout::lock(dir, console)?;
    let joined = layout::joined_nodes(dir);
    let config = if joined.is_empty() || given.is_some() { Some(configure(dir, given)?) } else { None };
    let nodes = config.as_ref().map_or(Ok(joined), local_nodes)?;
    let enrolled = config.as_ref().map_or(Ok(()), |config| enrolment::enroll(dir, config, &nodes));
    layout::link_commands(dir)?;
    if let Err(error) = &enrolled
        && error.is_outage()
    {
        launch::start_only(dir, &nodes, console)?;
        anyhow::bail!("{error}. The daemons have been started, and wait for it");
    }
    enrolled?;
    let daemons = launch::launch(dir, config.is_some(), &nodes, console)?;
    warnings::report_other_binaries(dir, console);
    // A job that `run` goes on to submit inherits it.
    rustix::process::umask(callers_umask);
    Ok(Started { daemons, config })
}

/// Reads the file given, or the one remembered, or a private cluster's, and remembers it if it is sound.
pub fn configure(dir: &ClusterDir, given: Option<&Path>) -> Result<Config> {
    ensure!(
        layout::joined_nodes(dir).is_empty(),
        "{} has joined a controller elsewhere, and gets its configuration from there; name another directory with --dir",
        dir.root().display()
    );
    let remembered = layout::config_file(dir);
    let file = match given.map(std::path::absolute).transpose()?.or(remembered.clone()) {
        Some(file) => file,
        None => private::write(dir)?,
    };
    let config = Config::load(&file)?;
    match remembered {
        Some(present) if fs::canonicalize(&present).ok() == fs::canonicalize(&file).ok() => {}
        Some(present) if daemons::is_running(dir, CONTROLLER) => anyhow::bail!(
            "the controller is running from {}; to change to another file, first run `{}`",
            present.display(),
            hint(dir, "down")
        ),
        _ => layout::link(&file, &dir.config_link())?,
    }
    Ok(config)
}

/// The agents that a controller's machine runs.
fn local_nodes(config: &Config) -> Result<Vec<String>> {
    let (machine, own_host) = (Machine::survey(), drover_controller::own_host(config)?);
    // A cloud node's agent is for ResumeProgram to start.
    let is_later = |node: &&NodeSpec| {
        node.declared_state() == DeclaredState::Future || (node.is_cloud() && config.power.is_enabled())
    };
    let present = config.nodes.iter().filter(|node| !is_later(node));
    let local = present.filter(|node| machine.answers_to(&node.address) || machine.is_named(&node.hostname));
    let mut names: Vec<String> = local.map(|node| node.name.clone()).collect();
    // With standbys, commands here need an agent to find the controller that is in control.
    if let Some(host) = own_host.filter(|_| names.is_empty() && config.has_standbys()) {
        names.push(if host.name == CONTROLLER { format!("{CONTROLLER}-login") } else { host.name.clone() });
    }
    Ok(names)
}
