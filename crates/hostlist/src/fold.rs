//! From names to a list.

use std::cmp::Ordering;

use crate::MAX_DIGITS;

/// The shortest list that keeps the order of `names`. As in Slurm, only a number that ends a name is folded.
pub fn fold<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = names.into_iter().map(Numbered::from).peekable();
    let mut list = String::new();
    while let Some(head) = names.next() {
        if !list.is_empty() {
            list.push(',');
        }
        list.push_str(head.prefix);
        let in_group = |name: &Numbered| name.prefix == head.prefix && !name.digits.is_empty();
        if head.digits.is_empty() || !names.peek().is_some_and(in_group) {
            list.push_str(head.digits);
            continue;
        }
        let (mut start, mut separator) = (Some(head), '[');
        while let Some(first) = start {
            list.push(std::mem::replace(&mut separator, ','));
            list.push_str(first.digits);
            let mut last = first;
            while let Some(next) = names.next_if(|next| in_group(next) && next.follows(last, first.digits.len())) {
                last = next;
            }
            if last.digits != first.digits {
                list.push('-');
                list.push_str(last.digits);
            }
            start = names.next_if(in_group);
        }
        list.push(']');
    }
    list
}

/// Like [`fold`], in the order of [`compare`] and without repeats.
pub fn fold_sorted<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names: Vec<&str> = names.into_iter().collect();
    names.sort_unstable_by(|a, b| compare(a, b));
    names.dedup();
    fold(names)
}

/// Natural order: `n2` comes before `n10`. As in Slurm, fewer digits come first, so `n2` also comes before `n01`.
pub fn compare(a: &str, b: &str) -> Ordering {
    parts(a).cmp(parts(b))
}

/// Each stretch of text, with the length and the digits of the number that follows it.
fn parts(name: &str) -> impl Iterator<Item = (&[u8], usize, &[u8])> {
    let mut rest = name.as_bytes();
    std::iter::from_fn(move || {
        let (text, tail) = rest.split_at(rest.iter().take_while(|byte| !byte.is_ascii_digit()).count());
        let (digits, tail) = tail.split_at(tail.iter().take_while(|byte| byte.is_ascii_digit()).count());
        (!std::mem::replace(&mut rest, tail).is_empty()).then_some((text, digits.len(), digits))
    })
}

#[derive(Clone, Copy)]
struct Numbered<'a> {
    prefix: &'a str,
    /// Empty where the name does not end in a number that a range can hold.
    digits: &'a str,
}

impl<'a> From<&'a str> for Numbered<'a> {
    fn from(name: &'a str) -> Self {
        let count = name.bytes().rev().take_while(u8::is_ascii_digit).count();
        let (prefix, digits) = name.split_at(name.len() - if count > MAX_DIGITS { 0 } else { count });
        Self { prefix, digits }
    }
}

impl Numbered<'_> {
    /// Whether it comes next after `previous` in a range that is padded to `width` digits.
    fn follows(self, previous: Self, width: usize) -> bool {
        let padded_alike = self.digits.len() == width || self.digits.len() > width && !self.digits.starts_with('0');
        padded_alike && self.number() == previous.number() + 1
    }

    fn number(self) -> u64 {
        self.digits.bytes().fold(0, |number, digit| number * 10 + u64::from(digit - b'0'))
    }
}
