//! Values as PostgreSQL takes and gives them.

use std::borrow::Cow;

use tokio_postgres::Row;
use tokio_postgres::types::{ToSql, Type};

use crate::sql::Value;

/// PostgreSQL's text cannot hold a zero byte, and a user's can. It is stored as this and `0`, and this as this and `1`.
const ESCAPE: char = '\u{1}';

pub struct Argument {
    pub kind: Type,
    value: Box<dyn ToSql + Send + Sync>,
}

impl Argument {
    fn new(kind: Type, value: impl ToSql + Send + Sync + 'static) -> Self {
        Self { kind, value: Box::new(value) }
    }

    pub fn as_sql(&self) -> &(dyn ToSql + Sync) {
        &*self.value
    }
}

pub fn argument(value: &Value<'_>) -> Argument {
    match value {
        Value::Null => Argument::new(Type::INT8, None::<i64>),
        Value::Integer(number) => Argument::new(Type::INT8, *number),
        Value::Text(text) => Argument::new(Type::TEXT, escaped(text)),
        Value::Bytes(bytes) => Argument::new(Type::BYTEA, bytes.to_vec()),
    }
}

/// Values of one kind, for an array.
#[derive(Default)]
pub struct List {
    /// Roughly, as sent.
    pub bytes: usize,
    numbers: Vec<i64>,
    texts: Vec<String>,
    blobs: Vec<Vec<u8>>,
}

impl List {
    pub fn push(&mut self, value: &Value<'_>) {
        self.bytes += size_of::<i64>() + if let Value::Bytes(bytes) = value { bytes.len() } else { 0 };
        match value {
            Value::Null => {}
            Value::Integer(number) => self.numbers.push(*number),
            Value::Text(text) => self.texts.push(escaped(text)),
            Value::Bytes(bytes) => self.blobs.push(bytes.to_vec()),
        }
    }

    pub fn into_argument(self) -> Argument {
        if !self.texts.is_empty() {
            Argument::new(Type::TEXT_ARRAY, self.texts)
        } else if !self.blobs.is_empty() {
            Argument::new(Type::BYTEA_ARRAY, self.blobs)
        } else {
            Argument::new(Type::INT8_ARRAY, self.numbers)
        }
    }
}

pub fn value(row: &Row, column: usize) -> Option<Value<'_>> {
    let value = match *row.columns().get(column)?.type_() {
        Type::INT8 => row.try_get::<_, Option<i64>>(column).ok()?.map(Value::Integer),
        Type::TEXT => row.try_get::<_, Option<&str>>(column).ok()?.map(|text| Value::Text(unescaped(text))),
        _ => row.try_get::<_, Option<&[u8]>>(column).ok()?.map(Value::Bytes),
    };
    Some(value.unwrap_or(Value::Null))
}

fn escaped(text: &str) -> String {
    text.replace(ESCAPE, "\u{1}1").replace('\0', "\u{1}0")
}

fn unescaped(text: &str) -> Cow<'_, str> {
    if text.contains(ESCAPE) { text.replace("\u{1}0", "\0").replace("\u{1}1", "\u{1}").into() } else { text.into() }
}
