//! The records, in the shapes of Slurm's data parser.

use std::collections::BTreeMap;

use drover_model::{Account, Accounts, Member, Qos, TresAmounts, User, Wckey};
use serde_json::Value;

use super::records::Records;
use crate::json::{infinite, number, object, optional};

type Coordination<'a> = Option<&'a BTreeMap<&'a str, bool>>;

pub fn words<'a>(words: impl IntoIterator<Item = &'a str>) -> Value {
    words.into_iter().collect()
}

fn flags(deleted: bool) -> Value {
    words(deleted.then_some("DELETED"))
}

fn bound(limit: Option<u64>) -> Value {
    limit.map_or_else(infinite, number)
}

pub fn tres(id: u32, name: &str, count: u64) -> Value {
    let (kind, name) = name.split_once('/').unwrap_or((name, ""));
    object! {"type": kind, "name": name, "id": id, "count": count}
}

pub fn tres_list(amounts: &TresAmounts, accounts: &Accounts) -> Value {
    accounts.tres().filter_map(|(id, name)| Some(tres(id, name, *amounts.get(name)?))).collect()
}

fn coordinators(found: Coordination) -> Value {
    found.into_iter().flatten().map(|(name, is_direct)| object! {"name": *name, "direct": *is_direct}).collect()
}

pub fn short_association(member: &Member, records: &Records) -> Value {
    object! {
        "account": &*member.account,
        "cluster": &*records.cluster,
        "partition": &*member.partition,
        "user": &*member.user,
        "id": member.id,
    }
}

pub fn account(account: &Account, members: &[&Member], coordinating: Coordination, records: &Records) -> Value {
    let flags = [(account.deleted, "DELETED"), (account.users_are_coordinators, "UsersAreCoords")];
    object! {
        "associations": Value::from_iter(members.iter().map(|member| short_association(member, records))),
        "coordinators": coordinators(coordinating),
        "description": &*account.description,
        "name": &*account.name,
        "organization": &*account.organization,
        "flags": words(flags.into_iter().filter_map(|(is_set, name)| is_set.then_some(name))),
    }
}

pub fn user(user: &User, members: &[&Member], coordinated: Coordination, records: &Records) -> Value {
    object! {
        "administrator_level": [user.admin_level().name()],
        "associations": Value::from_iter(members.iter().map(|member| short_association(member, records))),
        "coordinators": coordinators(coordinated),
        "default": object! {"account": &*user.default_account, "wckey": &*user.default_wckey},
        "flags": flags(user.deleted),
        "name": &*user.name,
        "old_name": "",
        "wckeys": Value::from_iter(user.wckeys.iter().filter(|it| !it.deleted).map(|it| wckey(user, it, records))),
    }
}

pub fn wckey(user: &User, wckey: &Wckey, records: &Records) -> Value {
    object! {
        "accounting": words([]),
        "cluster": &*records.cluster,
        "id": wckey.id,
        "name": &*wckey.name,
        "user": &*user.name,
        "flags": flags(wckey.deleted),
    }
}

pub fn association(member: &Member, records: &Records) -> Value {
    let (limits, accounts) = (&member.effective, &records.accounts);
    let list = |amounts| tres_list(amounts, accounts);
    object! {
        "accounting": words([]),
        "account": &*member.account,
        "cluster": &*records.cluster,
        "comment": &*member.comment,
        "default": object! {"qos": accounts.qos_text(&member.effective_default_qos)},
        "flags": flags(member.deleted),
        "max": object! {
            "jobs": object! {
                "per": object! {
                    "count": bound(limits.grp_jobs),
                    "accruing": bound(limits.grp_jobs_accrue),
                    "submitted": bound(limits.grp_submit_jobs),
                    "wall_clock": bound(limits.max_wall),
                },
                "active": bound(limits.max_jobs_per_user),
                "accruing": bound(limits.max_jobs_accrue_per_user),
                "total": bound(limits.max_submit_jobs_per_user),
            },
            "tres": object! {
                "total": list(&limits.grp_tres),
                "group": object! {"minutes": list(&limits.grp_tres_mins), "active": list(&limits.grp_tres_run_mins)},
                "minutes": object! {"total": words([]), "per": object! {"job": list(&limits.max_tres_mins_per_job)}},
                "per": object! {"job": list(&limits.max_tres_per_job), "node": list(&limits.max_tres_per_node)},
            },
            "per": object! {"account": object! {"wall_clock": bound(limits.grp_wall)}},
        },
        "id": member.id,
        "is_default": records.is_default(member),
        "lineage": records.lineage(member),
        "min": object! {"priority_threshold": bound(limits.min_priority_threshold)},
        "parent_account": records.parent_name(member),
        "partition": &*member.partition,
        "priority": bound(member.effective_priority.map(u64::from)),
        "qos": accounts.qos_names(&member.allowed_qos),
        "shares_raw": member.shares.unwrap_or(i32::MAX.cast_unsigned()),
        "user": &*member.user,
    }
}

pub fn qos(qos: &Qos, accounts: &Accounts) -> Value {
    let (limits, list) = (qos.limits(), |amounts| tres_list(amounts, accounts));
    let each = |account, user| object! {"per": object! {"account": bound(account), "user": bound(user)}};
    let modes: Vec<_> = qos.preempt_modes.iter().map(|mode| mode.to_uppercase()).collect();
    let flags = qos.flags().map(|flag| flag.as_str_name().trim_start_matches("QOS_FLAG_")).map(|name| match name {
        "DENY_ON_LIMIT" => "DENY_LIMIT",
        "PARTITION_MAX_NODES" => "PARTITION_MAXIMUM_NODE",
        "PARTITION_MIN_NODES" => "PARTITION_MINIMUM_NODE",
        "OVER_PART_QOS" => "OVERRIDE_PARTITION_QOS",
        "REQUIRES_RESERVATION" => "REQUIRED_RESERVATION",
        same => same,
    });
    let most = object! {
        "active_jobs": object! {"accruing": bound(limits.grp_jobs_accrue), "count": bound(limits.grp_jobs)},
        "jobs": object! {
            "count": bound(limits.grp_submit_jobs),
            "active_jobs": each(limits.max_jobs_per_account, limits.max_jobs_per_user),
            "per": object! {
                "account": bound(limits.max_submit_jobs_per_account),
                "user": bound(limits.max_submit_jobs_per_user),
            },
        },
        "tres": object! {
            "total": list(&limits.grp_tres),
            "minutes": object! {
                "total": list(&limits.grp_tres_mins),
                "per": object! {
                    "qos": list(&limits.grp_tres_run_mins),
                    "job": list(&limits.max_tres_mins_per_job),
                    "account": list(&limits.max_tres_run_mins_per_account),
                    "user": list(&limits.max_tres_run_mins_per_user),
                },
            },
            "per": object! {
                "account": list(&limits.max_tres_per_account),
                "job": list(&limits.max_tres_per_job),
                "node": list(&limits.max_tres_per_node),
                "user": list(&limits.max_tres_per_user),
            },
        },
        "wall_clock": object! {"per": object! {"qos": bound(limits.grp_wall), "job": bound(limits.max_wall)}},
        "accruing": each(limits.max_jobs_accrue_per_account, limits.max_jobs_accrue_per_user),
    };
    object! {
        "description": &*qos.description,
        "flags": words(flags.chain(qos.deleted.then_some("DELETED"))),
        "id": qos.id,
        "limits": object! {
            "grace_time": qos.grace_seconds,
            "max": most,
            "factor": optional(qos.limit_factor),
            "min": object! {
                "priority_threshold": bound(limits.min_priority_threshold),
                "tres": object! {"per": object! {"job": list(&limits.min_tres_per_job)}},
            },
        },
        "name": &*qos.name,
        "preempt": object! {
            "list": accounts.qos_names(&qos.preempts),
            "mode": if modes.is_empty() { words(["DISABLED"]) } else { modes.into() },
            "exempt_time": optional(qos.preempt_exempt_seconds),
        },
        "priority": number(qos.priority),
        "usage_factor": number(qos.usage_factor),
        "usage_threshold": optional(qos.usage_threshold),
    }
}
