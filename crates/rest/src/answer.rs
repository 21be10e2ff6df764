//! The members of a response. They are written as they come, since a value takes ten times the room of its text.

use std::io::Write;

use axum::http::StatusCode;
use serde_json::Value;

use crate::problem::{Problem, Result};

const MAX_BYTES: usize = 256 << 20;

/// An object that is still open, each member followed by a comma.
pub struct Answer(Vec<u8>);

impl Default for Answer {
    fn default() -> Self {
        Self(b"{".to_vec())
    }
}

impl Answer {
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        // Writing to a vector cannot fail.
        let _ = write!(self.0, "\"{key}\":{},", value.into());
        self
    }

    pub fn list(key: &str, items: impl IntoIterator<Item = Value>) -> Result<Self> {
        let mut list = List::new(key);
        items.into_iter().all(|item| list.push(&item));
        list.finish()
    }

    pub fn close(mut self) -> Vec<u8> {
        end(&mut self.0, b"}\n");
        self.0
    }
}

/// An answer whose first member, a list, is being written.
pub struct List(Vec<u8>);

impl List {
    pub fn new(key: &str) -> Self {
        Self(format!("{{\"{key}\":[").into_bytes())
    }

    /// False if there is no more room.
    pub fn push(&mut self, item: &Value) -> bool {
        let has_room = self.0.len() <= MAX_BYTES;
        if has_room {
            let _ = serde_json::to_writer(&mut self.0, item);
            self.0.push(b',');
        }
        has_room
    }

    pub fn finish(mut self) -> Result<Answer> {
        if self.0.len() > MAX_BYTES {
            let why = format!("the answer is over {} MiB; ask for fewer, or for jobs/state/", MAX_BYTES >> 20);
            return Err(Problem::new(StatusCode::UNPROCESSABLE_ENTITY, why));
        }
        end(&mut self.0, b"],");
        Ok(Answer(self.0))
    }
}

fn end(text: &mut Vec<u8>, ending: &[u8]) {
    text.pop_if(|last| *last == b',');
    text.extend(ending);
}
