//! Lists of licences.

use std::fmt;

use super::{Invalid, digits};
use crate::License;

/// Reads `matlab:2,ansys`. The counts of a repeated name add up.
pub fn parse(text: &str) -> Result<Vec<License>, Invalid> {
    if text.contains('|') {
        return Err(Invalid::new(text, "offers a choice, which Drover cannot make yet; name the licences to take"));
    }
    let mut licenses: Vec<License> = Vec::new();
    for item in text.split([',', ';']).map(str::trim).filter(|item| !item.is_empty()) {
        let (name, count) = item.split_once([':', '=', '*']).unwrap_or((item, "1"));
        let count = digits::<u32>(count).filter(|_| !name.is_empty() && !name.contains(char::is_whitespace));
        let count = count.ok_or_else(|| Invalid::new(item, "is not like matlab or matlab:2"))?;
        match licenses.iter_mut().find(|license| license.name == name) {
            Some(license) => license.count = license.count.saturating_add(count),
            None => licenses.push(License { name: name.to_owned(), count }),
        }
    }
    Ok(licenses)
}

/// `matlab:2,ansys:1`.
pub fn format(licenses: &[License]) -> String {
    licenses.iter().map(License::to_string).collect::<Vec<_>>().join(",")
}

impl fmt::Display for License {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.name, self.count)
    }
}
