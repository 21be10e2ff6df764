//! `scrontab`: lists, edits, replaces and removes a user's recurring jobs.

mod entries;

use std::ffi::OsString;
use std::io::{IsTerminal, Read};
use std::process::{Command, ExitCode};

use drover_client::{Client, unexpected_reply};
use drover_getopt::{Opt, Order, Table};
use drover_model::Crontab;
use drover_wire::command::{SetCrontab, reply, request};

use crate::common::{Console, Error, Names, Result, read_at_most, read_options, run, uid_named};

const MAX_BYTES: usize = 1 << 20;
const TEMPLATE: &str = "# Each line is: minute hour day month weekday command\n# #SCRON lines give sbatch's options to the line after them.\n";

#[derive(Clone, Copy, PartialEq)]
pub enum Key {
    Edit,
    List,
    Remove,
    User,
}

pub const TABLE: Table<Key> = Table {
    command: "scrontab",
    operands: "[FILE|-]",
    about: "Keeps jobs that run at set times. With no file, it opens your crontab in an editor.",
    order: Order::Permute,
    sections: &[(
        "Options",
        &[
            Opt::flag(Key::Edit, "edit", "edit the crontab").short('e'),
            Opt::flag(Key::List, "list", "print it").short('l'),
            Opt::flag(Key::Remove, "remove", "remove it, with its jobs that wait").short('r'),
            Opt::value(Key::User, "user", "USER", "list or remove this user's").short('u'),
            Opt::HELP,
            Opt::USAGE,
            Opt::VERSION,
        ],
    )],
};

pub fn main(words: Vec<OsString>) -> ExitCode {
    run("scrontab", |console| obey(words, console))
}

fn obey(words: Vec<OsString>, console: &mut Console) -> Result {
    let (choices, operands) = read_options(&TABLE, words, console)?;
    let given = |wanted: Key| choices.iter().rfind(|(key, _)| *key == wanted).map(|(_, given)| given.text());
    let named = |name: &str| uid_named(name).ok_or_else(|| Error::new(format_args!("Could not find user {name}"), ""));
    let (uid, client) =
        (given(Key::User).map_or(Ok(drover_sys::users::own_uid()), |name| named(&name))?, Client::find()?);
    let text =
        match operands.first() {
            _ if given(Key::Remove).is_some() => String::new(),
            _ if given(Key::List).is_some() => {
                let text = Some(stored(&client, uid)?).filter(|text| !text.is_empty());
                console.put(text.ok_or_else(|| {
                    Error::new(format_args!("no crontab for {}", Names::default().user(uid)), "").bare()
                })?);
                return Ok(());
            }
            Some(file) if file != "-" => read(std::fs::File::open(file), &file.to_string_lossy())?,
            None if given(Key::Edit).is_some() || std::io::stdin().is_terminal() => return edit(&client, uid, console),
            _ => read(Ok(std::io::stdin()), "standard input")?,
        };
    install(&client, uid, text, console)
}

fn stored(client: &Client, uid: u32) -> Result<String> {
    let Some(reply::Body::Lines(text)) = client.call(request::Body::Crontab(uid))?.body else {
        return Err(unexpected_reply().into());
    };
    Ok(text.names.concat())
}

fn read(source: std::io::Result<impl Read>, name: &str) -> Result<String> {
    let unreadable = |cause: &dyn std::fmt::Display| Error::new(format_args!("Unable to read {name}"), cause);
    String::from_utf8(source.and_then(|source| read_at_most(source, MAX_BYTES)).map_err(|it| unreadable(&it))?)
        .map_err(|it| unreadable(&it))
}

fn install(client: &Client, uid: u32, text: String, console: &mut Console) -> Result {
    let entries = entries::read(&text, console)?;
    let body = request::Body::SetCrontab(SetCrontab { crontab: Some(Crontab { uid, text }), entries });
    client.call(body).map(drop).map_err(|failure| Error::during("The crontab was not changed", failure))
}

/// A crontab that is refused stays in its file, so that the edit is not lost.
fn edit(client: &Client, uid: u32, console: &mut Console) -> Result {
    let old = Some(stored(client, uid)?).filter(|text| !text.is_empty()).unwrap_or_else(|| TEMPLATE.to_owned());
    let failed = |cause: std::io::Error| Error::new("Unable to run the editor", cause);
    let file = tempfile::Builder::new().prefix("scrontab-").tempfile().map_err(failed)?.into_temp_path();
    std::fs::write(&file, &old).map_err(failed)?;
    let editor = Command::new("/bin/sh")
        .args(["-c", "exec ${VISUAL:-${EDITOR:-vi}} \"$0\""])
        .arg(&file)
        .status()
        .map_err(failed)?;
    let new = read(std::fs::File::open(&file), "the edited file")?;
    if !editor.success() || new == old {
        console.note("no changes made");
        return Ok(());
    }
    install(client, uid, new, console).inspect_err(|_| {
        file.keep().iter().for_each(|kept| console.note(format_args!("your edit is in {}", kept.display())));
    })
}
