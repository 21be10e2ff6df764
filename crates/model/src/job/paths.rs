//! Where a job's standard streams go: Slurm's file name patterns.

use std::fmt::Write;

use crate::{BATCH_STEP, Job};

/// What `%a` gives outside an array.
const NO_TASK: u32 = 4_294_967_294;
const MAX_WIDTH: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Input,
    Output,
    Error,
}

/// Whose stream a pattern names.
#[derive(Clone, Copy, Debug)]
pub struct TaskPlace<'a> {
    pub step: u32,
    /// Absent while it is not known.
    pub node: Option<&'a str>,
    pub node_id: u32,
    pub task: u32,
}

impl Job {
    /// The absolute path of a stream as a pattern, with Slurm's default where none was given.
    pub fn path_pattern(&self, stream: Stream) -> String {
        if self.has_script() { self.absolute(self.pattern(stream).to_owned()) } else { String::new() }
    }

    /// The absolute path of the script's stream, if there is a script. A letter whose value is not known yet stays.
    pub fn path(&self, stream: Stream) -> String {
        let script = TaskPlace { step: BATCH_STEP, node: self.batch_host(), node_id: 0, task: 0 };
        if self.has_script() { self.absolute(self.fill(self.pattern(stream), &script)) } else { String::new() }
    }

    fn pattern(&self, stream: Stream) -> &str {
        let request = &self.request;
        let pattern = match stream {
            Stream::Input if request.stdin.is_empty() => "none",
            Stream::Input => &request.stdin,
            Stream::Error if !request.stderr.is_empty() => &request.stderr,
            _ if !request.stdout.is_empty() => &request.stdout,
            _ if self.status.array.is_some() => "slurm-%A_%a.out",
            _ => "slurm-%j.out",
        };
        if pattern.eq_ignore_ascii_case("none") { "/dev/null" } else { pattern }
    }

    fn absolute(&self, path: String) -> String {
        if path.starts_with('/') { path } else { format!("{}/{path}", self.request.work_dir.trim_end_matches('/')) }
    }

    /// `pattern` with a value for each of its letters.
    pub fn fill(&self, pattern: &str, place: &TaskPlace) -> String {
        if pattern.contains('\\') {
            return pattern.split("\\\\").map(|part| part.replace('\\', "")).collect::<Vec<_>>().join("\\");
        }
        let mut path = String::with_capacity(pattern.len() + 16);
        let mut rest = pattern;
        while let Some((before, after)) = rest.split_once('%') {
            path.push_str(before);
            let (digits, letters) = after.split_at(after.find(|c: char| !c.is_ascii_digit()).unwrap_or(after.len()));
            let width = if digits.is_empty() { 0 } else { digits.parse().unwrap_or(MAX_WIDTH).min(MAX_WIDTH) };
            if letters.bytes().next().is_some_and(|letter| self.push_value(&mut path, letter, width, place)) {
                rest = &letters[1..];
            } else {
                path.push('%');
                rest = after;
            }
        }
        path + rest
    }

    fn push_value(&self, path: &mut String, letter: u8, width: usize, place: &TaskPlace) -> bool {
        let task = self.task().unwrap_or(NO_TASK);
        let mut number = |value: u32| write!(path, "{value:0width$}").is_ok();
        let text = match letter {
            b'J' if place.step != BATCH_STEP => return number(self.id()) && write!(path, ".{}", place.step).is_ok(),
            b'j' | b'J' => return number(self.id()),
            b'A' => return number(self.submitted_id()),
            b'a' => return number(task),
            b'b' => return number(task % 10),
            b'n' => return number(place.node_id),
            b't' => return number(place.task),
            b's' if place.step != BATCH_STEP => return number(place.step),
            b'r' => return number(self.status.attempt),
            b'%' => Some("%"),
            b's' => Some("batch"),
            b'u' => Some(self.request.user_name.as_str()),
            b'x' => Some(self.request.name.as_str()),
            b'N' => place.node,
            _ => None,
        };
        text.inspect(|text| path.push_str(text)).is_some()
    }
}
