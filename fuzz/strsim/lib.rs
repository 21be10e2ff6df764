//! Stands in for the crate that finds the nearest spelling, where an instrumented run would spend nearly all its time.

pub fn osa_distance(one: &str, other: &str) -> usize {
    one.len().abs_diff(other.len())
}
