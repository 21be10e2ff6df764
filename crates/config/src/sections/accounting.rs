//! What the site enforces, stores and hides of its accounts.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Accounting {
    pub enforce: Enforce,
    pub private: PrivateData,
    pub track_wckey: bool,
    pub stored: StoreFlags,
}

/// What `sacct` shows of a job. All of it is kept in any case, since a job can be requeued.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StoreFlags {
    pub comment: bool,
    pub extra: bool,
    pub script: bool,
    pub environment: bool,
}

impl StoreFlags {
    /// By their names in `slurm.conf`.
    pub fn unset(self) -> impl Iterator<Item = &'static str> {
        let flags = [
            (self.comment, "job_comment"),
            (self.extra, "job_extra"),
            (self.script, "job_script"),
            (self.environment, "job_env"),
        ];
        flags.into_iter().filter(|(is_set, _)| !is_set).map(|(_, name)| name)
    }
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
