//! One request from a known user, as a route's handler sees it.

use drover_cli::common::Console;
use drover_cli::json::{self, object};
use drover_client::Client;
use drover_wire::command::{Identified, reply, request};
use serde_json::{Map, Value};

use crate::answer::Answer;
use crate::problem::{Problem, Result};

pub struct Call {
    /// It bears the caller's token.
    pub client: Client,
    pub caller: Identified,
    pub version: &'static str,
    /// The last part of the path, on a route that names something there.
    pub subject: Option<String>,
    /// Only parameters that the route has, and none that is empty. A switch is here only if it is on.
    pub query: Vec<(&'static str, String)>,
    pub body: Map<String, Value>,
    pub console: Console,
}

impl Call {
    pub fn ask(&self, body: request::Body) -> Result<Option<reply::Body>> {
        Ok(self.client.call(body)?.body)
    }

    pub fn subject(&self) -> &str {
        self.subject.as_deref().unwrap_or_default()
    }

    pub fn has(&self, parameter: &str) -> bool {
        self.query.iter().any(|(name, _)| *name == parameter)
    }

    /// The items of a parameter that is a list.
    pub fn listed(&self, parameter: &str) -> Vec<&str> {
        self.query.iter().filter(|(name, _)| *name == parameter).flat_map(|(_, list)| list.split(',')).collect()
    }

    /// The whole response to a request that went as far as its handler.
    pub fn conclude(mut self, result: &mut Result<Answer>) -> Vec<u8> {
        let (mut warnings, remarks) = (self.console.take_warnings(), self.client.take_remarks());
        warnings.extend(remarks.warnings.into_iter().chain(remarks.notes));
        let (answer, problem) = match result {
            Ok(answer) => (std::mem::take(answer), None),
            Err(problem) => (Answer::default(), Some(&*problem)),
        };
        let Identified { cluster, user, group, .. } = &self.caller;
        envelope(answer.with("meta", json::meta(self.version, cluster, [user, group], Vec::new())), problem, warnings)
    }
}

pub fn envelope(answer: Answer, problem: Option<&Problem>, warnings: Vec<String>) -> Vec<u8> {
    let warnings: Value = warnings.into_iter().map(|text| object! {"description": text, "source": ""}).collect();
    answer.with("errors", Value::from_iter(problem.map(Problem::document))).with("warnings", warnings).close()
}
