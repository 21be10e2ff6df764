//! The table of routes, from which both the router and the OpenAPI document are made.

mod history;
mod jobs;
pub mod metrics;
mod nodes;
mod records;
mod reservations;
mod signals;
mod site;
mod submit;

use axum::http::{Method, StatusCode};
use drover_cli::json;
use drover_wire::command::{SiteFacts, request};
use serde_json::Value;

use crate::answer::Answer;
use crate::call::Call;
use crate::problem::{Problem, Result};

/// All get the shapes of the newest, as with `--json`.
pub const VERSIONS: [&str; 4] = ["v0.0.42", "v0.0.43", "v0.0.44", "v0.0.45"];

pub struct Route {
    pub method: Method,
    /// Without the version, which follows its first part.
    pub path: &'static str,
    /// As in Slurm's document, from which clients name their functions.
    pub operation: &'static str,
    pub summary: &'static str,
    pub parameters: &'static [Parameter],
    /// The names of its schemas. That of the request is empty if it has no body.
    pub takes: &'static str,
    pub gives: &'static str,
    pub handler: fn(&mut Call) -> Result<Answer>,
}

#[derive(Clone, Copy)]
pub struct Parameter {
    pub name: &'static str,
    pub is_switch: bool,
    pub meaning: &'static str,
}

const fn text(name: &'static str, meaning: &'static str) -> Parameter {
    Parameter { name, is_switch: false, meaning }
}

const fn switch(name: &'static str, meaning: &'static str) -> Parameter {
    Parameter { name, is_switch: true, meaning }
}

const UPDATE_TIME: Parameter = text("update_time", "The listing is sent whether or not it has changed since then");
const SHOW: &[Parameter] = &[UPDATE_TIME, text("flags", "FUTURE adds such nodes; ALL, DETAIL and LOCAL always hold")];

pub fn all() -> impl Iterator<Item = &'static Route> {
    let slurm = [jobs::ROUTES, signals::ROUTES, site::ROUTES, nodes::ROUTES, reservations::ROUTES];
    slurm.into_iter().chain([history::ROUTES, records::listing::ROUTES, records::ROUTES]).flatten()
}

impl Route {
    const fn get(
        path: &'static str,
        operation: &'static str,
        summary: &'static str,
        parameters: &'static [Parameter],
        gives: &'static str,
        handler: fn(&mut Call) -> Result<Answer>,
    ) -> Self {
        Self { method: Method::GET, path, operation, summary, parameters, takes: "", gives, handler }
    }

    /// `slurm` or `slurmdb`.
    pub fn family(&self) -> &'static str {
        self.path.split('/').next().unwrap_or_default()
    }

    pub fn path_in(&self, version: &str) -> String {
        format!("/{}", self.path.replacen('/', &format!("/{version}/"), 1))
    }

    /// The name of the parameter with which its path ends.
    pub fn subject(&self) -> Option<&'static str> {
        self.path.strip_suffix('}')?.rsplit('{').next()
    }

    /// Nothing, for a switch that is off or a value that is empty.
    pub fn read_parameter(&self, name: &str, value: String) -> Result<Option<(&'static str, String)>> {
        let Some(known) = self.parameters.iter().find(|known| known.name.eq_ignore_ascii_case(name)) else {
            let names: Vec<_> = self.parameters.iter().map(|known| known.name).collect();
            let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            return Err(Problem::unsupported(name, format_args!("this route has no such parameter; it takes {names}")));
        };
        let is_given = match value.to_ascii_lowercase().as_str() {
            "" if !known.is_switch && self.method == Method::DELETE && self.subject().is_none() => {
                return Err(Problem::bad(name, "it is empty, and without it more would be deleted; give a value"));
            }
            _ if !known.is_switch => !value.is_empty(),
            "" | "true" | "yes" | "1" => true,
            "false" | "no" | "0" => false,
            _ => return Err(Problem::bad(name, "write true or false")),
        };
        Ok(is_given.then_some((known.name, value)))
    }
}

/// Reads the flags of [`SHOW`], and says whether FUTURE is among them.
fn shows_future(call: &Call) -> Result<bool> {
    call.listed("flags").into_iter().try_fold(false, |future, flag| match flag.to_ascii_uppercase().as_str() {
        "FUTURE" => Ok(true),
        "ALL" | "DETAIL" | "LOCAL" | "MIXED" => Ok(future),
        _ => Err(Problem::unsupported("flags", format_args!("{flag:?} is not ALL, DETAIL, FUTURE, LOCAL or MIXED"))),
    })
}

/// A listing, of which a route that names one `kind` of thing must have found something.
fn found(call: &Call, kind: &str, key: &str, items: impl Iterator<Item = Value>) -> Result<Answer> {
    let mut items = items.peekable();
    match &call.subject {
        Some(name) if items.peek().is_none() => Err(missing(kind, name)),
        _ => Answer::list(key, items),
    }
}

fn is_wanted(call: &Call, name: &str) -> bool {
    call.subject.as_deref().is_none_or(|wanted| wanted == name)
}

fn done(call: &Call, body: request::Body) -> Result<Answer> {
    call.ask(body).map(|_| Answer::default())
}

fn missing(kind: &str, name: &str) -> Problem {
    Problem::new(StatusCode::NOT_FOUND, format_args!("you can see no {kind} {name:?}"))
}

fn dated(answer: Answer, facts: &SiteFacts) -> Answer {
    answer.with("last_update", json::time(Some(facts.now)))
}
