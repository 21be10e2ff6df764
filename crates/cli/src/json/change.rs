//! An event, as `drover events --json` and the REST interface give it.

use drover_wire::command::{Change, ChangePage};
use serde_json::{Value, json};

/// A gap comes first, as an event of its own.
pub fn changes(page: &ChangePage) -> impl Iterator<Item = Value> {
    let gap = (!page.gap.is_empty()).then(|| json!({"event": "gap", "reason": page.gap}));
    gap.into_iter().chain(page.changes.iter().map(change))
}

fn change(Change { cursor, time, kind, reason, job, node }: &Change) -> Value {
    let Some(job) = job else {
        return json!({"cursor": cursor, "time": time, "event": kind, "node": node, "reason": reason});
    };
    json!({
        "cursor": cursor,
        "time": time,
        "event": kind,
        "job": job.label,
        "job_id": job.id,
        "restarts": job.attempt,
        "state": job.state().name(),
        "exit_code": job.exit.map(|exit| exit.code),
        "signal": job.exit.map(|exit| exit.signal),
        "reason": reason,
        "uid": job.uid,
        "user": job.user,
        "account": job.account,
        "name": job.name,
    })
}
