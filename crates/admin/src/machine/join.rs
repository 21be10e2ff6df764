//! `drover invite`, `drover join` and `drover revoke`.

use std::io::{self, Read};

use anyhow::{Context, Result, ensure};
use clap::Args;
use drover_cli::common::Console;
use drover_client::{Client, unexpected_reply};
use drover_wire::ClusterDir;
use drover_wire::command::{Invite, request};
use serde_json::{Value, json};

use crate::machine::{daemons, layout, up};
use crate::requests;

const MAX_TOKEN_BYTES: u64 = 16 << 10;

#[derive(Args)]
pub struct Invitation {
    /// The names that may join, each once [default: any one name]
    #[arg(long, value_name = "HOSTLIST")]
    nodes: Option<String>,
    /// How long the token is good
    #[arg(long, value_name = "SECONDS", default_value_t = 3600, value_parser = clap::value_parser!(u32).range(1..))]
    valid: u32,
    /// Let root on those machines act as root on the cluster
    #[arg(long)]
    admin: bool,
}

pub fn invite(client: &Client, terms: &Invitation, console: &mut Console) -> Result<Value> {
    let nodes = terms.nodes.clone().unwrap_or_default();
    let invite = Invite { valid_seconds: terms.valid, nodes, administrative: terms.admin };
    let lines = requests::lines(client, request::Body::Invite(invite))?;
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
    let name = node.map_or_else(drover_sys::machine::short_hostname, str::to_owned);
    layout::create(dir)?;
    let lock = layout::lock(dir, console)?;
    let root = dir.root().display();
    ensure!(!dir.authority().exists(), "{root} holds a cluster of its own; name another directory with --dir");
    ensure!(
        !daemons::is_running(dir, &name),
        "the agent of {name} is running in {root}; stop it with `drover down` before joining again"
    );
    drover_net::join(dir, token.trim(), &name)?;
    drop(lock);
    writeln!(console, "Joined as {name}.");
    let mut document = up::up(dir, None, console)?;
    document["node"] = name.into();
    Ok(document)
}
