//! What a message holds that an earlier release would drop or misread.
//!
//! The table comes from the protobuf files and `schema/released.txt`, so no new field can be overlooked.

mod words;

use prost::encoding::{WireType, decode_key, decode_varint};

use crate::Hello;
use crate::command::Need;

include!(concat!(env!("OUT_DIR"), "/novelties.rs"));

/// One need names at most this many options.
const MAX_NAMED: usize = 4;

#[derive(Clone, Copy)]
pub enum Kind {
    Request,
    Order,
}

/// A field, or an enum's value. The table is sorted by place.
struct Field {
    /// Its owner's position, and its number.
    place: (u16, u32),
    /// A position in `SCHEMAS`.
    since: u8,
    inner: Inner,
    name: &'static str,
}

enum Inner {
    Nothing,
    Message(u16),
    Enum(u16),
}

/// What a reader must be able to do to take in all of `encoded`: one need for each release, newest first.
pub fn needs(kind: Kind, encoded: &[u8]) -> Vec<Need> {
    let mut found = Vec::new();
    walk(kind as u16, encoded, 0, &mut found);
    let need = |(since, capability): (usize, &&str)| {
        let mut options = Vec::new();
        for option in found.iter().filter(|it| usize::from(it.since) == since).map(|it| words::of(it.name)) {
            if options.len() < MAX_NAMED && !options.contains(&option) {
                options.push(option);
            }
        }
        (!options.is_empty()).then(|| Need { capability: (*capability).to_owned(), option: options.join(", ") })
    };
    SCHEMAS.iter().enumerate().rev().filter_map(need).collect()
}

impl Hello {
    /// Whether the sender knows every field that this release does.
    pub fn knows_our_schema(&self) -> bool {
        SCHEMAS.last().is_some_and(|newest| self.can(newest))
    }
}

/// Adds what is newer than `known`, but not the parts of it that came with it. Stops at bytes that are not protobuf.
fn walk(owner: u16, mut bytes: &[u8], known: u8, found: &mut Vec<&'static Field>) -> Option<()> {
    while !bytes.is_empty() {
        let (number, wire_type) = decode_key(&mut bytes).ok()?;
        let start = bytes;
        let size = match wire_type {
            WireType::Varint => start.iter().position(|byte| byte & 0x80 == 0)? + 1,
            WireType::LengthDelimited => decode_varint(&mut bytes).ok()?.try_into().ok()?,
            WireType::ThirtyTwoBit => 4,
            WireType::SixtyFourBit => 8,
            WireType::StartGroup | WireType::EndGroup => return None,
        };
        let mut value = bytes.split_off(..size)?;
        let Some(field) = note((owner, number), known, found) else { continue };
        let known = known.max(field.since);
        match field.inner {
            Inner::Nothing => {}
            Inner::Message(inner) => walk(inner, value, known, found)?,
            Inner::Enum(inner) => {
                while !value.is_empty() {
                    note((inner, decode_varint(&mut value).ok()? as u32), known, found);
                }
            }
        }
    }
    Some(())
}

fn note(place: (u16, u32), known: u8, found: &mut Vec<&'static Field>) -> Option<&'static Field> {
    let field = &FIELDS[FIELDS.binary_search_by_key(&place, |field| field.place).ok()?];
    if field.since > known && !found.iter().any(|other| other.place == place) {
        found.push(field);
    }
    Some(field)
}
