//! `add`, `modify` and `delete user`.

use std::mem::take;

use drover_model::account_record::Kind;
use drover_model::accounts::{Conditions, Key};
use drover_model::{AdminLevel, Association, AssociationId, User};

use super::{Draft, Outcome, Terms, check_name, denied, invalid, refusal};

const OWN: [Key; 4] = [Key::AdminLevel, Key::DefaultAccount, Key::DefaultWckey, Key::Wckeys];
const PLACES: [Key; 5] = [Key::Name, Key::User, Key::Account, Key::Cluster, Key::Partition];

impl Draft<'_> {
    pub(super) fn add_users(&mut self, settings: &Terms) -> Outcome {
        self.require_some_power()?;
        settings.allow(&[&OWN[..], &PLACES].concat(), Key::is_for_associations)?;
        let names = settings.new_names(Key::User, "user")?;
        let accounts = settings.names_of(&[Key::Account, Key::DefaultAccount]);
        let (new, old): (Vec<_>, Vec<_>) = names.iter().partition(|name| self.accounts.user(name).is_none());
        if accounts.is_empty() && (!new.is_empty() || settings.names_of(&[Key::Wckeys, Key::DefaultWckey]).is_empty()) {
            return Err(refusal("Need name of account to add user to.", "add `account=NAME`"));
        }
        let (known, unknown): (Vec<_>, Vec<_>) = accounts.iter().partition(|it| self.accounts.account(it).is_some());
        if let Some(account) = unknown.first() {
            let phrase = format_args!("No account {account} on cluster {}\n Nothing added.", self.cluster);
            return Err(refusal(phrase, format!("add it first, with `sacctmgr add account {account}`")));
        }
        for name in &new {
            let default_account = known.first().map(ToString::to_string).unwrap_or_default();
            let user =
                self.with_own_settings(User { name: name.to_string(), default_account, ..User::default() }, settings)?;
            self.store_user("Add Users", user, settings)?;
        }
        self.list("Adding User(s)", &new);
        if !new.is_empty() {
            let titles = [
                (Key::DefaultAccount, "Default Account"),
                (Key::DefaultWckey, "Default WCKey"),
                (Key::AdminLevel, "Admin Level"),
            ];
            let given = |(key, title)| Some(format!("{title:<15} = {}", settings.last(key)?.value));
            self.list("Settings", titles.into_iter().filter_map(given));
        }
        for name in old {
            self.define_own_settings(name, settings)?;
        }
        let mut lines = Vec::new();
        for name in &names {
            for account in &known {
                for (id, is_new) in self.join(name, account, settings)? {
                    if is_new {
                        lines.push(self.describe(id));
                    } else {
                        self.say(format_args!("Already existing association {}", self.describe(id)));
                    }
                }
            }
        }
        if !lines.is_empty() {
            self.list("Associations =", lines);
            self.list_settings("Non Default Settings", settings);
        }
        self.say_if_idle("Nothing added.");
        Ok(())
    }

    /// Returns the user's association for each partition that was named, and whether it is new.
    fn join(&mut self, user: &str, account: &str, settings: &Terms) -> Outcome<Vec<(AssociationId, bool)>> {
        let parent = self.parent_named(account)?;
        self.require_power_over(account)?;
        let mut partitions = settings.names(Key::Partition);
        partitions.iter().try_for_each(|name| check_name(name))?;
        if partitions.is_empty() {
            partitions.push(String::new());
        }
        let join = |partition: &String| match self.accounts.past_association_named(account, user, partition) {
            Some(member) if !member.deleted => Ok((member.id, false)),
            _ => Ok((self.create_association(parent, (account, user, partition), settings)?, true)),
        };
        partitions.iter().map(join).collect()
    }

    pub(super) fn define_user(&mut self, settings: &Terms) -> Outcome {
        settings.allow(&[&OWN[..], &PLACES, &[Key::Coordinator]].concat(), Key::is_for_associations)?;
        let account = settings.lowered(Key::Account).unwrap_or_default();
        for name in settings.new_names(Key::User, "user")? {
            if self.accounts.user(&name).is_none() {
                let blank = User { name: name.clone(), default_account: account.clone(), ..User::default() };
                self.store_user("Add Users", self.with_own_settings(blank, settings)?, settings)?;
            } else {
                self.define_own_settings(&name, settings)?;
            }
            for (id, is_new) in self.join(&name, &account, settings)? {
                if is_new {
                    self.say(format_args!("Added   {}", self.describe(id)));
                } else {
                    self.define_association(id, settings)?;
                }
            }
        }
        Ok(())
    }

    fn define_own_settings(&mut self, name: &str, settings: &Terms) -> Outcome {
        let old = self.accounts.user(name).cloned().unwrap_or_default();
        let new = self.with_own_settings(old.clone(), settings)?;
        if new != old {
            self.require_power_over_user(&old, &new)?;
            self.say(format_args!("Changed user {name}"));
            self.store_user("Modify Users", new, settings)?;
        }
        Ok(())
    }

    /// Users choose their own defaults, and a coordinator may make the account a member's default.
    fn require_power_over_user(&self, old: &User, new: &User) -> Outcome {
        let is_own = self.caller.user_name.eq_ignore_ascii_case(&old.name) && old.wckeys == new.wckeys;
        let only_account = User { default_account: new.default_account.clone(), ..old.clone() } == *new;
        if is_own || (only_account && self.caller.governs(&new.default_account)) {
            return Ok(());
        }
        self.require_operator("change another user's record, or add a wckey")
    }

    fn with_own_settings(&self, mut user: User, settings: &Terms) -> Outcome<User> {
        if let Some(term) = settings.last(Key::AdminLevel) {
            let level = term.admin_level().map_err(|why| invalid(term, why))?;
            match level.max(user.admin_level()) {
                _ if level == user.admin_level() => {}
                AdminLevel::Administrator => self.require_admin("make or unmake an administrator")?,
                _ => self.require_operator("set an admin level")?,
            }
            user.set_admin_level(level);
        }
        user.default_account = settings.lowered(Key::DefaultAccount).unwrap_or(user.default_account);
        user.coordinates.extend(settings.names(Key::Coordinator));
        user.coordinates.sort();
        user.coordinates.dedup();
        self.with_wckeys(user, settings)
    }

    pub(super) fn store_user(&mut self, action: &str, user: User, settings: &Terms) -> Outcome {
        let given = settings.having(|key| OWN.contains(&key) || key == Key::NewName);
        self.log(action, user.name.clone(), ("", &user.name), &given);
        self.put(Kind::User(user))
    }

    fn select_users(&self, conditions: &Terms) -> Outcome<(Conditions, Vec<User>, Vec<AssociationId>)> {
        let is_allowed = |key: Key| OWN[..3].contains(&key) || PLACES.contains(&key) || key.is_for_associations();
        let conditions = self.conditions(conditions, Key::User, is_allowed)?;
        let accounts = &self.accounts;
        let fits = |name: &str| accounts.user(name).filter(|user| conditions.admit_user(user));
        let ids = self.select(&conditions, |member| fits(&member.user).is_some());
        let names: std::collections::BTreeSet<_> =
            ids.iter().filter_map(|id| Some(accounts.association(*id)?.user.as_str())).collect();
        let users = names.into_iter().filter_map(fits).cloned().collect();
        Ok((conditions, users, ids))
    }

    pub(super) fn modify_users(&mut self, conditions: &Terms, settings: &Terms) -> Outcome {
        settings.allow(&[&OWN[..], &[Key::NewName, Key::RawUsage]].concat(), Key::is_for_associations)?;
        if conditions.names_of(&[Key::Name, Key::User]) != [self.caller.user_name.to_lowercase()] {
            self.require_some_power()?;
        }
        let (_, users, ids) = self.select_users(conditions)?;
        let new_name = settings.lowered(Key::NewName);
        if new_name.is_some() || OWN.iter().any(|key| settings.last(*key).is_some()) {
            self.list("Modified users...", users.iter().map(|user| &user.name));
            for old in users {
                let new = self.with_own_settings(old.clone(), settings)?;
                self.require_power_over_user(&old, &new)?;
                self.store_user("Modify Users", new.clone(), settings)?;
                new_name.iter().try_for_each(|name| self.rename(new.clone(), name))?;
            }
        }
        let lines = self.change_associations(&ids, settings)?;
        self.list("Modified user associations...", lines);
        self.say_if_idle("Nothing modified");
        Ok(())
    }

    fn rename(&mut self, user: User, name: &str) -> Outcome {
        self.require_admin("rename a user")?;
        check_name(name)?;
        if self.accounts.all_users().any(|other| other.name == name) || user.name == drover_model::ROOT {
            let advice = "one user at a time, other than root, can take a name that has never been used";
            return Err(refusal(format_args!("Can't rename {} to {name}", user.name), advice));
        }
        let places: Vec<_> = self.accounts.associations_of(&user.name).map(|it| Association::clone(it)).collect();
        for place in places {
            self.put(Kind::Association(Association { user: name.to_owned(), ..place }))?;
        }
        self.put(Kind::User(User { name: user.name.clone(), deleted: true, ..User::default() }))?;
        self.put(Kind::User(User { name: name.to_owned(), ..user }))
    }

    pub(super) fn remove_users(&mut self, conditions: &Terms) -> Outcome {
        self.require_some_power()?;
        let (conditions, users, ids) = self.select_users(conditions)?;
        if conditions.narrow_associations(Key::User) {
            self.list("Deleting user associations...", ids.iter().map(|id| self.describe(*id)).collect::<Vec<_>>());
            self.remove_associations(&ids)?;
        } else {
            self.list("Deleting users...", users.iter().map(|user| &user.name));
            self.remove_associations(&ids)?;
            users.into_iter().try_for_each(|user| self.retire_user(user))?;
        }
        self.say_if_idle("Nothing deleted");
        Ok(())
    }

    fn retire_user(&mut self, mut user: User) -> Outcome {
        if user.admin_level() != AdminLevel::None && !self.caller.is_operator() {
            return Err(denied(format!("only an operator may remove {}, who has an admin level", user.name)));
        }
        user.wckeys.iter_mut().for_each(|wckey| wckey.deleted = true);
        self.store_user("Remove Users", User { deleted: true, coordinates: Vec::new(), ..user }, &Terms(Vec::new()))
    }

    /// A user with no association left goes too. Any other must be in their default account.
    pub(super) fn settle_users(&mut self) -> Outcome {
        let mut gone = Vec::new();
        for name in take(&mut self.touched_users) {
            let Some(user) = self.accounts.user(&name).cloned() else { continue };
            let default = &user.default_account;
            if self.accounts.associations_of(&name).next().is_none() {
                self.retire_user(user)?;
                gone.push(name);
            } else if let Some(account) = user.coordinates.iter().find(|it| self.accounts.account(it).is_none()) {
                return Err(refusal(format_args!("You specified a non-existent account '{account}'."), ""));
            } else if !self.accounts.associations_of(&name).any(|member| member.account == *default) {
                let is_removal = self.transactions.last().is_some_and(|last| last.action.starts_with("Remove"));
                let place = format!("  C = {:<10} A = {default:<20} U = {name}", self.cluster);
                return Err(if is_removal {
                    let phrase = "Error with request: You can not remove the default account of a user";
                    refusal(format_args!("{phrase}\n{place}"), format!("first give {name} another DefaultAccount"))
                } else {
                    let phrase = "Can't modify because these users aren't associated with new default account";
                    refusal(format_args!("{phrase} '{default}'...\n{place}"), format!("first add {name} to {default}"))
                });
            }
        }
        self.list("Deleting users (No Associations)...", gone);
        Ok(())
    }
}
