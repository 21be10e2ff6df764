//! Spooled scripts. A user's runs of the same text share one file, which only that user can read.

use std::collections::{HashMap, VecDeque};
use std::ffi::OsStr;
use std::fs::{self, Metadata, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::folders;

/// Scripts look for this name in `$0`.
const FILE_NAME: &str = "slurm_script";
/// Anyone may pass through, and nobody may list or change.
const FOLDER_MODE: u32 = 0o711;
const FILE_MODE: u32 = 0o500;
/// How many scripts are kept for runs that may follow.
const MAX_UNUSED: usize = 32;

/// An owner's uid, and the hash of a text.
type Content = (u32, blake3::Hash);
/// A file's size, mode and time of change.
type Stamp = (u64, u32, i64, i64);

#[derive(Default)]
struct Script {
    runs: usize,
    content: Option<Content>,
}

pub struct Scripts {
    folder: PathBuf,
    next_id: u64,
    scripts: HashMap<u64, Script>,
    by_content: HashMap<Content, (u64, Stamp)>,
    /// Those without a run, oldest first.
    unused: VecDeque<(u64, Instant)>,
}

impl Scripts {
    pub fn open(folder: PathBuf) -> io::Result<Self> {
        folders::make(&folder, FOLDER_MODE)?;
        let next_id = folders::numbered(&folder, "", "")?.into_iter().max().map_or(0, |id| id.wrapping_add(1));
        Ok(Self { folder, next_id, scripts: HashMap::new(), by_content: HashMap::new(), unused: VecDeque::new() })
    }

    pub fn path(&self, id: u64) -> PathBuf {
        self.folder_of(id).join(FILE_NAME)
    }

    fn folder_of(&self, id: u64) -> PathBuf {
        self.folder.join(id.to_string())
    }

    /// Keeps the script at `path`, which an earlier agent spooled, until it is released.
    pub fn adopt(&mut self, path: &[u8]) -> Option<u64> {
        let id = Path::new(OsStr::from_bytes(path)).parent()?.file_name()?.to_str()?.parse().ok()?;
        self.scripts.entry(id).or_default().runs += 1;
        Some(id)
    }

    pub fn remove_unadopted(&mut self) -> io::Result<()> {
        for id in folders::numbered(&self.folder, "", "")? {
            if !self.scripts.contains_key(&id) {
                self.remove(id);
            }
        }
        Ok(())
    }

    /// A script with this text for this user, which stays until it is released.
    pub fn acquire(&mut self, uid: u32, gid: u32, text: &[u8]) -> io::Result<u64> {
        let content = (uid, blake3::hash(text));
        // Its owner may have edited it, or a cleaner removed it.
        let is_intact = |(id, made): &(u64, Stamp)| fs::metadata(self.path(*id)).is_ok_and(|now| stamp(&now) == *made);
        let id = match self.by_content.get(&content).copied().filter(is_intact) {
            Some((id, _)) => id,
            None => {
                let id = self.next_id;
                self.next_id = id.wrapping_add(1);
                let made = self.write(id, uid, gid, text).inspect_err(|_| self.remove(id))?;
                self.by_content.insert(content, (id, made));
                id
            }
        };
        self.unused.retain(|&(unused, _)| unused != id);
        self.scripts.entry(id).or_insert(Script { runs: 0, content: Some(content) }).runs += 1;
        Ok(id)
    }

    /// The agent forks nothing, so no process is left holding the file open for writing, which would stop `execve`.
    fn write(&self, id: u64, uid: u32, gid: u32, text: &[u8]) -> io::Result<Stamp> {
        folders::make(&self.folder_of(id), FOLDER_MODE)?;
        let mut file = OpenOptions::new().write(true).create_new(true).mode(FILE_MODE).open(self.path(id))?;
        file.write_all(text)?;
        file.set_permissions(Permissions::from_mode(FILE_MODE))?;
        if uid != drover_sys::users::own_uid() {
            fchown(&file, Some(uid), Some(gid))?;
        }
        Ok(stamp(&file.metadata()?))
    }

    pub fn release(&mut self, id: u64) {
        let Some(script) = self.scripts.get_mut(&id) else { return };
        script.runs -= 1;
        if script.runs == 0 {
            self.unused.push_back((id, Instant::now()));
            let is_over = self.unused.len() > MAX_UNUSED;
            if let Some((oldest, _)) = self.unused.pop_front_if(|_| is_over) {
                self.remove(oldest);
            }
        }
    }

    /// Removes the scripts that have had no run for `age`.
    pub fn remove_unused(&mut self, age: Duration) {
        while let Some((id, _)) = self.unused.pop_front_if(|(_, since)| since.elapsed() >= age) {
            self.remove(id);
        }
    }

    fn remove(&mut self, id: u64) {
        if let Some(content) = self.scripts.remove(&id).and_then(|script| script.content)
            && self.by_content.get(&content).is_some_and(|&(latest, _)| latest == id)
        {
            self.by_content.remove(&content);
        }
        let folder = self.folder_of(id);
        // Root's jobs can leave files beside their script.
        let _ = fs::remove_file(self.path(id))
            .and_then(|()| fs::remove_dir(&folder))
            .or_else(|_| fs::remove_dir_all(&folder));
    }
}

fn stamp(file: &Metadata) -> Stamp {
    (file.size(), file.mode(), file.ctime(), file.ctime_nsec())
}
