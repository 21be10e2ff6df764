//! The lists that a user's record holds: wckeys, and the accounts that they coordinate.

use drover_model::account_record::Kind;
use drover_model::accounts::{Key, Sign, Term};
use drover_model::{User, Wckey};

use super::{Draft, Outcome, Terms, check_name, refusal};

impl Draft<'_> {
    /// The first key that a user gets is their default.
    pub(super) fn with_wckeys(&self, mut user: User, settings: &Terms) -> Outcome<User> {
        let terms = settings.having(|key| matches!(key, Key::Wckeys | Key::DefaultWckey));
        for (sign, name) in terms.into_iter().filter(|term| !term.clears()).flat_map(Term::signed_names) {
            check_name(&name)?;
            match user.wckeys.iter_mut().find(|wckey| wckey.name == name) {
                Some(wckey) => wckey.deleted = sign == Sign::Remove,
                None if sign == Sign::Remove => {}
                None => {
                    let last = user.wckeys.iter().map(|wckey| wckey.id).fold(self.accounts.last_wckey_id(), u32::max);
                    user.wckeys.push(Wckey { id: last + 1, name, deleted: false });
                }
            }
        }
        user.default_wckey = settings.lowered(Key::DefaultWckey).unwrap_or(user.default_wckey);
        if user.wckey(&user.default_wckey).is_none() {
            let first = user.wckeys.iter().find(|wckey| !wckey.deleted);
            user.default_wckey = first.map(|wckey| wckey.name.clone()).unwrap_or_default();
        }
        Ok(user)
    }

    fn user_named(&self, name: &str) -> Outcome<User> {
        let advice = || format!("add them first, with `sacctmgr add user {name} account=NAME`");
        let unknown = || refusal(format_args!("You specified a non-existent user '{name}'."), advice());
        self.accounts.user(name).cloned().ok_or_else(unknown)
    }

    pub(super) fn add_wckeys(&mut self, settings: &Terms) -> Outcome {
        settings.allow(&[Key::Name, Key::Wckeys, Key::User, Key::Cluster], |_| false)?;
        let names = settings.new_names(Key::Wckeys, "wckey")?;
        let users = settings.names(Key::User).iter().map(|name| self.user_named(name)).collect::<Outcome<_>>()?;
        self.change_wckeys(users, Term { sign: Sign::Add, ..Term::new(Key::Wckeys, &names.join(",")) })?;
        self.say_if_idle("Nothing added.");
        Ok(())
    }

    pub(super) fn remove_wckeys(&mut self, conditions: &Terms) -> Outcome {
        let names = conditions.names_of(&[Key::Name, Key::Wckeys]).join(",");
        let conditions =
            self.conditions(conditions, Key::Wckeys, |key| [Key::Wckeys, Key::User, Key::Cluster].contains(&key))?;
        let users = self.accounts.all_users().filter(|user| conditions.admit_user(user)).cloned().collect();
        self.change_wckeys(users, Term { sign: Sign::Remove, ..Term::new(Key::Wckeys, &names) })?;
        self.say_if_idle("Nothing deleted");
        Ok(())
    }

    fn change_wckeys(&mut self, users: Vec<User>, term: Term) -> Outcome {
        self.require_operator("change wckeys")?;
        let (action, heading) =
            if term.sign == Sign::Add { ("Add WCKeys", "WCKeys =") } else { ("Remove WCKeys", "Deleting wckeys...") };
        let (names, settings, mut lines) = (term.value.clone(), Terms(vec![term]), Vec::new());
        for old in users {
            let new = self.with_wckeys(old.clone(), &settings)?;
            if new != old {
                lines.push(format!("C = {:<10} W = {names:<20} U = {}", self.cluster, new.name));
                self.store_user(action, new, &settings)?;
            }
        }
        self.list(heading, lines);
        Ok(())
    }

    pub(super) fn add_coordinators(&mut self, settings: &Terms) -> Outcome {
        self.require_some_power()?;
        settings.allow(&[Key::Name, Key::User, Key::Account], |_| false)?;
        let (names, accounts) = (settings.new_names(Key::User, "coordinator")?, settings.names(Key::Account));
        if accounts.is_empty() {
            return Err(refusal("You need to specify an account list here.", "add `account=NAME`"));
        }
        for account in &accounts {
            self.require_power_over(account)?;
            if self.accounts.account(account).is_none() {
                return Err(refusal(format_args!("You specified a non-existent account '{account}'."), ""));
            }
            for name in &names {
                let mut user = self.user_named(name)?;
                if let Err(position) = user.coordinates.binary_search(account) {
                    user.coordinates.insert(position, account.clone());
                }
                self.log("Add Account Coord", name.clone(), (account, name), &[&Term::new(Key::Account, account)]);
                self.put(Kind::User(user))?;
            }
        }
        self.list("Adding Coordinator User(s)", names);
        self.list("To Account(s) and all sub-accounts", accounts);
        Ok(())
    }

    pub(super) fn remove_coordinators(&mut self, conditions: &Terms) -> Outcome {
        self.require_some_power()?;
        let conditions = self.conditions(conditions, Key::User, |key| matches!(key, Key::User | Key::Account))?;
        let is_named = |user: &&User| !user.coordinates.is_empty() && conditions.admit_user(user);
        let mut lines = Vec::new();
        for mut user in self.accounts.all_users().filter(is_named).cloned().collect::<Vec<_>>() {
            let gone: Vec<_> = user.coordinates.extract_if(.., |name| conditions.allow(Key::Account, name)).collect();
            for account in &gone {
                self.require_power_over(account)?;
                let setting = Term::new(Key::Account, account);
                self.log("Remove Account Coords", user.name.clone(), (account, &user.name), &[&setting]);
                lines.push(format!("U = {:<9} A = {account}", user.name));
            }
            if !gone.is_empty() {
                self.put(Kind::User(user))?;
            }
        }
        self.list("Removed Coordinators (sub accounts not listed)...", lines);
        self.say_if_idle("Nothing removed");
        Ok(())
    }
}
