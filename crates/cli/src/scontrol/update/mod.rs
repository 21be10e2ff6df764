//! `scontrol update`, `create` and `delete`.

mod job;
mod node;
mod partition;
mod reservation;
mod resize;
mod step;

use drover_model::text::Invalid;
use drover_wire::command::{Edit, Setting, reply, request};

use super::jobs;
use super::session::Session;
use super::words::{self, Keyword, Pair};
use crate::common::{Clock, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Entity {
    Job,
    Step,
    Reservation,
    Node,
    Partition,
    /// `Name=` picks jobs only where nothing else is named.
    NamedJob,
}

/// Of several that a command has, the one that comes first in [`Entity`] is meant: a job has a `Partition=` too.
const ENTITIES: &[Keyword<Entity>] = &[
    ("JobId", 3, Entity::Job),
    ("JobName", 4, Entity::Job),
    ("StepId", 4, Entity::Step),
    ("ReservationName", 3, Entity::Reservation),
    ("NodeName", 3, Entity::Node),
    ("PartitionName", 3, Entity::Partition),
    ("Name", 4, Entity::NamedJob),
];

const EXCLUSIONS: &[Keyword<()>] =
    &[("SuspendExcNodes", 11, ()), ("SuspendExcParts", 11, ()), ("SuspendExcStates", 11, ())];

pub fn run(session: &mut Session, arguments: &[String]) -> Result {
    match request(arguments, &Clock::local())? {
        request::Body::UpdateJobs(update) => {
            let resized = update.filter.clone().filter(|_| update.min_nodes.is_some() || update.kept_nodes.is_some());
            let had_failed = std::mem::take(&mut session.has_failed);
            jobs::change(session, request::Body::UpdateJobs(update))?;
            let resized = resized.filter(|_| !session.has_failed);
            session.has_failed |= had_failed;
            resized.map_or(Ok(()), |filter| resize::write_scripts(session, filter))
        }
        body @ request::Body::EditReservation(_) => {
            session.call("Error updating the reservation", body)?;
            session.inform("Reservation updated.");
            Ok(())
        }
        body => session.call("slurm_update error", body).map(drop),
    }
}

pub fn request(arguments: &[String], clock: &Clock) -> Result<request::Body> {
    let pairs = pairs(arguments);
    if let [Pair { key, sign, value: Some(value) }] = pairs[..]
        && let Some((name, ..)) = words::find(EXCLUSIONS, key)
    {
        let key = name.chars().chain(sign).collect();
        return Ok(request::Body::EditExclusion(Setting { key, value: value.to_owned() }));
    }
    match entity(&pairs) {
        Some(Entity::Job | Entity::NamedJob) => job::read(&pairs, clock).map(request::Body::UpdateJobs),
        Some(Entity::Node) => node::read(&pairs).map(request::Body::UpdateNodes),
        Some(Entity::Partition) => partition::read(Edit::Update, &pairs).map(request::Body::EditPartition),
        Some(Entity::Step) => step::read(&pairs).map(request::Body::UpdateJobs),
        Some(Entity::Reservation) => reservation::read(Edit::Update, &pairs, clock).map(request::Body::EditReservation),
        None => {
            let advice = "name what to change with JobId=, JobName=, NodeName= or PartitionName=";
            Err(Error::new("No valid entity in update command", advice).bare())
        }
    }
}

pub fn new_reservation(arguments: &[String], clock: &Clock) -> Result<request::Body> {
    reservation::read(Edit::Create, &pairs(arguments), clock).map(request::Body::EditReservation)
}

pub fn new_nodes(arguments: &[String]) -> Result<request::Body> {
    node::line(&pairs(arguments)).map(request::Body::CreateNodes)
}

pub fn create(session: &mut Session, arguments: &[String]) -> Result {
    edit(session, Edit::Create, arguments, "Error creating the partition")
}

pub fn delete(session: &mut Session, arguments: &[String]) -> Result {
    edit(session, Edit::Delete, arguments, &format!("delete_partition {}", arguments[0]))
}

fn edit(session: &mut Session, edit: Edit, arguments: &[String], context: &str) -> Result {
    let (pairs, verb) = (pairs(arguments), if edit == Edit::Create { "create" } else { "delete" });
    match entity(&pairs) {
        Some(Entity::Partition) => {
            session.call(context, request::Body::EditPartition(partition::read(edit, &pairs)?)).map(drop)
        }
        Some(Entity::Reservation) => {
            let body = request::Body::EditReservation(reservation::read(edit, &pairs, &Clock::local())?);
            match session.call(&context.replace("partition", "reservation"), body)? {
                Some(reply::Body::Lines(created)) if edit == Edit::Create => {
                    writeln!(session.console, "Reservation created: {}", created.names.concat());
                }
                _ => {}
            }
            Ok(())
        }
        Some(Entity::Node) if edit == Edit::Create => {
            session.call("Error creating the node(s)", new_nodes(arguments)?).map(drop)
        }
        Some(Entity::Node) => match pairs[..] {
            [Pair { value: Some(nodes), sign: None, .. }] => {
                let body = request::Body::DeleteNodes(nodes.to_owned());
                session.call(&context.replacen("partition", "node", 1), body).map(drop)
            }
            _ => {
                Err(aborted(format_args!("Invalid input: {}", arguments.join(" ")), "delete takes only NodeName=LIST"))
            }
        },
        _ => {
            let noun = if edit == Edit::Create { "creation" } else { "deletion" };
            let advice = format!("write scontrol {verb} PartitionName=NAME");
            Err(Error::new(format_args!("Invalid {noun} entity: {}", arguments[0]), advice))
        }
    }
}

/// `job 7` is read as `job=7`.
fn pairs(arguments: &[String]) -> Vec<Pair<'_>> {
    let mut typed = arguments.iter().map(|word| Pair::of(word)).peekable();
    let mut pairs = Vec::new();
    while let Some(mut pair) = typed.next() {
        if pair.value.is_none() && words::find(ENTITIES, pair.key).is_some() {
            pair.value = typed.next_if(|next| next.value.is_none()).map(|next| next.key);
        }
        pairs.push(pair);
    }
    pairs
}

fn entity(pairs: &[Pair]) -> Option<Entity> {
    pairs.iter().filter_map(|pair| words::find(ENTITIES, pair.key)).map(|(.., entity)| *entity).min()
}

/// Looks a pair's key up. It must have a value, and may have a sign only if its name is among `signed`.
fn look_up<'a, T: Copy>(keys: &[Keyword<T>], signed: &[&str], pair: Pair<'a>) -> Result<(&'static str, T, &'a str)> {
    let Some(value) = pair.value else {
        return Err(aborted(
            format_args!("Invalid input: {pair}"),
            "write KEY=VALUE, and quote a value that has spaces",
        ));
    };
    match words::find(keys, pair.key) {
        None => Err(not_updatable(pair, &words::advice(keys, pair.key))),
        Some((name, ..)) if pair.sign.is_some() && !signed.contains(name) => {
            Err(not_updatable(pair, &format!("give the whole value, as {name}=VALUE")))
        }
        Some(&(name, _, meaning)) => Ok((name, meaning, value)),
    }
}

fn not_updatable(pair: Pair, why: &str) -> Error {
    aborted(format_args!("Update of this parameter is not supported: {pair}"), why)
}

fn aborted(phrase: std::fmt::Arguments, why: &str) -> Error {
    Error::new(format_args!("{phrase}\nRequest aborted"), why).bare()
}

fn invalid_value(name: &str, value: &str, why: Invalid) -> Error {
    Error::new(format_args!("Invalid {name} value: {value}"), why)
}

fn no_changes() -> Error {
    Error::new("No changes specified", "follow the name with KEY=VALUE").bare()
}

fn number<N: std::str::FromStr>(text: &str) -> Result<N, Invalid> {
    text.parse().map_err(|_| Invalid(format!("{text:?} is not a whole number, or is out of range")))
}
