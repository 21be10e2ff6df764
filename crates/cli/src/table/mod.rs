//! The tables of squeue and sinfo: `-o` and `-O` formats, `-S` orders, and the options that both commands have.

mod cell;
mod layout;
mod report;
mod sheet;
mod sort;
#[cfg(test)]
mod tests;

pub use cell::Cell;
pub use layout::{Format, Layout};
pub use report::{Report, ReportKey, split_list};
pub use sheet::Sheet;
pub use sort::Order;

/// A column that a format can name. `V` is how its command gets the values.
#[derive(Debug)]
pub struct Field<V> {
    /// For `-o`; a space if it has none.
    pub letter: char,
    /// For `-O`, in any case.
    pub name: &'static str,
    pub header: &'static str,
    pub value: V,
}

/// All the fields of one kind of row.
#[derive(Debug)]
pub struct Catalogue<V: 'static> {
    /// As errors call the rows.
    pub noun: &'static str,
    pub groups: &'static [&'static [Field<V>]],
    /// What `%all` puts after the field with this letter, unless it is the last.
    pub separator: fn(char) -> &'static str,
}

impl<V> Catalogue<V> {
    pub fn fields(&self) -> impl Iterator<Item = &'static Field<V>> + use<V> {
        self.groups.iter().flat_map(|group| group.iter())
    }

    fn lettered(&self, letter: char) -> Option<&'static Field<V>> {
        self.fields().find(|field| field.letter == letter && letter != ' ')
    }

    fn named(&self, name: &str) -> Option<&'static Field<V>> {
        self.fields().find(|field| field.name.eq_ignore_ascii_case(name))
    }

    /// A line for each field, or only for those that have letters.
    pub fn describe(&self, only_lettered: bool) -> String {
        let line = |Field { letter, name, header, .. }: &Field<V>| match letter {
            ' ' if only_lettered => String::new(),
            ' ' => format!("    {name:<20}{header}\n"),
            _ => format!("%{letter}  {name:<20}{header}\n"),
        };
        self.fields().map(line).collect()
    }
}
