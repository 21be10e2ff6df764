//! What the site enforces, stores and hides of its accounts.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Accounting {
    pub enforce: Enforce,
    pub private: PrivateData,
    pub track_wckey: bool,
    /// `sacct` shows a job's script.
    pub shows_scripts: bool,
    /// `sacct` shows a job's environment.
    pub shows_environments: bool,
}

/// AccountingStorageEnforce, with what each flag implies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Enforce {
    pub associations: bool,
    pub limits: bool,
    pub qos: bool,
    /// A job starts only if it can finish within its budgets, and is then never stopped for them.
    pub safe: bool,
    pub wckeys: bool,
}

/// What a user who is no operator may not see of others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PrivateData {
    pub accounts: bool,
    pub events: bool,
    pub jobs: bool,
    pub nodes: bool,
    pub partitions: bool,
    pub reservations: bool,
    pub usage: bool,
    pub users: bool,
}

impl Accounting {
    /// The value in force of one of its keys.
    pub(crate) fn setting(&self, key: &str) -> Option<String> {
        let Self { enforce, private, .. } = self;
        let flags: &[(bool, &str)] = match key {
            "AccountingStorageEnforce" => &[
                (enforce.associations, "associations"),
                (enforce.limits, "limits"),
                (enforce.qos, "qos"),
                (enforce.safe, "safe"),
                (enforce.wckeys, "wckeys"),
            ],
            "PrivateData" => &[
                (private.accounts, "accounts"),
                (private.events, "events"),
                (private.jobs, "jobs"),
                (private.nodes, "nodes"),
                (private.partitions, "partitions"),
                (private.reservations, "reservations"),
                (private.usage, "usage"),
                (private.users, "users"),
            ],
            "TrackWCKey" => &[(self.track_wckey, "yes"), (!self.track_wckey, "no")],
            _ => return None,
        };
        let names: Vec<_> = flags.iter().filter(|(is_set, _)| *is_set).map(|(_, name)| *name).collect();
        Some(if names.is_empty() { "none".to_owned() } else { names.join(",") })
    }
}
