//! The OpenAPI document, made from the tables that serve the requests.

mod schemas;

use drover_model::RELEASE;
use serde_json::{Value, json};

use self::schemas::reference;
use crate::http::events;
use crate::routes::{self, Parameter, Route, VERSIONS, metrics};

pub fn document() -> Value {
    let mut paths = json!({});
    for version in VERSIONS {
        for route in routes::all() {
            paths[route.path_in(version)][route.method.as_str().to_lowercase()] = operation(route, version);
        }
    }
    let text = json!({"description": "Done", "content": {metrics::MEDIA_TYPE: {"schema": {"type": "string"}}}});
    paths["/metrics"]["get"] = json!({
        "operationId": "get_metrics",
        "summary": "Metrics for Prometheus",
        "responses": {"200": text, "default": response("Refused", "done")},
    });
    let stream = json!({"description": "Events", "content": {events::MEDIA_TYPE: {"schema": {"type": "string"}}}});
    let parameters =
        events::PARAMETERS.map(|(name, meaning)| parameter(&Parameter { name, is_switch: name == "follow", meaning }));
    paths["/events"]["get"] = json!({
        "operationId": "get_events",
        "summary": "What happens to jobs and nodes, as server-sent events",
        "parameters": parameters,
        "responses": {"200": stream, "default": response("Refused", "done")},
    });
    let header = |name: &str| json!({"type": "apiKey", "in": "header", "name": name});
    json!({
        "openapi": "3.0.3",
        "info": {"title": "Drover's REST interface", "version": RELEASE},
        "servers": [{"url": "/"}],
        "security": [{"token": []}, {"user": [], "token": []}, {"bearerAuth": []}],
        "paths": paths,
        "components": {
            "schemas": schemas::all(),
            "securitySchemes": {
                "user": header("X-SLURM-USER-NAME"),
                "token": header("X-SLURM-USER-TOKEN"),
                "bearerAuth": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"},
            },
        },
    })
}

fn operation(route: &Route, version: &str) -> Value {
    let subject = |name| json!({"name": name, "in": "path", "required": true, "schema": {"type": "string"}});
    let parameters = route.subject().map(subject).into_iter().chain(route.parameters.iter().map(parameter));
    let mut operation = json!({
        "operationId": format!("{}_{}_{}", route.family(), version.replace('.', ""), route.operation),
        "tags": [route.family()],
        "summary": route.summary,
        "parameters": Value::from_iter(parameters),
        "responses": {"200": response("Done", route.gives), "default": response("Refused", "done")},
    });
    if !route.takes.is_empty() {
        operation["requestBody"] = json!({"required": true, "content": content(route.takes)});
    }
    operation
}

fn parameter(&Parameter { name, is_switch, meaning }: &Parameter) -> Value {
    let description = match meaning.chars().next() {
        Some('-') => format!("As sacct {meaning}"),
        Some('/') => format!("Only those whose {meaning} is in this list"),
        _ => meaning.to_owned(),
    };
    let kind = if is_switch { "boolean" } else { "string" };
    json!({"name": name, "in": "query", "description": description, "schema": {"type": kind}})
}

fn response(description: &str, schema: &str) -> Value {
    json!({"description": description, "content": content(schema)})
}

fn content(schema: &str) -> Value {
    json!({"application/json": {"schema": reference(schema)}})
}
