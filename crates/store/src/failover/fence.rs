//! The epoch, which keeps a controller that has been replaced from writing.

use crate::sql::{Connection, exists, select};
use crate::{Cause, Term, schema};

/// How often a predecessor's transaction is ended before giving up.
const EVICTIONS: u32 = 8;

/// Brings the schema up to date and raises the epoch, in one transaction. Returns the new epoch.
pub fn take_over(connection: &Connection, term: Option<Term>) -> Result<u64, Cause> {
    let mut tries = 0;
    loop {
        tries += 1;
        let taken = connection.write(|| {
            if connection.is_postgres() {
                evict(connection, term)?;
            }
            schema::bring_up_to_date(connection)?;
            let raised =
                select(connection, "UPDATE cluster SET epoch = epoch + 1 RETURNING epoch", (), |row| row.get(0));
            let epoch = raised?.pop().ok_or_else(|| Cause::Damaged("it has no epoch".to_owned()))?;
            // A controller that stood still between winning the lease and coming here must not depose its successor.
            match term {
                Some(term) if !exists(connection, "SELECT 1 FROM lease WHERE term = $1", [term.0])? => {
                    Err(Cause::Deposed)
                }
                _ => Ok(epoch),
            }
        });
        if !matches!(taken, Err(Cause::Locked)) || tries == EVICTIONS {
            return taken;
        }
    }
}

/// Ends the transactions of earlier controllers, which may have stalled with locks held.
fn evict(connection: &Connection, term: Option<Term>) -> Result<(), Cause> {
    let evict = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
        WHERE application_name = 'drover controller' AND datname = current_database() AND usename = current_user
          AND pid <> pg_backend_pid() AND (SELECT term = COALESCE($1, term) FROM lease)
          AND pid IN (SELECT pid FROM pg_locks JOIN pg_class ON pg_class.oid = relation
                      WHERE relnamespace::regnamespace::text = current_schema() AND relname NOT LIKE 'authority%')";
    connection.execute(evict, [term.map(|term| term.0)])?;
    connection.execute("SET LOCAL lock_timeout = '500ms'", ())
}

/// Does `work` in a transaction that commits only if `epoch` is still the store's.
pub fn write<T>(connection: &Connection, epoch: u64, work: impl FnOnce() -> Result<T, Cause>) -> Result<T, Cause> {
    connection.write(|| {
        if connection.is_postgres() {
            // Under another epoch this divides by zero, which fails the transaction with no round trip spent on
            // asking. The lock keeps the epoch as it is until the commit.
            connection.execute("SELECT 1 / (epoch = $1)::int FROM cluster FOR NO KEY UPDATE", [epoch])?;
        } else if !exists(connection, "SELECT 1 FROM cluster WHERE epoch = $1", [epoch])? {
            return Err(Cause::Taken);
        }
        work()
    })
}
