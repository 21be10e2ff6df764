//! Which controller is in control, on PostgreSQL.
//!
//! The lease only decides who tries. What keeps two controllers from both writing is the epoch, in `fence`.
//! Its tables are outside the migrations and never change, since controllers of different releases share them.

use std::time::{Duration, Instant};

use drover_model::RELEASE;

use super::papers;
use crate::sql::postgres::Purpose;
use crate::sql::{Connection, Parameters, exists, select, select_one};
use crate::{Cause, Location, StoreError, schema};

/// How long a lease lasts unless it is renewed.
pub const LEASE: Duration = Duration::from_secs(2);

/// The database's clock, in milliseconds.
macro_rules! now {
    () => {
        "(extract(epoch FROM clock_timestamp()) * 1000)::bigint"
    };
}

macro_rules! roll {
    () => {
        concat!("SELECT name, ", now!(), " - seen, skew, release, site FROM controllers")
    };
}

const TABLES: &str = "
    CREATE TABLE lease (term BIGINT NOT NULL, holder TEXT NOT NULL, instance TEXT NOT NULL, expires BIGINT NOT NULL);
    INSERT INTO lease VALUES (0, '', '', 0);
    CREATE TABLE controllers (
        name TEXT PRIMARY KEY, seen BIGINT NOT NULL, skew BIGINT NOT NULL, release TEXT NOT NULL, site TEXT NOT NULL
    );";

/// Makes the tables that PostgreSQL has beside the store's, unless they are there.
pub fn prepare(connection: &Connection) -> Result<(), Cause> {
    let is_ready = || Ok::<_, Cause>(connection.tables()?.iter().any(|table| table == "lease"));
    if !connection.is_postgres() || is_ready()? {
        return Ok(());
    }
    connection.write(|| {
        connection.script("SELECT pg_advisory_xact_lock(hashtext('drover'))")?;
        if is_ready()? { Ok(()) } else { connection.script(TABLES).and_then(|()| papers::create_table(connection)) }
    })
}

/// Fails if a controller is in control. Within a transaction, none can take over until that ends.
pub fn require_free(connection: &Connection) -> Result<(), Cause> {
    if !connection.is_postgres() {
        return Ok(());
    }
    let is_held = |row: &crate::sql::Row<'_>| Ok(row.get::<i64>(0)? > 0);
    let query = concat!("SELECT expires - ", now!(), " FROM lease FOR UPDATE");
    if select_one(connection, query, (), is_held)? { Err(Cause::Taken) } else { Ok(()) }
}

/// Whether a controller is in control of the store there.
pub fn is_controlled(location: &Location) -> Result<bool, StoreError> {
    let connection = location.connect(Purpose::Copy)?;
    match prepare(&connection).and_then(|()| connection.write(|| require_free(&connection))) {
        Err(Cause::Taken) => Ok(true),
        other => other.map(|()| false).map_err(|cause| location.error("read", cause)),
    }
}

/// One unbroken spell of holding the lease.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term(pub(crate) i64);

#[derive(Debug, PartialEq)]
pub enum Bid {
    Won(Term),
    /// With the name of the controller that has the lease.
    Lost(String),
}

/// What a controller last said of itself.
#[derive(Clone, Debug, Default)]
pub struct Presence {
    pub name: String,
    pub silent_for: Duration,
    /// How far its clock is ahead of the database's, in milliseconds.
    pub skew: i64,
    pub release: String,
    /// A digest of its configuration.
    pub site: String,
}

/// One controller's dealings with the lease. Each call takes a round trip or two.
pub struct Seat {
    location: Location,
    connection: Connection,
    name: String,
    /// Tells this controller's own last run, which it may follow at once, from another with its name.
    instance: String,
    pub site: String,
    is_prepared: bool,
    /// The lease as it was last seen, and since when it has been so.
    watched: Option<((i64, i64), Instant)>,
}

impl Seat {
    pub fn new(location: &Location, name: &str, instance: &str) -> Result<Self, StoreError> {
        Ok(Self {
            location: location.clone(),
            connection: location.connect(Purpose::Lease)?,
            name: name.to_owned(),
            instance: instance.to_owned(),
            site: String::new(),
            is_prepared: false,
            watched: None,
        })
    }

    /// Takes the lease if it has run out, or was handed to this controller.
    pub fn bid(&mut self) -> Result<Bid, StoreError> {
        self.try_bid().map_err(|cause| self.location.error("use", cause))
    }

    fn try_bid(&mut self) -> Result<Bid, Cause> {
        if !self.is_prepared {
            prepare(&self.connection)?;
            self.is_prepared = true;
        }
        let query = concat!("SELECT term, expires, holder, instance, ", now!(), " FROM lease");
        let (lease, holder, instance, now): ((i64, i64), String, String, i64) =
            select_one(&self.connection, query, (), |row| {
                Ok(((row.get(0)?, row.get(1)?), row.get(2)?, row.get(3)?, row.get(4)?))
            })?;
        let since = self.watched.filter(|(seen, _)| *seen == lease).map_or_else(Instant::now, |(_, since)| since);
        self.watched = Some((lease, since));
        // The second test is for a database whose clock has been set back.
        let has_run_out = lease.1 <= now || since.elapsed() > LEASE;
        let is_ours = holder == self.name && (instance.is_empty() || instance == self.instance);
        if !has_run_out && !is_ours {
            return Ok(Bid::Lost(holder));
        }
        // A controller that could not open the store must leave the lease to one that can.
        schema::format(&self.connection)?;
        let take = concat!(
            "UPDATE lease SET term = term + 1, holder = $1, instance = $2, expires = $3 + ",
            now!(),
            " WHERE term = $4 AND expires = $5 RETURNING term"
        );
        let terms = (&self.name, &self.instance, millis(LEASE), lease.0, lease.1);
        let won = select(&self.connection, take, terms, |row| row.get(0))?.pop();
        // If another was quicker, its name is in the lease by now.
        won.map_or_else(|| self.try_bid(), |term| Ok(Bid::Won(Term(term))))
    }

    /// Returns every controller that has been heard from, or nothing if the lease has gone to another.
    pub fn renew(&self, term: Term) -> Result<Option<Vec<Presence>>, StoreError> {
        let renew = concat!(
            "WITH held AS (UPDATE lease SET expires = $1 + ",
            now!(),
            " WHERE term = $2 RETURNING term) ",
            roll!(),
            ", held"
        );
        self.hear(renew, (millis(LEASE), term.0)).map(|all| (!all.is_empty()).then_some(all))
    }

    /// Every controller that has been heard from.
    pub fn roll_call(&self) -> Result<Vec<Presence>, StoreError> {
        self.hear(roll!(), ())
    }

    fn hear(&self, query: &str, parameters: impl Parameters) -> Result<Vec<Presence>, StoreError> {
        let all = self.announce().and_then(|()| {
            select(&self.connection, query, parameters, |row| {
                let silent_for = Duration::from_millis(row.get::<i64>(1)?.unsigned_abs());
                Ok(Presence {
                    name: row.get(0)?,
                    silent_for,
                    skew: row.get(2)?,
                    release: row.get(3)?,
                    site: row.get(4)?,
                })
            })
        });
        all.map_err(|cause| self.location.error("use", cause))
    }

    /// Ends the term now. A successor has the lease to itself for as long as a lease lasts.
    pub fn release(&self, term: Term, successor: Option<&str>) -> Result<(), StoreError> {
        let release = concat!(
            "UPDATE lease SET term = term + 1, holder = $1, instance = '', expires = $2 + ",
            now!(),
            " WHERE term = $3"
        );
        let kept_for = successor.map_or(0, |_| millis(LEASE));
        let released = exists(&self.connection, release, (successor.unwrap_or_default(), kept_for, term.0));
        released.map(drop).map_err(|cause| self.location.error("use", cause))
    }

    fn announce(&self) -> Result<(), Cause> {
        let announce = concat!(
            "INSERT INTO controllers VALUES ($1, ",
            now!(),
            ", $2 - ",
            now!(),
            ", $3, $4) ON CONFLICT (name) DO UPDATE
             SET seen = excluded.seen, skew = excluded.skew, release = excluded.release, site = excluded.site"
        );
        let clock = millis(std::time::UNIX_EPOCH.elapsed().unwrap_or_default());
        self.connection.execute(announce, (&self.name, clock, RELEASE, &self.site))
    }
}

fn millis(span: Duration) -> i64 {
    span.as_millis() as i64
}
