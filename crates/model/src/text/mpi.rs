//! The names that `--mpi` and `MpiDefault` take.

use std::str::FromStr;

use super::{Invalid, digits};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MpiKind {
    /// Nobody has named one.
    Any,
    None,
    Pmi2,
    /// With the major version that libpmix must have, or 0.
    Pmix(u32),
}

impl FromStr for MpiKind {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        match text.strip_prefix("mpi/").unwrap_or(text) {
            "" => Ok(Self::Any),
            // Slurm still takes the name of a plugin that did nothing.
            "none" | "openmpi" => Ok(Self::None),
            "pmi2" => Ok(Self::Pmi2),
            "pmix" => Ok(Self::Pmix(0)),
            other => match other.strip_prefix("pmix_v").and_then(digits) {
                Some(version @ 3..=6) => Ok(Self::Pmix(version)),
                _ => Err(Invalid::new(text, "is not none, pmi2, pmix, or one of pmix_v3 to pmix_v6")),
            },
        }
    }
}
