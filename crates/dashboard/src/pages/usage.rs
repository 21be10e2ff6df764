//! Utilization, waits and fair share over time, by account.

use drover_client::unexpected_reply;
use drover_model::Failure;
use drover_wire::command::{AccountTrend, TrendQuery, reply, request};
use serde_json::{Value, json};

use super::Call;
use super::fair_share::FairShare;

/// The name of each range, the seconds in one of its spans, and how many it has.
const RANGES: [(&str, u32, u32); 4] =
    [("hour", 60, 60), ("day", 1800, 48), ("week", 3 * 3600, 56), ("month", 12 * 3600, 60)];

pub fn trends(call: &Call) -> Result<Value, Failure> {
    let range = RANGES.into_iter().find(|(name, ..)| *name == call.text("range"));
    let (_, step_seconds, count) = range.ok_or_else(|| call.unknown("range"))?;
    let gather = || {
        let reply::Body::Trends(trends) = call.ask(request::Body::Trends(TrendQuery { step_seconds, count }))? else {
            return Err(unexpected_reply());
        };
        // A part of the whole cannot be told from one's own jobs.
        let shares = if trends.is_partial { None } else { Some(FairShare::of(call, &trends, step_seconds)?) };
        let account = |it: &AccountTrend| {
            json!({
                "name": (!it.is_rest).then_some(&it.account),
                "entitled": shares.as_ref().and_then(|shares| shares.entitlement(it)),
                "part": shares.as_ref().map(|shares| shares.parts(it)).unwrap_or_default(),
                "cpu": it.cpu_seconds, "gpu": it.gpu_seconds,
                "starts": it.starts, "waited": it.waited_seconds,
            })
        };
        let document = json!({
            "from": trends.from, "now": trends.now, "step": step_seconds, "count": count,
            "cpu": trends.cpu_seconds, "gpu": trends.gpu_seconds,
            "isPartial": trends.is_partial, "accounts": trends.accounts.iter().map(account).collect::<Value>(),
        });
        Ok((document, trends.accounts.len() * count as usize))
    };
    call.kept.usage.get((call.caller.uid, step_seconds), gather).map(|document| Value::clone(&document))
}
