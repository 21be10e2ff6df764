//! An option's value, read with Slurm's phrase for each mistake.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;

use drover_getopt::Given;
use drover_model::text::time::{self, Direction};
use drover_model::text::{Invalid, size};
use drover_model::{Timestamp, UNLIMITED};

use crate::common::{Clock, Error, Result};

/// The exit code for most mistakes in options.
pub const BAD_USAGE: u8 = 255;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// A filter set it before the user's options were read.
    Default,
    Script,
    Environment,
    CommandLine,
}

pub struct Value<'a> {
    long: &'static str,
    pub raw: Option<&'a OsStr>,
    pub source: Source,
    clock: &'a Clock,
}

/// An assignment as an expression, which keeps a table's entry short.
pub fn put<T>(field: &mut T, value: impl Into<T>) -> Result {
    *field = value.into();
    Ok(())
}

impl<'a> Value<'a> {
    pub fn new<K>(given: &'a Given<K>, source: Source, clock: &'a Clock) -> Self {
        Self { long: given.option.long, raw: given.value.as_deref(), source, clock }
    }

    pub fn invalid(&self, why: impl Display) -> Error {
        Error::new(format_args!("Invalid --{} specification", self.long), why).code(BAD_USAGE)
    }

    /// Empty if there is no value. Other encodings are refused, since a mended path would name another file.
    pub fn text(&self) -> Result<&'a str> {
        let raw = self.raw.unwrap_or_default();
        raw.to_str().ok_or_else(|| self.invalid(format_args!("{raw:?} is not UTF-8; spell it in that encoding")))
    }

    /// Text that only people read.
    pub fn label(&self) -> String {
        self.raw.unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn owned(&self) -> OsString {
        self.raw.unwrap_or_default().to_owned()
    }

    /// A number from 0 up, or `default` if there is no value.
    pub fn number_or(&self, default: u32) -> Result<u32> {
        match self.raw.map(|_| self.text()).transpose()? {
            None => Ok(default),
            Some("0") => Ok(0),
            Some(text) => self.count_in(text),
        }
    }

    pub fn read<T>(&self, parse: impl FnOnce(&str) -> std::result::Result<T, Invalid>) -> Result<T> {
        parse(self.text()?).map_err(|invalid| self.invalid(invalid))
    }

    pub fn count(&self) -> Result<u32> {
        self.count_in(self.text()?)
    }

    /// Reads a part of the value as a number from 1 up.
    pub fn count_in(&self, text: &str) -> Result<u32> {
        let count = text.trim().parse::<i32>().ok().filter(|count| *count > 0);
        count.map(i32::unsigned_abs).ok_or_else(|| {
            let phrase = format!("Invalid numeric value \"{text}\" for --{}.", self.long);
            Error::new(phrase, format_args!("write a whole number from 1 to {}", i32::MAX))
        })
    }

    /// Reads `2`, `2-4` or `*` as the least that will do.
    pub fn least_in(&self, text: &str) -> Result<Option<u32>> {
        match text.split_once('-').filter(|(least, _)| !least.is_empty()) {
            _ if text == "*" || text.is_empty() => Ok(None),
            Some((least, _)) => self.count_in(least).map(Some),
            None => self.count_in(text).map(Some),
        }
    }

    pub fn limit(&self) -> Result<u32> {
        self.read(time::parse_limit).map(|minutes| if minutes == 0 { UNLIMITED } else { minutes })
    }

    pub fn mib(&self) -> Result<u64> {
        self.read(size::parse_mib)
    }

    pub fn point(&self) -> Result<Timestamp> {
        self.read(|text| self.clock.parse(text, Direction::Future))
    }

    /// The meaning of the word that was given, in any case. `""` stands for no value.
    pub fn one_of<T: Copy>(&self, words: &[(&str, T)]) -> Result<T> {
        let text = self.text()?;
        let found = words.iter().find(|(word, _)| word.eq_ignore_ascii_case(text));
        found.map(|(_, meaning)| *meaning).ok_or_else(|| {
            let known: Vec<_> = words.iter().map(|(word, _)| *word).filter(|word| !word.is_empty()).collect();
            self.invalid(format_args!("{text:?} is not one of {}", known.join(", ")))
        })
    }
}
