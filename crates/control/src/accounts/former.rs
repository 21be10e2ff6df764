//! Associations that Slurm had deleted, and that its history and usage still name. They are deleted here too.

use std::sync::Arc;

use drover_model::account_record::Kind;
use drover_model::{Account, Accounts, Association, AssociationId, ROOT_ASSOCIATION};

use crate::Control;

impl Control {
    /// The association under which a user once ran, added to `accounts` if they do not have it.
    pub(crate) fn former_association(
        &mut self,
        accounts: &mut Arc<Accounts>,
        (account, user, partition): (&str, &str, &str),
    ) -> AssociationId {
        let named = |partition| accounts.past_association_named(account, user, partition);
        if let Some(known) = named(partition).or_else(|| named("")) {
            return known.id;
        }
        let (account, user) = (account.to_ascii_lowercase(), user.to_ascii_lowercase());
        let parent = if user.is_empty() {
            self.add_former(
                accounts,
                Kind::Account(Account { name: account.clone(), deleted: true, ..Account::default() }),
            );
            ROOT_ASSOCIATION
        } else {
            self.former_association(accounts, (&account, "", ""))
        };
        let id = accounts.all_associations().next_back().map_or(ROOT_ASSOCIATION, |last| last.id) + 1;
        let record =
            Association { id, parent, account, user, shares: Some(1), deleted: true, ..Association::default() };
        self.add_former(accounts, Kind::Association(record));
        id
    }

    fn add_former(&mut self, accounts: &mut Arc<Accounts>, record: Kind) {
        self.out.changes.accounts.push(record.clone().into());
        Arc::make_mut(accounts).put(record);
    }
}
