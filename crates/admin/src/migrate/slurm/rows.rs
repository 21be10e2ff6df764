//! Reading what Slurm's commands print.

use std::collections::BTreeMap;
use std::io::{BufRead, Read};
use std::str::FromStr;

use anyhow::{Result, ensure};
use drover_model::TresAmounts;
use drover_model::text::size;

const MAX_ROW_BYTES: u64 = 64 << 20;

/// One record of a listing.
#[derive(Debug, Hash)]
pub struct Row<'a> {
    fields: &'a [&'a str],
    values: Vec<String>,
}

impl Row<'_> {
    /// Exactly as it was printed.
    pub fn raw(&self, field: &str) -> &str {
        &self.values[self.position(field)]
    }

    /// Empty if it is not set.
    pub fn text(&self, field: &str) -> String {
        Some(self.raw(field)).filter(|value| !is_unset(value)).unwrap_or_default().to_owned()
    }

    pub fn number<N: FromStr>(&self, field: &str) -> Option<N> {
        self.raw(field).trim().parse().ok()
    }

    pub fn with(mut self, field: &str, value: String) -> Self {
        let position = self.position(field);
        self.values[position] = value;
        self
    }

    fn position(&self, field: &str) -> usize {
        self.fields.iter().position(|name| *name == field).expect("only fields that were asked for are read")
    }
}

pub fn is_unset(value: &str) -> bool {
    ["", "(null)", "N/A"].contains(&value)
}

/// A record ends with the first line after which it has all of its fields, so the others may hold line breaks.
pub fn read<'a>(
    input: &mut dyn BufRead,
    delimiter: &str,
    fields: &'a [&'a str],
    mut each: impl FnMut(Row<'a>) -> Result<()>,
) -> Result<()> {
    let (mut text, mut line, mut count) = (String::new(), Vec::new(), 1);
    while (&mut *input).take(MAX_ROW_BYTES - text.len() as u64).read_until(b'\n', &mut line)? > 0 {
        let start = text.len();
        text += &String::from_utf8_lossy(&line);
        line.clear();
        ensure!((text.len() as u64) < MAX_ROW_BYTES, "Slurm printed a record of over {MAX_ROW_BYTES} bytes");
        count += text[start..].matches(delimiter).count();
        if count >= fields.len() {
            ensure!(count == fields.len(), "Slurm printed {count} fields, and was asked for {}", fields.join(","));
            let values = text.strip_suffix('\n').unwrap_or(&text).split(delimiter).map(str::to_owned).collect();
            each(Row { fields, values })?;
            text.clear();
            count = 1;
        }
    }
    ensure!(text.trim().is_empty(), "Slurm's listing of {} broke off", fields.join(","));
    Ok(())
}

/// The `KEY=VALUE` words of one of scontrol's lines. Of a key that comes twice, the first counts.
pub struct Pairs<'a>(BTreeMap<&'a str, &'a str>);

impl<'a> Pairs<'a> {
    pub fn of(line: &'a str) -> Self {
        Self(line.split_whitespace().rev().filter_map(|word| word.split_once('=')).collect())
    }

    /// Empty if it is not set.
    pub fn get(&self, key: &str) -> &'a str {
        self.0.get(key).copied().filter(|value| !is_unset(value)).unwrap_or_default()
    }

    pub fn number<N: FromStr>(&self, key: &str) -> Option<N> {
        self.get(key).parse().ok()
    }

    pub fn list(&self, key: &str) -> Vec<String> {
        self.get(key).split(',').filter(|item| !item.is_empty()).map(str::to_owned).collect()
    }
}

/// Reads `cpu=4,mem=400M`. Memory is in MiB.
pub fn tres(text: &str) -> TresAmounts {
    let amount = |item: &str| {
        let (name, amount) = item.split_once('=')?;
        let amount = if name == "mem" { size::parse_shown_mib(amount) } else { size::parse_count(amount) };
        Some((name.to_owned(), amount.ok()?))
    };
    text.split(',').filter_map(amount).collect()
}
