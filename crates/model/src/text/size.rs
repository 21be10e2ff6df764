//! Sizes and counts, whose suffixes are powers of 1024.

use super::{Invalid, digits, split_number};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unit {
    One,
    Kibi,
    Mebi,
    Gibi,
    Tebi,
    Pebi,
}

const SUFFIXES: [(Unit, &str); 6] =
    [(Unit::One, ""), (Unit::Kibi, "K"), (Unit::Mebi, "M"), (Unit::Gibi, "G"), (Unit::Tebi, "T"), (Unit::Pebi, "P")];

impl Unit {
    /// Reads `G`, `GB` or `GiB`, in any case.
    pub fn named(suffix: &str) -> Option<Self> {
        let (letter, rest) = suffix.split_at_checked(1)?;
        let (unit, _) = SUFFIXES.iter().find(|(_, name)| name.eq_ignore_ascii_case(letter))?;
        ["", "b", "ib"].iter().any(|ending| ending.eq_ignore_ascii_case(rest)).then_some(*unit)
    }

    fn factor(self) -> u64 {
        1 << (10 * self as u32)
    }
}

/// Reads an amount in units of `plain`, which is also what a number with no suffix means. It rounds up.
fn parse(text: &str, plain: Unit, forms: &str) -> Result<u64, Invalid> {
    let (number, suffix) = split_number(text);
    let unit = if suffix.is_empty() { Some(plain) } else { Unit::named(suffix) };
    let (Some(unit), false) = (unit, number.is_empty()) else { return Err(Invalid::new(text, forms)) };
    digits::<u64>(number)
        .map(|number| (u128::from(number) * u128::from(unit.factor())).div_ceil(plain.factor().into()))
        .and_then(|amount| i64::try_from(amount).ok())
        .map(i64::unsigned_abs)
        .ok_or_else(|| Invalid::new(text, "is too large"))
}

/// Reads a size as `--mem` takes it.
pub fn parse_mib(text: &str) -> Result<u64, Invalid> {
    parse(
        text,
        Unit::Mebi,
        "is not a size; write a whole number with K, M (the default), G or T, such as 1536M for 1.5G",
    )
}

/// Reads a size as listings and dumps show it, where it may have a half, as in `1.50G`.
pub fn parse_shown_mib(text: &str) -> Result<u64, Invalid> {
    match text.split_once(".50").filter(|(_, unit)| !unit.starts_with(|letter: char| letter.is_ascii_digit())) {
        Some((whole, unit)) => {
            Ok(parse_mib(&format!("{whole}{unit}"))?.saturating_add(parse_mib(&format!("1{unit}"))? / 2))
        }
        None => parse_mib(text),
    }
}

/// Reads a count such as `12` or `4k`.
pub fn parse_count(text: &str) -> Result<u64, Invalid> {
    parse(text, Unit::One, "is not a count; write a whole number, perhaps with K, M or G")
}

/// `500M`, `2G`, `1.50G`, `4000M` or `0`.
pub fn format_mib(mib: u64) -> String {
    format(mib, Unit::Mebi)
}

/// Moves to a larger unit for as long as the amount is a whole or half number of it.
pub fn format(amount: u64, unit: Unit) -> String {
    let fits = |larger: &Unit| {
        let divisor = larger.factor() / unit.factor();
        amount >= divisor && amount.is_multiple_of(divisor / 2)
    };
    let larger = SUFFIXES.iter().map(|(unit, _)| *unit).filter(|larger| *larger > unit);
    format_in(amount, unit, larger.take_while(fits).last().unwrap_or(unit))
}

/// Writes an amount of `unit` in `shown`, as `--units` and `--noconvert` do.
pub fn format_in(amount: u64, unit: Unit, shown: Unit) -> String {
    let suffix = SUFFIXES[shown as usize].1;
    let (ones, divisor) = (u128::from(amount) * u128::from(unit.factor()), u128::from(shown.factor()));
    if amount == 0 {
        "0".to_owned()
    } else if ones.is_multiple_of(divisor) {
        format!("{}{suffix}", ones / divisor)
    } else {
        format!("{:.2}{suffix}", ones as f64 / divisor as f64)
    }
}
