//! The shared libraries that a program needs.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::common::{Error, Result};

/// Folders that every node is taken to have.
pub const USUAL_FOLDERS: &str = "/lib,/usr/lib,/lib64,/usr/lib64";

/// Those that lie outside the folders in the list `excluded`. A script or a static program has none.
pub fn needed_by(program: &Path, excluded: &str) -> Result<Vec<PathBuf>> {
    let listing = Command::new("ldd").arg(program).stdin(Stdio::null()).output();
    let listing =
        listing.map_err(|error| Error::new("Unable to list the program's libraries", format_args!("ldd: {error}")))?;
    Ok(select(&String::from_utf8_lossy(&listing.stdout), excluded))
}

fn select(listing: &str, excluded: &str) -> Vec<PathBuf> {
    let paths = listing.lines().filter_map(|line| Some(Path::new(line.split_once(" => ")?.1.rsplit_once(" (")?.0)));
    let is_excluded = |path: &Path| excluded.split(',').any(|folder| !folder.is_empty() && path.starts_with(folder));
    paths.filter(|path| !is_excluded(path)).map(Path::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn libraries_in_excluded_folders_stay_behind() {
        let listing = "\tlinux-vdso.so.1 (0x1)\n\tlibc.so.6 => /lib/libc.so.6 (0x2)\n\tlibgone.so => not found\n\
            \tlibown.so => /library/my (old)/libown.so (0x3)\n\t/lib64/ld-linux.so.2 (0x4)\n";
        for (excluded, expected) in [
            (USUAL_FOLDERS, &["/library/my (old)/libown.so"][..]),
            ("NONE", &["/lib/libc.so.6", "/library/my (old)/libown.so"]),
            ("/library,/lib", &[]),
        ] {
            assert_eq!(select(listing, excluded), expected.iter().map(PathBuf::from).collect::<Vec<_>>(), "{excluded}");
        }
    }
}
