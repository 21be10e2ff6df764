//! The form that every record has: lines of `Key=value`, indented after the first, or all on one line.

use std::fmt::{self, Write};

use drover_model::Timestamp;
use drover_wire::command::SiteFacts;

use crate::common::Clock;
use crate::scontrol::options::Settings;

#[derive(Clone, Copy)]
pub struct Layout<'a> {
    pub one_line: bool,
    pub details: bool,
    pub clock: &'a Clock,
    pub facts: &'a SiteFacts,
}

impl<'a> Layout<'a> {
    pub fn new(settings: &Settings, clock: &'a Clock, facts: &'a SiteFacts) -> Self {
        Self { one_line: settings.one_line, details: settings.details, clock, facts }
    }

    pub fn time_or(self, time: Option<Timestamp>, absent: &str) -> String {
        time.map_or_else(|| absent.to_owned(), |time| self.clock.format(time))
    }
}

pub struct Record {
    text: String,
    one_line: bool,
    starts_line: bool,
}

impl Record {
    pub fn new(one_line: bool) -> Self {
        Self { text: String::with_capacity(2048), one_line, starts_line: false }
    }

    pub fn is_one_line(&self) -> bool {
        self.one_line
    }

    /// Makes the next field the first of a line.
    pub fn line(&mut self) -> &mut Self {
        self.starts_line = true;
        self
    }

    pub fn put(&mut self, key: &str, value: impl fmt::Display) -> &mut Self {
        let separator = match (self.text.is_empty(), self.starts_line && !self.one_line) {
            (true, _) => "",
            (false, true) => "\n   ",
            (false, false) => " ",
        };
        self.starts_line = false;
        // Writing to a string cannot fail.
        let _ = write!(self.text, "{separator}{key}={value}");
        self
    }

    /// Writes `absent` in place of a value that is not there.
    pub fn put_or(&mut self, key: &str, value: Option<impl fmt::Display>, absent: &str) -> &mut Self {
        match value {
            Some(value) => self.put(key, value),
            None => self.put(key, absent),
        }
    }

    /// Writes `(null)` in place of an empty text.
    pub fn put_text(&mut self, key: &str, text: &str) -> &mut Self {
        self.put(key, if text.is_empty() { "(null)" } else { text })
    }

    /// Leaves the field out if its text is empty.
    pub fn put_if_any(&mut self, key: &str, text: &str) -> &mut Self {
        if text.is_empty() { self } else { self.put(key, text) }
    }

    /// Records of several lines have a blank one after them.
    pub fn finish(self) -> String {
        self.text + if self.one_line { "\n" } else { "\n\n" }
    }
}
