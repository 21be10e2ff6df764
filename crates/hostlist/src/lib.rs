//! Expands and folds lists of host names such as `n[1-4,7]`.

mod expand;
mod fold;

pub use expand::{Error, MAX_NAME_BYTES, MAX_NAMES, expand};
pub use fold::{compare, fold, fold_sorted};

/// The most digits in a number that a range may hold, so that it fits 64 bits.
const MAX_DIGITS: usize = 19;
