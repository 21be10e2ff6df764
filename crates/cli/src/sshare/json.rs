//! `sshare --json`.

use drover_wire::command::{Share, SharePage};
use serde_json::Value;

use crate::json::{infinite, number, object};

/// How Slurm writes Fairshare=parent.
const PARENT_SHARES: u32 = 0x7fff_ffff;

pub fn shares<'a>(shares: impl Iterator<Item = &'a Share> + Clone, listing: &SharePage) -> Value {
    let beneath_root = shares.clone().filter(|share| share.parent != 0);
    object! {
        "shares": shares.map(|it| share(it, listing)).collect::<Vec<_>>(),
        "total_shares": beneath_root.filter_map(|share| share.raw_shares).map(u64::from).sum::<u64>(),
    }
}

fn share(share: &Share, listing: &SharePage) -> Value {
    let is_user = !share.user.is_empty();
    let each = |value: &dyn Fn(usize, &String) -> Value| -> Vec<Value> {
        let entry =
            |(position, name): (usize, &String)| object! {"name": name.as_str(), "value": value(position, name)};
        listing.tres.iter().enumerate().map(entry).collect()
    };
    let at = |seconds: &[f64], position: usize| seconds.get(position).copied().unwrap_or_default();
    let budget = |name: &String| share.budget_minutes.iter().find(|it| it.name == *name);
    object! {
        "id": share.id,
        "cluster": listing.cluster.as_str(),
        "name": if is_user { share.user.as_str() } else { share.account.as_str() },
        "parent": share.parent_account.as_str(),
        "partition": share.partition.as_str(),
        "shares_normalized": number(share.normalized_shares),
        "shares": number(share.raw_shares.unwrap_or(PARENT_SHARES)),
        "tres": object! {
            "run_seconds": each(&|position, _| number(at(&share.remaining_seconds, position) as u64)),
            "group_minutes": each(&|_, name| budget(name).map_or_else(infinite, |it| number(it.amount as u64))),
            "usage": each(&|position, _| at(&share.used_seconds, position).into()),
        },
        "effective_usage": number(share.effective_usage),
        "usage_normalized": number(share.normalized_usage),
        "usage": share.raw_usage.round() as u64,
        "fairshare": object! {
            "factor": number(share.factor),
            "level": if share.level.is_finite() { number(share.level) } else { infinite() },
        },
        "type": [if is_user { "USER" } else { "ASSOCIATION" }],
    }
}
