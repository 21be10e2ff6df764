//! The spellings of values. An error says what would have been right.

use drover_model::text::{size, time};
use drover_model::{Edition, Memory, MemoryScope, UNLIMITED};

use crate::report::{nearest, quoted};

pub type Parsed<T> = Result<T, String>;

/// Whether `word` is among the space-separated `words`, in any letter case.
pub fn is_one_of(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|candidate| candidate.eq_ignore_ascii_case(word))
}

/// The meaning of `word`, where each meaning comes with its space-separated spellings.
pub fn choice<T: Copy>(word: &str, choices: &[(&str, T)]) -> Parsed<T> {
    choices.iter().find(|(words, _)| is_one_of(word, words)).map(|&(_, meaning)| meaning).ok_or_else(|| {
        let usual: Vec<&str> = choices.iter().filter_map(|(words, _)| words.split_whitespace().next()).collect();
        let closest = nearest(word, usual.iter().copied()).unwrap_or_default();
        format!("{} is none of {}; the nearest is {closest}", quoted(word), usual.join(", "))
    })
}

pub fn yes_no(word: &str) -> Parsed<bool> {
    choice(word, &[("YES Y TRUE UP ON 1", true), ("NO N FALSE DOWN OFF 0", false)])
}

/// As in Slurm, a number may be hexadecimal, and a K after it multiplies it by 1024.
pub fn within<T: TryFrom<u64>>(word: &str, least: u64, most: u64) -> Parsed<T> {
    let (digits, scale) = word.strip_suffix(['k', 'K']).map_or((word, 1), |digits| (digits, 1024));
    let (digits, radix) = digits.strip_prefix("0x").map_or((digits, 10), |digits| (digits, 16));
    let number = u64::from_str_radix(digits, radix).ok().and_then(|number| number.checked_mul(scale));
    let number = number.filter(|number| (least..=most).contains(number)).and_then(|number| number.try_into().ok());
    number.ok_or_else(|| format!("{} is not a whole number from {least} to {most}", quoted(word)))
}

pub fn number(word: &str) -> Parsed<u32> {
    within(word, 0, u32::MAX.into())
}

/// `None` where `word` lifts the limit.
pub fn limit<T>(word: &str, parse: fn(&str) -> Parsed<T>) -> Parsed<Option<T>> {
    if is_one_of(word, "UNLIMITED INFINITE -1") { Ok(None) } else { parse(word).map(Some) }
}

/// A number, or `UNLIMITED`.
pub fn number_or_unlimited(word: &str) -> Parsed<u32> {
    Ok(limit(word, number)?.unwrap_or(UNLIMITED))
}

pub fn mebibytes(word: &str) -> Parsed<u64> {
    within(word, 0, 1 << 40).map_err(|_| format!("{} is not a whole number of megabytes, such as 64000", quoted(word)))
}

/// A default or a limit, which 0 turns off.
pub fn optional_mebibytes(word: &str) -> Parsed<Option<u64>> {
    Ok(limit(word, mebibytes)?.filter(|&mib| mib > 0))
}

pub fn memory(word: &str, scope: MemoryScope) -> Parsed<Option<Memory>> {
    Ok(optional_mebibytes(word)?.map(|mib| Memory { mib, scope: scope.into() }))
}

/// A time in minutes, or `UNLIMITED`.
pub fn minutes(word: &str) -> Parsed<u32> {
    time::parse_limit(word)
        .map_err(|_| format!("{} is not a time; write minutes, H:M:S, D-H, D-H:M:S or UNLIMITED", quoted(word)))
}

/// A count of a generic resource, where K, M, G, T and P are powers of 1024.
pub fn count(word: &str) -> Parsed<u64> {
    size::parse_count(word).map_err(|_| format!("{} is not a count, such as 4 or 10G", quoted(word)))
}

pub fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

pub fn list(list: &str) -> Parsed<Vec<String>> {
    Ok(items(list).map(str::to_owned).collect())
}

pub fn hosts(list: &str) -> Parsed<Vec<String>> {
    drover_hostlist::expand(list).map_err(|error| error.to_string())
}

/// Numbers and ranges such as `0-3,8`, with or without brackets.
pub fn numbers(list: &str) -> Parsed<Vec<u32>> {
    let invalid = || format!("{} is not a list of numbers, such as 0-3,8", quoted(list));
    let expanded = hosts(&format!("[{}]", list.replace(['[', ']'], ""))).map_err(|_| invalid())?;
    expanded.iter().map(|digits| digits.parse().map_err(|_| invalid())).collect()
}

pub fn edition(text: &str) -> Parsed<Edition> {
    text.parse().map_err(|invalid: drover_model::text::Invalid| invalid.0)
}
