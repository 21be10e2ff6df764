//! Scripts and environments, stored once by content.
//!
//! A payload is cut into pieces, each of which is itself a partial `Payload`, so merging them gives the whole.

use std::collections::HashMap;

use drover_model::Payload;
use prost::Message;

use crate::Cause;
use crate::sql::{Connection, decode, exists, select};

/// A script up to this size takes less room in the manifest than as a piece of its own.
const INLINE_SCRIPT_BYTES: usize = 128;
/// The average number of variables in a piece.
const VARIABLES_PER_PIECE: u32 = 16;

const BY_HASH: &str = "SELECT hash, content FROM contents WHERE hash = $1";

/// What is stored under a payload's id.
#[derive(Message)]
struct Manifest {
    /// Hashes, in order.
    #[prost(bytes = "vec", repeated, tag = "1")]
    pieces: Vec<Vec<u8>>,
    /// All that is in no piece.
    #[prost(message, optional, tag = "2")]
    rest: Option<Payload>,
}

/// The name under which `payload` is stored. It depends on the content alone.
pub fn payload_id(payload: &Payload) -> Vec<u8> {
    hash(b"whole", &payload.encode_to_vec())
}

/// `kind` keeps a payload apart from a piece with the same bytes.
fn hash(kind: &[u8; 5], content: &[u8]) -> Vec<u8> {
    blake3::Hasher::new().update(kind).update(content).finalize().as_bytes().to_vec()
}

/// Depends on the name alone, so a changed value moves no boundary and a new variable moves at most one.
fn ends_piece(variable: &[u8]) -> bool {
    let name = variable.iter().take_while(|byte| **byte != b'=');
    let fnv = name.fold(0x811C_9DC5_u32, |hash, byte| (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193));
    (fnv >> 8).is_multiple_of(VARIABLES_PER_PIECE)
}

pub fn write(connection: &Connection, id: &[u8], payload: &Payload) -> Result<(), Cause> {
    // On PostgreSQL, to ask would cost more than to send it again.
    if !connection.is_postgres() && exists(connection, "SELECT 1 FROM contents WHERE hash = $1", [id])? {
        return Ok(());
    }
    let add = "INSERT INTO contents VALUES ($1, $2) ON CONFLICT DO NOTHING";
    let mut pieces = Vec::new();
    let mut add_piece = |piece: Payload| {
        let content = piece.encode_to_vec();
        let hash = hash(b"piece", &content);
        connection.execute(add, (&hash, content)).map(|()| pieces.push(hash))
    };
    let mut rest = payload.clone();
    if rest.script.len() > INLINE_SCRIPT_BYTES {
        add_piece(Payload { script: std::mem::take(&mut rest.script), ..Payload::default() })?;
    }
    for variables in std::mem::take(&mut rest.environment).split_inclusive(|variable| ends_piece(variable)) {
        add_piece(Payload { environment: variables.to_vec(), ..Payload::default() })?;
    }
    connection.execute(add, (id, Manifest { pieces, rest: Some(rest) }.encode_to_vec()))?;
    Ok(())
}

fn manifest(connection: &Connection, id: &[u8]) -> Result<Option<Manifest>, Cause> {
    Ok(select(connection, BY_HASH, [id], |row| decode(row, 1))?.pop())
}

pub fn pieces(connection: &Connection, id: &[u8]) -> Result<Vec<Vec<u8>>, Cause> {
    Ok(manifest(connection, id)?.map(|manifest| manifest.pieces).unwrap_or_default())
}

pub fn is_piece(connection: &Connection, key: &[u8]) -> Result<bool, Cause> {
    let contents: Vec<Vec<u8>> = select(connection, BY_HASH, [key], |row| row.get(1))?;
    Ok(contents.iter().any(|content| hash(b"piece", content) == key))
}

pub fn read(connection: &Connection, id: &[u8]) -> Result<Option<Payload>, Cause> {
    // A piece is stored with its first manifest and outlasts its last, so this needs no transaction.
    let Some(Manifest { pieces, rest }) = manifest(connection, id)? else { return Ok(None) };
    let mut contents = HashMap::<Vec<u8>, Vec<u8>>::new();
    connection.each_match(BY_HASH, &pieces, |row| {
        contents.insert(row.get(0)?, row.get(1)?);
        Ok(())
    })?;
    let mut payload = rest.unwrap_or_default();
    for hash in pieces {
        let piece =
            contents.get(&hash).ok_or_else(|| Cause::Damaged("part of a job's script is missing".to_owned()))?;
        payload.merge(&piece[..])?;
    }
    Ok(Some(payload))
}
