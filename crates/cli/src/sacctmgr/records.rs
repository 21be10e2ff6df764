//! The cluster's records, as the controller lets this user see them.

use std::collections::{BTreeMap, BTreeSet};

use drover_client::Client;
use drover_model::{Account, Accounts, Member, ROOT_ASSOCIATION, User};
use drover_wire::command::{ListAccounts, request};

use crate::common::Result;

pub struct Records {
    pub cluster: String,
    pub tracks_wckeys: bool,
    pub accounts: Accounts,
    /// Keys of records.
    pub hidden: BTreeSet<String>,
}

impl Records {
    /// `users`, if given, are the only ones that are wanted.
    pub fn fetch(users: Option<Vec<String>>) -> Result<Self> {
        Self::fetch_from(&Client::find()?, users)
    }

    pub fn fetch_from(client: &Client, users: Option<Vec<String>>) -> Result<Self> {
        let list = ListAccounts { narrow: users.is_some(), users: users.unwrap_or_default() };
        let page = client.account_pages(request::Body::ListAccounts(list))?;
        Ok(Self {
            cluster: page.cluster,
            tracks_wckeys: page.tracks_wckeys,
            accounts: Accounts::new(page.records),
            hidden: page.hidden.into_iter().collect(),
        })
    }

    fn shows(&self, kind: &str, name: impl std::fmt::Display) -> bool {
        self.hidden.is_empty() || !self.hidden.contains(&format!("{kind} {name}"))
    }

    pub fn listed_accounts(&self, with_deleted: bool) -> impl Iterator<Item = &Account> {
        self.accounts.all_accounts().filter(move |it| (with_deleted || !it.deleted) && self.shows("account", &it.name))
    }

    pub fn listed_users(&self, with_deleted: bool) -> impl Iterator<Item = &User> {
        self.accounts.all_users().filter(move |it| (with_deleted || !it.deleted) && self.shows("user", &it.name))
    }

    /// In the order of the tree, and then those that are no longer in it.
    pub fn listed_associations(&self, with_deleted: bool) -> impl Iterator<Item = &Member> {
        let live = self.accounts.subtree(ROOT_ASSOCIATION).map(|(_, member)| member);
        let deleted = self.accounts.all_associations().filter(move |member| with_deleted && member.deleted);
        live.chain(deleted).filter(|member| self.shows("association", member.id))
    }

    /// Each account's coordinators, with whether they coordinate it directly and not from above.
    pub fn coordinators(&self) -> BTreeMap<&str, BTreeMap<&str, bool>> {
        let mut found: BTreeMap<_, BTreeMap<_, _>> = BTreeMap::new();
        for user in self.listed_users(false) {
            for (account, is_direct) in self.coordinated_by(user) {
                found.entry(account).or_default().insert(user.name.as_str(), is_direct);
            }
        }
        found
    }

    pub fn coordinated_by(&self, user: &User) -> BTreeMap<&str, bool> {
        let tops =
            self.accounts.coordinated_by(&user.name).filter_map(|name| self.accounts.association_of_account(name));
        let mut found = BTreeMap::new();
        for (depth, member) in tops.flat_map(|top| self.accounts.subtree(top.id)).filter(|(_, it)| !it.is_user()) {
            *found.entry(member.account.as_str()).or_default() |= depth == 0;
        }
        found
    }

    pub fn is_default(&self, member: &Member) -> bool {
        self.accounts.user(&member.user).is_some_and(|user| user.default_account == member.account)
    }

    pub fn parent_name(&self, member: &Member) -> &str {
        self.accounts.past_association(member.parent).filter(|_| !member.is_user()).map_or("", |parent| &parent.account)
    }

    /// Such as `/science/chem/0-games/`.
    pub fn lineage(&self, member: &Member) -> String {
        let step = |member: &Member| match (member.user.as_str(), member.partition.as_str()) {
            _ if member.id == ROOT_ASSOCIATION => "/".to_owned(),
            ("", _) => format!("{}/", member.account),
            (user, "") => format!("0-{user}/"),
            (user, partition) => format!("0-{user}/{partition}/"),
        };
        let steps: Vec<_> = [member].into_iter().chain(self.accounts.lineage(member.parent)).map(step).collect();
        steps.into_iter().rev().collect()
    }
}
