//! What `drover doctor` finds, its problems first.

use drover_client::unexpected_reply;
use drover_model::Failure;
use drover_wire::command::{Empty, reply, request};
use serde_json::{Value, json};

use super::Call;

const MAX_FINDINGS: usize = 50;

pub fn list(call: &Call) -> Result<Value, Failure> {
    let examine = || {
        let reply::Body::Findings(mut found) = call.ask(request::Body::Doctor(Empty {}))? else {
            return Err(unexpected_reply());
        };
        found.findings.sort_by_key(|finding| !finding.is_problem);
        let shown = found.findings.iter().take(MAX_FINDINGS);
        let shown: Value = shown.map(|it| json!({ "isProblem": it.is_problem, "text": it.text })).collect();
        Ok((json!({ "findings": shown, "more": found.findings.len().saturating_sub(MAX_FINDINGS) }), MAX_FINDINGS))
    };
    call.kept.findings.get(call.caller.uid, examine).map(|found| Value::clone(&found))
}
