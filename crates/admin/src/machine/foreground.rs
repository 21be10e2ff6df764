//! `drover controller` and `drover agent`: one daemon in the foreground.

use std::fs;
use std::os::fd::RawFd;
use std::path::Path;

use anyhow::{Context, Result};
use drover_wire::ClusterDir;
use rustix::process::{Resource, getrlimit, setrlimit};

use crate::machine::{layout, up};
use crate::watch::dashboard;

pub fn controller(dir: &ClusterDir, config: Option<&Path>, detach: bool, json: bool) -> Result<()> {
    begin(dir, "controller", detach, json)?;
    // `up` has done this, and holds the lock.
    if !detach {
        layout::create(dir)?;
        up::configure(dir, config)?;
        layout::link_commands(dir)?;
    }
    serve(dir, &["controller"], json, || drover_controller::run(dir.clone(), Some(dashboard::server(dir))))
}

pub fn agent(
    dir: &ClusterDir,
    node: &str,
    arrival: drover_agent::Arrival,
    detach: bool,
    restarted: bool,
    json: bool,
) -> Result<()> {
    begin(dir, node, detach, json)?;
    if restarted && dir.bin().is_dir() {
        layout::link_commands(dir)?;
    }
    up::enroll_latecomer(dir, node, arrival.description.is_some())?;
    serve(dir, &["agent", "--node", node, "--restarted"], json, || drover_agent::run(dir, node, arrival))
}

/// Runs a daemon. If it stops in order to be upgraded, this process becomes its successor, with `words`.
fn serve(dir: &ClusterDir, words: &[&str], json: bool, daemon: impl FnOnce() -> Result<()>) -> Result<()> {
    let descriptors = getrlimit(Resource::Nofile);
    daemon()?;
    // Jobs would otherwise inherit the limit that the daemon gave itself.
    let _ = setrlimit(Resource::Nofile, descriptors);
    let words =
        words.iter().chain(json.then_some(&"--json")).map(Into::into).chain(["--dir".into(), dir.root().into()]);
    drover_sys::successor::hand_over(words).context("cannot become the installed binary; start this daemon again")
}

fn begin(dir: &ClusterDir, daemon: &str, detach: bool, json: bool) -> Result<()> {
    if detach {
        rustix::process::setsid().context("cannot leave the caller's session")?;
        // Whoever reads a pipe that was inherited would otherwise wait for as long as the daemon runs.
        let names = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
        let inherited: Vec<RawFd> = names.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        for descriptor in inherited.into_iter().filter(|descriptor| *descriptor > 2) {
            let _ = nix::unistd::close(descriptor);
        }
    }
    let _ = fs::remove_file(dir.down_note());
    crate::machine::logging::start(daemon, dir.log_file(daemon), json)
}
