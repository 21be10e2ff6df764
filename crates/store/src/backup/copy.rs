//! A whole store, copied between any two locations.

use std::collections::BTreeSet;

use crate::failover::{lease, papers};
use crate::schema::{self, Format};
use crate::sql::postgres::Purpose;
use crate::sql::{Connection, Row, Value, exists, select_one};
use crate::{Cause, Location, StoreError};

const PAGE_ROWS: usize = 512;

/// What becomes of a store that is already at the destination.
#[derive(Clone, Copy, PartialEq)]
pub enum Existing {
    Refuse,
    /// Its epoch is kept if it is the higher, so that agents accept the next controller.
    Replace,
}

/// Copies one moment of a store, which may be in use, in the format that it has. Reads the copy back before it
/// commits it. Returns each table with its number of rows.
pub fn copy(from: &Location, to: &Location, existing: Existing) -> Result<Vec<(String, u64)>, StoreError> {
    let source = from.connect(Purpose::Copy)?;
    to.create()?;
    let target = to.connect(Purpose::Copy)?;
    let mut copier = Copier { source: &source, target: &target, is_reading: true };
    let copied = source.snapshot(|| {
        let format = schema::format(&source)?.ok_or(Cause::Absent)?;
        let tables = own_tables(&source, &format)?;
        copier.is_reading = false;
        lease::prepare(&target)?;
        target.write(|| copier.fill(&format, tables, existing))
    });
    copied.map_err(|cause| if copier.is_reading { from.error("read", cause) } else { to.error("copy into", cause) })
}

/// Marks a store that has been copied to `successor`, so that nothing uses it again. Its rows stay.
pub fn retire(location: &Location, successor: &Location) -> Result<(), StoreError> {
    let connection = location.connect(Purpose::Copy)?;
    let mark = || {
        lease::require_free(&connection)?;
        connection.script("CREATE TABLE drover_moved (place TEXT NOT NULL)")?;
        connection.execute("INSERT INTO drover_moved VALUES ($1)", [successor.to_string()])
    };
    connection.write(mark).map_err(|cause| location.error("retire", cause))
}

/// The database may hold others' tables too.
fn own_tables(connection: &Connection, format: &Format) -> Result<Vec<String>, Cause> {
    let own: BTreeSet<String> = schema::tables(format.applied)?.into_iter().chain([papers::TABLE.to_owned()]).collect();
    let mut tables: Vec<String> = connection.tables()?.into_iter().filter(|table| own.contains(table)).collect();
    // A store with no authority in it leaves the destination's alone.
    if tables.iter().any(|table| table == papers::TABLE) && !exists(connection, "SELECT 1 FROM authority LIMIT 1", ())?
    {
        tables.retain(|table| table != papers::TABLE);
    }
    Ok(tables)
}

struct Copier<'a> {
    source: &'a Connection,
    target: &'a Connection,
    /// Whose fault an error is.
    is_reading: bool,
}

impl Copier<'_> {
    fn fill(&mut self, format: &Format, tables: Vec<String>, existing: Existing) -> Result<Vec<(String, u64)>, Cause> {
        let target = self.target;
        lease::require_free(target)?;
        let old = schema::format(target)?;
        if let Some(old) = &old {
            if existing == Existing::Refuse {
                return Err(Cause::Occupied);
            }
            for table in own_tables(target, old)?.iter().filter(|table| *table != papers::TABLE) {
                target.script(&format!("DROP TABLE {table}"))?;
            }
        }
        schema::migrate(target, 0..format.applied)?;
        if tables.iter().any(|table| table == papers::TABLE) {
            papers::create_table(target)?;
        }
        let counts = tables.into_iter().map(|table| self.table(&table).map(|rows| (table, rows)));
        let counts = counts.collect::<Result<_, _>>()?;
        target.execute("UPDATE cluster SET epoch = $1", [format.epoch.max(old.map_or(0, |old| old.epoch))])?;
        Ok(counts)
    }

    fn table(&mut self, table: &str) -> Result<u64, Cause> {
        let (mut sent, mut found, mut insert) = (Digest::default(), Digest::default(), String::new());
        self.target.execute(&format!("DELETE FROM {table}"), ())?;
        self.is_reading = true;
        scan(self.source, table, |row| {
            let values = row.values()?;
            if insert.is_empty() {
                let marks: Vec<String> = (1..=values.len()).map(|number| format!("${number}")).collect();
                insert = format!("INSERT INTO {table} VALUES ({})", marks.join(", "));
            }
            sent.add(&values);
            self.target.execute(&insert, &values[..]).inspect_err(|_| self.is_reading = false)
        })?;
        self.is_reading = false;
        scan(self.target, table, |row| {
            found.add(&row.values()?);
            // Or the source's transaction would time out while a long table is read back.
            if found.rows.is_multiple_of(16 * PAGE_ROWS as u64) {
                select_one(self.source, "SELECT epoch FROM cluster", (), |_| Ok(()))?;
            }
            Ok(())
        })?;
        if found == sent { Ok(sent.rows) } else { Err(Cause::Damaged(format!("the copy of {table} differs"))) }
    }
}

fn scan(
    connection: &Connection,
    table: &str,
    mut each: impl FnMut(&Row<'_>) -> Result<(), Cause>,
) -> Result<(), Cause> {
    if !connection.is_postgres() {
        return connection.each_row(&format!("SELECT * FROM {table}"), (), each);
    }
    connection.script(&format!("DECLARE all_{table} NO SCROLL CURSOR FOR SELECT * FROM {table}"))?;
    let (fetch, mut count) = (format!("FETCH {PAGE_ROWS} FROM all_{table}"), PAGE_ROWS);
    while std::mem::take(&mut count) == PAGE_ROWS {
        connection.each_row(&fetch, (), |row| each(row).map(|()| count += 1))?;
    }
    connection.script(&format!("CLOSE all_{table}"))
}

/// The same for the same rows in any order.
#[derive(Default, PartialEq)]
struct Digest {
    rows: u64,
    sum: u128,
}

impl Digest {
    fn add(&mut self, values: &[Value<'_>]) {
        let mut hasher = blake3::Hasher::new();
        let mut add = |kind: u8, bytes: &[u8]| {
            hasher.update(&[kind]).update(&bytes.len().to_le_bytes()).update(bytes);
        };
        for value in values {
            match value {
                Value::Null => add(0, &[]),
                Value::Integer(number) => add(1, &number.to_le_bytes()),
                Value::Text(text) => add(2, text.as_bytes()),
                Value::Bytes(bytes) => add(3, bytes),
            }
        }
        let mut hash = [0; 16];
        hasher.finalize_xof().fill(&mut hash);
        (self.rows, self.sum) = (self.rows + 1, self.sum.wrapping_add(u128::from_le_bytes(hash)));
    }
}
