//! The age at which records are purged.

use crate::text::Invalid;

const UNITS: [(&str, i64); 4] =
    [("months", 30 * 24 * 3600), ("days", 24 * 3600), ("hours", 3600), ("years", 365 * 24 * 3600)];

/// Reads `12hours`, `30days` or `6months` as seconds. A bare number is months, of 30 days each.
pub fn parse_age(text: &str) -> Result<i64, Invalid> {
    let (digits, unit) = text.split_at(text.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(text.len()));
    let unit = UNITS.iter().find(|(name, _)| name.starts_with(&unit.to_lowercase()));
    let seconds = digits.parse::<u16>().ok().zip(unit).map(|(count, (_, seconds))| i64::from(count) * seconds);
    seconds.ok_or_else(|| Invalid(format!("{text:?} is not like 12hours, 30days or 6months")))
}
