//! What the binding options have in common: words with abbreviations, and lists of numbers or masks.

use drover_model::text::Invalid;

/// A node has no more CPUs or tasks than this.
const MOST: usize = u16::MAX as usize;

/// A set of numbers for each task of a node, in the order of their local ids. It starts over when it runs out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct List {
    /// Each with how many tasks in a row get it.
    entries: Vec<(Vec<u32>, usize)>,
    text: String,
}

impl List {
    /// Reads `0,2*3,0x4`: one number a task.
    pub(super) fn map(text: &str) -> Result<Self, Invalid> {
        Self::read(text, "a number", |item| {
            let number = hex_digits(item).map_or_else(|| item.parse(), |digits| u16::from_str_radix(digits, 16));
            number.ok().map(|number| vec![number.into()])
        })
    }

    /// Reads `0x0f*2,f0`: one hexadecimal mask a task.
    pub(super) fn masks(text: &str) -> Result<Self, Invalid> {
        Self::read(text, "a hexadecimal mask with a bit set", |item| {
            let mut numbers = Vec::new();
            for (digit, first) in hex_digits(item).unwrap_or(item).chars().rev().zip((0..).step_by(4)) {
                let bits = digit.to_digit(16)?;
                numbers.extend((0..4).filter(|bit| bits >> bit & 1 == 1).map(|bit| first + bit));
            }
            numbers.last().is_some_and(|last| *last as usize <= MOST).then_some(numbers)
        })
    }

    fn read(text: &str, what: &str, read: impl Fn(&str) -> Option<Vec<u32>>) -> Result<Self, Invalid> {
        let entry = |item: &str| {
            let (set, times) = item.split_once('*').unwrap_or((item, "1"));
            let times = times.parse().ok().filter(|times| (1..=MOST).contains(times));
            read(set).zip(times).ok_or_else(|| Invalid(format!("{item:?} is not {what}, with or without *COUNT")))
        };
        Ok(Self { entries: text.split(',').map(entry).collect::<Result<_, _>>()?, text: text.to_owned() })
    }

    pub fn sets(&self) -> impl Iterator<Item = &[u32]> {
        self.entries.iter().flat_map(|(set, times)| std::iter::repeat_n(&set[..], *times)).cycle()
    }

    pub(super) fn numbers(&self) -> impl Iterator<Item = u32> {
        self.entries.iter().flat_map(|(set, _)| set).copied()
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }
}

fn hex_digits(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
}

/// Splits `verbose,map_cpu:0,1` into lower-case words, each with what follows its colon. A list keeps its commas.
pub(super) fn words(text: &str) -> Vec<(String, String)> {
    let mut words = Vec::<(String, String)>::new();
    for item in text.split([',', ';']).filter(|item| !item.is_empty()) {
        let is_value = item.starts_with(|c: char| c.is_ascii_digit()) || item.chars().all(|c| c.is_ascii_hexdigit());
        match words.last_mut() {
            Some((_, list)) if is_value && !list.is_empty() => *list = format!("{list},{item}"),
            _ => {
                let (word, value) = item.split_once([':', '=']).unwrap_or((item, ""));
                words.push((word.to_ascii_lowercase(), value.to_owned()));
            }
        }
    }
    words
}

pub(super) fn unknown(word: &str, known: &str) -> Invalid {
    Invalid(format!("{word:?} is not a kind of binding; use {known}"))
}
