//! Making and removing a buffer's folder. No link that a user could have made is followed on the way to it.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::thread;

use anyhow::{Context, anyhow, bail, ensure};
use drover_model::Identity;
use drover_sys::users::own_uid;
use rustix::fs::{AtFlags, CWD, FileType, Gid, Mode, OFlags, Uid};
use rustix::fs::{fchmod, fchown, fstat, mkdirat, openat, readlinkat, statat, unlinkat};
use rustix::io::Errno;

const MAX_LINKS: u32 = 16;
const UNFOLLOWED: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC);

pub fn make(path: &Path, owner: &Identity) -> anyhow::Result<()> {
    let (pool, name) = open_pool(path)?;
    let make = || {
        match mkdirat(&pool, name, Mode::RWXU) {
            Ok(()) | Err(Errno::EXIST) => {}
            Err(error) => bail!(error),
        }
        let folder = openat(&pool, name, UNFOLLOWED | OFlags::DIRECTORY, Mode::empty())?;
        let present = fstat(&folder)?.st_uid;
        ensure!(present == owner.uid || is_trusted(present), "user {present} has a folder of that name");
        if own_uid() == 0 {
            fchown(&folder, Some(Uid::from_raw(owner.uid)), Some(Gid::from_raw(owner.gid)))?;
        }
        Ok(fchmod(&folder, Mode::RWXU)?)
    };
    make().with_context(|| format!("cannot make {}", path.display()))
}

/// Its content is removed by its user, on a thread that `become_user` changes for good.
pub fn remove(path: &Path, become_user: impl FnOnce() -> anyhow::Result<()> + Send) -> anyhow::Result<()> {
    let (pool, name) = open_pool(path)?;
    let failed = || format!("cannot remove {}", path.display());
    match statat(&pool, name, AtFlags::SYMLINK_NOFOLLOW).map(|found| FileType::from_raw_mode(found.st_mode)) {
        Ok(FileType::Directory) => {}
        Ok(_) | Err(Errno::NOENT) => return Ok(()),
        Err(error) => return Err(error).with_context(failed),
    }
    if unlinkat(&pool, name, AtFlags::REMOVEDIR).is_ok() {
        return Ok(());
    }
    let emptied = thread::scope(|scope| scope.spawn(|| become_user().and_then(|()| Ok(empty(path)?))).join());
    emptied.map_err(|_| anyhow!("its thread failed"))?.with_context(failed)?;
    unlinkat(&pool, name, AtFlags::REMOVEDIR).with_context(failed)
}

/// Also of folders that their owner has made read-only.
fn empty(folder: &Path) -> io::Result<()> {
    drop(fs::set_permissions(folder, Permissions::from_mode(0o700)));
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = entry.path();
        if !entry.file_type()?.is_dir() {
            fs::remove_file(path)?;
        } else if fs::remove_dir_all(&path).is_err() {
            empty(&path)?;
            fs::remove_dir(path)?;
        }
    }
    Ok(())
}

fn is_trusted(uid: u32) -> bool {
    uid == 0 || uid == own_uid()
}

/// The folder that holds `path`, made if it is missing, and the name in it.
fn open_pool(path: &Path) -> anyhow::Result<(OwnedFd, &OsStr)> {
    let (pool, name) = path.parent().zip(path.file_name()).filter(|_| path.is_absolute()).context("it has no path")?;
    let open = || {
        let folder = descend(openat(CWD, "/", UNFOLLOWED | OFlags::PATH, Mode::empty())?, pool, &mut 0)?;
        let found = fstat(&folder)?;
        let mode = Mode::from_raw_mode(found.st_mode);
        let is_shut = !mode.intersects(Mode::WGRP | Mode::WOTH) || mode.contains(Mode::SVTX) || own_uid() != 0;
        ensure!(is_trusted(found.st_uid), "it belongs to user {}; give it to root", found.st_uid);
        ensure!(is_shut, "users could replace each other's buffers in it; give it mode 755");
        Ok(folder)
    };
    Ok((open().with_context(|| format!("cannot use the pool {}", pool.display()))?, name))
}

fn descend(mut folder: OwnedFd, path: &Path, links: &mut u32) -> anyhow::Result<OwnedFd> {
    for part in path {
        let open = || openat(&folder, part, UNFOLLOWED | OFlags::PATH, Mode::empty());
        let next = match open() {
            Err(Errno::NOENT) => {
                rustix::process::umask(Mode::empty());
                let made = mkdirat(&folder, part, Mode::from_raw_mode(0o755));
                made.or_else(|error| if error == Errno::EXIST { Ok(()) } else { Err(error) }).and_then(|()| open())?
            }
            opened => opened?,
        };
        let found = fstat(&next)?;
        folder = if FileType::from_raw_mode(found.st_mode) == FileType::Symlink {
            *links += 1;
            ensure!(is_trusted(found.st_uid), "{} is a link that user {} made", part.display(), found.st_uid);
            ensure!(*links <= MAX_LINKS, Errno::LOOP);
            descend(folder, Path::new(OsStr::from_bytes(readlinkat(&next, "", Vec::new())?.as_bytes())), links)?
        } else {
            next
        };
    }
    Ok(folder)
}
