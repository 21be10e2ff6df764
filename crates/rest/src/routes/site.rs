//! The controller, nodes, partitions, reservations, licences and shares.

use std::time::Instant;

use axum::http::Method;
use drover_cli::common::Clock;
use drover_cli::scontrol::{new_nodes, new_reservation, update_request};
use drover_cli::site::{Node, Site};
use drover_cli::{json, sdiag, sshare};
use drover_client::unexpected_reply;
use drover_wire::command::{Controller, Edit, EditReservation, Empty, ListShares, reply, request};
use serde_json::{Map, Value};

use super::{Route, SHOW, UPDATE_TIME, dated, found, shows_future, text};
use crate::answer::Answer;
use crate::call::Call;
use crate::fields;
use crate::problem::{Problem, Result};

const NODE: &str = "slurm/node/{node_name}";
const RESERVATION: &str = "slurm/reservation/{reservation_name}";

pub static ROUTES: &[Route] = &[
    Route::get("slurm/ping/", "get_ping", "Whether the controller answers", &[], "pings", ping),
    Route::get("slurmdb/ping/", "get_ping", "The same, since the controller keeps the accounts", &[], "pings", ping),
    Route::get("slurm/diag/", "get_diag", "The counts of sdiag", &[], "statistics", statistics),
    Route::get("slurm/reconfigure/", "get_reconfigure", "Read the configuration again", &[], "done", reconfigure),
    Route::get("slurm/licenses/", "get_licenses", "Licences", &[], "licenses", licenses),
    Route::get(
        "slurm/shares",
        "get_shares",
        "Fair shares, as sshare --all",
        &[text("accounts", "Only these accounts"), text("users", "Only these users")],
        "shares",
        shares,
    ),
    Route::get("slurm/nodes/", "get_nodes", "Nodes", SHOW, "nodes", nodes),
    Route::get(NODE, "get_node", "A node", SHOW, "nodes", nodes),
    Route {
        method: Method::POST,
        path: NODE,
        operation: "post_node",
        summary: "Change a node, as scontrol update",
        parameters: &[],
        takes: "node_update",
        gives: "done",
        handler: update_node,
    },
    Route {
        method: Method::POST,
        path: "slurm/nodes/",
        operation: "post_nodes",
        summary: "Change the nodes that name lists, as scontrol update",
        parameters: &[],
        takes: "nodes_update",
        gives: "done",
        handler: update_nodes,
    },
    Route {
        method: Method::POST,
        path: "slurm/new/node/",
        operation: "post_new_node",
        summary: "Add nodes, as scontrol create",
        parameters: &[],
        takes: "new_nodes",
        gives: "done",
        handler: create_nodes,
    },
    Route {
        method: Method::DELETE,
        path: NODE,
        operation: "delete_node",
        summary: "Remove a node, as scontrol delete",
        parameters: &[],
        takes: "",
        gives: "done",
        handler: |call| done(call, request::Body::DeleteNodes(call.subject().to_owned())),
    },
    Route::get("slurm/partitions/", "get_partitions", "Partitions", SHOW, "partitions", partitions),
    Route::get("slurm/partition/{partition_name}", "get_partition", "A partition", SHOW, "partitions", partitions),
    Route::get("slurm/reservations/", "get_reservations", "Reservations", &[UPDATE_TIME], "reservations", reservations),
    Route::get(RESERVATION, "get_reservation", "A reservation", &[UPDATE_TIME], "reservations", reservations),
    Route {
        method: Method::POST,
        path: "slurm/reservation",
        operation: "post_reservation",
        summary: "Make a reservation, or change the one of that name",
        parameters: &[],
        takes: "reservation_update",
        gives: "reservation_updated",
        handler: put_reservation,
    },
    Route {
        method: Method::POST,
        path: "slurm/reservations/",
        operation: "post_reservations",
        summary: "The same for several, in order, until one is refused",
        parameters: &[],
        takes: "reservation_list",
        gives: "reservation_updated",
        handler: put_reservations,
    },
    Route {
        method: Method::DELETE,
        path: RESERVATION,
        operation: "delete_reservation",
        summary: "Delete a reservation",
        parameters: &[],
        takes: "",
        gives: "done",
        handler: delete_reservation,
    },
];

fn ping(call: &mut Call) -> Result<Answer> {
    let began = Instant::now();
    let Some(reply::Body::Pong(pong)) = call.ask(request::Body::Ping(Empty {}))? else {
        return Err(unexpected_reply().into());
    };
    let alone = [Controller { name: pong.host, is_up: true, is_in_control: true }];
    let all = if pong.controllers.is_empty() { &alone[..] } else { &pong.controllers };
    let mode = |index| json::controller_mode(index, all.len());
    let pings = all.iter().enumerate().map(|(index, it)| json::ping(&it.name, &mode(index), it.is_up, began.elapsed()));
    Answer::list("pings", pings)
}

fn statistics(call: &mut Call) -> Result<Answer> {
    let Some(reply::Body::Statistics(counts)) = call.ask(request::Body::Statistics(Empty {}))? else {
        return Err(unexpected_reply().into());
    };
    Ok(Answer::default().with("statistics", sdiag::document(&counts)))
}

fn reconfigure(call: &mut Call) -> Result<Answer> {
    done(call, request::Body::Reconfigure(Empty {}))
}

fn done(call: &Call, body: request::Body) -> Result<Answer> {
    call.ask(body).map(|_| Answer::default())
}

fn licenses(call: &mut Call) -> Result<Answer> {
    let Some(reply::Body::Licenses(all)) = call.ask(request::Body::Licenses(Empty {}))? else {
        return Err(unexpected_reply().into());
    };
    let answer = Answer::list("licenses", all.licenses.iter().map(json::license))?;
    Ok(answer.with("last_update", json::number(Clock::local().now())))
}

fn shares(call: &mut Call) -> Result<Answer> {
    let names = |parameter| call.listed(parameter).into_iter().map(str::to_owned).collect();
    let query = ListShares { accounts: names("accounts"), users: names("users"), all_users: !call.has("users") };
    let listing = call.client.shares(query)?;
    Ok(Answer::default().with("shares", sshare::document(listing.shares.iter(), &listing)))
}

fn is_wanted(call: &Call, name: &str) -> bool {
    call.subject.as_deref().is_none_or(|wanted| wanted == name)
}

fn nodes(call: &mut Call) -> Result<Answer> {
    let with_future = shows_future(call)? || call.subject.is_some();
    let listing = call.client.nodes()?.require("nodes")?;
    let site = Site::new(&listing);
    let nodes = listing.nodes.iter().filter(|node| with_future || !node.is_dormant()).map(Node::new);
    let items = nodes.filter(|node| is_wanted(call, node.name())).map(|node| json::node(node, &site));
    Ok(dated(found(call, "node", "nodes", items)?, &listing.site))
}

fn update_nodes(call: &mut Call) -> Result<Answer> {
    let names = fields::strings("name", &call.body.remove("name").unwrap_or_default())?.join(",");
    if names.is_empty() {
        return Err(Problem::bad("name", "list the nodes to change"));
    }
    call.subject = Some(names);
    update_node(call)
}

fn create_nodes(call: &mut Call) -> Result<Answer> {
    let line = call.body.get("node_conf").and_then(Value::as_str);
    let line = line.ok_or_else(|| Problem::bad("node_conf", "give a line such as NodeName=c1 CPUs=4 State=CLOUD"))?;
    done(call, new_nodes(&line.split_whitespace().map(str::to_owned).collect::<Vec<_>>())?)
}

fn update_node(call: &mut Call) -> Result<Answer> {
    let mut words = vec![format!("NodeName={}", call.subject())];
    words.extend(fields::settings(fields::NODE, &call.body, &mut call.console)?);
    done(call, update_request(&words, &Clock::local())?)
}

fn partitions(call: &mut Call) -> Result<Answer> {
    shows_future(call)?;
    let listing = call.client.nodes()?.require("partitions")?;
    let site = Site::new(&listing);
    let partitions = listing.partitions.iter().filter_map(|info| info.partition.as_ref());
    let items = partitions.filter(|it| is_wanted(call, &it.name)).map(|it| json::partition(it, &site));
    Ok(dated(found(call, "partition", "partitions", items)?, &listing.site))
}

fn reservations(call: &mut Call) -> Result<Answer> {
    let listing = call.client.nodes()?;
    let items = listing.reservations.iter().filter(|it| is_wanted(call, &it.name)).map(json::reservation);
    Ok(dated(found(call, "reservation", "reservations", items)?, &listing.site))
}

fn put_reservation(call: &mut Call) -> Result<Answer> {
    let body = std::mem::take(&mut call.body);
    Answer::list("reservations", [reserve(call, &body)?])
}

fn put_reservations(call: &mut Call) -> Result<Answer> {
    let listed = call.body.remove("reservations").unwrap_or_default();
    let bodies = listed.as_array().and_then(|all| all.iter().map(Value::as_object).collect::<Option<Vec<_>>>());
    let bodies = bodies.ok_or_else(|| Problem::bad("reservations", "it must be a list of objects"))?;
    let mut made = Vec::new();
    for (place, body) in bodies.into_iter().enumerate() {
        let refused = |problem: Problem| Problem {
            description: format!("{}. The {place} reservations before it took effect", problem.description),
            ..problem.about(&format!("reservations/{place}"))
        };
        made.push(reserve(call, body).map_err(refused)?);
    }
    Answer::list("reservations", made)
}

fn reserve(call: &mut Call, body: &Map<String, Value>) -> Result<Value> {
    let (words, clock) = (fields::settings(fields::RESERVATION, body, &mut call.console)?, Clock::local());
    let name = body.get("name").and_then(Value::as_str).unwrap_or_default();
    let exists = call.client.nodes()?.reservations.iter().any(|it| it.name == name);
    let request = if exists { update_request(&words, &clock)? } else { new_reservation(&words, &clock)? };
    let name = match call.ask(request)? {
        Some(reply::Body::Lines(made)) if !exists => made.names.concat(),
        _ => name.to_owned(),
    };
    Ok(json::object! {"name": name})
}

fn delete_reservation(call: &mut Call) -> Result<Answer> {
    let edit = EditReservation { edit: Edit::Delete.into(), name: call.subject().to_owned(), ..Default::default() };
    done(call, request::Body::EditReservation(edit))
}
