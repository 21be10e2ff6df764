//! Paths that begin with the variable of a burst buffer.

/// Of `$DW_JOB_STRIPED/a` or `${DW_JOB_STRIPED}/a`, the variable and what follows it.
pub fn split_buffer_path(path: &str) -> Option<(&str, &str)> {
    let rest = path.strip_prefix('$')?;
    match rest.strip_prefix('{') {
        Some(inside) => inside.split_once('}'),
        None => Some(rest.split_at(rest.find('/').unwrap_or(rest.len()))),
    }
}
