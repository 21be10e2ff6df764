//! Copying files and folders, with their modes and times. What an earlier try has finished is passed over.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use drover_model::text::capacity;
use drover_model::{BufferCopy, BufferStep, CopyKind, CopyProgress, PersistentBuffer, split_buffer_path};
use drover_wire::buffers::Stage;
use rustix::fs::OFlags;

const CHUNK_BYTES: u64 = 8 << 20;
const REPORT_PERIOD: Duration = Duration::from_millis(500);
const MAX_LIST_BYTES: u64 = 64 << 20;
/// A terminal could keep a copy waiting for ever, and so hold up the copies of other jobs.
const AT_ONCE: i32 = OFlags::NONBLOCK.union(OFlags::NOCTTY).bits().cast_signed();

struct Route {
    source: PathBuf,
    destination: PathBuf,
    found: Metadata,
}

struct Copier<F> {
    progress: CopyProgress,
    report: F,
    reported: Instant,
    /// The buffer is removed after a stage-out, so each copy must have reached the disk.
    syncs: bool,
}

/// A stage-out saves all that it can before it reports its first failure.
pub fn all(stage: &Stage, mut report: impl FnMut(CopyProgress)) -> anyhow::Result<()> {
    let is_outward = stage.step() == BufferStep::DataOut;
    let mut progress = CopyProgress { job: stage.job, serial: stage.serial, ..CopyProgress::default() };
    let (mut routes, mut failure, mut own_bytes) = (Vec::new(), None, 0_u64);
    let mut note = |result: anyhow::Result<()>| match result {
        Err(error) if is_outward => {
            failure.get_or_insert(error);
            Ok(())
        }
        result => result,
    };
    stage.copies.iter().try_for_each(|copy| note(plan(stage, copy, &mut routes)))?;
    for route in &routes {
        let (bytes, files) = measure(&route.source, &route.found, &route.destination);
        (progress.total_bytes, progress.total_files) =
            (progress.total_bytes.saturating_add(bytes), progress.total_files + files);
        if !stage.path.is_empty() && route.destination.starts_with(&stage.path) {
            own_bytes = own_bytes.saturating_add(bytes);
        }
    }
    if !is_outward && own_bytes > stage.capacity {
        let (needed, given) = (capacity::approximate(own_bytes), capacity::format(stage.capacity));
        bail!("the data takes {needed}, and the buffer has {given}; ask for more with capacity=");
    }
    stage.persistent.iter().filter(|_| !is_outward).try_for_each(|buffer| check_room(buffer, &routes))?;
    report(progress);
    let mut copier = Copier { progress, report, reported: Instant::now(), syncs: is_outward };
    routes.iter().try_for_each(|route| note(copier.follow(route)))?;
    failure.map_or(Ok(()), Err)
}

fn plan(stage: &Stage, copy: &BufferCopy, routes: &mut Vec<Route>) -> anyhow::Result<()> {
    let source = resolve(stage, &copy.source)?;
    let found = match fs::metadata(&source) {
        Err(error) if error.kind() == ErrorKind::NotFound && stage.may_lack_sources => return Ok(()),
        found => found.with_context(|| cannot("read", &source))?,
    };
    let is_folder = copy.kind() == CopyKind::Directory || (copy.kind() == CopyKind::Any && found.is_dir());
    ensure!(found.is_dir() || !is_folder, "{} is not a directory; write type=file", source.display());
    ensure!(found.is_file() || is_folder, "{} is not a file; for a directory write type=directory", source.display());
    if copy.kind() == CopyKind::List {
        ensure!(found.len() <= MAX_LIST_BYTES, "the list {} has more than {MAX_LIST_BYTES} bytes", source.display());
        let list = fs::read_to_string(&source).with_context(|| cannot("read", &source))?;
        for (number, line) in (1..).zip(list.lines().map(str::trim)).filter(|(_, line)| !line.is_empty()) {
            let pair = line.split_once(char::is_whitespace);
            let (from, to) =
                pair.with_context(|| format!("line {number} of {} has no destination", source.display()))?;
            let entry = BufferCopy { source: from.to_owned(), destination: to.trim().to_owned(), ..Default::default() };
            plan(stage, &entry, routes)?;
        }
        return Ok(());
    }
    let mut destination = resolve(stage, &copy.destination)?;
    if !is_folder && (copy.destination.ends_with('/') || destination.is_dir()) {
        destination.extend(source.file_name());
    }
    routes.push(Route { source, destination, found });
    Ok(())
}

/// A path that is not absolute begins in the job's working directory.
fn resolve(stage: &Stage, path: &str) -> anyhow::Result<PathBuf> {
    let Some((name, rest)) = split_buffer_path(path) else { return Ok(Path::new(&stage.work_dir).join(path)) };
    let folder = stage.variables.iter().find_map(|entry| entry.strip_prefix(name)?.strip_prefix('='));
    Ok(Path::new(folder.with_context(|| format!("${name} names none of the job's buffers"))?)
        .join(rest.trim_start_matches('/')))
}

/// A persistent buffer holds data already, and a copy may replace some of that.
fn check_room(buffer: &PersistentBuffer, routes: &[Route]) -> anyhow::Result<()> {
    let folder = Path::new(&buffer.path);
    let (mut added, mut replaced) = (0_u64, 0_u64);
    for Route { source, destination, found } in routes.iter().filter(|it| it.destination.starts_with(folder)) {
        added = added.saturating_add(measure(source, found, destination).0);
        replaced = replaced.saturating_add(measure_replaced(source, found, destination));
    }
    if added <= replaced {
        return Ok(());
    }
    let present = fs::metadata(folder).map_or(0, |found| measure(folder, &found, folder).0);
    let needed = present.saturating_add(added - replaced);
    ensure!(
        needed <= buffer.bytes,
        "the persistent buffer {} would hold {}, and has {}; remove data from it, or create a larger one",
        buffer.name,
        capacity::approximate(needed),
        capacity::format(buffer.bytes)
    );
    Ok(())
}

/// The bytes of the files that a copy would write over.
fn measure_replaced(source: &Path, found: &Metadata, destination: &Path) -> u64 {
    match fs::symlink_metadata(destination) {
        Ok(present) if present.is_file() && found.is_file() => present.len(),
        Ok(present) if present.is_dir() && found.is_dir() => {
            let entries = fs::read_dir(source).into_iter().flatten().flatten();
            let sizes = entries.filter_map(|entry| {
                Some(measure_replaced(&entry.path(), &entry.metadata().ok()?, &destination.join(entry.file_name())))
            });
            sizes.fold(0, u64::saturating_add)
        }
        _ => 0,
    }
}

/// Its bytes and files, as far as it can be read. Copying says what cannot.
fn measure(path: &Path, found: &Metadata, destination: &Path) -> (u64, u64) {
    if !found.is_dir() {
        return if found.is_file() { (found.len(), 1) } else { (0, 0) };
    }
    let entries = fs::read_dir(path).into_iter().flatten().flatten().filter(|entry| entry.path() != destination);
    let sizes = entries.filter_map(|entry| Some(measure(&entry.path(), &entry.metadata().ok()?, destination)));
    sizes.fold((0, 0), |sum, size| (sum.0.saturating_add(size.0), sum.1 + size.1))
}

impl<F: FnMut(CopyProgress)> Copier<F> {
    fn follow(&mut self, Route { source, destination, found }: &Route) -> anyhow::Result<()> {
        let parent = destination.parent().unwrap_or(destination);
        fs::create_dir_all(parent).with_context(|| cannot("make", parent))?;
        self.copy(source, found, destination, None)?;
        self.sync_folder(parent)
    }

    /// `top` is the folder that the whole copy goes to, which must not be copied into itself.
    fn copy(&mut self, source: &Path, found: &Metadata, to: &Path, top: Option<(u64, u64)>) -> anyhow::Result<()> {
        if found.is_file() {
            return self.copy_file(source, found, to);
        }
        if found.is_symlink() {
            let target = fs::read_link(source).with_context(|| cannot("read", source))?;
            if fs::read_link(to).is_ok_and(|present| present == target) {
                return Ok(());
            }
            drop(fs::remove_file(to));
            return symlink(target, to).with_context(|| cannot("write", to));
        }
        // Sockets, pipes and devices hold no data.
        if !found.is_dir() || top == Some((found.dev(), found.ino())) {
            return Ok(());
        }
        let is_new = !to.is_dir();
        if is_new {
            fs::create_dir(to).and_then(|()| set_mode(to, found.mode() | 0o700)).with_context(|| cannot("make", to))?;
        }
        let top = top.or_else(|| fs::metadata(to).ok().map(|made| (made.dev(), made.ino())));
        for entry in fs::read_dir(source).with_context(|| cannot("read", source))? {
            let entry = entry.with_context(|| cannot("read", source))?;
            let found = entry.metadata().with_context(|| cannot("read", &entry.path()))?;
            self.copy(&entry.path(), &found, &to.join(entry.file_name()), top)?;
        }
        self.sync_folder(to)?;
        if is_new { set_mode(to, found.mode()).with_context(|| cannot("write", to)) } else { Ok(()) }
    }

    fn copy_file(&mut self, source: &Path, found: &Metadata, destination: &Path) -> anyhow::Result<()> {
        let stamp = |file: &Metadata| (file.len(), file.modified().ok());
        // A program can put the time of modification back, but not that of the last change.
        let changed = |file: &Metadata| (file.ctime(), file.ctime_nsec());
        let is_copy = |present: Metadata| stamp(&present) == stamp(found) && changed(&present) >= changed(found);
        let present = fs::metadata(destination).ok();
        let kind = present.as_ref().map(Metadata::file_type);
        let is_pipe = kind.is_some_and(|kind| kind.is_fifo() || kind.is_socket());
        ensure!(!is_pipe, "{} is a pipe or a socket; name a file", destination.display());
        if present.is_some_and(is_copy) {
            self.count(found.len(), 1);
            return Ok(());
        }
        let input = File::open(source).with_context(|| cannot("read", source))?;
        let mut options = File::options();
        let is_device = kind.is_some_and(|kind| kind.is_char_device() || kind.is_block_device());
        options.write(true).create(true).truncate(true).mode(0o600).custom_flags(if is_device { AT_ONCE } else { 0 });
        // An earlier run may have left a read-only copy.
        let replace = |error| match !is_device && fs::remove_file(destination).is_ok() {
            true => options.open(destination),
            false => Err(error),
        };
        let mut output = options.open(destination).or_else(replace).with_context(|| cannot("write", destination))?;
        let failed = || format!("cannot copy {} to {}", source.display(), destination.display());
        while let bytes @ 1.. = io::copy(&mut (&input).take(CHUNK_BYTES), &mut output).with_context(failed)? {
            self.count(bytes, 0);
        }
        if !is_device {
            if self.syncs {
                output.sync_data().with_context(failed)?;
            }
            // The time marks the copy as whole. Neither can be set on another user's file, which has the data all the same.
            drop(output.set_permissions(Permissions::from_mode(found.mode() & 0o777)));
            drop(found.modified().and_then(|time| output.set_modified(time)));
        }
        self.count(0, 1);
        Ok(())
    }

    /// A folder may be open for writing and not for reading, and some file systems cannot sync one.
    fn sync_folder(&self, folder: &Path) -> anyhow::Result<()> {
        match self.syncs.then(|| File::open(folder).ok()).flatten().map(|opened| opened.sync_all()) {
            Some(Err(error)) if error.kind() != ErrorKind::InvalidInput => Err(error).context(cannot("write", folder)),
            _ => Ok(()),
        }
    }

    fn count(&mut self, bytes: u64, files: u64) {
        (self.progress.bytes, self.progress.files) =
            (self.progress.bytes.saturating_add(bytes), self.progress.files + files);
        if self.reported.elapsed() >= REPORT_PERIOD {
            (self.report)(self.progress);
            self.reported = Instant::now();
        }
    }
}

fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode & 0o777))
}

fn cannot(verb: &str, path: &Path) -> String {
    format!("cannot {verb} {}", path.display())
}
