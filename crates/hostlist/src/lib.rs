//! Expands and folds lists of host names such as `n[1-4,7]`.
