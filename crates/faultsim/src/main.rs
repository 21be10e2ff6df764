//! Runs a range of seeds, or replays one and prints all that happens in it.

use std::io::{self, Write};
use std::ops::Range;
use std::process::ExitCode;

use drover_faultsim::{Marks, Options, run_each};

const USAGE: &str = "usage: faultsim SEED          replay one seed, and print its trace
       faultsim FIRST..END    run the seeds from FIRST up to END, and stop after 100 violations";
const MAX_VIOLATIONS: usize = 100;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let Some((seeds, trace)) = (match &arguments[..] {
        [only] => only.to_str().and_then(read_seeds),
        _ => None,
    }) else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    match run_all(seeds, Options { trace, ..Options::default() }) {
        Ok(0) => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

/// The seeds, and whether a single one was named.
fn read_seeds(text: &str) -> Option<(Range<u64>, bool)> {
    match text.split_once("..") {
        Some((first, end)) => Some((first.parse().ok()?..end.parse().ok()?, false)).filter(|it| !it.0.is_empty()),
        None => text.parse().ok().and_then(|seed: u64| Some((seed..seed.checked_add(1)?, true))),
    }
}

/// Returns the number of violations.
fn run_all(seeds: Range<u64>, options: Options) -> io::Result<usize> {
    let (mut out, mut marks) = (io::stdout(), Marks::default());
    let (mut count, mut violations) = (0u64, 0);
    for run in run_each(seeds, options) {
        out.write_all(run.trace.as_bytes())?;
        marks.absorb(&run.marks);
        count += 1;
        if let Some(violation) = run.violation {
            writeln!(out, "{violation}")?;
            violations += 1;
        }
        if violations == MAX_VIOLATIONS {
            break;
        }
    }
    writeln!(out, "{marks}{count} seeds, {violations} violations")?;
    Ok(violations)
}
