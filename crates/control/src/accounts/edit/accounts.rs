//! `add`, `modify` and `delete account`.

use drover_model::account_record::Kind;
use drover_model::accounts::{Conditions, Key, Sign};
use drover_model::text::Invalid;
use drover_model::{Account, AssociationId, ROOT, User};

use super::{Draft, Outcome, Terms, invalid};

const OWN: [Key; 3] = [Key::Description, Key::Organization, Key::Flags];
const WHEN_ADDED: [Key; 4] = [Key::Name, Key::Account, Key::Cluster, Key::Parent];

impl Draft<'_> {
    pub(super) fn add_accounts(&mut self, settings: &Terms) -> Outcome {
        self.require_some_power()?;
        settings.allow(&[&OWN[..], &WHEN_ADDED].concat(), Key::is_for_associations)?;
        let names = settings.new_names(Key::Account, "account")?;
        let (old, new): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| self.accounts.account(name).is_some());
        for name in old {
            self.say(format!("Already existing account {name} on cluster {}", self.cluster));
        }
        let ids = new.iter().map(|name| self.create_account(name, settings)).collect::<Outcome<Vec<_>>>()?;
        if ids.is_empty() {
            self.say("Nothing added.");
            return Ok(());
        }
        self.list("Adding Account(s)", new);
        let text = |key, default: &str| settings.lowered(key).unwrap_or_else(|| default.to_owned());
        let (description, organization) =
            (text(Key::Description, "Account Name"), text(Key::Organization, "Parent/Account Name"));
        self.list(
            "Settings",
            [format!("Description     = {description}"), format!("Organization    = {organization}")],
        );
        self.list("Associations =", ids.iter().map(|id| self.describe(*id)).collect::<Vec<_>>());
        self.list_settings("Settings", settings);
        Ok(())
    }

    fn create_account(&mut self, name: &str, settings: &Terms) -> Outcome<AssociationId> {
        let parent = settings.lowered(Key::Parent).unwrap_or_else(|| ROOT.to_owned());
        let above = self.parent_named(&parent)?;
        let organization = if parent == ROOT { name.to_owned() } else { parent };
        let blank = Account { name: name.to_owned(), description: name.to_owned(), organization, ..Account::default() };
        self.store_account("Add Accounts", with_settings(blank, settings)?, settings)?;
        self.create_association(above, (name, "", ""), settings)
    }

    fn store_account(&mut self, action: &str, account: Account, settings: &Terms) -> Outcome {
        self.log(action, account.name.clone(), (&account.name, ""), &settings.having(|key| OWN.contains(&key)));
        self.put(Kind::Account(account))
    }

    pub(super) fn define_account(&mut self, settings: &Terms) -> Outcome {
        settings.allow(&[&OWN[..], &WHEN_ADDED].concat(), Key::is_for_associations)?;
        for name in settings.new_names(Key::Account, "account")? {
            let found = self.accounts.account(&name).cloned().zip(self.accounts.association_of_account(&name));
            let Some((old, (id, above))) = found.map(|(old, member)| (old, (member.id, member.parent))) else {
                let id = self.create_account(&name, settings)?;
                self.say(format_args!("Added   {}", self.describe(id)));
                continue;
            };
            let new = with_settings(old.clone(), settings)?;
            if new != old {
                self.say(format_args!("Changed account {name}"));
                self.store_account("Modify Accounts", new, settings)?;
            }
            if let Some(parent) = settings.last(Key::Parent)
                && name != ROOT
                && self.parent_named(&parent.value)? != above
            {
                self.say(format_args!("Moved   {} to {}", self.describe(id), parent.value));
                self.move_association(id, parent)?;
            }
            self.define_association(id, settings)?;
        }
        Ok(())
    }

    fn select_accounts(&self, conditions: &Terms) -> Outcome<Vec<AssociationId>> {
        self.require_some_power()?;
        let places = [Key::Account, Key::Cluster, Key::Parent, Key::Id];
        let is_allowed = |key: Key| OWN.contains(&key) || places.contains(&key) || key.is_for_associations();
        let conditions: Conditions = self.conditions(conditions, Key::Account, is_allowed)?;
        let fits = |name| self.accounts.account(name).is_some_and(|it| conditions.admit_account(it, &self.accounts));
        let ids = self.select(&conditions, |member| !member.is_user());
        Ok(ids.into_iter().filter(|id| self.accounts.association(*id).is_some_and(|it| fits(&it.account))).collect())
    }

    fn accounts_at(&self, ids: &[AssociationId]) -> Vec<Account> {
        let account =
            |id: &u32| self.accounts.account(&self.accounts.association(*id).filter(|it| !it.is_user())?.account);
        ids.iter().filter_map(account).cloned().collect()
    }

    pub(super) fn modify_accounts(&mut self, conditions: &Terms, settings: &Terms) -> Outcome {
        settings.allow(&[&OWN[..], &[Key::Parent, Key::RawUsage]].concat(), Key::is_for_associations)?;
        let ids = self.select_accounts(conditions)?;
        if OWN.iter().any(|key| settings.last(*key).is_some()) {
            let accounts = self.accounts_at(&ids);
            self.list("Modified accounts...", accounts.iter().map(|account| &account.name));
            for account in accounts {
                self.require_power_over(&account.name)?;
                self.store_account("Modify Accounts", with_settings(account, settings)?, settings)?;
            }
        }
        let mut lines = Vec::new();
        if let Some(parent) = settings.last(Key::Parent) {
            ids.iter().try_for_each(|id| self.move_association(*id, parent))?;
            lines = ids.iter().map(|id| self.describe(*id)).collect();
        }
        let changed = self.change_associations(&ids, settings)?;
        self.list("Modified account associations...", if changed.is_empty() { lines } else { changed });
        self.say_if_idle("Nothing modified");
        Ok(())
    }

    /// All that lies beneath an account goes with it.
    pub(super) fn remove_accounts(&mut self, conditions: &Terms) -> Outcome {
        let (mut ids, mut seen) = (Vec::new(), std::collections::BTreeSet::new());
        for top in self.select_accounts(conditions)? {
            ids.extend(self.accounts.subtree(top).map(|(_, member)| member.id).filter(|id| seen.insert(*id)));
        }
        let names: Vec<_> = self.accounts_at(&ids).into_iter().map(|account| account.name).collect();
        self.list("Deleting account associations...", ids.iter().map(|id| self.describe(*id)).collect::<Vec<_>>());
        self.list("Deleting accounts...", names);
        self.remove_associations(&ids)?;
        self.say_if_idle("Nothing deleted");
        Ok(())
    }

    pub(super) fn retire_account(&mut self, name: &str) -> Outcome {
        let coordinates = |user: &&User| user.coordinates.iter().any(|account| account == name);
        for mut user in self.accounts.all_users().filter(coordinates).cloned().collect::<Vec<_>>() {
            user.coordinates.retain(|account| account != name);
            self.put(Kind::User(user))?;
        }
        let Some(account) = self.accounts.account(name).cloned() else { return Ok(()) };
        self.store_account("Remove Accounts", Account { deleted: true, ..account }, &Terms(Vec::new()))
    }
}

fn with_settings(mut account: Account, settings: &Terms) -> Outcome<Account> {
    account.description = settings.lowered(Key::Description).unwrap_or(account.description);
    account.organization = settings.lowered(Key::Organization).unwrap_or(account.organization);
    for term in settings.having(|key| key == Key::Flags) {
        for (sign, flag) in term.signed_names() {
            account.users_are_coordinators = match flag.as_str() {
                "usersarecoords" => sign != Sign::Remove,
                "nousersarecoords" => sign == Sign::Remove,
                _ => return Err(invalid(term, Invalid("give UsersAreCoords or NoUsersAreCoords".to_owned()))),
            };
        }
    }
    Ok(account)
}
