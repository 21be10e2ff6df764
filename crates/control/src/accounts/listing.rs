//! The records that a caller asks for, less what PrivateData hides.

use std::collections::BTreeSet;

use drover_model::account_record::Kind;
use drover_model::{AccountRecord, Association, Job, Member, ROOT, User};
use drover_wire::command::ListAccounts;

use crate::{Caller, View};

impl View {
    /// Each with whether it may be shown. One that may not is bare, or holds only what the caller inherits from it.
    pub fn account_records(&self, list: &ListAccounts, caller: &Caller) -> Vec<(AccountRecord, bool)> {
        let (accounts, private) = (self.accounts(), self.config().accounting.private);
        let named: BTreeSet<_> = list.users.iter().map(String::as_str).collect();
        let is_wanted = |user: &str| !list.narrow || named.contains(user);
        let is_above_caller: BTreeSet<_> = accounts
            .associations_of(&caller.user_name)
            .flat_map(|own| accounts.lineage(own.id))
            .map(|it| it.id)
            .collect();
        let mut records = Vec::new();
        let mut add = |kind: Kind, is_shown| records.push((AccountRecord::from(kind), is_shown));

        for member in accounts.all_associations().filter(|member| !member.is_user() || is_wanted(&member.user)) {
            let Member { record, .. } = member;
            let is_shown = caller.may_see(private.users, &record.user, &record.account);
            if is_shown || is_above_caller.contains(&record.id) {
                add(Kind::Association(Association::clone(record)), is_shown);
            } else if caller.coordinated.iter().any(|own| !record.is_user() && accounts.is_within(own, &record.account))
            {
                add(Kind::Association(Association::clone(record)), false);
            } else if record.account == ROOT && ["", ROOT].contains(&record.user.as_str()) {
                // Every reader assumes these two, so it must be told not to show them.
                add(Kind::Association(Association { id: record.id, deleted: true, ..Association::default() }), false);
            }
        }
        for account in accounts.all_accounts() {
            if !private.accounts || caller.governs(&account.name) {
                add(Kind::Account(account.clone()), true);
            } else if account.name == ROOT {
                add(Kind::Account(drover_model::Account { name: ROOT.to_owned(), ..Default::default() }), false);
            }
        }
        for user in accounts.all_users().filter(|user| is_wanted(&user.name)) {
            if caller.may_see(private.users, &user.name, "") {
                add(Kind::User(user.clone()), true);
            } else if user.name == ROOT {
                add(Kind::User(User { name: ROOT.to_owned(), ..User::default() }), false);
            }
        }
        accounts.all_qos().for_each(|qos| add(Kind::Qos(qos.clone()), true));
        accounts
            .tres()
            .for_each(|(id, name)| add(Kind::Tres(drover_model::TresId { id, name: name.to_owned() }), true));
        records
    }

    /// Whether PrivateData lets the caller see the job.
    pub fn shows(&self, job: &Job, caller: &Caller) -> bool {
        !self.config().accounting.private.jobs || caller.may_touch(job)
    }
}
