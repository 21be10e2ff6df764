//! Running Slurm's commands as one user or another.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

#[derive(clap::Args)]
pub struct Commands {
    pub binary: PathBuf,
    pub dir: PathBuf,
}

impl Commands {
    /// Returns what it printed.
    pub fn call(&self, uid: u32, words: &[&str]) -> Result<String> {
        let mut command = Command::new(&self.binary);
        command.args(words).env("DROVER_DIR", &self.dir).current_dir("/").uid(uid).gid(uid).stdin(Stdio::null());
        let output = command.output().with_context(|| format!("cannot run {} as uid {uid}", self.binary.display()))?;
        ensure!(output.status.success(), "{} failed: {}", words[0], String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    }
}
