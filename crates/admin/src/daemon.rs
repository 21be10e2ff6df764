//! `drover controller` and `drover agent`: one daemon in the foreground.

use std::fs;
use std::os::fd::RawFd;
use std::path::Path;

use anyhow::{Context, Result};
use drover_wire::ClusterDir;

use crate::{layout, up};

pub fn controller(dir: &ClusterDir, config: Option<&Path>, detach: bool) -> Result<()> {
    begin(detach)?;
    // `up` has done this, and holds the lock.
    if !detach {
        layout::create(dir)?;
        up::configure(dir, config)?;
        layout::link_commands(dir)?;
    }
    drover_controller::run(dir.clone())
}

pub fn agent(dir: &ClusterDir, node: &str, booted: bool, detach: bool) -> Result<()> {
    begin(detach)?;
    drover_agent::run(dir, node, booted)
}

fn begin(detach: bool) -> Result<()> {
    if detach {
        rustix::process::setsid().context("cannot leave the caller's session")?;
        // Whoever reads a pipe that was inherited would otherwise wait for as long as the daemon runs.
        let names = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
        let inherited: Vec<RawFd> = names.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
        for descriptor in inherited.into_iter().filter(|descriptor| *descriptor > 2) {
            let _ = nix::unistd::close(descriptor);
        }
    }
    // A full disk must not stop a daemon, which reporting a failed write to the same disk would do.
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).log_internal_errors(false).init();
    Ok(())
}
