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

/// They are all of one kind.
pub fn list(values: &[Value<'_>]) -> Argument {
    let (mut numbers, mut texts, mut blobs) = (Vec::new(), Vec::new(), Vec::new());
    for value in values {
        match value {
            Value::Null => {}
            Value::Integer(number) => numbers.push(*number),
            Value::Text(text) => texts.push(escaped(text)),
            Value::Bytes(bytes) => blobs.push(bytes.to_vec()),
        }
    }
    match values.first() {
        Some(Value::Text(_)) => Argument::new(Type::TEXT_ARRAY, texts),
        Some(Value::Bytes(_)) => Argument::new(Type::BYTEA_ARRAY, blobs),
        _ => Argument::new(Type::INT8_ARRAY, numbers),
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
