//! Finding a job's directives, in its script and in `--bb`, and writing them out again for a back end.

use std::fmt;

use drover_config::Buffers;
use drover_model::text::capacity;
use drover_model::{BufferKind, Code, Failure, Job};

/// Of one directive, as an error shows it.
const MAX_QUOTED_BYTES: usize = 200;

/// One directive, with its continuations joined.
pub(super) struct Line {
    pub text: String,
    /// Counts from 1.
    number: usize,
    is_from_option: bool,
}

impl Line {
    pub fn refusal(&self, code: Code, cause: impl fmt::Display) -> Failure {
        let source = if self.is_from_option { "--bb or --bbf" } else { "the script" };
        let text = self.text[..self.text.floor_char_boundary(MAX_QUOTED_BYTES)].replace(char::is_control, " ");
        code.because(format!("line {} of {source}, `{text}`: {cause}", self.number))
    }
}

/// The directives of one component: those of its option, and then those at the top of the script.
pub(super) fn find(config: &Buffers, option: &str, script: &[u8], component: usize) -> Result<Vec<Line>, Failure> {
    let option = option.trim_start();
    let mut lines = if option.is_empty() {
        Vec::new()
    } else if option.starts_with('#') || config.kind == BufferKind::Lua {
        marked(config, (1..).zip(option.split('\n').map(|line| line.trim_start().as_bytes())), true)?
    } else {
        translate(option)?
    };
    if lines.is_empty() && !option.is_empty() {
        let marker = if config.kind == BufferKind::Lua { config.directive.as_str() } else { "DW" };
        return Err(Code::InvalidBuffer.because(format!("no line of --bb or --bbf begins with #{marker}")));
    }
    let mut current = 0;
    let own = (1..).zip(script.split(|byte| *byte == b'\n')).take_while(|(_, line)| !is_command(line));
    let own = own.filter(|(_, line)| {
        current += usize::from(is_separator(line));
        current == component
    });
    lines.extend(marked(config, own, false)?);
    Ok(lines)
}

/// A warning for the first directive that is not read. It may be meant for another script, which this one writes.
pub(crate) fn misplaced_directive(config: &Buffers, script: &[u8]) -> Option<String> {
    let mut is_past_top = false;
    let mut lines = (1..).zip(script.split(|byte| *byte == b'\n')).take_while(|_| config.kind != BufferKind::None);
    let (number, _) = lines.find(|(_, line)| {
        is_past_top |= is_command(line);
        let text = String::from_utf8_lossy(line);
        config.directive_in(text.trim_start()).is_some() && (is_past_top || !text.starts_with('#'))
    })?;
    Some(format!("line {number} is not read as a burst buffer directive; put it, unindented, before the first command"))
}

fn is_command(line: &[u8]) -> bool {
    line.trim_ascii_start().first().is_some_and(|first| *first != b'#')
}

/// `#SBATCH hetjob`.
fn is_separator(line: &[u8]) -> bool {
    let rest = line.strip_prefix(b"#SBATCH").or_else(|| line.strip_prefix(b"#SLURM")).unwrap_or_default();
    let word = rest.trim_ascii_start().split(u8::is_ascii_whitespace).next().unwrap_or_default();
    word.eq_ignore_ascii_case(b"hetjob") || word.eq_ignore_ascii_case(b"packjob")
}

fn marked<'a>(
    config: &Buffers,
    lines: impl Iterator<Item = (usize, &'a [u8])>,
    is_from_option: bool,
) -> Result<Vec<Line>, Failure> {
    let (mut found, mut is_continued) = (Vec::<Line>::new(), false);
    for (number, bytes) in lines {
        let text = String::from_utf8_lossy(bytes);
        let (text, continues) = match text.trim_end().strip_suffix('\\') {
            Some(text) if !text.ends_with('\\') => (text, true),
            _ => (text.trim_end(), false),
        };
        let Some(rest) = config.directive_in(text) else {
            is_continued = false;
            continue;
        };
        let line = Line { text: text.to_owned(), number, is_from_option };
        if text.contains('\0') || str::from_utf8(bytes).is_err() {
            return Err(line.refusal(Code::InvalidBuffer, "it has a NUL byte, or is not UTF-8"));
        }
        match found.last_mut().filter(|_| is_continued) {
            Some(last) => last.text.push_str(rest),
            None => found.push(line),
        }
        is_continued = continues;
    }
    Ok(found)
}

/// Reads the short form of `--bb`, such as `capacity=1G access=striped`.
fn translate(option: &str) -> Result<Vec<Line>, Failure> {
    const KEYS: [&str; 5] = ["capacity", "access", "pool", "type", "swap"];
    let line = |text: String| Line { text, number: 1, is_from_option: true };
    let refusal = |cause: String| line(option.to_owned()).refusal(Code::InvalidBuffer, cause);
    let mut values = [None; KEYS.len()];
    for word in option.split_whitespace() {
        let (key, value) = word.split_once('=').unwrap_or_default();
        let key = if key == "access_mode" { "access" } else { key };
        let position = KEYS.iter().position(|known| *known == key).filter(|_| !value.contains('\0'));
        let shown = &word[..word.floor_char_boundary(MAX_QUOTED_BYTES)];
        let unknown = || refusal(format!("{shown:?} is none of {}=; or give whole #DW lines", KEYS.join("=, ")));
        values[position.ok_or_else(unknown)?] = Some(value);
    }
    let [bytes, access, pool, kind, swap] = values;
    let size = |text: &str| capacity::parse(text).map(capacity::format).map_err(|invalid| refusal(invalid.0));
    let pair = |key, value: Option<&str>| value.map(|value| format!(" {key}={value}")).unwrap_or_default();
    let mut lines = Vec::new();
    if let Some(swap) = swap {
        let unit = if swap.ends_with(|last: char| last.is_ascii_digit()) { "GiB" } else { "" };
        lines.push(line(format!("#DW swap {}{}", size(&format!("{swap}{unit}"))?, pair("pool", pool))));
    }
    if let Some(bytes) = bytes {
        let rest = [pair("access_mode", access), pair("pool", pool), pair("type", kind)].concat();
        lines.push(line(format!("#DW jobdw capacity={}{rest}", size(bytes)?)));
    }
    if lines.is_empty() { Err(refusal("it needs capacity=SIZE".to_owned())) } else { Ok(lines) }
}

/// The job's script with its own directives, symbols replaced, at the top and no others.
pub fn script_for_back_end(config: &Buffers, job: &Job, script: &[u8]) -> Vec<u8> {
    let mut lines = script.split_inclusive(|byte| *byte == b'\n').peekable();
    let interpreter = lines.next_if(|line| line.starts_with(b"#!")).unwrap_or(b"#!/bin/sh");
    let mut written = [interpreter.trim_ascii_end(), b"\n"].concat();
    // A job's name must not add words that were never validated.
    let clean = |text: &str| text.replace(|c: char| c.is_whitespace() || c.is_control(), "_");
    for directive in job.buffer_directives().lines() {
        written.extend(job.fill_buffer_symbols(directive, clean).bytes().chain([b'\n']));
    }
    let mut is_header = true;
    for line in lines {
        is_header &= !is_command(line);
        if !is_header || config.directive_in(&String::from_utf8_lossy(line)).is_none() {
            written.extend_from_slice(line);
        }
    }
    written
}
