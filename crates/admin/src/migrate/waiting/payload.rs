//! A waiting job's script, arguments and environment, and the line with which it was submitted.

use anyhow::{Result, ensure};
use drover_model::{Payload, ResourceLimit};

use crate::migrate::Move;
use crate::migrate::slurm::Row;
use crate::migrate::survey::Facts;

const HEADING: &[u8] = b"Environment used for ";

pub struct Submitted {
    pub payload: Payload,
    /// The script's path; empty for `--wrap` and standard input.
    pub command: String,
    pub line: String,
}

impl Submitted {
    /// The words of the line before the script, and those after it.
    pub fn words(&self) -> (Vec<&str>, Vec<&str>) {
        let (head, tail) = self.around_wrapped().unwrap_or((&self.line, ""));
        let words: Vec<_> = head.split_whitespace().chain(tail.split_whitespace()).skip(1).collect();
        let name = |path: &str| path.rsplit(['/', ' ']).next().map(str::to_owned);
        let is_named =
            |word: &str| !self.command.is_empty() && !word.starts_with('-') && name(word) == name(&self.command);
        // A job is often named after its script.
        let is_value = |at: usize| at > 0 && ["-J", "--job-name"].contains(&words[at - 1]);
        let end =
            (0..words.len()).find(|at| words[*at].starts_with("--wrap") || is_named(words[*at]) && !is_value(*at));
        let (before, rest) = words.split_at(end.unwrap_or(words.len()));
        (before.to_vec(), rest.iter().skip(1).copied().filter(|_| !self.command.is_empty()).collect())
    }

    /// The line before and after `--wrap COMMAND`. It has no quotes, but the script tells where the command ends.
    fn around_wrapped(&self) -> Option<(&str, &str)> {
        let (head, rest) = self.line.split_once(" --wrap").filter(|_| self.command.is_empty())?;
        let (_, wrapped) = str::from_utf8(&self.payload.script).ok()?.split_once("\n\n")?;
        Some((head, rest.get(1..)?.strip_prefix(wrapped.trim_end())?))
    }
}

impl Move<'_> {
    pub(super) fn submitted(&self, row: &Row, facts: &Facts) -> Result<Submitted> {
        let id = row.raw("JobID").trim();
        let script = self.slurm.bytes("scontrol", &["write", "batch_script", id, "-"])?;
        ensure!(script.starts_with(b"#!"), "Slurm gave no script for it");
        // Until a task of an array starts, the database knows it only as the array.
        let array = row.number::<u32>("ArrayJobID").map_or(id.to_owned(), |array| array.to_string());
        let mut line = None;
        if facts.keeps_accounts {
            self.slurm.sacct(&["--allocations", "--jobs", &array], &["SubmitLine", "JobIDRaw"], |row| {
                line.get_or_insert_with(|| row.raw("SubmitLine").to_owned());
                Ok(())
            })?;
        }
        let listed = if facts.keeps_environments {
            self.slurm.bytes("sacct", &["--env-vars", "--jobs", &array])?
        } else {
            Vec::new()
        };

        // Before 23.02 the arguments follow the path.
        let shown = row.text("Command");
        let folder = if shown.starts_with(row.raw("WorkDir")) { row.raw("WorkDir").len() } else { 0 };
        let (command, arguments) = shown.split_at(shown[folder..].find(' ').map_or(shown.len(), |at| folder + at));
        let mut sent = Submitted {
            payload: payload(script, &listed),
            command: command.to_owned(),
            line: line.unwrap_or_default(),
        };
        let arguments = if arguments.is_empty() { sent.words().1 } else { arguments.split_whitespace().collect() };
        sent.payload.arguments = arguments.into_iter().map(Vec::from).collect();
        Ok(sent)
    }
}

/// `listed` is what `sacct --env-vars` prints: for each record a heading, a rule, the variables and an empty line.
fn payload(script: Vec<u8>, listed: &[u8]) -> Payload {
    let mut environment: Vec<Vec<u8>> = Vec::new();
    for line in listed.split(|byte| *byte == b'\n').skip(2).take_while(|line| !line.starts_with(HEADING)) {
        let name = line.split(|byte| *byte == b'=').next().filter(|name| name.len() < line.len());
        let is_name =
            |name: &[u8]| !name.is_empty() && name.iter().all(|it| it.is_ascii_alphanumeric() || b"_%".contains(it));
        match environment.last_mut() {
            _ if name.is_some_and(is_name) => environment.push(line.to_vec()),
            Some(last) => last.extend([b"\n", line].concat()),
            None => {}
        }
    }
    environment.last_mut().into_iter().for_each(|last| last.truncate(last.trim_ascii_end().len()));
    let mut payload = Payload { script, umask: 0o022, login_environment: environment.is_empty(), ..Payload::default() };
    for entry in environment {
        let text = String::from_utf8_lossy(&entry).into_owned();
        match text.split_once('=').unwrap_or_default() {
            // It names Slurm's cluster.
            ("SLURM_CONF", _) => continue,
            ("SLURM_GET_USER_ENV", _) => payload.login_environment = true,
            ("SLURM_UMASK", mask) => payload.umask = u32::from_str_radix(mask, 8).unwrap_or(payload.umask),
            (name, soft) if name.starts_with("SLURM_RLIMIT_") => {
                let soft = soft.trim_start_matches('U').parse().ok().filter(|soft| *soft != u64::MAX);
                payload.limits.push(ResourceLimit { name: name["SLURM_RLIMIT_".len()..].to_owned(), soft });
                continue;
            }
            _ => {}
        }
        payload.environment.push(entry);
    }
    payload
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_told_from_the_script_and_its_arguments() {
        let wrapped = "#!/bin/sh\n# A remark.\n\nfit --mem 3\n";
        for (line, command, options, arguments) in [
            ("sbatch -n2 job.sh -n3", "/a/job.sh", "-n2", "-n3"),
            ("sbatch -J job.sh ./job.sh x", "/a/job.sh", "-J job.sh", "x"),
            ("sbatch -D /a/ --wrap=fit --mem 3 --no-kill", "", "-D /a/ --no-kill", ""),
            ("sbatch -n2 --wrap another --mem 3", "", "-n2", ""),
        ] {
            let payload = Payload { script: wrapped.into(), ..Payload::default() };
            let sent = Submitted { payload, command: command.to_owned(), line: line.to_owned() };
            let (before, after) = sent.words();
            assert_eq!([before.join(" "), after.join(" ")], [options, arguments], "{line}");
        }
    }
}
