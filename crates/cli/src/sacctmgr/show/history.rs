//! Transactions, node events, reservations and runaway jobs.

use drover_client::Client;
use drover_model::accounts::{Key, tres_text};
use drover_model::text::time;
use drover_model::{NodeEvent, Timestamp};
use drover_wire::command::{Period, request};

use super::{Field, Listing};
use crate::common::{Clock, Error, Names, Result};
use crate::sacctmgr::clauses::{Pairs, Switch};
use crate::sacctmgr::complaint;

#[derive(Clone, Copy, PartialEq)]
enum Filter {
    Account,
    Action,
    Actor,
    Cluster,
    End,
    Event,
    Flags,
    Id,
    MaxCpus,
    MinCpus,
    Name,
    Node,
    Reason,
    Start,
    State,
    User,
}

const OF_TRANSACTIONS: &[(&str, usize, Filter)] = &[
    ("Action", 4, Filter::Action),
    ("Actors", 4, Filter::Actor),
    ("Accounts", 3, Filter::Account),
    ("Clusters", 1, Filter::Cluster),
    ("End", 1, Filter::End),
    ("Start", 1, Filter::Start),
    ("Users", 1, Filter::User),
];
const OF_EVENTS: &[(&str, usize, Filter)] = &[
    ("Nodes NodeName", 1, Filter::Node),
    ("Clusters", 1, Filter::Cluster),
    ("CondFlags", 2, Filter::Flags),
    ("End", 2, Filter::End),
    ("Events", 2, Filter::Event),
    ("MaxCPUs", 2, Filter::MaxCpus),
    ("MinCPUs", 2, Filter::MinCpus),
    ("Reason", 1, Filter::Reason),
    ("Start", 4, Filter::Start),
    ("States", 4, Filter::State),
    ("Users", 1, Filter::User),
];
const OF_RESERVATIONS: &[(&str, usize, Filter)] = &[
    ("Names", 2, Filter::Name),
    ("Clusters", 1, Filter::Cluster),
    ("End", 1, Filter::End),
    ("IDs", 1, Filter::Id),
    ("Nodes", 2, Filter::Node),
    ("Start", 1, Filter::Start),
];

fn nodes(wanted: &Pairs<Filter>) -> Result<Vec<String>> {
    let expand =
        |list| drover_hostlist::expand(list).map_err(|why| complaint(format_args!("Invalid node list: {list}"), why));
    Ok(wanted.values(Filter::Node).map(expand).collect::<Result<Vec<_>>>()?.concat())
}

fn period(wanted: &Pairs<Filter>, clock: &Clock, default_start: Timestamp) -> Result<Period> {
    let (from, until) = (wanted.time(Filter::Start, clock)?, wanted.time(Filter::End, clock)?);
    Ok(Period { from: from.unwrap_or(default_start), until: until.unwrap_or(Timestamp::MAX) })
}

fn time_text(time: Option<Timestamp>, clock: &Clock) -> String {
    time.map_or_else(|| "Unknown".to_owned(), |time| clock.format(time))
}

pub fn transactions(listing: &mut Listing) -> Result {
    let (wanted, clock) = (Pairs::read(&listing.clauses.conditions, "condition", OF_TRANSACTIONS)?, Clock::local());
    let page = Client::find()?.account_pages(request::Body::ListTransactions(period(&wanted, &clock, 0)?))?;
    let chosen = page.transactions.iter().filter(|entry| {
        let values = [&entry.action, &entry.actor, &entry.account, &entry.user, &page.cluster];
        let filters = [Filter::Action, Filter::Actor, Filter::Account, Filter::User, Filter::Cluster];
        filters.into_iter().zip(values).all(|(filter, value)| wanted.allow(filter, value))
    });
    let places = if listing.has(Switch::WithAssoc) { ",User,Account,Cluster" } else { "" };
    listing.table(&format!("Time,Action,Actor,Where,Info{places}"), chosen, |entry, field| match field {
        Field::Time => clock.format(entry.time),
        Field::Action => entry.action.clone(),
        Field::Actor => entry.actor.clone(),
        Field::Where => entry.subject.clone(),
        Field::Info => entry.settings.clone(),
        Field::Key(Key::Account) => entry.account.clone(),
        Field::Key(Key::User) => entry.user.clone(),
        Field::Key(Key::Cluster) => page.cluster.clone(),
        _ => String::new(),
    })
}

pub fn events(listing: &mut Listing) -> Result {
    let (wanted, clock) = (Pairs::read(&listing.clauses.conditions, "condition", OF_EVENTS)?, Clock::local());
    if let Some(flag) = wanted.items(Filter::Flags).find(|flag| !flag.eq_ignore_ascii_case("open")) {
        return Err(complaint(format_args!("Unknown condition flag: {flag}"), "the only one is Open"));
    }
    let only_open = wanted.last(Filter::Flags).is_some();
    let default_start = match wanted.last(Filter::State) {
        _ if listing.has(Switch::AllTime) => 0,
        Some(_) => clock.now(),
        None => clock.midnight() - 24 * 3600,
    };
    let nodes = nodes(&wanted)?;
    let cpus = wanted.number(Filter::MinCpus)?.map_or(0, u64::from)
        ..=wanted.number(Filter::MaxCpus)?.map_or(u64::MAX, u64::from);
    let page = Client::find()?.account_pages(request::Body::ListEvents(period(&wanted, &clock, default_start)?))?;

    let names = Names::default();
    let kind = |event: &NodeEvent| if event.node.is_empty() { "Cluster" } else { "Node" };
    let user = |event: &NodeEvent| event.reason_uid.map(|uid| names.user(uid)).unwrap_or_default();
    let chosen = page.events.iter().filter(|event| {
        (nodes.is_empty() || nodes.contains(&event.node))
            && (!only_open || (event.end_time.is_none() && !event.node.is_empty()))
            && cpus.contains(event.tres.get("cpu").unwrap_or(&0))
            && wanted.allow(Filter::Cluster, &page.cluster)
            && wanted.allow(Filter::Event, kind(event))
            && wanted.allow(Filter::State, event.state.trim_end_matches('*'))
            && wanted.allow(Filter::User, &user(event))
            && (wanted.last(Filter::Reason).is_none()
                || wanted.items(Filter::Reason).any(|part| event.reason.contains(part)))
    });
    let format = match wanted.last(Filter::Event) {
        Some(kind) if kind.eq_ignore_ascii_case("cluster") => "Cluster,TRES,Start,End,ClusterNodes",
        _ => "Cluster,NodeName,Start,End,State,Reason,User",
    };
    listing.table(format, chosen, |event, field| match field {
        Field::Key(Key::Cluster) => page.cluster.clone(),
        Field::Key(Key::User) => event.reason_uid.map(|uid| format!("{}({uid})", user(event))).unwrap_or_default(),
        Field::NodeName => event.node.clone(),
        Field::ClusterNodes => event.cluster_nodes.clone(),
        Field::Start => clock.format(event.start_time),
        Field::End => time_text(event.end_time, &clock),
        Field::Duration => time::format_duration((event.end_time.unwrap_or(clock.now()) - event.start_time).max(0)),
        Field::Event => kind(event).to_owned(),
        Field::EventRaw => if event.node.is_empty() { "1" } else { "2" }.to_owned(),
        Field::State => event.state.clone(),
        Field::StateRaw => raw_state(&event.state).to_string(),
        Field::Reason => event.reason.clone(),
        Field::Tres => tres_text(&event.tres),
        _ => String::new(),
    })
}

/// Slurm's number for the state of a node that runs nothing.
fn raw_state(state: &str) -> u32 {
    let silent = if state.ends_with('*') { 0x800 } else { 0 };
    silent
        | match state.trim_end_matches('*') {
            "DOWN" => 1,
            "DRAIN" => 0x202,
            "FAIL" => 0x2002,
            _ => 0,
        }
}

pub fn reservations(listing: &mut Listing) -> Result {
    let (wanted, clock) = (Pairs::read(&listing.clauses.conditions, "condition", OF_RESERVATIONS)?, Clock::local());
    let (nodes, period) = (nodes(&wanted)?, period(&wanted, &clock, clock.midnight())?);
    let page = Client::find()?.account_pages(request::Body::ListReserved(period))?;
    let chosen = page.reservations.iter().filter(|reservation| {
        (nodes.is_empty() || reservation.shares.iter().any(|share| nodes.contains(&share.node)))
            && wanted.allow(Filter::Cluster, &page.cluster)
            && wanted.allow(Filter::Name, &reservation.name)
            && wanted.allow(Filter::Id, &reservation.id.to_string())
    });
    listing.table("Cluster,Name%15,TRES%30,Start,End,UnusedWall", chosen, |reservation, field| match field {
        Field::Key(Key::Cluster) => page.cluster.clone(),
        Field::Key(Key::Name) => reservation.name.clone(),
        Field::Key(Key::Id) => reservation.id.to_string(),
        Field::Key(Key::Flags) => reservation.flags.join(","),
        Field::NodeName => drover_hostlist::fold(reservation.shares.iter().map(|share| share.node.as_str())),
        Field::Tres => format!("cpu={}", reservation.cpus),
        Field::Start => clock.format(reservation.start),
        Field::End => clock.format(reservation.end),
        _ => String::new(),
    })
}

pub fn runaways(listing: &mut Listing) -> Result {
    let (site, jobs) = Client::find()?.runaways()?;
    if jobs.is_empty() {
        writeln!(listing.session.console, "Runaway Jobs: No runaway jobs found on cluster {}", site.cluster);
        return Ok(());
    }
    let clock = Clock::local();
    listing.table("ID%-12,Name,Partition,Cluster,State%10,Start,End", jobs, |job, field| match field {
        Field::Key(Key::Id) => job.id().to_string(),
        Field::Key(Key::Name) => job.request.name.clone(),
        Field::Key(Key::Partition) => job.partitions().join(","),
        Field::Key(Key::Cluster) => site.cluster.clone(),
        Field::State => job.status.state().name().to_owned(),
        Field::Start => time_text(job.status.start_time, &clock),
        Field::End => time_text(None, &clock),
        _ => String::new(),
    })?;
    let advice = "one transaction writes both, so something else has changed the store; restarting the controller reloads the queue from it";
    Err(Error::new("the store has unfinished jobs that the queue has not", advice))
}
