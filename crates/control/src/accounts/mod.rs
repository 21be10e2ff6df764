//! Accounts, users, associations and QOS: changing them, and what they mean for jobs and callers.

mod binding;
mod rights;

use std::sync::Arc;

use drover_config::Config;
use drover_model::account_record::Kind;
use drover_model::{Accounts, TresId};

use crate::Control;

impl Control {
    /// The records, with a number for each resource that `config` is the first to track.
    pub(crate) fn accounts_under(&mut self, config: &Config) -> Arc<Accounts> {
        let mut accounts = self.site.accounts.clone();
        for name in &config.tracked_tres {
            if accounts.tres_id(name).is_none() {
                let tres = Kind::Tres(TresId { id: accounts.next_tres_id(), name: name.clone() });
                self.out.changes.accounts.push(tres.clone().into());
                Arc::make_mut(&mut accounts).put(tres);
            }
        }
        accounts
    }
}
