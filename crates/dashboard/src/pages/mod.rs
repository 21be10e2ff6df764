//! What the page can ask, each answered from the requests that the commands make.

mod actions;
mod fair_share;
mod findings;
mod job;
mod listing;
mod nodes;
mod queue;
mod usage;

use std::collections::HashMap;
use std::str::FromStr;

use drover_client::{Client, Nodes, unexpected_reply};
use drover_model::{Code, Failure};
use drover_wire::command::{Identified, reply, request};
use serde_json::{Value, json};

use crate::snapshots::Snapshots;

pub type Page = fn(&Call) -> Result<Value, Failure>;

pub const READS: [(&str, Page); 9] = [
    ("caller", |call| Ok(json!({ "user": call.caller.user, "cluster": call.caller.cluster }))),
    ("findings", findings::list),
    ("map", nodes::map),
    ("node", nodes::node),
    ("queue", queue::page),
    ("glance", queue::glance),
    ("timeline", queue::timeline),
    ("job", job::details),
    ("usage", usage::trends),
];
pub const NODE_READS: [(&str, Page); 2] = [("samples", job::samples), ("output", job::output)];
pub const CHANGES: [(&str, Page); 1] = [("act", actions::act)];

/// One request from a known user.
pub struct Call<'a> {
    /// It bears the caller's token.
    pub client: Client,
    pub caller: Identified,
    pub query: HashMap<String, String>,
    pub kept: &'a Kept,
}

/// By uid.
#[derive(Default)]
pub struct Kept {
    findings: Snapshots<u32, Value>,
    nodes: Snapshots<u32, Nodes>,
    jobs: Snapshots<u32, listing::Listing>,
    /// And by the length of a span.
    usage: Snapshots<(u32, u32), Value>,
}

impl Kept {
    pub fn drop_stale(&self) {
        self.findings.drop_stale();
        self.nodes.drop_stale();
        self.jobs.drop_stale();
        self.usage.drop_stale();
    }
}

impl Call<'_> {
    fn ask(&self, body: request::Body) -> Result<reply::Body, Failure> {
        self.client.call(body)?.body.ok_or_else(unexpected_reply)
    }

    fn text(&self, name: &str) -> &str {
        self.query.get(name).map_or("", String::as_str)
    }

    fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>, Failure> {
        let parse = |text: &String| text.parse().map_err(|_| self.unknown(name));
        self.query.get(name).map(parse).transpose()
    }

    fn unknown(&self, name: &str) -> Failure {
        Code::NotSupported.because(format!("{name} cannot be {:?}", self.text(name)))
    }
}
