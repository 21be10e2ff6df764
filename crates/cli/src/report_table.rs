//! The tables of the accounting commands: columns of fixed width under a ruled heading, or delimited fields.

use std::borrow::Cow;
use std::iter::repeat_n;

/// Keeps a mistyped width from filling the memory.
const MAX_WIDTH: i32 = 1 << 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Style {
    Fixed,
    /// Nothing is padded or cut. With `trailing`, the delimiter also ends each line.
    Parsable {
        delimiter: String,
        trailing: bool,
    },
}

/// What becomes of a value that is wider than its column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflow {
    /// It is cut, and ends in `+`.
    Mark,
    Cut,
    /// It pushes the rest of the line along, since part of a number would mislead.
    Spill,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Column {
    pub title: &'static str,
    /// Negative aligns left.
    pub width: i32,
    pub overflow: Overflow,
}

pub struct ReportTable {
    style: Style,
    columns: Vec<Column>,
    text: String,
}

/// Splits `name%20` into its name and its width. `None` if what follows `%` is not a number.
pub fn split_width(field: &str) -> Option<(&str, Option<i32>)> {
    match field.split_once('%') {
        None => Some((field, None)),
        Some((name, width)) => Some((name, Some(width.parse::<i32>().ok()?.clamp(-MAX_WIDTH, MAX_WIDTH)))),
    }
}

impl ReportTable {
    pub fn new(style: Style, columns: Vec<Column>) -> Self {
        Self { style, columns, text: String::new() }
    }

    pub fn heading(&self) -> String {
        let columns = self.columns.iter().map(|column| Column { overflow: Overflow::Cut, ..*column }).collect();
        let mut plain = Self::new(self.style.clone(), columns);
        let mut heading = plain.row(self.columns.iter().map(|column| column.title.into())).to_owned();
        if self.style == Style::Fixed {
            let rule = |column: &Column| "-".repeat(column.width.unsigned_abs() as usize).into();
            heading += plain.row(self.columns.iter().map(rule));
        }
        heading
    }

    /// One line, with its newline.
    pub fn row<'a>(&mut self, cells: impl Iterator<Item = Cow<'a, str>>) -> &str {
        self.text.clear();
        for (position, (column, cell)) in self.columns.iter().zip(cells).enumerate() {
            match &self.style {
                Style::Fixed => column.fit(&cell, &mut self.text),
                Style::Parsable { delimiter, trailing } => {
                    self.text += &cell;
                    if *trailing || position + 1 < self.columns.len() {
                        self.text += delimiter;
                    }
                }
            }
        }
        self.text.push('\n');
        &self.text
    }
}

impl Column {
    fn fit(&self, cell: &str, line: &mut String) {
        let (width, length) = (self.width.unsigned_abs() as usize, cell.chars().count());
        let padding = repeat_n(' ', width.saturating_sub(length));
        if length > width && self.overflow != Overflow::Spill {
            let mark = (self.overflow == Overflow::Mark && width > 0).then_some('+');
            line.extend(cell.chars().take(width - usize::from(mark.is_some())).chain(mark));
        } else if self.width < 0 {
            line.push_str(cell);
            line.extend(padding);
        } else {
            line.extend(padding);
            line.push_str(cell);
        }
        line.push(' ');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_fits_its_column() {
        for (width, overflow, cell, expected) in [
            (5, Overflow::Mark, "abc", "  abc \n"),
            (-5, Overflow::Mark, "abc", "abc   \n"),
            (3, Overflow::Mark, "abc", "abc \n"),
            (3, Overflow::Mark, "ééèè", "éé+ \n"),
            (1, Overflow::Mark, "abc", "+ \n"),
            (0, Overflow::Mark, "abc", " \n"),
            (2, Overflow::Cut, "abc", "ab \n"),
            (2, Overflow::Spill, "123", "123 \n"),
        ] {
            let mut table = ReportTable::new(Style::Fixed, vec![Column { title: "", width, overflow }]);
            assert_eq!(table.row([cell.into()].into_iter()), expected, "{width} {overflow:?}");
        }
    }

    #[test]
    fn a_heading_follows_the_style() {
        let parsable = |trailing| Style::Parsable { delimiter: ";;".to_owned(), trailing };
        for (style, expected) in [
            (Style::Fixed, "JobI State   \n---- ------- \n"),
            (parsable(false), "JobID;;State\n"),
            (parsable(true), "JobID;;State;;\n"),
        ] {
            let column = |title, width| Column { title, width, overflow: Overflow::Mark };
            assert_eq!(ReportTable::new(style, vec![column("JobID", 4), column("State", -7)]).heading(), expected);
        }
    }
}
