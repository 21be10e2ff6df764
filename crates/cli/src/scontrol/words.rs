//! scontrol's grammar: keywords that may be abbreviated, and `KEY=VALUE` pairs.

use drover_getopt::nearest;

use crate::common::{Error, Result};

/// A keyword, the fewest letters that stand for it, and its meaning.
pub type Keyword<T> = (&'static str, usize, T);

pub fn abbreviates(word: &str, name: &str, shortest: usize) -> bool {
    word.len() >= shortest && name.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
}

/// The keyword that `word` is, or else the first that it abbreviates.
pub fn find<'a, T>(keywords: &'a [Keyword<T>], word: &str) -> Option<&'a Keyword<T>> {
    let exact = keywords.iter().find(|(name, ..)| name.eq_ignore_ascii_case(word));
    exact.or_else(|| keywords.iter().find(|(name, shortest, _)| abbreviates(word, name, *shortest)))
}

/// What to say of a word that is none of `keywords`.
pub fn advice<T>(keywords: &[Keyword<T>], word: &str) -> String {
    let names = || keywords.iter().map(|(name, ..)| *name);
    match nearest(word, names()) {
        Some(name) => format!("did you mean {name}?"),
        None => format!("the choices are {}", names().collect::<Vec<_>>().join(", ")),
    }
}

/// Checks the number of words that follow `keyword`.
pub fn count(keyword: &str, arguments: &[String], least: usize, most: usize) -> Result {
    let excess = match arguments.len() {
        count if count < least => "few",
        count if count > most => "many",
        _ => return Ok(()),
    };
    Err(Error::new(format_args!("too {excess} arguments for keyword:{keyword}"), "scontrol --help shows the forms")
        .bare())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pair<'a> {
    pub key: &'a str,
    /// `+` or `-`, for `KEY+=VALUE` and `KEY-=VALUE`.
    pub sign: Option<char>,
    pub value: Option<&'a str>,
}

impl<'a> Pair<'a> {
    pub fn of(word: &'a str) -> Self {
        let Some((key, value)) = word.split_once('=') else { return Self { key: word, sign: None, value: None } };
        let unsigned = key.strip_suffix(['+', '-']);
        Self { key: unsigned.unwrap_or(key), sign: unsigned.and(key.chars().last()), value: Some(value) }
    }
}

impl std::fmt::Display for Pair<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", self.key, String::from_iter(self.sign))?;
        self.value.map_or(Ok(()), |value| write!(f, "={value}"))
    }
}
