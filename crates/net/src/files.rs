//! Small private files, written whole or not at all.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustls::pki_types::pem::PemObject;

use crate::NetError;

pub fn failed(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> NetError {
    move |cause| NetError::File { action, path: path.to_owned(), cause }
}

pub fn damaged<E: ToString>(path: &Path) -> impl FnOnce(E) -> NetError {
    move |cause| NetError::Damaged { path: path.to_owned(), cause: cause.to_string() }
}

pub fn read_text(path: &Path) -> Result<String, NetError> {
    fs::read_to_string(path).map_err(failed("read", path))
}

pub fn read_pem<T: PemObject>(path: &Path) -> Result<T, NetError> {
    T::from_pem_slice(read_text(path)?.as_bytes()).map_err(damaged(path))
}

pub fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>, NetError> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some).map_err(failed("read", path)),
    }
}

/// Makes a folder that only its owner can enter. Missing parents get the usual mode.
pub fn make_private_folder(path: &Path) -> Result<(), NetError> {
    let parents = path.parent().map_or(Ok(()), fs::create_dir_all);
    parents.and_then(|()| DirBuilder::new().recursive(true).mode(0o700).create(path)).map_err(failed("make", path))
}

/// A name beside `path` that no other process uses and that no node can have.
pub fn draft_of(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().display();
    path.with_file_name(format!(".{name}.{}", std::process::id()))
}

/// Replaces the file durably, with mode 0600.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<(), NetError> {
    let draft = draft_of(path);
    let attempt = || {
        let mut file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
        file.write_all(content.as_ref())?;
        file.sync_all()?;
        rename(&draft, path)
    };
    attempt().inspect_err(|_| drop(fs::remove_file(&draft))).map_err(failed("write", path))
}

pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)?;
    to.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
}
