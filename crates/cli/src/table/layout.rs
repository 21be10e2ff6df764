//! Reading a format, and printing lines by it.

use std::iter;

use drover_getopt::nearest;

use super::{Catalogue, Cell, Field};
use crate::common::{Clock, Error};

const DEFAULT_NAMED_WIDTH: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Format {
    /// `-o '%.18i %j'`.
    Letters(String),
    /// `-O JobID:.18,Name`.
    Names(String),
}

pub struct Layout<V: 'static> {
    prefix: String,
    columns: Vec<Column<V>>,
    /// What could not be read. As in Slurm, it is reported and the rest is printed.
    pub mistakes: Vec<Error>,
}

struct Column<V: 'static> {
    field: &'static Field<V>,
    size: Size,
    suffix: String,
}

#[derive(Clone, Copy, Default)]
struct Size {
    /// 0 is as wide as the value.
    width: usize,
    is_right_aligned: bool,
}

impl<V> Layout<V> {
    pub fn new(format: &Format, catalogue: &Catalogue<V>) -> Self {
        let mut layout = Self { prefix: String::new(), columns: Vec::new(), mistakes: Vec::new() };
        match format {
            Format::Letters(text) if text.eq_ignore_ascii_case("%all") => layout.add_all(catalogue),
            Format::Names(text) if text.eq_ignore_ascii_case("all") => layout.add_all(catalogue),
            Format::Letters(text) => {
                let mut pieces = text.split('%');
                layout.prefix.extend(pieces.next());
                pieces.filter(|piece| !piece.is_empty()).for_each(|piece| layout.add_lettered(piece, catalogue));
            }
            Format::Names(text) => {
                text.split(',').filter(|item| !item.is_empty()).for_each(|item| layout.add_named(item, catalogue));
            }
        }
        layout
    }

    pub fn fields(&self) -> impl Iterator<Item = &'static Field<V>> {
        self.columns.iter().map(|column| column.field)
    }

    /// Appends the line of headers.
    pub fn header(&self, line: &mut String, clock: &Clock) {
        self.line(line, clock, |field| Cell::text(field.header));
    }

    /// Appends the line whose values `cell` gives.
    pub fn line<'a>(&self, line: &mut String, clock: &Clock, cell: impl Fn(&Field<V>) -> Cell<'a>) {
        line.push_str(&self.prefix);
        for Column { field, size, suffix } in &self.columns {
            size.append(line, &cell(field), clock);
            line.push_str(suffix);
        }
        line.push('\n');
    }

    fn add_all(&mut self, catalogue: &Catalogue<V>) {
        for field in ('a'..='z').chain('A'..='Z').filter_map(|letter| catalogue.lettered(letter)) {
            let suffix = (catalogue.separator)(field.letter).to_owned();
            self.columns.push(Column { field, size: Size::default(), suffix });
        }
        if let Some(last) = self.columns.last_mut() {
            last.suffix.retain(|letter| letter != '|');
        }
    }

    fn add_lettered(&mut self, piece: &str, catalogue: &Catalogue<V>) {
        let (size, rest) = Size::read(piece);
        let mut letters = rest.chars();
        let letter = letters.next();
        if let Some(field) = letter.and_then(|letter| catalogue.lettered(letter)) {
            return self.columns.push(Column { field, size, suffix: letters.collect() });
        }
        self.complain(catalogue, &String::from_iter(letter), "--helpformat lists the letters".to_owned());
        self.columns.last_mut().map_or(&mut self.prefix, |column| &mut column.suffix).extend(["%", piece]);
    }

    fn add_named(&mut self, item: &str, catalogue: &Catalogue<V>) {
        let (name, (size, suffix)) = match item.split_once(':') {
            Some((name, rest)) => (name, Size::read(rest)),
            None => (item, (Size { width: DEFAULT_NAMED_WIDTH, is_right_aligned: false }, "")),
        };
        if let Some(field) = catalogue.named(name.trim()) {
            return self.columns.push(Column { field, size, suffix: suffix.to_owned() });
        }
        let guess = nearest(name, catalogue.fields().map(|field| field.name));
        let guess = guess.map(|guess| format!("did you mean {guess}? ")).unwrap_or_default();
        self.complain(catalogue, name, guess + "--helpFormat lists the names");
    }

    fn complain(&mut self, catalogue: &Catalogue<V>, typed: &str, advice: String) {
        self.mistakes
            .push(Error::new(format_args!("Invalid {} format specification: {typed}", catalogue.noun), advice));
    }
}

impl Size {
    /// Reads `[.][WIDTH]`, and returns what follows.
    fn read(text: &str) -> (Self, &str) {
        let (is_right_aligned, text) = text.strip_prefix('.').map_or((false, text), |rest| (true, rest));
        let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let width = if digits.is_empty() { 0 } else { digits.parse().unwrap_or(u16::MAX) };
        (Self { width: width.into(), is_right_aligned }, rest)
    }

    fn append(self, line: &mut String, cell: &Cell<'_>, clock: &Clock) {
        let text = cell.to_text(clock);
        let shown = match cell {
            _ if self.width == 0 => return line.push_str(&text),
            // As in Slurm, these push the line out rather than lose their ends.
            Cell::Seconds(_) | Cell::Hosts { .. } if self.is_right_aligned => &*text,
            // C prints the whole of "(null)" or none of it.
            Cell::Null if !self.is_right_aligned && self.width < text.len() => "",
            _ if text.len() <= self.width => &text,
            _ => text.char_indices().nth(self.width).map_or(&*text, |(end, _)| &text[..end]),
        };
        let padding = self.width.saturating_sub(if shown.is_ascii() { shown.len() } else { shown.chars().count() });
        if self.is_right_aligned {
            pad(line, padding);
            line.push_str(shown);
        } else {
            line.push_str(shown);
            pad(line, padding);
        }
    }
}

fn pad(line: &mut String, spaces: usize) {
    const SPACES: &str = "                                ";
    line.extend(iter::repeat_n(SPACES, spaces / SPACES.len()));
    line.push_str(&SPACES[..spaces % SPACES.len()]);
}
