//! `drover up`.

mod launch;
mod private;

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use drover_cli::common::Console;
use drover_config::{Config, Verdict};
use drover_model::{DeclaredState, NodeSpec};
use drover_net::{Member, NetError, host_and_port};
use drover_store::Location;
use drover_sys::machine::{self, Machine};
use drover_wire::ClusterDir;
use serde_json::{Value, json};

use crate::env::hint;
use crate::layout::{self, CONTROLLER};
pub use drover_sys::machine::short_hostname;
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
        writeln!(console, "Started {} in {root}.", layout::describe(&daemons));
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
        } else if let Some(folder) = closed_folder(dir) {
            console.warn(format_args!(
                "other users cannot use this cluster, because they cannot enter {}",
                folder.display()
            ));
        }
        report_unsupported(&config, &file, console);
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
    let enrolled = config.as_ref().map_or(Ok(()), |config| enroll(dir, config, &nodes));
    layout::link_commands(dir)?;
    if let Err(error) = &enrolled
        && error.is_outage()
    {
        launch::start_only(dir, &nodes, console)?;
        anyhow::bail!("{error}. The daemons have been started, and wait for it");
    }
    enrolled?;
    let daemons = launch::launch(dir, config.is_some(), &nodes, console)?;
    report_other_binaries(dir, console);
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
        Some(present) if drover_sys::is_running(&dir.pid_file(CONTROLLER)).is_some() => anyhow::bail!(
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

/// Lets a cloud, future or dynamic node be started on the controller's machine, where `up` has passed it over.
pub fn enroll_latecomer(dir: &ClusterDir, name: &str, is_dynamic: bool) -> Result<()> {
    if !dir.authority().exists() || dir.nodes().join(name).exists() {
        return Ok(());
    }
    let Some(config) = layout::config_file(dir).map(|file| Config::load(&file)).transpose()? else { return Ok(()) };
    let is_expected = match config.nodes.iter().find(|node| node.name == name) {
        Some(node) => matches!(node.declared_state(), DeclaredState::Future | DeclaredState::Cloud),
        None => is_dynamic || config.power.max_node_count > 0,
    };
    let authority = drover_controller::authority::open(dir, &Location::new(&dir.state(), &config))?;
    // A machine elsewhere that has joined under this name would lose its certificate.
    if is_expected && !authority.has_member(name)? {
        enroll(dir, &config, &[name.to_owned()])?;
    }
    Ok(())
}

/// Root here already commands the controller through its socket, so these certificates are administrative.
fn enroll(dir: &ClusterDir, config: &Config, nodes: &[String]) -> Result<(), NetError> {
    // Unless it is given one loopback address, the controller listens on every address.
    let given = config.controllers.first().map(|host| host.address.as_str());
    let address = given.filter(|address| machine::is_loopback(address)).unwrap_or("127.0.0.1");
    let controllers = if config.has_standbys() {
        drover_controller::addresses(config)
    } else {
        vec![host_and_port(address, config.port)]
    };
    let authority = drover_controller::authority::open(dir, &Location::new(&dir.state(), config))?;
    let member = |name: &String| Member { name: name.clone(), administrative: true };
    nodes.iter().try_for_each(|name| authority.enroll(dir, &member(name), &controllers))
}

/// After an upgrade or a rebuild, the daemons that were left alone still run the old code.
fn report_other_binaries(dir: &ClusterDir, console: &mut Console) {
    let mut others = layout::running(dir);
    others.retain(|(_, pid)| runs_another_binary(*pid));
    if !others.is_empty() {
        let (daemons, upgrade) = (layout::describe(others.iter().map(|(name, _)| name)), hint(dir, "upgrade"));
        console.warn(format_args!("another binary runs {daemons}; `{upgrade}` changes to this one"));
    }
}

pub fn runs_another_binary(pid: u32) -> bool {
    let binary = |process: &str| fs::metadata(format!("/proc/{process}/exe")).ok().map(|file| (file.dev(), file.ino()));
    binary("self").zip(binary(&pid.to_string())).is_some_and(|(own, theirs)| own != theirs)
}

fn report_unsupported(config: &Config, file: &Path, console: &mut Console) {
    const NAMED: usize = 6;
    let keys = unsupported_keys(config);
    if !keys.is_empty() {
        let more = if keys.len() > NAMED { format!(" and {} more", keys.len() - NAMED) } else { String::new() };
        let named = keys[..keys.len().min(NAMED)].join(", ");
        console.warn(format_args!("not supported: {named}{more}. `drover check {}` says what follows", file.display()));
    }
}

fn unsupported_keys(config: &Config) -> Vec<&str> {
    let unsupported = config.findings().iter().filter(|finding| matches!(finding.verdict, Verdict::NotSupported(_)));
    unsupported.map(|finding| finding.key.as_str()).collect::<BTreeSet<_>>().into_iter().collect()
}

/// A folder on the way to the sockets or to the binary that keeps out the other users of a cluster run by root.
fn closed_folder(dir: &ClusterDir) -> Option<PathBuf> {
    let binary = std::env::current_exe().ok().filter(|_| drover_sys::users::own_uid() == 0)?;
    let is_closed = |path: &&Path| fs::metadata(path).is_ok_and(|found| found.mode() & 0o001 == 0);
    dir.root().ancestors().chain(binary.ancestors()).find(is_closed).map(Path::to_owned)
}
