//! `-S`: the order of a table's lines.

use std::cmp::Reverse;

use super::{Catalogue, Cell, Field};
use crate::common::{Error, Result};

/// Fields, each with whether it is descending.
pub struct Order<V: 'static>(Vec<(&'static Field<V>, bool)>);

impl<V> Order<V> {
    /// Reads a list such as `P,t,-p`. An item may also be a name that `-O` takes, or several letters.
    pub fn new(text: &str, catalogue: &Catalogue<V>) -> Result<Self> {
        let mut keys = Vec::new();
        for item in text.split(',') {
            let is_descending = item.starts_with('-');
            let item = item.trim_start_matches(['+', '-', '%']);
            if let Some(field) = catalogue.named(item) {
                keys.push((field, is_descending));
                continue;
            }
            for (position, letter) in item.chars().enumerate() {
                let field = catalogue.lettered(letter).ok_or_else(|| {
                    let advice = "write letters from --helpformat, separated by commas, with - before those to reverse";
                    Error::new(format_args!("Invalid sort specification: {letter}"), advice)
                })?;
                keys.push((field, is_descending && position == 0));
            }
        }
        Ok(Self(keys))
    }

    pub fn fields(&self) -> impl Iterator<Item = &'static Field<V>> {
        self.0.iter().map(|(field, _)| *field)
    }

    /// For each of the fields.
    pub(super) fn descending(&self) -> impl Iterator<Item = bool> {
        self.0.iter().map(|(_, is_descending)| *is_descending)
    }

    /// Rows that tie keep their order. Each value is worked out once, and only one field's are held at a time.
    pub fn sort<'a, R>(&self, rows: &mut [R], cell: impl Fn(&Field<V>, &R) -> Cell<'a>) {
        for (field, is_descending) in self.0.iter().rev() {
            if *is_descending {
                rows.sort_by_cached_key(|row| Reverse(cell(field, row)));
            } else {
                rows.sort_by_cached_key(|row| cell(field, row));
            }
        }
    }
}
