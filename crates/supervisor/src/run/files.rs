//! Work on a step's files. Each function but the first runs in a process of its own, as the step's user.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File, FileTimes, OpenOptions, Permissions};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use drover_wire::channel::CHUNK_BYTES;
use drover_wire::stream::{Broadcast, TargetKind, Task};
use rustix::io::Errno;

/// The output files that several tasks have. They are emptied beforehand, or one task could erase another's lines.
pub fn shared(tasks: &[Task]) -> BTreeSet<Vec<u8>> {
    let (mut seen, mut shared) = (BTreeSet::new(), BTreeSet::new());
    for task in tasks {
        let files = [&task.stdout, &task.stderr].into_iter().flatten().filter(|to| to.kind() == TargetKind::File);
        let own: BTreeSet<&Vec<u8>> = files.map(|target| &target.path).collect();
        shared.extend(own.into_iter().filter(|&path| !seen.insert(path)).cloned());
    }
    shared
}

/// A file that cannot be opened is left for the tasks to report.
pub fn empty(paths: &BTreeSet<Vec<u8>>) {
    for path in paths.iter().map(|path| Path::new(OsStr::from_bytes(path))).filter(|path| path.is_file()) {
        let _ = OpenOptions::new().write(true).truncate(true).open(path);
    }
}

/// Copies `source` with `label` before each line. Each write is of whole lines, unless one is longer than a chunk.
pub fn label_lines(label: &[u8], source: impl Read, mut sink: impl Write) -> io::Result<()> {
    let mut source = BufReader::with_capacity(CHUNK_BYTES, source);
    let (mut lines, mut is_mid_line) = (Vec::new(), false);
    while !source.fill_buf()?.is_empty() {
        if !is_mid_line {
            lines.extend_from_slice(label);
        }
        source.by_ref().take(CHUNK_BYTES as u64).read_until(b'\n', &mut lines)?;
        is_mid_line = !lines.ends_with(b"\n");
        if !source.buffer().contains(&b'\n') {
            sink.write_all(&std::mem::take(&mut lines))?;
        }
    }
    sink.write_all(if is_mid_line { b"\n" } else { b"" })
}

/// Makes the file that `broadcast` describes out of `source`, whole or not at all.
pub fn receive(broadcast: &Broadcast, source: impl Read) -> io::Result<()> {
    let path = Path::new(OsStr::from_bytes(&broadcast.path));
    let folder = path.parent().ok_or(Errno::ISDIR)?;
    if broadcast.make_folder {
        fs::create_dir_all(folder)?;
    }
    match fs::metadata(path) {
        Ok(old) if old.is_dir() => return Err(Errno::ISDIR.into()),
        Ok(old) if !old.is_file() => return Err(io::Error::other("It is not an ordinary file")),
        Ok(_) if !broadcast.force => return Err(Errno::EXIST.into()),
        _ => {}
    }
    // Several nodes may share the folder.
    let draft = folder.join(format!(".sbcast.{}.{}", drover_sys::hostname(), std::process::id()));
    let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&draft)?;
    fill(file, broadcast, source).and_then(|()| fs::rename(&draft, path)).inspect_err(|_| drop(fs::remove_file(&draft)))
}

fn fill(mut file: File, broadcast: &Broadcast, source: impl Read) -> io::Result<()> {
    let (size, expected) = (io::copy(&mut BufReader::with_capacity(CHUNK_BYTES, source), &mut file)?, broadcast.size);
    if size != expected {
        return Err(io::Error::other(format!("{size} bytes came in place of {expected}")));
    }
    file.set_permissions(Permissions::from_mode(broadcast.mode & 0o777))?;
    let time = |seconds: Option<i64>| UNIX_EPOCH.checked_add(Duration::from_secs(seconds?.try_into().ok()?));
    let times = time(broadcast.modified_time).into_iter().fold(FileTimes::new(), FileTimes::set_modified);
    file.set_times(time(broadcast.accessed_time).into_iter().fold(times, FileTimes::set_accessed))?;
    // A file server may report a full disk only now.
    file.sync_data()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_gets_one_label() {
        let long = "x".repeat(3 * CHUNK_BYTES);
        for (text, expected) in [("", ""), ("a\n\nb", "7: a\n7: \n7: b\n"), (&long, &format!("7: {long}\n"))] {
            let mut labelled = Vec::new();
            label_lines(b"7: ", text.as_bytes(), &mut labelled).unwrap();
            assert_eq!(labelled, expected.as_bytes());
        }
    }
}
