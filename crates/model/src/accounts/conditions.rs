//! What follows `where`: which records a command is about.

use std::collections::BTreeSet;

use super::{Accounts, Key, Member, Term};
use crate::text::Invalid;
use crate::{Account, Association, Qos, User};

/// A record must fit every key. The values of one key are alternatives.
#[derive(Clone, Debug, Default)]
pub struct Conditions {
    wanted: Vec<(Key, BTreeSet<String>)>,
    /// `Account=` also takes in the accounts beneath.
    pub with_subaccounts: bool,
}

impl Conditions {
    /// `name` is the key for which `Name=` stands.
    pub fn new(terms: &[Term], name: Key) -> Self {
        let mut wanted: Vec<(Key, BTreeSet<String>)> = Vec::new();
        for term in terms {
            let key = if term.key == Key::Name { name } else { term.key };
            let is_whole = matches!(key, Key::Limit(_) | Key::Comment);
            let mut values: BTreeSet<_> = term.names().filter(|_| !is_whole).collect();
            if values.is_empty() || matches!(key, Key::Description | Key::Organization) {
                values.insert(if is_whole { term.value.clone() } else { term.value.to_lowercase() });
            }
            match wanted.iter_mut().find(|(known, _)| *known == key) {
                Some((_, known)) => known.extend(values),
                None => wanted.push((key, values)),
            }
        }
        Self { wanted, with_subaccounts: false }
    }

    /// Refuses a value that no record could have.
    pub fn check(&self, accounts: &Accounts) -> Result<(), Invalid> {
        for (key, values) in &self.wanted {
            for term in values.iter().map(|value| Term::new(*key, value)) {
                match key {
                    Key::AdminLevel => term.admin_level().map(drop)?,
                    Key::Limit(_) | Key::Priority => Qos::default().set(&term, accounts)?,
                    Key::Shares | Key::Qos | Key::DefaultQos => Association::default().set(&term, accounts)?,
                    _ => {}
                }
            }
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.wanted.is_empty()
    }

    pub fn values(&self, key: Key) -> Option<&BTreeSet<String>> {
        self.wanted.iter().find(|(known, _)| *known == key).map(|(_, values)| values)
    }

    /// Whether they pick among the associations of the user or account that `name` names.
    pub fn narrow_associations(&self, name: Key) -> bool {
        let places = [Key::Account, Key::User, Key::Partition, Key::Parent, Key::Cluster, Key::Id];
        self.wanted.iter().any(|(key, _)| *key != name && (places.contains(key) || key.is_for_associations()))
    }

    pub fn allow(&self, key: Key, value: &str) -> bool {
        self.values(key).is_none_or(|values| values.contains(value))
    }

    fn all(&self, fits: impl Fn(Key, &str) -> bool) -> bool {
        self.wanted.iter().all(|(key, values)| values.iter().any(|value| fits(*key, value)))
    }

    pub fn admit_account(&self, account: &Account, accounts: &Accounts) -> bool {
        self.admit_account_name(&account.name, accounts)
            && self.allow(Key::Description, &account.description)
            && self.allow(Key::Organization, &account.organization)
            && self.values(Key::Flags).is_none_or(|it| it.contains("usersarecoords") == account.users_are_coordinators)
    }

    fn admit_account_name(&self, name: &str, accounts: &Accounts) -> bool {
        let is_beneath = |tops: &BTreeSet<String>| tops.iter().any(|top| accounts.is_within(name, top));
        self.allow(Key::Account, name) || (self.with_subaccounts && self.values(Key::Account).is_some_and(is_beneath))
    }

    pub fn admit_user(&self, user: &User) -> bool {
        let has_level = |value: &String| Term::new(Key::AdminLevel, value).admin_level() == Ok(user.admin_level());
        self.allow(Key::User, &user.name)
            && self.allow(Key::DefaultAccount, &user.default_account)
            && self.allow(Key::DefaultWckey, &user.default_wckey)
            && self.values(Key::AdminLevel).is_none_or(|levels| levels.iter().any(has_level))
    }

    pub fn admit_association(&self, member: &Member, accounts: &Accounts) -> bool {
        let parent = || accounts.past_association(member.parent).map_or("", |parent| &parent.account);
        self.admit_account_name(&member.account, accounts)
            && self.allow(Key::User, &member.user)
            && self.allow(Key::Partition, &member.partition)
            && self.all(|key, value| match key {
                Key::Id => value.parse() == Ok(member.id),
                Key::Parent => parent() == value,
                Key::Qos => accounts.qos_named(value).is_some_and(|qos| member.allowed_qos.contains(&qos.id)),
                Key::DefaultQos => member.text(key, accounts) == value,
                // It has the value if giving it that value changes nothing.
                _ if key.is_for_associations() => {
                    let mut changed = Association::clone(member);
                    changed.set(&Term::new(key, value), accounts).is_ok() && changed == **member
                }
                _ => true,
            })
    }

    pub fn admit_qos(&self, qos: &Qos, accounts: &Accounts) -> bool {
        self.all(|key, value| match key {
            Key::Flags | Key::Preempt | Key::PreemptMode => {
                qos.text(key, accounts).split(',').any(|name| name.eq_ignore_ascii_case(value))
            }
            Key::Name | Key::Qos | Key::Id | Key::Description => qos.text(key, accounts).eq_ignore_ascii_case(value),
            _ => {
                let mut changed = qos.clone();
                changed.set(&Term::new(key, value), accounts).is_ok() && changed == *qos
            }
        })
    }
}
