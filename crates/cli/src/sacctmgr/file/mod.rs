//! `dump` and `load`.

pub(super) mod read;
pub(super) mod write;

use std::fs::{self, File};

use super::clauses::Pairs;
use super::records::Records;
use super::{Session, change, complaint};
use crate::common::{Result, read_at_most};

/// What fits in one request, so that a file is loaded whole or not at all.
const MAX_FILE_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Key {
    Cluster,
    File,
}

const CLUSTER: (&str, usize, Key) = ("Cluster", 3, Key::Cluster);
const FILE: (&str, usize, Key) = ("File", 1, Key::File);

pub fn dump(session: &mut Session, words: &[String]) -> Result {
    let given = Pairs::read(words, "option", &[CLUSTER, FILE])?;
    let records = Records::fetch(None)?;
    let named = given
        .last(Key::Cluster)
        .ok_or_else(|| complaint("We need a cluster to dump.", format_args!("this one is {}", records.cluster)))?;
    if !named.eq_ignore_ascii_case(&records.cluster) {
        return Err(complaint(
            format_args!("Cluster {named} doesn't exist."),
            format_args!("this one is {}", records.cluster),
        ));
    }
    if !records.hidden.is_empty() {
        return Err(complaint(
            "Your user does not have sufficient privileges to dump clusters.",
            "PrivateData hides some of the records",
        ));
    }
    let path = given.last(Key::File).map_or_else(|| format!("./{}.cfg", records.cluster), str::to_owned);
    if given.last(Key::File).is_none() {
        writeln!(session.console, " No filename given, using {path}.");
    }
    fs::write(&path, write::text(&records)).map_err(|cause| complaint(format_args!("Can't open file {path}"), cause))
}

pub fn load(session: &mut Session, words: &[String]) -> Result {
    let (clean, words): (Vec<_>, Vec<_>) = words.iter().cloned().partition(|word| word.eq_ignore_ascii_case("clean"));
    let given = Pairs::read(&words, "option", &[FILE, CLUSTER])?;
    let path = given.last(Key::File).ok_or_else(|| complaint("No filename given, specify one with file=''", ""))?;
    let bytes = File::open(path).and_then(|file| read_at_most(file, MAX_FILE_BYTES));
    let bytes = bytes.map_err(|cause| complaint(format_args!("Unable to read \"{path}\""), cause))?;
    let text = String::from_utf8(bytes)
        .map_err(|_| complaint(format_args!("Unable to read \"{path}\""), "it is not UTF-8 text; save it as that"))?;
    let (cluster, edits) = read::edits(&text, given.last(Key::Cluster), !clean.is_empty())?;
    writeln!(session.console, "For cluster {cluster}");
    if !change::send(session, edits)? {
        writeln!(session.console, " Nothing new added.");
    }
    Ok(())
}
