//! Nodes and partitions.

use axum::http::Method;
use drover_cli::common::Clock;
use drover_cli::json;
use drover_cli::scontrol::{new_nodes, update_request};
use drover_cli::site::{Node, Site};
use drover_wire::command::request;
use serde_json::Value;

use super::{Route, SHOW, dated, done, found, is_wanted, shows_future};
use crate::answer::Answer;
use crate::call::Call;
use crate::fields;
use crate::problem::{Problem, Result};

const NODE: &str = "slurm/node/{node_name}";

pub static ROUTES: &[Route] = &[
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
];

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
