//! Writes the table by which `novelties` tells what in a request or an order an earlier release lacks.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::schema::{self, Field, Place};

/// In the order of `novelties::Kind`.
const ROOTS: [&str; 2] = ["command.Request", "agent.Order"];

pub fn source(fields: &BTreeMap<Place, Field>) -> Result<String, std::fmt::Error> {
    let releases = schema::released();
    let of = |owner: &str| fields.range((owner.to_owned(), i64::MIN)..=(owner.to_owned(), i64::MAX));
    let mut capabilities: Vec<String> = releases.iter().map(|release| release.capability.to_owned()).collect();
    if releases.last().is_none_or(|release| release.name != env!("CARGO_PKG_VERSION")) {
        capabilities.push(format!("schema-{}", env!("CARGO_PKG_VERSION")));
    }

    let (mut owners, mut rows, mut next) = (ROOTS.to_vec(), String::new(), 0);
    while let Some(owner) = owners.get(next).copied() {
        for (place, field) in of(owner) {
            let is_walked = of(&field.kind).next().is_some() && !field.label.starts_with("map:");
            if is_walked && !owners.contains(&field.kind.as_str()) {
                owners.push(&field.kind);
            }
            let is_enum = of(&field.kind).any(|(_, inner)| inner.label == "value");
            let inner = match owners.iter().position(|it| *it == field.kind).filter(|_| is_walked) {
                Some(position) if is_enum => format!("Inner::Enum({position})"),
                Some(position) => format!("Inner::Message({position})"),
                None => "Inner::Nothing".to_owned(),
            };
            let since = releases.iter().position(|release| release.added.contains_key(place));
            let since = since.unwrap_or(capabilities.len() - 1);
            let name = format!("{}.{}", owner.rsplit('.').next().unwrap_or(owner), field.name);
            let name = if since == 0 { "" } else { &name };
            writeln!(
                rows,
                "Field {{ place: ({next}, {}), since: {since}, inner: {inner}, name: {name:?} }},",
                place.1
            )?;
        }
        next += 1;
    }
    Ok(format!("pub const SCHEMAS: &[&str] = &{capabilities:?};\nstatic FIELDS: &[Field] = &[\n{rows}];\n"))
}
