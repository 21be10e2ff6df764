//! Comments, continued lines, quotes and `Key=value` pairs.

use std::path::Path;
use std::sync::Arc;

use crate::Place;
use crate::keys::cluster::KEYS;
use crate::read::RECORD_KEYS;
use crate::report::{Report, quoted};
use crate::text::value::is_one_of;

/// Its value may hold a password.
pub const SECRET_KEY: &str = "StateStore";

/// A line with its comment gone and its continuations joined. Its escapes are still in it.
pub struct Line {
    pub place: Place,
    pub text: String,
    /// Where in `text` each continuation begins.
    breaks: Vec<usize>,
}

#[derive(Clone)]
pub struct Pair {
    pub place: Place,
    pub key: String,
    pub value: String,
}

/// The lines of `text` that say something.
pub fn split(file: &Arc<Path>, text: &str) -> Vec<Line> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut lines: Vec<Line> = Vec::new();
    let mut continued = false;
    for (index, physical) in text.split(['\n', '\r']).enumerate() {
        let (content, continues) = strip_comment(physical);
        match lines.last_mut().filter(|_| continued) {
            Some(line) => {
                line.breaks.push(line.text.len());
                line.text.push_str(content);
            }
            None if content.is_empty() => continue,
            None => {
                let place = Place { file: file.clone(), line: index + 1 };
                lines.push(Line { place, text: content.to_owned(), breaks: Vec::new() });
            }
        }
        continued = continues;
    }
    lines
}

/// What comes before the comment, and whether a backslash ends it.
fn strip_comment(line: &str) -> (&str, bool) {
    let mut escaped = false;
    let comment = line.find(|c| {
        let literal = escaped;
        escaped = c == '\\' && !literal;
        c == '#' && !literal
    });
    let content = line[..comment.unwrap_or(line.len())].trim_end();
    let continues = content.bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1;
    (&content[..content.len() - usize::from(continues)], continues)
}

pub fn unescape(text: &str) -> String {
    let mut escaped = false;
    let is_kept = |&c: &char| {
        escaped = c == '\\' && !escaped;
        !escaped
    };
    text.chars().filter(is_kept).collect()
}

impl Line {
    /// The text that other machines may be given.
    pub fn public_text(&self) -> String {
        if !self.may_hold_secret() {
            return self.text.clone();
        }
        let (mut kept, mut rest) = (String::new(), self.text.trim_start());
        while let Ok((key, _, tail)) = take_pair(rest, rest.len() == self.text.trim_start().len()) {
            if !key.eq_ignore_ascii_case(SECRET_KEY) {
                kept += &rest[..rest.len() - tail.trim_start().len()];
            }
            rest = tail.trim_start();
        }
        kept
    }

    fn may_hold_secret(&self) -> bool {
        let has = |word: &str| {
            self.text.as_bytes().windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
        };
        has(SECRET_KEY) || has("postgres://") || has("postgresql://")
    }

    /// Its pairs, as far as the first mistake.
    pub fn pairs(&self, report: &mut Report) -> Vec<Pair> {
        let mut pairs = Vec::new();
        let mut rest = self.text.trim_start();
        while !rest.is_empty() {
            let offset = self.text.len() - rest.len();
            let line = self.place.line + self.breaks.partition_point(|&start| start <= offset);
            let place = Place { line, ..self.place.clone() };
            let follows_secret = pairs.last().is_some_and(|pair: &Pair| pair.key.eq_ignore_ascii_case(SECRET_KEY));
            let pair = take_pair(rest, pairs.is_empty()).and_then(|pair| {
                // What follows the URL and is no setting may be the rest of a password.
                let is_suspect = follows_secret && !is_one_of(pair.0, RECORD_KEYS);
                if is_suspect { KEYS.key(pair.0).map(|_| pair) } else { Ok(pair) }
            });
            let pair = pair.map_err(|message| match self.may_hold_secret() {
                true => format!("this is not {SECRET_KEY}=URL; write a space in the URL as %20, and a # as %23"),
                false => message,
            });
            let Some((key, value, tail)) = report.accept(&place, pair) else { break };
            pairs.push(Pair { place, key: key.to_owned(), value: unescape(value) });
            rest = tail.trim_start();
        }
        pairs
    }
}

/// The key and the value that `text` begins with, and what follows them.
fn take_pair(text: &str, leads_line: bool) -> Result<(&str, &str, &str), String> {
    let (key, after) = split_key(text).ok_or_else(|| {
        format!("{} is not Key=value; put a value with spaces in double quotes, and a comment after #", quoted(text))
    })?;
    let start = after.trim_start();
    let (value, rest) = if let Some(inside) = start.strip_prefix('"') {
        inside.split_once('"').ok_or_else(|| format!("the quote after {key}= is not closed; write a # in it as \\#"))?
    } else if start.len() < after.len() && !leads_line && split_key(start).is_some() {
        ("", start)
    } else {
        start.split_at(value_length(start))
    };
    if value.contains(char::REPLACEMENT_CHARACTER) {
        return Err(format!("the value of {key} is not UTF-8; save the file as UTF-8"));
    }
    Ok((key, value, rest))
}

fn split_key(text: &str) -> Option<(&str, &str)> {
    let (key, rest) = text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?);
    rest.trim_start().strip_prefix('=').filter(|_| !key.is_empty()).map(|after| (key, after))
}

/// A value ends at white space, unless that follows a comma and more of the list comes next.
fn value_length(text: &str) -> usize {
    let mut end = 0;
    loop {
        end += text[end..].find(char::is_whitespace).unwrap_or(text.len() - end);
        let next = text[end..].trim_start();
        if !text[..end].ends_with(',') || next.is_empty() || split_key(next).is_some() {
            return end;
        }
        end = text.len() - next.len();
    }
}
