//! The small shapes that recur.

use drover_model::text::signal;
use drover_model::{Exit, Timestamp, UNLIMITED};
use serde_json::Value;

/// An object whose values are anything that `Value::from` takes. Unlike `json!`, it suits any number of keys.
#[macro_export]
macro_rules! object {
    ($($key:literal: $value:expr),* $(,)?) => {
        serde_json::Value::Object([$(($key.to_owned(), serde_json::Value::from($value))),*].into_iter().collect())
    };
}
pub use object;

pub const NO_WORDS: [&str; 0] = [];

/// A number that could have been unset or unlimited.
pub fn number(value: impl Into<Value>) -> Value {
    object! {"set": true, "infinite": false, "number": value.into()}
}

pub fn unset() -> Value {
    object! {"set": false, "infinite": false, "number": 0}
}

pub fn infinite() -> Value {
    object! {"set": false, "infinite": true, "number": 0}
}

pub fn optional(value: Option<impl Into<Value>>) -> Value {
    value.map_or_else(unset, number)
}

/// Minutes, or [`UNLIMITED`].
pub fn limit(minutes: u32) -> Value {
    if minutes == UNLIMITED { infinite() } else { number(minutes) }
}

/// A time that is not known is 0, and counts as set.
pub fn time(time: Option<Timestamp>) -> Value {
    number(time.unwrap_or(0))
}

pub fn exit_code(exit: Exit) -> Value {
    let (status, code, killer) = match exit {
        Exit { code: 0, signal: 0 } => ("SUCCESS", Some(0), None),
        Exit { code, signal: 0 } => ("ERROR", Some(code), None),
        Exit { signal, .. } => ("SIGNALED", None, Some(signal)),
    };
    object! {
        "status": [status],
        "return_code": optional(code),
        "signal": object! {"id": optional(killer), "name": killer.and_then(signal::name).unwrap_or_default()},
    }
}
