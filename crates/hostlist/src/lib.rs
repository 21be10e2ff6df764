//! Expands and folds lists of host names such as `n[1-4,7]`.

pub fn fold<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().collect::<Vec<_>>().join(",")
}
