//! `scontrol`: shows and changes jobs, nodes and partitions.

mod commands;
mod daemons;
mod jobs;
mod options;
mod power;
mod processes;
mod session;
mod show;
#[cfg(test)]
mod tests;
mod token;
mod update;
pub(crate) mod words;

use std::ffi::OsString;
use std::process::ExitCode;

use self::session::Session;
pub use self::update::{new_nodes, new_reservation, request as update_request};
use crate::common::{self, Console, Error, Result};

pub fn main(words: Vec<OsString>) -> ExitCode {
    common::run("scontrol", |console| run(words, console))
}

fn run(words: Vec<OsString>, console: &mut Console) -> Result {
    let (settings, command) = options::read(words, console)?;
    let mut session = Session::new(settings, console);
    if command.is_empty() {
        converse(&mut session)?;
    } else {
        commands::run(&mut session, &command)?;
    }
    if session.has_failed { Err(Error::exit(1)) } else { Ok(()) }
}

/// Runs a command from each line of standard input. One that fails does not stop the others.
fn converse(session: &mut Session) -> Result {
    let mut command = Vec::new();
    while !session.is_over && common::next_command(&mut command, "scontrol: ", session.console)? {
        if let Err(error) = commands::run(session, &command) {
            session.console.report(&error);
            session.has_failed |= error.code != 0;
        }
    }
    Ok(())
}
