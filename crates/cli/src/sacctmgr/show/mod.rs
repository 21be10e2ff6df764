//! `show` and `list`.

pub(super) mod cluster;
mod columns;
mod history;
mod tree;

use drover_model::accounts::{Conditions, Key, spelt};
use serde_json::Value;

use self::columns::Field;
use super::clauses::{Clauses, Switch, terms};
use super::records::Records;
use super::{Session, complaint};
use crate::common::{Error, Result};
use crate::report_table::ReportTable;

type Show = fn(&mut Listing) -> Result;

const ENTITIES: &[(&str, usize, Show)] = &[
    ("accounts acct", 2, tree::accounts),
    ("associations", 2, tree::associations),
    ("clusters", 2, cluster::clusters),
    ("configuration", 2, cluster::configuration),
    ("events", 1, history::events),
    ("problems", 1, cluster::problems),
    ("qos", 1, tree::qos),
    ("runawayjobs orphanjobs lostjobs", 2, history::runaways),
    ("transactions txn", 3, history::transactions),
    ("tres", 3, cluster::tres),
    ("users", 1, tree::users),
    ("wckeys", 1, tree::wckeys),
    ("federations", 1, |listing| listing.nothing("federations", "Federation,Cluster,ID%2,Features,FedState")),
    ("resources", 4, |listing| listing.nothing("resources", "Name,Server,Type,Count,Allocated,ServerType")),
    ("reservations", 4, history::reservations),
    ("stats", 1, |_| Err(Error::new("show stats is not supported", "there is no database daemon; see `sdiag`"))),
];

pub struct Listing<'a, 'b> {
    session: &'a mut Session<'b>,
    clauses: Clauses,
}

pub fn run(session: &mut Session, entity: &str, words: &[String]) -> Result {
    let show = spelt(ENTITIES.iter().copied(), entity).ok_or_else(|| {
        let names: Vec<_> = ENTITIES.iter().filter_map(|(names, ..)| names.split(' ').next()).collect();
        Error::new("No valid entity in list command", format_args!("name one of {}", names.join(", "))).bare()
    })?;
    let mut clauses = Clauses::of_listing(words);
    clauses.switches.extend(session.settings.with_associations.then_some(Switch::WithAssoc));
    show(&mut Listing { session, clauses })
}

impl Listing<'_, '_> {
    fn has(&self, switch: Switch) -> bool {
        self.clauses.has(switch)
    }

    /// The conditions and the records. `name` is what a bare word names.
    fn fetch(&self, name: Key, needs_users: bool, is_allowed: impl Fn(Key) -> bool) -> Result<(Conditions, Records)> {
        let is_allowed = |key| matches!(key, Key::Name | Key::Cluster) || is_allowed(key);
        let mut conditions = Conditions::new(&terms(&self.clauses.conditions, "condition", is_allowed)?, name);
        conditions.with_subaccounts = self.has(Switch::WithSubAccounts);
        let named = conditions.values(Key::User).filter(|_| !self.has(Switch::WithCoord));
        let is_bare =
            !self.has(Switch::WithAssoc) && !self.has(Switch::WithCoord) && !conditions.narrow_associations(name);
        let users = if needs_users && !(name == Key::Account && is_bare) {
            named.map(|names| names.iter().cloned().collect())
        } else {
            Some(Vec::new())
        };
        let records = Records::fetch(users)?;
        conditions.check(&records.accounts).map_err(|why| complaint("Unknown condition", why))?;
        Ok((conditions, records))
    }

    /// Prints the items as a document, and returns true, if one was asked for.
    fn document(&mut self, key: &'static str, cluster: &str, items: impl IntoIterator<Item = Value>) -> bool {
        let style = self.session.settings.document;
        style.map(|style| style.print(self.session.console, key, items, cluster, [])).is_some()
    }

    fn table<R>(
        &mut self,
        default: &str,
        rows: impl IntoIterator<Item = R>,
        cell: impl Fn(&R, Field) -> String,
    ) -> Result {
        let (settings, format) = (&self.session.settings, &self.clauses.format);
        if settings.document.is_some() {
            return Err(Error::new("this entity has no JSON or YAML form", "use --parsable2"));
        }
        let words: Vec<&str> =
            if format.is_empty() { default.split(',').collect() } else { format.iter().map(String::as_str).collect() };
        let columns = words.into_iter().map(|word| columns::column(word, self.has(Switch::Tree)));
        let (fields, columns): (Vec<_>, Vec<_>) = columns.collect::<Result<Vec<_>>>()?.into_iter().unzip();
        let mut table = ReportTable::new(settings.style.clone(), columns);
        if settings.heading {
            self.session.console.put(table.heading());
        }
        for row in rows {
            self.session.console.put(table.row(fields.iter().map(|field| cell(&row, *field).into())));
        }
        Ok(())
    }

    /// For what a cluster never has.
    fn nothing(&mut self, key: &'static str, default: &str) -> Result {
        if self.document(key, "", []) { Ok(()) } else { self.table(default, [(); 0], |(), _| String::new()) }
    }
}
