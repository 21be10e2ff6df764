//! The first word of a command.

use std::time::Instant;

use drover_client::{Client, unexpected_reply};
use drover_model::accounts::spelt;
use drover_wire::command::{Empty, Verb, reply, request};

use super::options::{Key, TABLE};
use super::{Session, change, file, show};
use crate::common::{self, Error, Result};

#[derive(Clone, Copy)]
enum Command {
    Change(Verb),
    Show,
    Dump,
    Load,
    Ping,
    Reconfigure,
    Rollup,
    Archive,
    Help,
    Version,
    Exit,
    Switch(Key),
    Unsupported(&'static str),
}

const COMMANDS: &[(&str, usize, Command)] = &[
    ("add create", 3, Command::Change(Verb::Add)),
    ("modify update", 1, Command::Change(Verb::Modify)),
    ("delete remove", 3, Command::Change(Verb::Remove)),
    ("show list", 3, Command::Show),
    ("dump", 3, Command::Dump),
    ("load", 2, Command::Load),
    ("ping", 3, Command::Ping),
    ("reconfigure", 4, Command::Reconfigure),
    ("help", 2, Command::Help),
    ("version", 4, Command::Version),
    ("exit quit", 4, Command::Exit),
    ("associations", 3, Command::Switch(Key::Associations)),
    ("quiet", 4, Command::Switch(Key::Quiet)),
    ("readonly", 4, Command::Switch(Key::ReadOnly)),
    ("verbose", 4, Command::Switch(Key::Verbose)),
    ("archive", 3, Command::Archive),
    ("rollup", 2, Command::Rollup),
    ("clear", 3, Command::Unsupported("there is no database daemon to keep statistics of")),
    ("shutdown", 8, Command::Unsupported("the controller keeps the accounts; `scontrol shutdown` stops it")),
];

pub fn run(session: &mut Session, words: &[String]) -> Result {
    let Some((first, rest)) = words.split_first() else { return Ok(()) };
    let unknown = || Error::new(format_args!("invalid keyword: {first}"), "sacctmgr --help lists the commands").bare();
    match spelt(COMMANDS.iter().copied(), first).ok_or_else(unknown)? {
        Command::Change(_) | Command::Show | Command::Dump | Command::Load if rest.is_empty() => {
            let phrase = format_args!("too few arguments for keyword:{first}");
            return Err(Error::new(phrase, "sacctmgr --help shows the forms").bare());
        }
        Command::Change(verb) => return change::run(session, verb, &rest[0], &rest[1..]),
        Command::Show => return show::run(session, &rest[0], &rest[1..]),
        Command::Dump => return file::dump(session, rest),
        Command::Load => return file::load(session, rest),
        // Reports are added up from the jobs' records when they are asked for, so they are never behind.
        Command::Rollup => return Ok(()),
        Command::Archive => return super::archive::run(session.console, rest),
        Command::Unsupported(why) => return Err(Error::new(format_args!("{first} is not supported"), why)),
        _ if !rest.is_empty() => {
            return Err(Error::new(format_args!("too many arguments for {first} keyword"), "").bare());
        }
        Command::Ping => return ping(session),
        Command::Reconfigure => drop(Client::find()?.call(request::Body::Reconfigure(Empty {}))?),
        Command::Help => session.console.put(TABLE.help()),
        Command::Version => writeln!(session.console, "{}", common::version()),
        Command::Exit => session.is_over = true,
        Command::Switch(key) => session.settings.switch(key),
    }
    Ok(())
}

fn ping(session: &mut Session) -> Result {
    let began = Instant::now();
    let Some(reply::Body::Pong(pong)) = Client::find()?.call_once(request::Body::Ping(Empty {}))?.body else {
        return Err(unexpected_reply().into());
    };
    match session.settings.document {
        Some(style) => {
            let item = crate::json::ping(&pong.host, "primary", true, began.elapsed());
            style.print(session.console, "pings", [item], &pong.cluster, []);
        }
        None => writeln!(session.console, "slurmdbd(primary) at {} is UP", pong.host),
    }
    Ok(())
}
