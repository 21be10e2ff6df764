//! The fields of a request's body, read into the text that a user would have typed.

mod tables;
#[cfg(test)]
mod tests;

use drover_cli::common::Console;
use serde_json::{Map, Value};
pub use tables::{JOB, JOB_CHOICE, NODE, RESERVATION};

use crate::problem::{Problem, Result};

/// In place of an option: the submission reads this field itself.
pub const OWN: &str = "*";

/// An empty `option` or `key` means that Drover cannot honour the field there.
#[derive(Clone, Copy)]
pub struct Field {
    pub name: &'static str,
    pub kind: Kind,
    pub option: &'static str,
    pub key: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    /// An absolute path.
    Directory,
    /// Such as `gres/gpu:4`.
    PerGpu,
    /// Bare, or with `set` and `infinite`.
    Number,
    /// Seconds since 1970, in the forms of a number.
    Time,
    Switch,
    /// Words, or one text with commas.
    List,
    Hosts,
    MailEvents,
    /// Texts that may hold commas.
    Strings,
    /// It is never honoured, so its form does not matter.
    Other,
}

/// The fields that say something, with their texts. It warns of those that Slurm does not have either.
pub fn given(
    table: &'static [Field],
    body: &Map<String, Value>,
    console: &mut Console,
) -> Result<Vec<(&'static Field, String)>> {
    let mut given = read(table, body, console)?;
    given.retain(|(_, text)| !text.is_empty());
    Ok(given)
}

/// The words for `scontrol`. An empty text clears a setting.
pub fn settings(table: &'static [Field], body: &Map<String, Value>, console: &mut Console) -> Result<Vec<String>> {
    let word = |(field, text): (&Field, String)| match field.key {
        "" if text.is_empty() => None,
        "" => Some(Err(Problem::unsupported(field.name, "it cannot be set here; leave it out"))),
        key => Some(Ok(format!("{key}={text}"))),
    };
    read(table, body, console)?.into_iter().filter_map(word).collect()
}

pub fn warn_of_unknown(name: &str, console: &mut Console) {
    console.warn(format_args!("the field {name:?} is not known, and has no effect"));
}

fn read(
    table: &'static [Field],
    body: &Map<String, Value>,
    console: &mut Console,
) -> Result<Vec<(&'static Field, String)>> {
    let mut found = Vec::new();
    for (name, value) in body {
        match table.iter().find(|field| field.name == name) {
            Some(field) => found.extend(field.text(value)?.map(|text| (field, text))),
            None => warn_of_unknown(name, console),
        }
    }
    Ok(found)
}

/// A list of strings, or an object that stands for `NAME=VALUE` entries.
pub fn strings(name: &str, value: &Value) -> Result<Vec<String>> {
    let texts: Option<Vec<String>> = match value {
        Value::Null => Some(Vec::new()),
        Value::Array(items) => items.iter().map(|item| item.as_str().map(str::to_owned)).collect(),
        Value::Object(members) => members.iter().map(|(key, it)| Some(format!("{key}={}", it.as_str()?))).collect(),
        _ => None,
    };
    texts.ok_or_else(|| Problem::bad(name, "it must be a list of strings"))
}

impl Field {
    /// Nothing, for a value that is null or not set.
    fn text(&self, value: &Value) -> Result<Option<String>> {
        let bad = |why: &str| Err(Problem::bad(self.name, why));
        let text = match (self.kind, value) {
            (_, Value::Null) => return Ok(None),
            (Kind::Other, _) => value.to_string(),
            (Kind::Switch, Value::Bool(is_on)) => u8::from(*is_on).to_string(),
            (Kind::Switch, _) => return bad("it must be true or false"),
            (Kind::Number, Value::Object(parts)) if parts.get("infinite") == Some(&true.into()) => "UNLIMITED".into(),
            (Kind::Number | Kind::Time, Value::Object(parts)) => {
                return match (parts.get("set").and_then(Value::as_bool), parts.get("number")) {
                    (Some(false), _) | (None, None) => Ok(None),
                    (_, Some(number @ Value::Number(_))) => self.text(number),
                    _ => bad("it must have a number"),
                };
            }
            (Kind::Time, Value::Number(seconds)) if seconds.as_u64() == Some(0) => return Ok(None),
            (Kind::Time, Value::Number(seconds)) => format!("uts{seconds}"),
            (Kind::Number | Kind::Text, Value::Number(number)) => number.to_string(),
            (Kind::Strings, _) | (Kind::List | Kind::Hosts | Kind::MailEvents, Value::Array(_)) => {
                strings(self.name, value)?.join(",")
            }
            (_, Value::String(text)) => text.clone(),
            _ => return bad("it has the wrong type; see /openapi/v3"),
        };
        match self.kind {
            _ if text.contains('\0') => bad("it must not hold a NUL"),
            _ if text.is_empty() => Ok(matches!(self.kind, Kind::Text | Kind::Hosts).then_some(text)),
            // To a command this names a file, which here would be opened with the server's rights.
            Kind::Hosts if text.contains('/') => bad("it must name nodes, and no file"),
            Kind::Directory if !text.starts_with('/') => bad("it must be an absolute path"),
            Kind::PerGpu => match text.trim_start_matches("gres/").trim_start_matches("gres:").split_once([':', '=']) {
                Some(("gpu", amount)) => Ok(Some(amount.to_owned())),
                _ => bad("write it as gres/gpu:N"),
            },
            Kind::MailEvents => Ok(Some(text.split(',').map(mail_event).collect::<Vec<_>>().join(","))),
            _ => Ok(Some(text)),
        }
    }
}

fn mail_event(word: &str) -> String {
    match word {
        "TIME=100%" => "TIME_LIMIT".to_owned(),
        "INVALID_DEPENDENCY" => "INVALID_DEPEND".to_owned(),
        _ => word.replace("TIME=", "TIME_LIMIT_").replace('%', ""),
    }
}
