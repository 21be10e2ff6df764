//! The options of a job that waits in Slurm which none of its listings shows, from the script and the command line.

use std::ffi::OsString;

use drover_getopt::Given;
use drover_model::{Edition, JobRequest};

use super::options::{Settings, TABLE};
use super::submission::refusal;
use super::{directives, edition};
use crate::common::{Clock, Console, Result, choices};
use crate::job_options::{Component, Key, Source};

/// None of these opens a file, since root reads them on a user's behalf.
const RECALLED: &str = "array batch bb cpus-per-task distribution extra hint kill-on-invalid-dep mem no-kill ntasks \
    ntasks-per-gpu open-mode overcommit signal spread-job switches use-min-nodes";

/// `typed` are the words before the script's name. Slurm keeps no quotes, so a value with a space is several.
pub fn recall(script: &[u8], typed: &[&str], offset: usize, clock: &Clock) -> Result<JobRequest> {
    let written = directives::read(script, &["#SBATCH", "#SLURM"], &TABLE)?.into_iter().nth(offset);
    let written = written.into_iter().flatten().map(|(_, given)| (given, Source::Script));
    let typed = typed.split(|word| *word == ":").nth(offset).unwrap_or_default();
    let typed = (0..typed.len()).flat_map(|at| options_at(&typed[at..])).map(|given| (given, Source::CommandLine));

    let (mut component, mut console) = (Component::<Settings>::default(), Console::keeping("sbatch"));
    for (given, source) in written.chain(typed) {
        if RECALLED.split(' ').any(|name| name == given.option.long) {
            choices(&TABLE, vec![given], &mut console)?.iter().try_for_each(|it| component.apply(it, source, clock))?;
        }
    }
    let mut request = component.take_request("", |failure| refusal(false, failure), &mut console)?;
    request.array = component.own.array.parse().ok();
    edition::of_script(script)?.map_or("", Edition::name).clone_into(&mut request.edition);
    Ok(request)
}

/// What the first word says, with the second if it needs a value.
fn options_at(words: &[&str]) -> Vec<Given<Key<Settings>>> {
    let parse = |count| TABLE.parse(words.iter().take(count).map(OsString::from));
    parse(1).or_else(|_| parse(2)).map(|parsed| parsed.options).unwrap_or_default()
}
