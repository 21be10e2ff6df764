//! Numbers of nodes.

use std::fmt;
use std::str::FromStr;

use super::{Invalid, size};

/// `2`, which is both the least and the most, or `2-4`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NodeCount {
    pub min: u32,
    pub max: u32,
}

impl FromStr for NodeCount {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let count = |part: &str| {
            let count = size::parse_count(part.trim()).ok().and_then(|count| i32::try_from(count).ok());
            count.map(i32::unsigned_abs).ok_or_else(|| Invalid::new(text, "is not a number of nodes, like 2 or 2-4"))
        };
        let (min, max) = text.split_once('-').unwrap_or((text, text));
        let (min, max) = (count(min)?, count(max)?);
        if max < min {
            return Err(Invalid::new(text, "runs backwards; put the smaller number first"));
        }
        Ok(Self { min, max })
    }
}

impl fmt::Display for NodeCount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.min == self.max { write!(f, "{}", self.min) } else { write!(f, "{}-{}", self.min, self.max) }
    }
}
