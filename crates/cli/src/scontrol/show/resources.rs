//! Asking for nodes, partitions, licences and reservations, and showing them as records or as a document.

use drover_client::{Nodes, unexpected_reply};
use drover_wire::command::{Empty, reply, request};

use super::record::Layout;
use super::{hosts, last_update, list_nodes, reservation, site};
use crate::common::{Clock, Result};
use crate::json;
use crate::scontrol::session::Session;
use crate::site::{Node, Site};

pub fn nodes(session: &mut Session, names: Option<&str>) -> Result {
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

/// The nodes that one machine stands for.
pub fn aliases(session: &mut Session, host: Option<&str>) -> Result {
    let (listing, host) = (list_nodes(session)?, host.map_or_else(drover_sys::hostname, str::to_owned));
    let nodes = listing.nodes.iter().map(Node::new).filter(|node| node.spec.hostname == host);
    let names: Vec<_> = nodes.map(Node::name).collect();
    if !names.is_empty() {
        writeln!(session.console, "{}", names.join(" "));
    }
    Ok(())
}

pub fn partitions(session: &mut Session, name: Option<&str>) -> Result {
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

pub fn licenses(session: &mut Session, name: Option<&str>) -> Result {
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

pub fn reservations(session: &mut Session, name: Option<&str>) -> Result {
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
