//! What all commands do with their options.

use std::env;
use std::ffi::OsString;

use drover_getopt::{Effect, Given, Table};
use drover_model::{RELEASE, SLURM_RELEASE};

use super::{Console, Error, Result};

/// An option for the command to act on: its key, and how it was given.
pub type Choice<K> = (K, Given<K>);

/// Tools read Slurm's release from the second word.
pub fn version() -> String {
    format!("slurm {SLURM_RELEASE} (drover {RELEASE})")
}

/// Returns the options from the environment, then those in `words`, and the operands. A mistake exits with 1.
pub fn read_options<K: Copy>(
    table: &Table<K>,
    words: Vec<OsString>,
    console: &mut Console,
) -> Result<(Vec<Choice<K>>, Vec<OsString>)> {
    let parsed = table.parse(words).map_err(|mistake| Error::misuse(table.command, &mistake))?;
    let given = table.from_environment(|name| env::var_os(name)).into_iter().chain(parsed.options);
    Ok((choices(table, given.collect(), console)?, parsed.operands))
}

/// Deals with help, the version and the options that Drover does not honour, and returns the others.
pub fn choices<K: Copy>(table: &Table<K>, given: Vec<Given<K>>, console: &mut Console) -> Result<Vec<Choice<K>>> {
    let answer = given.iter().find_map(|given| match given.option.effect {
        Effect::Help => Some(table.help()),
        Effect::Usage => Some(table.usage()),
        Effect::Version => Some(version() + "\n"),
        Effect::Key(_) | Effect::Ignored(_) | Effect::Refused(_) => None,
    });
    if let Some(answer) = answer {
        console.put(answer);
        return Err(Error::exit(0));
    }
    let mut choices = Vec::with_capacity(given.len());
    for given in given {
        let name = || given.variable.map_or_else(|| given.option.name(), str::to_owned);
        match given.option.effect {
            Effect::Key(key) => choices.push((key, given)),
            Effect::Ignored(why) => console.warn(format_args!("{} has no effect: {why}", name())),
            Effect::Refused(why) => return Err(Error::new(format_args!("{} is not supported", name()), why)),
            Effect::Help | Effect::Usage | Effect::Version => {}
        }
    }
    Ok(choices)
}

impl Error {
    /// A mistake in the options, as getopt reports it.
    pub fn misuse(command: &str, mistake: &drover_getopt::Error) -> Self {
        Self::new(mistake, mistake.advice(command)).unlabelled()
    }
}
