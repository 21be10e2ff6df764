//! What a migration tells: lines as it goes, or one JSON document at its end.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::process::ExitCode;

use drover_cli::common::Console;
use drover_model::JobId;
use serde_json::{Map, Value, json};

const MAX_NAMED: usize = 20;
/// Beyond this many different sentences, further ones are only counted.
const MAX_REMARKS: usize = 1000;

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub new: u64,
    /// Those that an earlier run brought.
    pub known: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Difference,
    Failure,
}

/// What one sentence is true of.
#[derive(Default)]
struct Subjects {
    count: u64,
    first: Vec<String>,
}

pub struct Report<'a> {
    console: &'a mut Console,
    as_json: bool,
    document: Map<String, Value>,
    remarks: BTreeMap<(Kind, String), Subjects>,
    has_failures: bool,
}

impl<'a> Report<'a> {
    pub fn new(as_json: bool, console: &'a mut Console) -> Self {
        Self { console, as_json, document: Map::new(), remarks: BTreeMap::new(), has_failures: false }
    }

    pub fn differs(&mut self, sentence: impl Display, subject: impl Display) {
        self.remark(Kind::Difference, sentence, subject);
    }

    /// Something that should have come, and has not.
    pub fn fails(&mut self, sentence: impl Display, subject: impl Display) {
        self.has_failures = true;
        self.remark(Kind::Failure, sentence, subject);
    }

    fn remark(&mut self, kind: Kind, sentence: impl Display, subject: impl Display) {
        let mut key = (kind, sentence.to_string());
        if self.remarks.len() >= MAX_REMARKS && !self.remarks.contains_key(&key) {
            key.1 = "For yet other reasons".to_owned();
        }
        let subjects = self.remarks.entry(key).or_default();
        subjects.count += 1;
        subjects.first.extend((subjects.first.len() < MAX_NAMED).then(|| subject.to_string()));
    }

    pub fn state(&mut self, key: &str, value: Value, line: impl Display) {
        self.document.insert(key.to_owned(), value);
        self.say(line);
    }

    pub fn count(&mut self, key: &str, Tally { new, known }: Tally) {
        let line = format!("{:<14}{new} new, {known} here already", format!("{}:", key.replace('_', " ")));
        self.state(key, json!({ "new": new, "known": known }), line);
    }

    pub fn ids_continue_from(&mut self, next: JobId) {
        self.state("next_job_id", json!(next), format_args!("No new job gets an id below {next}."));
    }

    fn say(&mut self, line: impl Display) {
        if !self.as_json {
            writeln!(self.console, "{}", line.to_string().replace(char::is_control, " "));
            self.console.flush();
        }
    }

    /// Prints the remarks so far.
    pub fn show(&mut self) {
        if self.as_json {
            return;
        }
        let mut last = None;
        for ((kind, sentence), Subjects { count, first }) in std::mem::take(&mut self.remarks) {
            if last.replace(kind) != Some(kind) {
                self.say(if kind == Kind::Difference { "What will differ:" } else { "Not brought:" });
            }
            let more = count - first.len() as u64;
            let more = if more > 0 { format!(" and {more} more") } else { String::new() };
            self.say(format_args!("  {sentence}: {}{more}", first.join(", ")));
        }
    }

    pub fn finish(mut self) -> ExitCode {
        self.show();
        if self.as_json {
            for (key, wanted) in [("differences", Kind::Difference), ("failures", Kind::Failure)] {
                let remarks = self.remarks.iter().filter(|((kind, _), _)| *kind == wanted);
                let remarks =
                    remarks.map(|((_, text), it)| json!({ "text": text, "count": it.count, "first": it.first }));
                self.document.insert(key.to_owned(), remarks.collect());
            }
            writeln!(self.console, "{:#}", Value::Object(self.document));
        }
        if self.has_failures { ExitCode::FAILURE } else { ExitCode::SUCCESS }
    }
}
