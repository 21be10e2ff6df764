//! The files through which a back end learns of a job, and answers with its variables.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{PermissionsExt, lchown};
use std::path::{Path, PathBuf};

use drover_control::script_for_back_end;
use drover_model::Job;
use drover_wire::ClusterDir;

use super::Call;

/// More than `control` takes, so that it can say so.
const MAX_VARIABLES_BYTES: u64 = 1 << 20;

/// A folder that only SlurmUser can enter.
pub struct Files(PathBuf);

impl Files {
    pub fn write(dir: &ClusterDir, name: &str, call: &Call, job: &Job, script: &[u8]) -> io::Result<Self> {
        let files = Self(std::path::absolute(dir.buffers())?.join(name));
        let written = files.fill(call, job, script);
        written.map_err(|error| io::Error::other(format!("cannot write in {}: {error}", files.0.display())))?;
        Ok(files)
    }

    fn fill(&self, call: &Call, job: &Job, script: &[u8]) -> io::Result<()> {
        let hand_over = |path: &Path| call.user.as_ref().map_or(Ok(()), |it| lchown(path, Some(it.uid), Some(it.gid)));
        fs::create_dir_all(&self.0)?;
        self.0.parent().map_or(Ok(()), |all| fs::set_permissions(all, Permissions::from_mode(0o755)))?;
        fs::set_permissions(&self.0, Permissions::from_mode(0o700))?;
        hand_over(&self.0)?;
        let script = script_for_back_end(&call.config.buffers, job, script);
        let nodes = job.shares().iter().flat_map(|share| share.node.bytes().chain([b'\n'])).collect();
        // A transfer that an earlier call began may still be reading them.
        for (path, content) in [(self.script(), script), (self.nodes(), nodes), (self.variables_file(), Vec::new())] {
            let fresh = self.0.join("new");
            // The folder is SlurmUser's, so a link of that name must not be followed.
            drop(fs::remove_file(&fresh));
            File::create_new(&fresh)?.write_all(&content)?;
            hand_over(&fresh)?;
            fs::rename(fresh, path)?;
        }
        Ok(())
    }

    pub fn script(&self) -> String {
        self.path("script")
    }

    /// Has the job's nodes, one on each line.
    pub fn nodes(&self) -> String {
        self.path("client_nids")
    }

    pub fn variables_file(&self) -> String {
        self.path("path")
    }

    /// The NAME=value lines that the back end has written.
    pub fn variables(&self) -> io::Result<Vec<String>> {
        let mut bytes = Vec::new();
        File::open(self.variables_file())?.take(MAX_VARIABLES_BYTES).read_to_end(&mut bytes)?;
        let is_variable = |line: &&str| line.find('=').is_some_and(|position| position > 0) && !line.contains('\0');
        Ok(String::from_utf8_lossy(&bytes).lines().filter(is_variable).map(str::to_owned).collect())
    }

    pub fn remove(self) {
        if let Err(error) = fs::remove_dir_all(&self.0) {
            tracing::warn!("cannot remove {}: {error}", self.0.display());
        }
    }

    fn path(&self, name: &str) -> String {
        self.0.join(name).to_string_lossy().into_owned()
    }
}
