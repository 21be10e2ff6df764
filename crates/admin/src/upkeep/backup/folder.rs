//! A backup's files. They hold users' scripts and the cluster's key, so only their owner can read them.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use drover_model::{RELEASE, Timestamp};
use drover_wire::ClusterDir;
use serde_json::{Value, json};

pub const AUTHORITY: &str = "authority";
const MANIFEST: &str = "manifest.json";

pub struct Manifest {
    pub cluster: String,
    pub time: Timestamp,
}

impl Manifest {
    pub fn new(cluster: &str) -> Self {
        Self { cluster: cluster.to_owned(), time: drover_sys::clock::now() }
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let text = format!("{:#}\n", json!({"cluster": self.cluster, "time": self.time, "taken_by": RELEASE}));
        let path = folder.join(MANIFEST);
        let written = fs::write(&path, text).and_then(|()| File::open(&path)?.sync_all());
        written.with_context(|| format!("cannot write {}", path.display()))
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            let value: Value = serde_json::from_slice(&fs::read(folder.join(MANIFEST))?)?;
            let found = value["cluster"].as_str().zip(value["time"].as_i64());
            let (cluster, time) = found.context("it lacks the cluster or the time")?;
            Ok(Self { cluster: cluster.to_owned(), time })
        };
        read().with_context(|| {
            format!("{} is not a folder that `drover backup` made: cannot read {MANIFEST}", folder.display())
        })
    }
}

/// A name in `DIR/backups` that nothing has yet.
pub fn default_place(dir: &ClusterDir, occasion: &str) -> Result<PathBuf> {
    let backups = dir.root().join("backups");
    make_private(&backups).with_context(|| format!("cannot make {}", backups.display()))?;
    let name = format!("{}-{occasion}", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ"));
    let others = (2..).map(|number| format!("{name}-{number}"));
    let mut places = [name.clone()].into_iter().chain(others).map(|name| backups.join(name));
    Ok(places.find(|place| !place.exists()).expect("the names never run out"))
}

/// A folder that is removed unless it is kept.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn beside(place: &Path) -> Result<Self> {
        let name = place.file_name().with_context(|| format!("{} cannot name a new folder", place.display()))?;
        let path = place.with_file_name(format!(".{}.{}.partial", name.display(), std::process::id()));
        let made = DirBuilder::new().mode(0o700).create(&path);
        made.with_context(|| format!("cannot make a folder beside {}", place.display()))?;
        Ok(Self(path))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn keep_as(self, place: &Path) -> Result<()> {
        let keep = || {
            File::open(&self.0)?.sync_all()?;
            fs::rename(&self.0, place)?;
            place.parent().map_or(Ok(()), |parent| File::open(parent)?.sync_all())
        };
        keep().with_context(|| format!("cannot write {}", place.display()))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        drop(fs::remove_dir_all(&self.0));
    }
}

/// Of its largest file, which is the store or the store's log.
pub fn size(folder: &Path) -> u64 {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    files.filter_map(|file| Some(file.metadata().ok()?.len())).max().unwrap_or(0)
}

pub fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    copy_entries(from, to).with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
}

fn copy_entries(from: &Path, to: &Path) -> io::Result<()> {
    let entries = fs::read_dir(from)?;
    make_private(to)?;
    for entry in entries {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            copy_entries(&entry.path(), &target)?;
            continue;
        }
        match fs::copy(entry.path(), &target) {
            // An invitation has just been spent.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            copied => copied.and_then(|_| File::open(&target)?.sync_all())?,
        }
    }
    File::open(to)?.sync_all()
}

fn make_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}
