//! A report's title, columns and rows, and how they are printed.

use std::borrow::Cow;

use drover_wire::command::TresSeconds;

use super::Material;
use super::conditions::Key;
use crate::common::{Console, Error, Result};
use crate::report_table::{Column, Overflow, ReportTable, split_width};
use crate::scontrol::words::{self, Keyword};

/// Each field's name, the letters that must be typed, and its heading and width. A width of 0 fits the values.
const FIELDS: &[Keyword<(&str, i32)>] = &[
    ("Accounts", 2, ("Account", 15)),
    ("Allocated", 2, ("Allocated", 0)),
    ("Clusters", 2, ("Cluster", 9)),
    ("CPUCount", 2, ("TRES Count", 10)),
    ("Down", 1, ("Down", 0)),
    ("End", 3, ("End", 19)),
    ("Energy", 3, ("Energy", 0)),
    ("Flags", 1, ("Flags", 20)),
    ("Idle", 2, ("Idle", 0)),
    ("Login", 1, ("Login", 9)),
    ("Name", 2, ("Name", 9)),
    ("Nodes", 2, ("Nodes", 15)),
    ("Overcommitted", 1, ("Over Comm", 0)),
    ("Planned", 7, ("Planned", 0)),
    ("PlannedDown", 8, ("PLND Down", 0)),
    ("PLNDDown", 3, ("PLND Down", 0)),
    ("Proper", 2, ("Proper Name", 15)),
    ("QOS", 1, ("QOS", 9)),
    ("Reported", 3, ("Reported", 0)),
    ("Reserved", 6, ("Planned", 0)),
    ("ReservationId", 7, ("Id", 8)),
    ("Start", 1, ("Start", 19)),
    ("TotalTime", 2, ("TotalTime", 9)),
    ("TRESCount", 5, ("TRES Count", 10)),
    ("TRESName", 1, ("TRES Name", 14)),
    ("Used", 1, ("Used", 0)),
    ("WCKey", 1, ("WCKey", 15)),
];
const NARROWEST: usize = 8;

/// Values by their columns' headings.
pub type Row = Vec<(Cow<'static, str>, String)>;

pub struct Sheet {
    pub title: String,
    pub subtitle: String,
    /// The fields to show unless `format=` says otherwise.
    pub format: &'static str,
    /// Columns that follow the fields, whatever the format.
    pub extra: Vec<(String, i32)>,
    pub rows: Vec<Row>,
}

pub fn amount(seconds: &Option<TresSeconds>, tres: &str) -> u64 {
    seconds.as_ref().and_then(|seconds| seconds.amounts.get(tres)).copied().unwrap_or_default()
}

pub fn row<const N: usize>(cells: [(&'static str, String); N]) -> Row {
    cells.into_iter().map(|(heading, value)| (heading.into(), value)).collect()
}

impl Material<'_> {
    /// `formats` are the usual fields without `-T` and with it.
    pub fn sheet(&self, name: &str, has_length: bool, formats: [&'static str; 2], rows: Vec<Row>) -> Sheet {
        let (start, end) = (self.conditions.start, self.conditions.end);
        let length = if has_length { format!(" ({} secs)", end - start) } else { String::new() };
        let title = format!("{name} {} - {}{length}", self.clock.format(start), self.clock.format(end - 1));
        let (unit, has_tres) = (self.options.unit, self.options.tres.is_some());
        let resource = unit.seconds.map_or("", |_| if has_tres { "TRES " } else { "CPU " });
        let subtitle = format!("Usage reported in {resource}{}", unit.name);
        Sheet { title, subtitle, format: formats[usize::from(has_tres)], extra: Vec::new(), rows }
    }

    /// Some seconds in the chosen unit.
    pub fn time(&self, seconds: u64, total: u64) -> String {
        let (unit, percent) = (self.options.unit, 100.0 * seconds as f64 / total.max(1) as f64);
        match unit.seconds.map(|one| seconds.saturating_add(one / 2) / one) {
            Some(count) if unit.has_percent => format!("{count}({percent:.2}%)"),
            Some(count) => count.to_string(),
            None => format!("{percent:.2}%"),
        }
    }
}

impl Sheet {
    pub fn print(&self, material: &Material, console: &mut Console) -> Result {
        let chosen: Vec<&str> = material.conditions.list(Key::Format).map(String::as_str).collect();
        let fields = if chosen.is_empty() { self.format.split(',').collect() } else { chosen };
        let mut columns = fields.into_iter().map(|field| self.column(field)).collect::<Result<Vec<_>>>()?;
        // The table wants titles that last, and a command runs one report.
        columns.extend(self.extra.iter().map(|(title, width)| Column {
            title: title.clone().leak(),
            width: *width,
            overflow: Overflow::Spill,
        }));
        let mut table = ReportTable::new(material.options.style.clone(), columns.clone());
        if material.options.has_header {
            let rule = "-".repeat(80);
            writeln!(console, "{rule}\n{}\n{}\n{rule}", self.title, self.subtitle);
            console.put(table.heading());
        }
        for row in &self.rows {
            let value = |column: &Column| {
                if column.title == "Cluster" { &material.cluster.name } else { cell(row, column.title) }
            };
            console.put(table.row(columns.iter().map(|column| value(column).into())));
        }
        Ok(())
    }

    fn column(&self, field: &str) -> Result<Column> {
        let unknown = || Error::new(format_args!(" Unknown field '{field}'"), words::advice(FIELDS, field)).bare();
        let (name, given) = split_width(field).ok_or_else(unknown)?;
        let &(.., (title, usual)) = words::find(FIELDS, name).ok_or_else(unknown)?;
        let widest = self.rows.iter().map(|row| cell(row, title).len()).max().unwrap_or_default().max(NARROWEST);
        let (width, overflow) = if usual == 0 { (widest as i32, Overflow::Spill) } else { (usual, Overflow::Mark) };
        Ok(Column { title, width: given.unwrap_or(width), overflow })
    }
}

fn cell<'a>(row: &'a Row, title: &str) -> &'a str {
    row.iter().find(|(heading, _)| heading == title).map_or("", |(_, value)| value)
}
