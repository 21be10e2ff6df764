//! The fields of the protobuf files as they are now, and as they were released. For the build script and the tests.

use std::collections::BTreeMap;
use std::fmt;

use protox::prost_reflect::{DescriptorPool, FieldDescriptor, Kind};

/// A message or an enum, and a number in it.
pub type Place = (String, i64);

/// A field, or an enum's value.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub label: String,
    pub kind: String,
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.name, self.label, self.kind)
    }
}

pub struct Release {
    pub name: &'static str,
    pub capability: &'static str,
    pub added: BTreeMap<Place, Field>,
}

/// Oldest first.
pub fn released() -> Vec<Release> {
    let mut releases = Vec::new();
    for line in include_str!("released.txt").lines().filter(|line| !line.starts_with('#')) {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["release", name, capability] => releases.push(Release { name, capability, added: BTreeMap::new() }),
            [owner, number, name, label, kind] => {
                let place = (owner.to_owned(), number.parse().expect("released.txt has a number second"));
                let field = Field { name: name.to_owned(), label: label.to_owned(), kind: kind.to_owned() };
                releases.last_mut().expect("released.txt begins with a release").added.insert(place, field);
            }
            _ => panic!("released.txt has a line that cannot be read: {line:?}"),
        }
    }
    releases
}

pub fn fields(pool: &DescriptorPool) -> BTreeMap<Place, Field> {
    let mut fields = BTreeMap::new();
    for message in pool.all_messages().filter(|message| !message.is_map_entry()) {
        let owner = short(message.full_name());
        fields.extend(message.fields().map(|field| ((owner.clone(), field.number().into()), describe(&field))));
    }
    for choice in pool.all_enums() {
        for value in choice.values() {
            let field = Field { name: value.name().to_owned(), label: "value".to_owned(), kind: "-".to_owned() };
            fields.insert((short(choice.full_name()), value.number().into()), field);
        }
    }
    fields
}

fn describe(field: &FieldDescriptor) -> Field {
    let (label, kind) = match (field.kind(), field.containing_oneof()) {
        (Kind::Message(entry), _) if field.is_map() => {
            (format!("map:{}", type_name(&entry.map_entry_key_field().kind())), entry.map_entry_value_field().kind())
        }
        (kind, _) if field.is_list() => ("repeated".to_owned(), kind),
        (kind, _) if field.field_descriptor_proto().proto3_optional() => ("optional".to_owned(), kind),
        (kind, Some(oneof)) => (format!("oneof:{}", oneof.name()), kind),
        (kind, None) => ("single".to_owned(), kind),
    };
    Field { name: field.name().to_owned(), label, kind: type_name(&kind) }
}

fn type_name(kind: &Kind) -> String {
    match kind {
        Kind::Message(message) => short(message.full_name()),
        Kind::Enum(choice) => short(choice.full_name()),
        scalar => format!("{scalar:?}").to_lowercase(),
    }
}

fn short(name: &str) -> String {
    name.strip_prefix("drover.").unwrap_or(name).to_owned()
}
