//! `drover backup` and `drover restore`. A backup is a folder: the store as one SQLite file, the authority, and a manifest.

mod folder;
mod restore;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use drover_cli::common::{Console, Progress};
use drover_client::Client;
use drover_config::Config;
use drover_store::{Cause, Existing, Location};
use drover_wire::ClusterDir;
use drover_wire::command::{Empty, request};
use serde_json::{Value, json};

use crate::machine::layout;
use crate::requests;
use folder::Manifest;
pub use folder::{Scratch, default_place};
pub use restore::{Restoration, migrated_copy, restore};

pub fn backup(dir: &ClusterDir, to: Option<&Path>, console: &mut Console) -> Result<Value> {
    let config = site(dir)?;
    let _lock = layout::lock(dir, console)?;
    let to = to.map_or_else(|| default_place(dir, "backup"), |to| Ok(std::path::absolute(to)?))?;
    take(dir, &config, &to)?;
    writeln!(console, "Backed up the cluster {} to {}", config.cluster_name, to.display());
    Ok(json!({ "cluster": config.cluster_name, "backup": to.display().to_string() }))
}

/// The configuration of a directory that holds a controller's state.
pub fn site(dir: &ClusterDir) -> Result<Config> {
    let file = layout::config_file(dir).filter(|_| dir.authority().is_dir()).with_context(|| {
        format!(
            "{} is not a controller's directory; do this on the controller's machine, or give --dir",
            dir.root().display()
        )
    })?;
    layout::require_owner(dir)?;
    Ok(Config::load(&file)?)
}

/// The folder appears whole and on disk, or not at all. The caller holds the directory's lock.
pub fn take(dir: &ClusterDir, config: &Config, to: &Path) -> Result<()> {
    ensure!(
        to.symlink_metadata().is_err(),
        "{} exists; name a new folder, since no backup is overwritten",
        to.display()
    );
    let draft = Scratch::beside(to)?;
    let file = Location::new(&dir.state(), config).file();
    // With its log, which may hold most of a young store.
    let progress = Progress::bytes("copying the store", file.and_then(|file| file.parent().map(folder::size)));
    progress.during(|| folder::size(draft.path()), || copy_store(dir, config, draft.path()))?;
    folder::copy_tree(&dir.authority(), &draft.path().join(folder::AUTHORITY))?;
    Manifest::new(&config.cluster_name).write(draft.path())?;
    draft.keep_as(to)
}

fn copy_store(dir: &ClusterDir, config: &Config, to: &Path) -> Result<()> {
    match drover_store::copy(&Location::new(&dir.state(), config), &Location::from(to), Existing::Refuse) {
        Ok(_) => Ok(()),
        // On a network file system the controller locks every other process out.
        Err(error) if matches!(error.cause, Cause::Taken) => {
            let made = requests::lines(&Client::at(dir.clone()), request::Body::Snapshot(Empty {}));
            let made =
                made.context("only the controller can open its store, and it has not copied it; stop it first")?;
            let made = PathBuf::from(made.first().context("the controller named no copy")?);
            let copied = folder::copy_tree(&made, to);
            drop(fs::remove_dir_all(made));
            copied
        }
        Err(error) => Err(error.into()),
    }
}
