//! `-M` and `--clusters`. A command reaches one cluster, so they may only name that one.

use drover_client::{Client, unexpected_reply};
use drover_wire::command::{Empty, reply, request};

use super::{Error, Result};

/// A list of ids without the `;NAME` that `sbatch --parsable --clusters` prints after one, and that scripts pass on.
pub fn without_clusters(ids: &str) -> String {
    ids.split(',').map(|id| id.split(';').next().unwrap_or(id)).collect::<Vec<_>>().join(",")
}

/// Checks that the list `wanted` names only `all` or this cluster, and returns the cluster's name.
pub fn check_clusters(client: &Client, wanted: &str) -> Result<String> {
    let Some(reply::Body::Pong(pong)) = client.call(request::Body::Ping(Empty {}))?.body else {
        return Err(unexpected_reply().into());
    };
    let ours = pong.cluster;
    match wanted.split(',').find(|name| !["all", &ours].iter().any(|known| known.eq_ignore_ascii_case(name))) {
        None => Ok(ours),
        Some(other) => Err(Error::new(
            format_args!("No cluster '{other}' known by database."),
            format_args!("this cluster is {ours:?}; to reach another, set DROVER_DIR to its directory"),
        )),
    }
}
