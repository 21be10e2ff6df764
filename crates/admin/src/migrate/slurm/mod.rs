//! Running Slurm's commands. Only those that read are ever asked for.

mod rows;
#[cfg(test)]
mod tests;

use std::env;
use std::hash::{BuildHasher, RandomState};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};

pub use self::rows::{Pairs, Row, is_unset, tres};

/// With these, a user chooses what a listing has and how it looks.
const STEERING: [&str; 7] = ["SACCT", "SQUEUE_", "SCONTROL_", "SINFO_", "SLURM_CLUSTERS", "SLURM_CONF", "DROVER_"];
const COMPLAINT_BYTES: u64 = 64 << 10;

pub struct Slurm {
    folder: PathBuf,
    /// For `SLURM_CONF`. With none, the commands find their own.
    conf: Option<PathBuf>,
    /// Ends a field. It is random, so that no user's text has it.
    delimiter: String,
}

impl Slurm {
    pub fn find(folder: Option<&Path>, conf: Option<&Path>) -> Result<Self> {
        let at = |folder: PathBuf| Self {
            folder,
            conf: conf.map(Path::to_owned),
            delimiter: format!("@{:016x}@", RandomState::new().hash_one(0)),
        };
        if let Some(folder) = folder {
            return Ok(at(folder.to_owned()));
        }
        let is_slurm = |found: &Self| {
            found.text("scontrol", &["--version"]).is_ok_and(|version| !version.to_lowercase().contains("drover"))
        };
        let path = env::var_os("PATH").unwrap_or_default();
        let found = env::split_paths(&path).filter(|folder| folder.is_absolute()).map(at).find(is_slurm);
        found.context("Slurm's commands are not on PATH; name their folder with --slurm-bin")
    }

    /// Has `read` take in what the command prints, as it comes.
    fn run<T>(&self, name: &str, words: &[&str], read: impl FnOnce(&mut dyn BufRead) -> Result<T>) -> Result<T> {
        let program = self.folder.join(name);
        let mut command = Command::new(&program);
        for (variable, _) in env::vars_os() {
            let steers = STEERING.iter().any(|start| variable.as_encoded_bytes().starts_with(start.as_bytes()));
            if steers && variable != "SLURM_CONF_SERVER" {
                command.env_remove(variable);
            }
        }
        command.envs([("TZ", "UTC0"), ("LC_ALL", "C"), ("SLURM_TIME_FORMAT", "%s"), ("SLURM_BITSTR_LEN", "0")]);
        command.envs(self.conf.iter().map(|file| ("SLURM_CONF", file)));
        command.args(words).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().with_context(|| format!("cannot run {}", program.display()))?;
        let (output, mut errors) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");
        let complaints = std::thread::spawn(move || {
            let mut text = Vec::new();
            let _ = errors.by_ref().take(COMPLAINT_BYTES).read_to_end(&mut text);
            let _ = std::io::copy(&mut errors, &mut std::io::sink());
            String::from_utf8_lossy(&text).into_owned()
        });
        let result = read(&mut BufReader::new(output));
        if result.is_err() {
            let _ = child.kill();
        }
        let (status, complaints) = (child.wait()?, complaints.join().unwrap_or_default());
        let result = result?;
        if !status.success() {
            let cause = complaints.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("it gave no reason");
            let shown: Vec<_> = words.iter().take(3).copied().filter(|word| !word.contains(&self.delimiter)).collect();
            bail!("Slurm's `{name} {}` failed ({status}): {}", shown.join(" "), cause.trim());
        }
        Ok(result)
    }

    pub fn bytes(&self, name: &str, words: &[&str]) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.run(name, words, |output| Ok(output.read_to_end(&mut bytes)?))?;
        Ok(bytes)
    }

    pub fn text(&self, name: &str, words: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(name, words)?).into_owned())
    }

    pub fn each_line(&self, name: &str, words: &[&str], mut each: impl FnMut(&str)) -> Result<()> {
        self.run(name, words, |output| {
            output.split(b'\n').try_for_each(|line| line.map(|line| each(&String::from_utf8_lossy(&line))))?;
            Ok(())
        })
    }

    /// The last of `fields` must be one that holds no line break.
    pub fn sacct<'a>(
        &self,
        words: &[&str],
        fields: &'a [&'a str],
        each: impl FnMut(Row<'a>) -> Result<()>,
    ) -> Result<()> {
        let (format, delimiter) = (format!("--format={}", fields.join(",")), format!("--delimiter={}", self.delimiter));
        let words = [&["--allusers", "--noheader", "--parsable2", "--noconvert", &format, &delimiter], words].concat();
        self.run("sacct", &words, |output| rows::read(output, &self.delimiter, fields, each))
    }

    /// A row for each task, since squeue otherwise shows as one the tasks that differ only in what it does not compare.
    /// The last of `fields` must be one that holds no line break.
    pub fn squeue<'a>(
        &self,
        states: &str,
        fields: &'a [&'a str],
        each: impl FnMut(Row<'a>) -> Result<()>,
    ) -> Result<()> {
        let format = format!("--Format={}:0", fields.join(&format!(":0{},", self.delimiter)));
        let words = ["--all", "--array", "--noheader", "--states", states, "--sort=i", &format];
        self.run("squeue", &words, |output| rows::read(output, &self.delimiter, fields, each))
    }

    /// None of `fields` may be free text, since sacctmgr has no other delimiter than `|`.
    pub fn sacctmgr<'a>(&self, words: &[&str], fields: &'a [&'a str]) -> Result<Vec<Row<'a>>> {
        let format = format!("format={}", fields.join(","));
        let mut found = Vec::new();
        self.run("sacctmgr", &[&["--readonly", "-nP", "show"], words, &[format.as_str()]].concat(), |output| {
            rows::read(output, "|", fields, |row| {
                found.push(row);
                Ok(())
            })
        })?;
        Ok(found)
    }

    /// The tree of accounts and users, in the format of `sacctmgr load`.
    pub fn dump(&self, cluster: &str) -> Result<String> {
        // Not to standard output, where some releases repeat it.
        let folder = tempfile::tempdir().context("cannot make a folder for Slurm's dump")?;
        let file = folder.path().join("dump");
        self.text("sacctmgr", &["dump", cluster, &format!("file={}", file.display())])?;
        let dump = std::fs::read(&file).map_err(|cause| anyhow!("`sacctmgr dump` wrote no file: {cause}"))?;
        ensure!(!dump.is_empty(), "`sacctmgr dump` wrote nothing; migrate as root, or as an administrator of Slurm");
        Ok(String::from_utf8_lossy(&dump).into_owned())
    }
}
