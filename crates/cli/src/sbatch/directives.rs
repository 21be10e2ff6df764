//! The options at the top of a script.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

use drover_getopt::{Error as Mistake, Given, Table};

use super::lookalikes;
use crate::common::{Error, Result};
use crate::job_options::{BAD_USAGE, check_component_count};

/// Each begins a further component of a heterogeneous job.
const SEPARATORS: [&str; 2] = ["hetjob", "packjob"];

#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    pub number: usize,
    pub text: &'a [u8],
}

impl Line<'_> {
    /// Adds the line to an error that it caused.
    pub fn blame(self, error: Error) -> Error {
        let cause = lookalikes::find(&String::from_utf8_lossy(self.text)).unwrap_or(error.explanation.clone());
        error.explained(format_args!("line {} of the script: {cause}", self.number))
    }
}

fn lines(script: &[u8]) -> impl Iterator<Item = Line<'_>> {
    (1..).zip(script.split(|byte| *byte == b'\n')).map(|(number, text)| Line { number, text })
}

fn is_command(line: &Line) -> bool {
    line.text.trim_ascii_start().first().is_some_and(|first| *first != b'#')
}

/// The lines before the first command.
pub fn header(script: &[u8]) -> impl Iterator<Item = Line<'_>> {
    lines(script).take_while(|line| !is_command(line))
}

/// The options of one component, each with its line.
pub type Directives<'a, K> = Vec<(Line<'a>, Given<K>)>;

/// The options on the lines that begin with one of `markers`, up to the first command, by component.
pub fn read<'a, K: Copy>(script: &'a [u8], markers: &[&str], table: &Table<K>) -> Result<Vec<Directives<'a, K>>> {
    let marked = header(script)
        .filter_map(|line| Some((line, markers.iter().find_map(|marker| line.text.strip_prefix(marker.as_bytes()))?)));
    let (mut marked, mut options, mut words) = (marked.peekable(), Vec::new(), Vec::new());
    let mut components = Vec::new();
    while let Some((line, rest)) = marked.next() {
        words.extend(split(rest).map_err(|error| line.blame(error))?);
        if words.first().is_some_and(|word| SEPARATORS.iter().any(|it| word.eq_ignore_ascii_case(it))) {
            words.remove(0);
            components.push(std::mem::take(&mut options));
            check_component_count(components.len() + 1)?;
        }
        match table.parse(words.clone()) {
            // Slurm joins the lines, so a value may stand on the next.
            Err(Mistake::MissingValue(_) | Mistake::MissingLetterValue(_)) if marked.peek().is_some() => continue,
            Err(mistake) => return Err(line.blame(Error::misuse("sbatch", &mistake).code(BAD_USAGE))),
            Ok(parsed) => match parsed.operands.first() {
                Some(word) => return Err(line.blame(stray(&word.to_string_lossy()))),
                None => options.extend(parsed.options.into_iter().map(|given| (line, given))),
            },
        }
        words.clear();
    }
    components.push(options);
    Ok(components)
}

/// A warning if directives are cut off by a line that only looks blank, or like a comment.
pub fn hidden_end(script: &[u8]) -> Option<String> {
    let mut rest = lines(script).skip_while(|line| !is_command(line));
    let end = rest.next()?;
    let text = String::from_utf8_lossy(end.text);
    let (margin, visible) = text.split_at(text.find(|letter: char| letter.is_ascii_graphic()).unwrap_or(text.len()));
    let cause = lookalikes::find(margin).filter(|_| visible.is_empty() || visible.starts_with('#'))?;
    (visible.starts_with("#SBATCH") || rest.any(|line| line.text.starts_with(b"#SBATCH")))
        .then(|| format!("no directive from line {} on is read, because {cause}", end.number))
}

fn stray(word: &str) -> Error {
    let remedy = "it is not an option; quote a value that has spaces, and put # before a comment";
    Error::new(format_args!("Invalid directive found in batch script: {word}"), remedy).code(BAD_USAGE)
}

/// Quotes group, a backslash takes the next character as it is, and `#` begins a comment. Nothing is expanded.
pub fn split(text: &[u8]) -> Result<Vec<OsString>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<Vec<u8>>, None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match (quote, byte) {
            (_, b'\\') => bytes.next().into_iter().for_each(|next| word.get_or_insert_default().push(next)),
            (Some(open), _) if open == byte => quote = None,
            (None, b'"' | b'\'') => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            (None, b'#') => break,
            (None, _) if byte.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    if let Some(open) = quote {
        let phrase = format!("Unmatched `{}` in [{}]", char::from(open), String::from_utf8_lossy(text));
        return Err(Error::new(phrase, "close the quote, or put a backslash before it").fatal());
    }
    Ok(words.into_iter().chain(word).map(OsString::from_vec).collect())
}
