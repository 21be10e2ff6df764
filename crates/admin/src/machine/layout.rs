//! Making and reading a cluster's directory.

use std::ffi::OsString;
use std::fs::{self, File, OpenOptions, Permissions, TryLockError};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use drover_cli::common::Console;
use drover_cli::{COMMANDS, THIN_COMMANDS};
use drover_sys::users;
use drover_wire::ClusterDir;
use rustix::fs::Mode;

/// Makes the folders that other users must be able to enter, whatever the caller's umask is. Returns that umask.
pub fn create(dir: &ClusterDir) -> Result<Mode> {
    let callers = rustix::process::umask(Mode::WGRP | Mode::WOTH);
    let root = dir.root();
    let make = |path: &Path| {
        let refusal = |cause| anyhow!("cannot make {}: {cause}. Name another directory with --dir", path.display());
        fs::create_dir_all(path).map_err(refusal)
    };
    make(root)?;
    require_owner(dir)?;
    // A directory that already holds something keeps the mode that its owner gave it.
    if fs::read_dir(root)?.next().is_none() {
        fs::set_permissions(root, Permissions::from_mode(0o755))?;
    }
    ensure!(
        fs::metadata(root)?.mode() & 0o002 == 0,
        "anyone can write to {}, and so could take the cluster over; name a directory of its own with --dir",
        root.display()
    );
    for folder in [dir.run(), dir.bin(), dir.etc(), dir.logs()] {
        make(&folder)?;
    }
    Ok(callers)
}

pub fn require_owner(dir: &ClusterDir) -> Result<()> {
    let owner = fs::metadata(dir.root())?.uid();
    ensure!(
        owner == users::own_uid(),
        "{} belongs to {}, who alone can start or stop its daemons; name a directory of your own with --dir",
        dir.root().display(),
        users::by_uid(owner).map_or_else(|| format!("uid {owner}"), |user| user.name)
    );
    Ok(())
}

/// Keeps every other `up`, `down` and `join` out until it is dropped.
pub fn lock(dir: &ClusterDir, console: &mut Console) -> Result<File> {
    let path = dir.run().join("up.lock");
    let cannot = || format!("cannot lock {}", path.display());
    let file = OpenOptions::new().append(true).create(true).mode(0o600).open(&path).with_context(cannot)?;
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        console.note("waiting for another `drover up` or `drover down` in this directory");
    }
    file.lock().with_context(cannot)?;
    Ok(file)
}

/// Points `drover` and the Slurm names at the binary that is running.
pub fn link_commands(dir: &ClusterDir) -> Result<()> {
    let binary = std::env::current_exe().context("cannot find this program's own file")?;
    let mut names = COMMANDS.iter().map(|(name, _)| *name).chain(["drover", drover_rest::COMMAND.0]);
    let thin = thin_binary(&binary);
    names.try_for_each(|name| {
        let thin = thin.as_ref().filter(|_| THIN_COMMANDS.iter().any(|(known, _)| *known == name));
        link(thin.unwrap_or(&binary), &dir.bin().join(name))
    })
}

/// The `drover-thin` beside `binary`, if it is of the same release and has the same owner and mode.
fn thin_binary(binary: &Path) -> Option<PathBuf> {
    let thin = binary.with_file_name("drover-thin");
    let access = |path: &Path| fs::metadata(path).ok().map(|file| (file.uid(), file.mode()));
    let version = |path: &Path| Command::new(path).arg0("sbatch").arg("--version").output().ok();
    (binary.ends_with("drover") && access(&thin) == access(binary) && version(&thin)? == version(binary)?)
        .then_some(thin)
}

/// Replaces a link in one step, so that nobody finds it missing.
pub fn link(target: &Path, at: &Path) -> Result<()> {
    if at == target || fs::read_link(at).is_ok_and(|present| present == target) {
        return Ok(());
    }
    let draft = at.with_extension(format!("{}.new", std::process::id()));
    symlink(target, &draft)
        .and_then(|()| fs::rename(&draft, at))
        .with_context(|| format!("cannot link {}", at.display()))
}

/// The `slurm.conf` in use, once there is one.
pub fn config_file(dir: &ClusterDir) -> Option<PathBuf> {
    fs::read_link(dir.config_link()).ok().map(|target| dir.root().join(target))
}

/// Where `up` writes a private cluster's `slurm.conf`, and where a machine that has joined gets its copy.
pub fn own_config_file(dir: &ClusterDir) -> PathBuf {
    dir.etc().join("slurm.conf")
}

/// The nodes as which this machine has joined a controller elsewhere.
pub fn joined_nodes(dir: &ClusterDir) -> Vec<String> {
    if dir.authority().exists() {
        return Vec::new();
    }
    let mut nodes = names_in(&dir.nodes());
    nodes.retain(|name| dir.node(name).join("cert.pem").exists());
    nodes
}

pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.map(|entry| entry.file_name()).flat_map(OsString::into_string).collect();
    names.sort_by(|a, b| drover_hostlist::compare(a, b));
    names
}
