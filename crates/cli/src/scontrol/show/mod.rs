//! `scontrol show`.

mod buffers;
mod hosts;
pub mod job;
mod limits;
mod queue;
pub mod record;
mod reservation;
mod resources;
mod settings;
pub mod site;

use drover_client::Nodes;
use drover_wire::command::SiteFacts;
use serde_json::Value;

use super::daemons;
use super::session::{Session, unsupported};
use super::words::{self, Keyword, Pair};
use crate::common::{Error, Result};
use crate::json;

#[derive(Clone, Copy)]
enum Entity {
    /// It can also be shown with `--json` and `--yaml`.
    Structured(fn(&mut Session, Option<&str>) -> Result),
    Plain(fn(&mut Session, Option<&str>) -> Result),
    /// It takes any number of conditions.
    Limits,
    /// It takes any arguments.
    BufferStatus,
    Unsupported(&'static str),
}

const ENTITIES: &[Keyword<Entity>] = &[
    ("aliases", 1, Entity::Plain(resources::aliases)),
    ("assoc_mgr", 2, Entity::Limits),
    ("bbstat", 2, Entity::BufferStatus),
    ("burstbuffer", 2, Entity::Plain(buffers::show)),
    ("config", 1, Entity::Plain(settings::config)),
    ("daemons", 1, Entity::Plain(|session, _| daemons::show(session))),
    ("dwstat", 2, Entity::BufferStatus),
    // As for a cluster of Slurm's that is in none.
    ("federation", 1, Entity::Plain(|_, _| Ok(()))),
    ("hostnames", 5, Entity::Plain(hosts::expand)),
    ("hostlist", 5, Entity::Plain(|session, names| hosts::fold(session, names, false))),
    ("hostlistsorted", 9, Entity::Plain(|session, names| hosts::fold(session, names, true))),
    ("jobs", 1, Entity::Structured(queue::jobs)),
    ("jobid", 4, Entity::Structured(queue::jobs)),
    ("licenses", 1, Entity::Structured(resources::licenses)),
    ("nodes", 1, Entity::Structured(resources::nodes)),
    ("nodename", 5, Entity::Structured(resources::nodes)),
    ("partitions", 1, Entity::Structured(resources::partitions)),
    ("partitionname", 10, Entity::Structured(resources::partitions)),
    ("reservations", 1, Entity::Structured(resources::reservations)),
    ("reservationname", 12, Entity::Structured(resources::reservations)),
    ("resources", 4, Entity::Unsupported("use scontrol --details show job")),
    ("slurmd", 2, Entity::Unsupported("use scontrol show node, or drover doctor")),
    ("steps", 2, Entity::Structured(queue::steps)),
    ("stepid", 5, Entity::Structured(queue::steps)),
    ("topology", 1, Entity::Plain(settings::topology)),
];

pub fn run(session: &mut Session, arguments: &[String]) -> Result {
    let Pair { key, value, .. } = Pair::of(&arguments[0]);
    let entity = words::find(ENTITIES, key);
    if !matches!(entity, Some((.., Entity::Limits | Entity::BufferStatus))) {
        words::count("show", arguments, 1, if value.is_some() { 1 } else { 2 })?;
    }
    let name = value.or(arguments.get(1).map(String::as_str));
    match entity {
        Some((.., Entity::BufferStatus)) => buffers::status(session, &arguments[1..]),
        Some((entity, _, Entity::Plain(_) | Entity::Limits)) if session.settings.document.is_some() => {
            Err(unsupported(&format!("show {entity}"), "it has no JSON or YAML form; leave that option out"))
        }
        Some((.., Entity::Structured(show) | Entity::Plain(show))) => show(session, name),
        Some((.., Entity::Limits)) => limits::run(session, &arguments[1..]),
        Some((entity, _, Entity::Unsupported(why))) => Err(unsupported(&format!("show {entity}"), why)),
        None => {
            Err(Error::new(format_args!("invalid entity:{key} for keyword:show "), words::advice(ENTITIES, key)).bare())
        }
    }
}

fn list_nodes(session: &Session) -> Result<Nodes> {
    session.client()?.nodes().map_err(|failure| session.refusal("slurm_load_node error", failure))
}

fn last_update(facts: &SiteFacts) -> (&'static str, Value) {
    ("last_update", json::time(Some(facts.now)))
}
