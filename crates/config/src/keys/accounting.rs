//! The keys about accounts and privacy.

use super::Rule::{Flags, Missing, Needless, Read};
use super::{Rows, set, why};
use crate::text::value::{Parsed, yes_no};
use crate::{Config, Enforce, PrivateData};

pub const ROWS: Rows<Config> = &[
    ("TrackWCKey", Read(|c, v| set(&mut c.accounting.track_wckey, yes_no(v)))),
    ("AccountingStorageEnforce", Flags(ENFORCED)),
    ("AccountingStoreJobComment", Read(|c, v| set(&mut c.accounting.stored.comment, yes_no(v)))),
    ("AccountingStoreFlags", Flags(STORED)),
    ("PrivateData", Flags(PRIVATE)),
];

const ENFORCED: Rows<Config> = &[
    ("associations association 1 yes", Read(|c, _| enforce(c, |_| {}))),
    ("limits limit 2", Read(|c, _| enforce(c, |e| e.limits = true))),
    ("qos", Read(|c, _| enforce(c, |e| e.qos = true))),
    ("safe", Read(|c, _| enforce(c, |e| (e.limits, e.safe) = (true, true)))),
    ("wckeys wckey", Read(|c, _| enforce(c, |e| e.wckeys = true))),
    ("all", Read(|c, _| enforce(c, |e| (e.limits, e.qos, e.safe, e.wckeys) = (true, true, true, true)))),
    ("none 0 no", Read(|_, _| Ok(()))),
    ("nojobs nosteps", Missing("jobs and steps are always recorded")),
    ("*", Missing(why::NO_EFFECT)),
];

const STORED: Rows<Config> = &[
    ("job_comment", Read(|c, v| set(&mut c.accounting.stored.comment, yes_no(v)))),
    ("job_extra", Read(|c, v| set(&mut c.accounting.stored.extra, yes_no(v)))),
    ("job_script", Read(|c, v| set(&mut c.accounting.stored.script, yes_no(v)))),
    ("job_env", Read(|c, v| set(&mut c.accounting.stored.environment, yes_no(v)))),
    ("*", Missing(why::NO_EFFECT)),
];

const PRIVATE: Rows<Config> = &[
    ("accounts account", Read(|c, v| set(&mut c.accounting.private.accounts, yes_no(v)))),
    ("events event", Read(|c, v| set(&mut c.accounting.private.events, yes_no(v)))),
    ("jobs job", Read(|c, v| set(&mut c.accounting.private.jobs, yes_no(v)))),
    ("nodes node", Read(|c, v| set(&mut c.accounting.private.nodes, yes_no(v)))),
    ("partitions partition", Read(|c, v| set(&mut c.accounting.private.partitions, yes_no(v)))),
    ("reservations reservation", Read(|c, v| set(&mut c.accounting.private.reservations, yes_no(v)))),
    ("usage", Read(|c, v| set(&mut c.accounting.private.usage, yes_no(v)))),
    ("users user", Read(|c, v| set(&mut c.accounting.private.users, yes_no(v)))),
    ("all", Read(|c, _| set(&mut c.accounting.private, Ok(ALL_PRIVATE)))),
    ("none 0 no", Read(|_, _| Ok(()))),
    ("cloud", Needless(why::RETIRED)),
    ("*", Missing(why::NO_EFFECT)),
];

const ALL_PRIVATE: PrivateData = PrivateData {
    accounts: true,
    events: true,
    jobs: true,
    nodes: true,
    partitions: true,
    reservations: true,
    usage: true,
    users: true,
};

/// Every flag implies `associations`, and `wckeys` implies TrackWCKey.
fn enforce(config: &mut Config, raise: fn(&mut Enforce)) -> Parsed<()> {
    let accounting = &mut config.accounting;
    accounting.enforce.associations = true;
    raise(&mut accounting.enforce);
    accounting.track_wckey |= accounting.enforce.wckeys;
    Ok(())
}
