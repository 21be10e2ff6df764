//! `drover run`: from nothing to a script's output and exit code.

mod follow;
mod output;

use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::process::{Command, ExitCode, Stdio};
use std::time::SystemTime;

use anyhow::{Context, Result, bail};
use drover_cli::common::Console;
use drover_model::JobId;
use drover_wire::ClusterDir;

use self::output::Outputs;
use crate::answer::Answer;
use crate::machine::shell::hint;
use crate::machine::{daemons, layout, up};

pub fn run(dir: &ClusterDir, words: &[OsString], as_json: bool, console: &mut Console) -> Result<Answer> {
    let is_anothers = dir.run().is_dir() && layout::require_owner(dir).is_err();
    let started = if is_anothers { Vec::new() } else { up::start(dir, None, console)?.daemons };
    if !started.is_empty() {
        console.note(format_args!("started {} in {}", daemons::describe(&started), dir.root().display()));
    }
    let code = submit_and_follow(dir, words, as_json, console);
    if !is_anothers {
        console.note(format_args!(
            "the cluster is still running. To use sbatch and the rest: eval \"$({})\"",
            hint(dir, "env")
        ));
        console.note(format_args!("to stop it: {}", hint(dir, "down")));
    }
    code
}

fn submit_and_follow(dir: &ClusterDir, words: &[OsString], as_json: bool, console: &mut Console) -> Result<Answer> {
    let mut path = dir.bin().into_os_string();
    path.extend([":".into(), std::env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into())]);
    let submitted = SystemTime::now();
    let mut sbatch = Command::new(dir.bin().join("sbatch"));
    sbatch.arg("--parsable").args(words).env("PATH", path).env("DROVER_DIR", dir.root());
    let mut sbatch = sbatch.stdout(Stdio::piped()).spawn().context("cannot run sbatch")?;
    // The first line only, since under `--wait` sbatch stays for as long as the job.
    let mut answer = BufReader::new(sbatch.stdout.take().expect("it is piped"));
    let mut line = String::new();
    answer.read_line(&mut line)?;
    if let Ok(id) = line.trim().split(';').next().unwrap_or_default().parse::<JobId>() {
        return follow::follow(dir, id, Outputs::since(submitted, as_json), console);
    }
    console.put(line + &std::io::read_to_string(answer)?);
    match sbatch.wait()?.code() {
        Some(0) => bail!("sbatch named no job to follow; leave out --quiet and --test-only, or use sbatch itself"),
        code => {
            let document = serde_json::json!({ "error": "sbatch refused the job, and said why on standard error" });
            Ok(Answer { document, code: ExitCode::from(code.unwrap_or(1) as u8) })
        }
    }
}
