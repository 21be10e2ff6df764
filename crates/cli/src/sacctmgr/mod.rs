//! `sacctmgr`: shows and changes accounts, users, associations and QOS.

mod archive;
mod change;
mod clauses;
mod commands;
pub mod documents;
mod file;
mod jobs;
mod json;
mod options;
mod records;
mod show;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::fmt::Display;
use std::process::ExitCode;

pub use self::file::read::edits as dump_edits;
use self::options::Settings;
use crate::common::{self, Console, Error, Result};

pub fn main(words: Vec<OsString>) -> ExitCode {
    common::run("sacctmgr", |console| run(words, console))
}

struct Session<'a> {
    settings: Settings,
    console: &'a mut Console,
    /// Commands come from standard input.
    is_dialogue: bool,
    is_over: bool,
}

fn run(words: Vec<OsString>, console: &mut Console) -> Result {
    let (settings, mut command) = options::read(words, console)?;
    let mut session = Session { settings, console, is_dialogue: command.is_empty(), is_over: false };
    if !session.is_dialogue {
        return commands::run(&mut session, &command);
    }
    let mut has_failed = false;
    while !session.is_over && common::next_command(&mut command, "sacctmgr: ", session.console)? {
        if let Err(error) = commands::run(&mut session, &command) {
            session.console.report(&error);
            has_failed |= error.code != 0;
        }
    }
    if has_failed { Err(Error::exit(1)) } else { Ok(()) }
}

/// Slurm's sacctmgr puts a space, and not its name, before a complaint.
fn complaint(phrase: impl Display, explanation: impl Display) -> Error {
    Error::new(format_args!(" {phrase}"), explanation).bare()
}
