//! The copy of the configuration that jobs and their tools read on a machine without the controller.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use anyhow::{Context, ensure};
use drover_model::CommandFilters;
use drover_wire::ClusterDir;
use drover_wire::agent::ConfigFile;

use crate::folders;

const MAIN_FILE: &str = "slurm.conf";

/// Writes `files` to `etc/`, unless this is the controller's machine, where the originals are.
pub fn install(dir: &ClusterDir, files: &[ConfigFile]) -> anyhow::Result<()> {
    if files.is_empty() || dir.authority().exists() {
        return Ok(());
    }
    folders::make_open(&dir.etc())?;
    // Several agents may share the directory.
    let draft = dir.etc().join(format!(".draft.{}", std::process::id()));
    for file in files {
        ensure!(Path::new(&file.name).file_name() == Some(file.name.as_ref()), "{:?} is no file name", file.name);
        let path = dir.etc().join(&file.name);
        if fs::read(&path).ok().as_ref() != Some(&file.content) {
            fs::write(&draft, &file.content)
                .and_then(|()| fs::set_permissions(&draft, Permissions::from_mode(0o644)))
                .and_then(|()| fs::rename(&draft, &path))
                .inspect_err(|_| drop(fs::remove_file(&draft)))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    if !files.iter().any(|file| file.name == CommandFilters::FILE) {
        drop(fs::remove_file(dir.etc().join(CommandFilters::FILE)));
    }
    let main = dir.etc().join(MAIN_FILE);
    if dir.config_file() != main {
        let link = dir.config_link();
        let made = symlink(&main, &draft).and_then(|()| fs::rename(&draft, &link));
        made.with_context(|| format!("cannot make the link {}", link.display()))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(name: &str, content: &str) -> [ConfigFile; 1] {
        [ConfigFile { name: name.to_owned(), content: content.into() }]
    }

    #[test]
    fn the_link_leads_to_the_latest_copy() {
        let root = tempfile::tempdir().unwrap();
        let dir = ClusterDir::new(root.path());
        for content in ["first", "second"] {
            install(&dir, &file(MAIN_FILE, content)).unwrap();
            assert_eq!(fs::read_to_string(dir.config_link()).unwrap(), content);
        }
    }

    #[test]
    fn nothing_is_written_outside_etc_or_on_the_controllers_machine() {
        let root = tempfile::tempdir().unwrap();
        let dir = ClusterDir::new(root.path());
        for name in ["../escaped", "a/b", "..", ""] {
            assert!(install(&dir, &file(name, "")).is_err(), "{name}");
        }
        fs::create_dir(dir.authority()).unwrap();
        install(&dir, &file(MAIN_FILE, "")).unwrap();
        assert_eq!(fs::read_dir(dir.etc()).unwrap().count(), 0);
    }
}
