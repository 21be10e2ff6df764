//! Utilization, waits and fair share over time, by account.

use std::collections::HashMap;

use drover_client::unexpected_reply;
use drover_model::{Code, Failure};
use drover_wire::command::{AccountTrend, ListShares, TrendQuery, reply, request};
use serde_json::{Value, json};

use super::Call;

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
        let entitled = entitlements(call)?;
        let account = |it: &AccountTrend| {
            json!({
                "name": (!it.is_rest).then_some(&it.account), "entitled": entitled.get(&it.account),
                "cpu": it.cpu_seconds, "gpu": it.gpu_seconds, "billing": it.billing_seconds,
                "starts": it.starts, "waited": it.waited_seconds,
            })
        };
        let document = json!({
            "from": trends.from, "now": trends.now, "step": step_seconds, "count": count,
            "cpu": trends.cpu_seconds, "gpu": trends.gpu_seconds, "halfLife": trends.half_life_seconds,
            "isPartial": trends.is_partial, "accounts": trends.accounts.iter().map(account).collect::<Value>(),
        });
        Ok((document, trends.accounts.len() * count as usize))
    };
    call.kept.usage.get((call.caller.uid, step_seconds), gather).map(|document| Value::clone(&document))
}

/// The part of the whole cluster that each account's shares stand for.
fn entitlements(call: &Call) -> Result<HashMap<String, f64>, Failure> {
    let page = match call.client.shares(ListShares::default()) {
        Err(failure) if failure.code() == Code::NotSupported => return Ok(HashMap::new()),
        page => page?,
    };
    let mut parts = HashMap::new();
    for share in page.shares.into_iter().filter(|share| share.user.is_empty()) {
        let of_parent = parts.get(&share.parent_account).copied();
        let part = match share.raw_shares {
            _ if share.parent_account.is_empty() => Some(1.0),
            None => of_parent,
            // Fair Tree gives the part of the parent's, and the older formulas the part of the whole.
            Some(_) if page.is_fair_tree => of_parent.map(|whole| whole * share.normalized_shares),
            Some(_) => Some(share.normalized_shares),
        };
        parts.extend(part.map(|part| (share.account, part)));
    }
    Ok(parts)
}
