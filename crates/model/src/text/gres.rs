//! Requests for generic resources.

use std::fmt;

use super::{Invalid, size};
use crate::{GresRequest, GresScope, Resources};

/// Reads a list of `gpu`, `gpu:2`, `gpu:a100:2` or `gres/gpu:a100=2`. `none` is an empty list.
pub fn parse(text: &str, scope: GresScope) -> Result<Vec<GresRequest>, Invalid> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(Vec::new());
    }
    text.split(',').filter(|item| !item.is_empty()).map(|item| parse_one(item, scope)).collect()
}

/// Reads a list of `2` or `a100:2`, as `--gpus` and its kin take it.
pub fn parse_gpus(text: &str, scope: GresScope) -> Result<Vec<GresRequest>, Invalid> {
    text.split(',').map(|item| parse_one(&format!("gpu:{item}"), scope)).collect()
}

fn parse_one(text: &str, scope: GresScope) -> Result<GresRequest, Invalid> {
    let bare = text.strip_prefix("gres/").or_else(|| text.strip_prefix("gres:")).unwrap_or(text);
    let (name, kind, count) = match bare.split([':', '=']).collect::<Vec<_>>()[..] {
        [name] => (name, None, "1"),
        // A type may begin with a digit, as in 1g.5gb.
        [name, count] if bare.contains('=') || count.starts_with('-') || size::parse_count(count).is_ok() => {
            (name, None, count)
        }
        [name, kind] => (name, Some(kind), "1"),
        [name, kind, count] => (name, Some(kind), count),
        _ => ("", None, ""),
    };
    if name.is_empty() || kind == Some("") {
        return Err(Invalid::new(text, "is not like gpu, gpu:2 or gpu:a100:2"));
    }
    let kind = kind.unwrap_or_default().to_owned();
    Ok(GresRequest { name: name.to_owned(), kind, count: size::parse_count(count)?, scope: scope.into() })
}

/// Those of one scope, as in `TresPerNode=gres/gpu:a100:2,gres/nic:1`; empty if there are none.
pub fn format(requests: &[GresRequest], scope: GresScope) -> String {
    let chosen = requests.iter().filter(|request| request.scope() == scope);
    chosen.map(|request| format!("gres/{request}")).collect::<Vec<_>>().join(",")
}

/// `TresPerTask`, as in `cpu=2,gres/gpu=1`; empty if nothing was asked for each task.
pub fn format_per_task(shape: &Resources) -> String {
    let cpus = shape.cpus_per_task.map(|cpus| format!("cpu={cpus}"));
    let per_task = shape.gres.iter().filter(|request| request.scope() == GresScope::Task);
    let word = |GresRequest { name, kind, count, .. }: &GresRequest| {
        if kind.is_empty() { format!("gres/{name}={count}") } else { format!("gres/{name}:{kind}={count}") }
    };
    cpus.into_iter().chain(per_task.map(word)).collect::<Vec<_>>().join(",")
}

/// `gpu:2` or `gpu:a100:2`.
impl fmt::Display for GresRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, kind, count, .. } = self;
        if kind.is_empty() { write!(f, "{name}:{count}") } else { write!(f, "{name}:{kind}:{count}") }
    }
}
