//! The schemas of bodies. Those of requests come from the tables of fields, and those of responses from `shapes.json`.
//!
//! A shape is an object of shapes, a list of at most one, the name of a type, or the name of another shape.

use serde_json::{Map, Value, json};

use crate::fields::{self, Field, Kind};
use crate::routes;

const SHAPES: &str = include_str!("shapes.json");

pub fn reference(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

pub fn all() -> Map<String, Value> {
    let shapes: Map<String, Value> = serde_json::from_str(SHAPES).expect("shapes.json is an object");
    let mut all: Map<String, Value> = shapes.iter().map(|(name, shape)| (name.clone(), schema(shape))).collect();
    for (name, response) in &mut all {
        if routes::all().any(|route| route.gives == name) {
            response["properties"]["meta"] = reference("meta");
            response["properties"]["errors"] = schema(&json!(["error"]));
            response["properties"]["warnings"] = schema(&json!(["warning"]));
            response["required"] = json!(["errors", "warnings"]);
        }
    }
    let requests = [
        ("submission", schema(&json!({"script": "string", "job": "job_description", "jobs": ["job_description"]}))),
        ("job_description", request(fields::JOB, |field| !field.option.is_empty())),
        ("job_update", request(fields::JOB, |field| !field.key.is_empty() || field.name == "hold")),
        ("job_choice", request(fields::JOB_CHOICE, |_| true)),
        ("nodes_update", request(fields::NODE, |field| !field.key.is_empty() || field.name == "name")),
        ("node_update", request(fields::NODE, |field| !field.key.is_empty())),
        ("reservation_update", request(fields::RESERVATION, |field| !field.key.is_empty())),
    ];
    all.extend(requests.map(|(name, schema)| (name.to_owned(), schema)));
    all
}

fn schema(shape: &Value) -> Value {
    match shape {
        Value::Object(members) => object(members.iter().map(|(name, shape)| (name.as_str(), schema(shape)))),
        Value::Array(items) => json!({"type": "array", "items": items.first().map_or(json!({}), schema)}),
        _ => match shape.as_str().unwrap_or_default() {
            kind @ ("string" | "integer" | "number" | "boolean") => json!({"type": kind}),
            "any" => json!({}),
            name => reference(name),
        },
    }
}

fn object<'a>(members: impl Iterator<Item = (&'a str, Value)>) -> Value {
    let properties: Map<String, Value> = members.map(|(name, schema)| (name.to_owned(), schema)).collect();
    json!({"type": "object", "properties": properties})
}

fn request(table: &[Field], is_taken: fn(&Field) -> bool) -> Value {
    let of = |kind| match kind {
        Kind::Text | Kind::Directory | Kind::PerGpu => json!({"type": "string"}),
        Kind::Number | Kind::Time => json!({"anyOf": [{"type": "integer"}, reference("optional_integer")]}),
        Kind::Switch => json!({"type": "boolean"}),
        Kind::List | Kind::Hosts | Kind::MailEvents | Kind::Strings => schema(&json!(["string"])),
        Kind::Other => json!({}),
    };
    object(table.iter().filter(|field| is_taken(field)).map(|field| (field.name, of(field.kind))))
}
