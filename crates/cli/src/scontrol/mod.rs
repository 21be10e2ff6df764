//! `scontrol`: shows and changes jobs, nodes and partitions.

mod commands;
mod daemons;
mod jobs;
mod options;
mod session;
mod show;
#[cfg(test)]
mod tests;
mod update;
mod words;

use std::ffi::OsString;
use std::io::{self, BufRead, IsTerminal, Read};
use std::process::ExitCode;

use self::session::Session;
use crate::common::{self, Console, Error, Result};

const MAX_LINE_BYTES: u64 = 1 << 20;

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
    let mut input = io::stdin().lock();
    let (mut line, mut command, prompts) = (Vec::new(), Vec::new(), input.is_terminal());
    while !session.is_over && !session.console.is_closed() {
        session.console.put(if prompts { "scontrol: " } else { "" });
        session.console.flush();
        line.clear();
        let read = input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line);
        match read.map_err(|cause| Error::new("cannot read standard input", cause))? as u64 {
            0 => break,
            MAX_LINE_BYTES => return Err(Error::new("input line too long", "give one command a line, under 1 MiB")),
            _ => {}
        }
        match words::split(&String::from_utf8_lossy(&line)) {
            typed if typed.is_empty() => continue,
            typed if typed == ["!!"] => {}
            typed => command = typed,
        }
        if let Err(error) = commands::run(session, &command) {
            session.console.report(&error);
            session.has_failed |= error.code != 0;
        }
    }
    Ok(())
}
