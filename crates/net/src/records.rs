//! Where the authority keeps what changes: its roll of members, and its invitations.

use std::fs;
use std::path::PathBuf;

use crate::{NetError, files};

/// Small records with names such as `members/n1`. Calls block, and a change is durable when it returns.
pub trait Records: Send + Sync {
    fn get(&self, name: &str) -> Result<Option<Vec<u8>>, NetError>;
    fn put(&self, name: &str, content: &[u8]) -> Result<(), NetError>;
    fn remove(&self, name: &str) -> Result<(), NetError>;
    /// The whole names of those that begin with `prefix`.
    fn list(&self, prefix: &str) -> Result<Vec<String>, NetError>;

    fn all(&self) -> Result<Vec<(String, Vec<u8>)>, NetError> {
        let with_content = |name: String| Ok(self.get(&name)?.map(|content| (name, content)));
        self.list("")?.into_iter().filter_map(|name| with_content(name).transpose()).collect()
    }
}

/// Each record is a file in this folder, or in a folder within it.
pub struct Files(pub PathBuf);

impl Files {
    fn path(&self, name: &str) -> Result<PathBuf, NetError> {
        name.split('/').try_for_each(crate::role::check_name).map(|()| self.0.join(name))
    }
}

impl Records for Files {
    fn get(&self, name: &str) -> Result<Option<Vec<u8>>, NetError> {
        files::read_if_present(&self.path(name)?)
    }

    fn put(&self, name: &str, content: &[u8]) -> Result<(), NetError> {
        let path = self.path(name)?;
        path.parent().map_or(Ok(()), files::make_private_folder)?;
        files::write(&path, content)
    }

    fn remove(&self, name: &str) -> Result<(), NetError> {
        let path = self.path(name)?;
        let sync = |()| path.parent().map_or(Ok(()), |folder| fs::File::open(folder)?.sync_all());
        match fs::remove_file(&path).and_then(sync) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
            result => result.map_err(files::failed("remove", &path)),
        }
    }

    fn list(&self, prefix: &str) -> Result<Vec<String>, NetError> {
        let (mut names, mut folders) = (Vec::new(), vec![String::new()]);
        while let Some(folder) = folders.pop() {
            let path = self.0.join(&folder);
            for entry in fs::read_dir(&path).map_err(files::failed("read", &path))?.flatten() {
                // A draft begins with a dot.
                let Some(name) = entry.file_name().into_string().ok().filter(|name| !name.starts_with('.')) else {
                    continue;
                };
                if entry.path().is_dir() {
                    folders.push(format!("{folder}{name}/"))
                } else {
                    names.push(format!("{folder}{name}"))
                }
            }
        }
        names.retain(|name| name.starts_with(prefix));
        names.sort();
        Ok(names)
    }
}
