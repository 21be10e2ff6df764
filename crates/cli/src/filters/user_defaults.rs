//! `~/.slurm/defaults`: lines of `[[COMMAND:]CLUSTER:]OPTION=VALUE`.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use super::Reading;
use crate::common::read_at_most;
use crate::job_options::Source;

const MAX_BYTES: usize = 1 << 20;

pub fn apply<T: Default>(reading: &mut Reading<T>, cluster: &str) {
    let Some(home) = std::env::var_os("HOME").filter(|home| !home.is_empty()) else { return };
    let path = Path::new(&home).join(".slurm/defaults");
    let bytes = match File::open(&path).and_then(|file| read_at_most(file, MAX_BYTES)) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == ErrorKind::NotFound => return,
        Err(error) => return reading.console.warn(format_args!("{} cannot be read: {error}", path.display())),
    };
    for (number, line) in parse(&String::from_utf8_lossy(&bytes), reading.table.command, cluster) {
        let outcome = line
            .map_err(str::to_owned)
            .and_then(|(name, value)| reading.set(name, Some(value.into()), Source::Default));
        if let Err(why) = outcome {
            reading.console.warn(format_args!("line {number} of {} has no effect: {why}", path.display()));
        }
    }
}

/// The option and value of each line that holds for this command and cluster, with the line's number.
pub fn parse<'a>(
    text: &'a str,
    command: &'a str,
    cluster: &'a str,
) -> impl Iterator<Item = (usize, Result<(&'a str, &'a str), &'static str>)> {
    let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).filter_map(move |(number, line)| {
        let Some((key, value)) = line.split_once('=') else { return Some((number, Err("write OPTION=VALUE"))) };
        let is = |word: &str, own: &str| word == "*" || word.eq_ignore_ascii_case(own);
        let name = match key.split(':').map(str::trim).collect::<Vec<_>>()[..] {
            [name] => Some(name),
            [place, name] => is(place, cluster).then_some(name),
            [which, place, name] => (is(which, command) && is(place, cluster)).then_some(name),
            _ => return Some((number, Err("write COMMAND:CLUSTER:OPTION=VALUE"))),
        };
        name.map(|name| (number, Ok((name, value.trim()))))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_line_holds_for_its_command_and_cluster() {
        for (text, expected) in [
            ("time = 1:30\r\n", Some(Ok(("time", "1:30")))),
            ("\u{feff}comment=a=b", Some(Ok(("comment", "a=b")))),
            ("lab:mem=2G", Some(Ok(("mem", "2G")))),
            ("other:mem=2G", None),
            ("sbatch:*:qos=high", Some(Ok(("qos", "high")))),
            ("srun:lab:qos=high", None),
            ("  # time=5", None),
            ("time 5", Some(Err("write OPTION=VALUE"))),
        ] {
            assert_eq!(super::parse(text, "sbatch", "lab").next().map(|(_, line)| line), expected, "{text}");
        }
    }
}
