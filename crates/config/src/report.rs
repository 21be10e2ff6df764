//! What reading has to say: a verdict on every key, and every mistake.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::Config;

/// A file that is not a configuration at all has a mistake on every line.
const MISTAKES_SHOWN: usize = 50;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: Arc<Path>,
    /// Counts from 1; 0 is the file as a whole.
    pub line: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Honoured,
    /// With the reason.
    NotNeeded(&'static str),
    /// With what follows from that.
    NotSupported(&'static str),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The kind of line, such as `node` or `partition`; empty for a cluster-wide key.
    pub scope: &'static str,
    /// In its usual spelling. Each flag of a list has a finding of its own, such as `SchedulerParameters=defer`.
    pub key: String,
    pub verdict: Verdict,
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake {
    pub place: Place,
    pub message: String,
}

/// Every mistake in a configuration, one to a line when shown.
#[derive(Clone, Debug)]
pub struct Errors {
    pub mistakes: Vec<Mistake>,
    /// What the rest says, if the file could be read. It is for showing, never for running.
    pub rest: Option<Box<Config>>,
}

#[derive(Default)]
pub(crate) struct Report {
    pub findings: Vec<Finding>,
    pub mistakes: Vec<Mistake>,
}

impl Report {
    pub fn mistake(&mut self, place: &Place, message: impl Into<String>) {
        self.mistakes.push(Mistake { place: place.clone(), message: message.into() });
    }

    pub fn find(&mut self, place: &Place, scope: &'static str, key: impl Into<String>, verdict: Verdict) {
        self.findings.push(Finding { scope, key: key.into(), verdict, place: place.clone() });
    }

    /// Replaces the verdict on a key of the line just read, where its other keys overrule it.
    pub fn overrule(&mut self, place: &Place, scope: &'static str, key: &str, verdict: Verdict) {
        let on_line = |finding: &&Finding| finding.place.file == place.file && finding.place.line >= place.line;
        let last_line = self.findings.iter().rev().take_while(|finding| finding.scope == scope).take_while(on_line);
        if let Some(from_end) = last_line.map(|finding| &finding.key).position(|found| found == key) {
            self.findings.remove(self.findings.len() - 1 - from_end);
        }
        self.find(place, scope, key, verdict);
    }

    /// The value, or else the error noted as a mistake.
    pub fn accept<T>(&mut self, place: &Place, result: Result<T, String>) -> Option<T> {
        result.map_err(|message| self.mistake(place, message)).ok()
    }
}

/// The candidate that `word` most resembles, in any letter case.
pub(crate) fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.to_lowercase().chars().take(64).collect();
    candidates.into_iter().min_by_key(|candidate| strsim::osa_distance(&word, &candidate.to_lowercase()))
}

/// A user's text as a message may show it: quoted, escaped and short.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => write!(f, "{}", self.file.display()),
            line => write!(f, "{}:{line}", self.file.display()),
        }
    }
}

impl fmt::Display for Errors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        for Mistake { place, message } in self.mistakes.iter().take(MISTAKES_SHOWN) {
            write!(f, "{separator}{place}: {message}")?;
            separator = "\n";
        }
        match self.mistakes.len().saturating_sub(MISTAKES_SHOWN) {
            0 => Ok(()),
            more => write!(f, "\nand {more} more mistakes"),
        }
    }
}

impl std::error::Error for Errors {}
