//! From a list to its names.

use std::fmt::Write;

use crate::MAX_DIGITS;

/// The most names that one list may stand for.
pub const MAX_NAMES: usize = 1 << 18;
/// The longest that one name may be, which is the longest that DNS allows.
pub const MAX_NAME_BYTES: usize = 255;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("the brackets in {0:?} do not pair up; write a list such as n[1-4,7]")]
    Brackets(String),
    #[error("{0:?} is not a number or a range; write a list such as n[1-4,7]")]
    Range(String),
    #[error("the range {0:?} runs backwards; put the smaller number first")]
    Backwards(String),
    #[error("the list stands for more than {MAX_NAMES} names; shorten its ranges")]
    TooMany,
    #[error("a name in the list is longer than {MAX_NAME_BYTES} bytes; separate names with commas")]
    TooLong,
}

struct Range {
    first: u64,
    last: u64,
    width: usize,
}

/// The names in `list`, in its order and with its repeats. Commas and white space separate them.
pub fn expand(list: &str) -> Result<Vec<String>, Error> {
    let mut inside = false;
    let ends_pattern = |c: char| {
        inside = c == '[' || inside && c != ']';
        !inside && (c == ',' || c.is_whitespace())
    };
    let mut names = Vec::new();
    for pattern in list.split(ends_pattern).filter(|pattern| !pattern.is_empty()) {
        names.extend(expand_pattern(pattern, MAX_NAMES - names.len())?);
    }
    Ok(names)
}

/// Expands something like `r[1-2]n[01-04]-ib` into at most `room` names.
fn expand_pattern(pattern: &str, room: usize) -> Result<Vec<String>, Error> {
    let unpaired = || Error::Brackets(pattern.chars().take(MAX_NAME_BYTES).collect());
    let mut pieces = pattern.split('[');
    let prefix = pieces.next().filter(|prefix| !prefix.contains(']')).ok_or_else(unpaired)?;
    let mut groups = Vec::new();
    let (mut count, mut length) = (1u64, prefix.len());
    for piece in pieces {
        let (ranges, text) = piece.split_once(']').filter(|(_, text)| !text.contains(']')).ok_or_else(unpaired)?;
        let ranges = ranges.split(',').map(parse_range).collect::<Result<Vec<_>, _>>()?;
        count = count.saturating_mul(ranges.iter().fold(0, |sum: u64, range| sum.saturating_add(range.len())));
        length += text.len() + ranges.iter().map(Range::longest).max().unwrap_or(0);
        groups.push((ranges, text));
    }
    if count > room as u64 {
        return Err(Error::TooMany);
    }
    if length > MAX_NAME_BYTES {
        return Err(Error::TooLong);
    }
    let mut names = vec![prefix.to_owned()];
    for (ranges, text) in groups {
        for stem in std::mem::take(&mut names) {
            for &Range { first, last, width } in &ranges {
                names.extend((first..=last).map(|number| {
                    let mut name = String::with_capacity(length);
                    let _ = write!(name, "{stem}{number:0width$}{text}");
                    name
                }));
            }
        }
    }
    Ok(names)
}

fn parse_range(text: &str) -> Result<Range, Error> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let (first, last) = (first.trim(), last.trim());
    let number = |digits: &str| {
        let plain = digits.len() <= MAX_DIGITS && digits.bytes().all(|byte| byte.is_ascii_digit());
        digits.parse().ok().filter(|_| plain).ok_or_else(|| Error::Range(text.chars().take(MAX_NAME_BYTES).collect()))
    };
    let range = Range { first: number(first)?, last: number(last)?, width: first.len() };
    if range.last < range.first { Err(Error::Backwards(text.to_owned())) } else { Ok(range) }
}

impl Range {
    fn len(&self) -> u64 {
        self.last - self.first + 1
    }

    /// The digits in its longest number.
    fn longest(&self) -> usize {
        self.width.max(self.last.checked_ilog10().map_or(1, |log| log as usize + 1))
    }
}
