//! `drover invite`, `drover join` and `drover revoke`.

use std::io::{self, Read};

use anyhow::{Context, Result, ensure};
use drover_cli::common::Console;
use drover_client::{Client, unexpected_reply};
use drover_wire::ClusterDir;
use drover_wire::command::{Invite, request};
use serde_json::{Value, json};

use crate::arguments::Invitation;
use crate::{explain, layout, up};

const MAX_TOKEN_BYTES: u64 = 16 << 10;

pub fn invite(client: &Client, terms: &Invitation, console: &mut Console) -> Result<Value> {
    let nodes = terms.nodes.clone().unwrap_or_default();
    let invite = Invite { valid_seconds: terms.valid, nodes, administrative: terms.admin };
    let lines = explain::lines(client, request::Body::Invite(invite))?;
    let token = lines.first().ok_or_else(unexpected_reply)?;
    console.note(format_args!(
        "run this as root on the new machine within {} s, and show it to nobody else:",
        terms.valid
    ));
    writeln!(console, "drover join {token}");
    Ok(json!({ "token": token, "valid_s": terms.valid }))
}

pub fn revoke(client: &Client, nodes: &str, console: &mut Console) -> Result<Value> {
    client.call(request::Body::Revoke(nodes.to_owned()))?;
    writeln!(console, "Revoked {nodes}. To bring one back, use `drover invite --nodes`.");
    Ok(json!({ "revoked": nodes }))
}

pub fn join(dir: &ClusterDir, token: &str, node: Option<&str>, console: &mut Console) -> Result<Value> {
    let token = match token {
        "-" => io::read_to_string(io::stdin().take(MAX_TOKEN_BYTES)).context("cannot read the token")?,
        given => given.to_owned(),
    };
    let name = node.map_or_else(up::short_hostname, str::to_owned);
    layout::create(dir)?;
    let lock = layout::lock(dir, console)?;
    let root = dir.root().display();
    ensure!(!dir.authority().exists(), "{root} holds a cluster of its own; name another directory with --dir");
    ensure!(
        drover_sys::is_running(&dir.pid_file(&name)).is_none(),
        "the agent of {name} is running in {root}; stop it with `drover down` before joining again"
    );
    drover_net::join(dir, token.trim(), &name)?;
    drop(lock);
    writeln!(console, "Joined as {name}.");
    let mut document = up::up(dir, None, console)?;
    document["node"] = name.into();
    Ok(document)
}
