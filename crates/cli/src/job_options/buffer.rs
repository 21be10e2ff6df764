//! `--bb` and `--bbf`. Their text is read by the controller, which knows the site's back end.

use std::fs::File;
use std::io::Read;

use super::{JobOptions, Value, put};
use crate::common::{Error, Result};

/// More than the controller takes, so that it can say so.
const MAX_FILE_BYTES: u64 = 1 << 20;

impl JobOptions {
    pub(super) fn set_burst_buffer(&mut self, option: &'static str, text: String) -> Result {
        if self.buffer_option.replace(option).is_some_and(|earlier| earlier != option) {
            return Err(Error::new("Cannot specify both --bb and --bbf", "put all the directives in one of them"));
        }
        put(&mut self.request.burst_buffer, text)
    }

    pub(super) fn read_burst_buffer(&mut self, value: &Value) -> Result {
        let (path, mut text) = (value.owned(), String::new());
        let read = File::open(&path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_string(&mut text));
        read.map_err(|error| value.invalid(format_args!("cannot read {path:?}: {error}")))?;
        self.set_burst_buffer("bbf", text)
    }
}
