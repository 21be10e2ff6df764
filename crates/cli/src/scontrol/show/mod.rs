//! `scontrol show`.

mod buffers;
mod hosts;
pub mod job;
mod limits;
pub mod record;
mod reservation;
pub mod site;

use drover_client::{Nodes, unexpected_reply};
use drover_model::{Job, JobFilter, JobRef, JobState};
use drover_wire::command::{Empty, ListJobs, Setting, SiteFacts, reply, request};
use serde_json::Value;

use self::record::Layout;
use super::daemons;
use super::session::{Session, unsupported};
use super::words::{self, Keyword, Pair};
use crate::common::{Clock, Error, Result};
use crate::json;
use crate::site::{Node, Site};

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
    ("aliases", 1, Entity::Plain(aliases)),
    ("assoc_mgr", 2, Entity::Limits),
    ("bbstat", 2, Entity::BufferStatus),
    ("burstbuffer", 2, Entity::Plain(buffers::show)),
    ("config", 1, Entity::Plain(config)),
    ("daemons", 1, Entity::Plain(|session, _| daemons::show(session))),
    ("dwstat", 2, Entity::BufferStatus),
    // As for a cluster of Slurm's that is in none.
    ("federation", 1, Entity::Plain(|_, _| Ok(()))),
    ("hostnames", 5, Entity::Plain(hosts::expand)),
    ("hostlist", 5, Entity::Plain(|session, names| hosts::fold(session, names, false))),
    ("hostlistsorted", 9, Entity::Plain(|session, names| hosts::fold(session, names, true))),
    ("jobs", 1, Entity::Structured(jobs)),
    ("jobid", 4, Entity::Structured(jobs)),
    ("licenses", 1, Entity::Structured(licenses)),
    ("nodes", 1, Entity::Structured(nodes)),
    ("nodename", 5, Entity::Structured(nodes)),
    ("partitions", 1, Entity::Structured(partitions)),
    ("partitionname", 10, Entity::Structured(partitions)),
    ("reservations", 1, Entity::Structured(reservations)),
    ("reservationname", 12, Entity::Structured(reservations)),
    ("resources", 4, Entity::Unsupported("use scontrol --details show job")),
    ("slurmd", 2, Entity::Unsupported("use scontrol show node, or drover doctor")),
    ("steps", 2, Entity::Structured(steps)),
    ("stepid", 5, Entity::Structured(steps)),
    ("topology", 1, Entity::Plain(topology)),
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

fn jobs(session: &mut Session, ids: Option<&str>) -> Result {
    let wanted = ids.map_or(Ok(Vec::new()), super::jobs::parse_ids);
    let wanted = wanted.map_err(|failure| session.refusal("scontrol_print_job error", failure))?;
    let (facts, mut jobs) = list_jobs(session, "slurm_load_jobs error", &wanted, JobState::any())?;
    if let [JobRef { tasks: Some(tasks), .. }] = &wanted[..] {
        for waiting in jobs.iter_mut().filter_map(|job| job.status.array.as_mut()?.waiting.as_mut()) {
            *waiting = tasks.split(waiting).0;
        }
    }
    if let Some(style) = session.settings.document {
        let listing = list_nodes(session)?;
        let (site, extras) = (Site::new(&listing), [("last_backfill", json::time(None)), last_update(&facts)]);
        style.print(session.console, "jobs", jobs.iter().map(|job| json::job(job, &site)), &facts.cluster, extras);
        return Ok(());
    }
    let clock = Clock::local();
    let layout = Layout::new(&session.settings, &clock, &facts);
    jobs.iter().for_each(|job| session.console.put(job::job(job, layout)));
    match ids {
        Some(ids) if jobs.is_empty() => session.not_found("Job", ids),
        None if jobs.is_empty() => session.inform("No jobs in the system"),
        _ => {}
    }
    Ok(())
}

fn steps(session: &mut Session, id: Option<&str>) -> Result {
    const CONTEXT: &str = "slurm_get_job_steps error";
    let wanted = id.map(str::parse::<JobRef>).transpose().map_err(|failure| session.refusal(CONTEXT, failure))?;
    let step_id = wanted.as_ref().and_then(|wanted| wanted.step);
    let job = wanted.map(|wanted| JobRef { step: None, ..wanted });
    let under_way = [JobState::Running, JobState::Suspended, JobState::Completing];
    let query = ListJobs { with_steps: true, estimate_starts: false, ..query(session, job.as_slice(), under_way) };
    let (facts, jobs) = session.client()?.jobs(query).map_err(|failure| session.refusal(CONTEXT, failure))?;
    let steps = jobs.iter().flat_map(|job| job.live_steps().into_iter().map(move |step| (job, step)));
    let steps: Vec<_> = steps.filter(|(_, step)| step_id.is_none_or(|id| id == step.id)).collect();
    if let Some(style) = session.settings.document {
        let listing = list_nodes(session)?;
        let site = Site::new(&listing);
        let items = steps.iter().map(|(job, step)| json::step(job, step, &site));
        style.print(session.console, "steps", items, &facts.cluster, [last_update(&facts)]);
        return Ok(());
    }
    let clock = Clock::local();
    let layout = Layout::new(&session.settings, &clock, &facts);
    steps.iter().for_each(|(job, step)| session.console.put(job::step(job, step, layout)));
    match id {
        Some(id) if steps.is_empty() => session.not_found("Job step", id),
        None if steps.is_empty() => session.inform("No job steps in the system"),
        _ => {}
    }
    Ok(())
}

fn nodes(session: &mut Session, names: Option<&str>) -> Result {
    let listing =
        list_nodes(session)?.require("nodes").map_err(|failure| session.refusal("slurm_load_node error", failure))?;
    let site = Site::new(&listing);
    let (mut found, mut missing) = (Vec::new(), Vec::new());
    match names.filter(|names| !names.eq_ignore_ascii_case("ALL")) {
        None => {
            let listed = listing.nodes.iter().filter(|node| session.settings.future || !node.is_dormant());
            found.extend(listed.map(Node::new));
        }
        Some(names) => {
            for name in hosts::names_in(names)? {
                match site.node(&name) {
                    Some(node) => found.push(node),
                    None => missing.push(name),
                }
            }
        }
    }
    if let Some(style) = session.settings.document {
        let items = found.iter().map(|node| json::node(*node, &site));
        style.print(session.console, "nodes", items, &listing.site.cluster, [last_update(&listing.site)]);
    } else {
        let clock = Clock::local();
        let layout = Layout::new(&session.settings, &clock, &listing.site);
        found.iter().for_each(|node| session.console.put(site::node(*node, &site, layout)));
    }
    missing.iter().for_each(|name| session.not_found("Node", name));
    Ok(())
}

fn partitions(session: &mut Session, name: Option<&str>) -> Result {
    let listing = list_nodes(session)?
        .require("partitions")
        .map_err(|failure| session.refusal("slurm_load_partitions error", failure))?;
    let site = Site::new(&listing);
    let visible =
        listing.partitions.iter().filter(|info| name.is_some() || session.settings.all || !info.hidden_from_caller);
    let visible = visible.filter_map(|info| info.partition.as_ref());
    let found: Vec<_> = visible.filter(|partition| name.is_none_or(|name| name == partition.name)).collect();
    if let Some(style) = session.settings.document {
        let items = found.iter().map(|partition| json::partition(partition, &site));
        style.print(session.console, "partitions", items, &listing.site.cluster, [last_update(&listing.site)]);
    } else if found.is_empty() && name.is_none() {
        session.inform("No partitions in the system");
    } else {
        let one_line = session.settings.one_line;
        found.iter().for_each(|partition| session.console.put(site::partition(partition, &site, one_line)));
    }
    if let (Some(name), []) = (name, &found[..]) {
        session.not_found("Partition", name);
    }
    Ok(())
}

fn licenses(session: &mut Session, name: Option<&str>) -> Result {
    let answer = session.call("slurm_load_licenses error", request::Body::Licenses(Empty {}))?;
    let Some(reply::Body::Licenses(all)) = answer else { return Err(unexpected_reply().into()) };
    let found = all.licenses.iter().filter(|license| name.is_none_or(|name| name == license.name));
    if let Some(style) = session.settings.document {
        let facts = list_nodes(session)?.site;
        style.print(session.console, "licenses", found.map(json::license), &facts.cluster, [last_update(&facts)]);
        return Ok(());
    }
    if all.licenses.is_empty() {
        session.inform("No licenses configured in Slurm.");
    }
    let separator = if session.settings.one_line { " " } else { "\n    " };
    for license in found {
        let (name, total, used, free) =
            (&license.name, license.total, license.used, license.total.saturating_sub(license.used));
        writeln!(
            session.console,
            "LicenseName={name}{separator}Total={total} Used={used} Free={free} Reserved={} Remote=no",
            license.reserved
        );
    }
    Ok(())
}

fn reservations(session: &mut Session, name: Option<&str>) -> Result {
    let Nodes { site: facts, reservations: mut found, .. } = list_nodes(session)?;
    found.retain(|reservation| name.is_none_or(|name| name == reservation.name));
    if let Some(style) = session.settings.document {
        let items = found.iter().map(json::reservation);
        style.print(session.console, "reservations", items, &facts.cluster, [last_update(&facts)]);
    } else if found.is_empty() && name.is_none() {
        session.inform("No reservations in the system");
    } else {
        let clock = Clock::local();
        let layout = Layout::new(&session.settings, &clock, &facts);
        found.iter().for_each(|it| session.console.put(reservation::record(it, layout)));
    }
    name.filter(|_| found.is_empty()).inspect(|name| session.not_found("Reservation", name));
    Ok(())
}

fn config(session: &mut Session, key: Option<&str>) -> Result {
    let answer = session.call("slurm_load_ctl_conf error", request::Body::Settings(Empty {}))?;
    let Some(reply::Body::Settings(mut config)) = answer else { return Err(unexpected_reply().into()) };
    let clock = Clock::local();
    let boot = Setting { key: "BOOT_TIME".to_owned(), value: clock.format(config.start_time) };
    let position = config.settings.iter().position(|setting| setting.key.to_uppercase() > boot.key);
    config.settings.insert(position.unwrap_or(config.settings.len()), boot);
    let is_wanted = |name: &str| key.is_none_or(|key| key.eq_ignore_ascii_case(name));
    if let Some(key) = key.filter(|_| !config.settings.iter().any(|setting| is_wanted(&setting.key))) {
        session.not_found("Parameter", key);
        return Ok(());
    }
    writeln!(session.console, "Configuration data as of {}", clock.format(config.read_time));
    for setting in config.settings.iter().filter(|setting| is_wanted(&setting.key)) {
        writeln!(session.console, "{:<23} = {}", setting.key, setting.value);
    }
    session.console.put("\n");
    daemons::ping(session, &[])
}

/// The switches or blocks that have this name, or this node beneath them.
fn topology(session: &mut Session, name: Option<&str>) -> Result {
    let answer = session.call("slurm_load_topo error", request::Body::Settings(Empty {}))?;
    let Some(reply::Body::Settings(config)) = answer else { return Err(unexpected_reply().into()) };
    let declared = config.switches.iter().filter(|it| !it.is_block || it.level == 0).enumerate();
    let fold = |names: &[String]| drover_hostlist::fold_sorted(names.iter().map(String::as_str));
    for (index, it) in
        declared.filter(|(_, it)| name.is_none_or(|name| it.name == name || it.nodes.iter().any(|node| node == name)))
    {
        let (name, level, nodes) = (&it.name, it.level, fold(&it.nodes));
        let below = if it.children.is_empty() { String::new() } else { format!(" Switches={}", fold(&it.children)) };
        match it.is_block {
            true => writeln!(
                session.console,
                "BlockName={name} BlockIndex={index} Nodes={nodes} BlockSize={}",
                it.nodes.len()
            ),
            false => writeln!(session.console, "SwitchName={name} Level={level} LinkSpeed=1 Nodes={nodes}{below}"),
        }
    }
    if config.switches.is_empty() {
        session.inform("No topology information available");
    }
    Ok(())
}

/// The nodes that one machine stands for.
fn aliases(session: &mut Session, host: Option<&str>) -> Result {
    let (listing, host) = (list_nodes(session)?, host.map_or_else(drover_sys::hostname, str::to_owned));
    let nodes = listing.nodes.iter().map(Node::new).filter(|node| node.spec.hostname == host);
    let names: Vec<_> = nodes.map(Node::name).collect();
    if !names.is_empty() {
        writeln!(session.console, "{}", names.join(" "));
    }
    Ok(())
}

fn list_jobs(
    session: &Session,
    context: &str,
    ids: &[JobRef],
    states: impl IntoIterator<Item = JobState>,
) -> Result<(SiteFacts, Vec<Job>)> {
    session.client()?.jobs(query(session, ids, states)).map_err(|failure| session.refusal(context, failure))
}

fn query(session: &Session, ids: &[JobRef], states: impl IntoIterator<Item = JobState>) -> ListJobs {
    let filter = JobFilter { states: states.into_iter().map(i32::from).collect(), ..JobFilter::of(ids.to_vec()) };
    let named = !ids.is_empty();
    ListJobs {
        filter: Some(filter),
        estimate_starts: true,
        hidden: session.settings.all || named,
        ..ListJobs::default()
    }
}

fn list_nodes(session: &Session) -> Result<Nodes> {
    session.client()?.nodes().map_err(|failure| session.refusal("slurm_load_node error", failure))
}

fn last_update(facts: &SiteFacts) -> (&'static str, Value) {
    ("last_update", json::time(Some(facts.now)))
}
