//! What accounts, users and wckeys used.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use drover_model::ROOT;
use drover_wire::command::UsageGroup;

use super::Material;
use super::conditions::Key;
use super::sheet::{Row, Sheet, amount, row};

type Groups<'a> = Vec<&'a UsageGroup>;

pub(super) fn by<'a, K: Ord>(
    groups: impl IntoIterator<Item = &'a UsageGroup>,
    key: impl Fn(&'a UsageGroup) -> K,
) -> BTreeMap<K, Groups<'a>> {
    let mut sorted: BTreeMap<K, Groups> = BTreeMap::new();
    groups.into_iter().for_each(|group| sorted.entry(key(group)).or_default().push(group));
    sorted
}

pub(super) fn used(groups: &[&UsageGroup], tres: &str) -> u64 {
    groups.iter().map(|group| amount(&group.used, tres)).sum()
}

impl Material<'_> {
    pub(super) fn is_within(&self, account: &str, ancestor: &str) -> bool {
        account.eq_ignore_ascii_case(ancestor) || ancestor == ROOT || self.accounts.is_within(account, ancestor)
    }

    fn is_in_chosen_account(&self, account: &str) -> bool {
        let mut chosen = self.conditions.list(Key::Accounts).peekable();
        chosen.peek().is_none() || chosen.any(|top| self.is_within(account, &top.to_lowercase()))
    }

    /// Those of the users and accounts that were asked for.
    pub(super) fn chosen_groups(&self) -> impl Iterator<Item = &UsageGroup> {
        self.page
            .groups
            .iter()
            .filter(|it| self.conditions.allows(Key::Users, &it.user) && self.is_in_chosen_account(&it.account))
    }

    /// A row for each resource, unless the groups used none of them.
    fn add_rows(
        &self,
        rows: &mut Vec<Row>,
        groups: &[&UsageGroup],
        user: &str,
        (heading, label): (&'static str, &str),
    ) {
        if self.tres.iter().all(|tres| used(groups, tres) == 0) {
            return;
        }
        let proper =
            if user.is_empty() { String::new() } else { drover_sys::users::full_name(user).unwrap_or_default() };
        rows.extend(self.tres.iter().map(|tres| {
            row([
                (heading, label.to_owned()),
                ("Login", user.to_owned()),
                ("Proper Name", proper.clone()),
                ("TRES Name", tres.clone()),
                ("Used", self.time(used(groups, tres), amount(&self.cluster.capacity, tres))),
                // No energy is measured.
                ("Energy", self.time(0, 1)),
            ])
        }));
    }

    /// Each account with all that was used beneath it, down the tree, and then what `detail` makes of its own usage.
    fn down_the_tree(&self, detail: impl Fn(&mut Vec<Row>, Groups, &str)) -> Vec<Row> {
        let (mut rows, own) = (Vec::new(), by(&self.page.groups, |group| group.account.as_str()));
        let root =
            self.accounts.association_of_account(ROOT).into_iter().flat_map(|root| self.accounts.subtree(root.id));
        let mut accounts: Vec<_> =
            root.filter(|(_, it)| !it.is_user()).map(|(depth, it)| (depth, it.account.as_str())).collect();
        // Jobs may have run in accounts that are gone, or in none.
        accounts.extend(
            own.keys().filter(|name| self.accounts.association_of_account(name).is_none()).map(|name| (1, *name)),
        );
        let indent = |depth: usize, name: &str| {
            format!("{}{name}", " ".repeat(if self.conditions.has(Key::Tree) { depth } else { 0 }))
        };
        for (depth, account) in accounts.into_iter().filter(|(_, account)| self.is_in_chosen_account(account)) {
            let beneath = own
                .iter()
                .filter(|(name, _)| self.is_within(name, account))
                .flat_map(|(_, groups)| groups.iter().copied());
            if !self.conditions.has(Key::Users) {
                self.add_rows(&mut rows, &beneath.collect::<Groups>(), "", ("Account", &indent(depth, account)));
            }
            let groups =
                own.get(account).into_iter().flatten().filter(|group| self.conditions.allows(Key::Users, &group.user));
            detail(&mut rows, groups.copied().collect(), &indent(depth + 1, account));
        }
        rows
    }

    /// The heaviest first, unless `--sort=name`.
    fn ranked<'a, K: Ord>(&self, groups: BTreeMap<K, Groups<'a>>) -> Vec<(K, Groups<'a>)> {
        let mut ranked: Vec<_> = groups.into_iter().collect();
        if let Some(tres) = self.tres.first().filter(|_| !self.options.sorts_by_name) {
            ranked.sort_by_cached_key(|(_, groups)| Reverse(used(groups, tres)));
        }
        ranked
    }

    fn by_user(&self, heading: &'static str, label: fn(&UsageGroup) -> &str, most: usize) -> Vec<Row> {
        let merges = self.conditions.has(Key::Group);
        let groups = by(self.chosen_groups(), |group| (group.user.as_str(), if merges { "" } else { label(group) }));
        let mut rows = Vec::new();
        for ((user, _), groups) in self.ranked(groups).into_iter().take(most) {
            let labels: BTreeSet<_> = groups.iter().map(|group| label(group)).collect();
            self.add_rows(&mut rows, &groups, user, (heading, &Vec::from_iter(labels).join(", ")));
        }
        rows
    }
}

pub fn accounts_by_user(material: &Material) -> Sheet {
    let rows = material.down_the_tree(|rows, groups, account| {
        for (user, groups) in by(groups, |group| group.user.as_str()) {
            material.add_rows(rows, &groups, user, ("Account", account));
        }
    });
    let formats = match material.conditions.has(Key::Tree) {
        true => ["Cluster,Account%-20,Login,Proper,Used,Energy", "Cluster,Account%-20,Login,Proper,TresName,Used"],
        false => ["Cluster,Account,Login,Proper,Used,Energy", "Cluster,Account,Login,Proper,TresName,Used"],
    };
    material.sheet("Cluster/Account/User Utilization", true, formats, rows)
}

pub fn accounts_by_qos(material: &Material) -> Sheet {
    let rows = material.down_the_tree(|rows, groups, account| {
        for (qos, groups) in by(groups, |group| group.qos.as_str()) {
            let first = rows.len();
            material.add_rows(rows, &groups, "", ("Account", account));
            rows[first..].iter_mut().for_each(|row| row.push(("QOS".into(), qos.to_owned())));
        }
    });
    material.sheet(
        "Cluster/Account/QOS Utilization",
        true,
        ["Cluster,Account,QOS,Used,Energy", "Cluster,Account,QOS,TresName,Used"],
        rows,
    )
}

const BY_USER: [&str; 2] = ["Cluster,Login,Proper,Account,Used,Energy", "Cluster,Login,Proper,Account,TresName,Used"];

pub fn users_by_account(material: &Material) -> Sheet {
    material.sheet(
        "Cluster/User/Account Utilization",
        true,
        BY_USER,
        material.by_user("Account", |it| &it.account, usize::MAX),
    )
}

pub fn top_users(material: &Material) -> Sheet {
    let count = material.conditions.top_count;
    material.sheet(&format!("Top {count} Users"), true, BY_USER, material.by_user("Account", |it| &it.account, count))
}

fn wckey(group: &UsageGroup) -> &str {
    group.wckey.trim_start_matches('*')
}

pub fn users_by_wckey(material: &Material) -> Sheet {
    let formats = ["Cluster,Login,Proper,WCKey,Used", "Cluster,Login,Proper,WCKey,TresName,Used"];
    material.sheet("Cluster/User/WCKey Utilization", true, formats, material.by_user("WCKey", wckey, usize::MAX))
}

pub fn wckeys_by_user(material: &Material) -> Sheet {
    let mut rows = Vec::new();
    for (key, groups) in by(material.chosen_groups(), wckey).into_iter().filter(|(key, _)| !key.is_empty()) {
        material.add_rows(&mut rows, &groups, "", ("WCKey", key));
        for (user, groups) in by(groups, |group| group.user.as_str()) {
            material.add_rows(&mut rows, &groups, user, ("WCKey", key));
        }
    }
    material.sheet(
        "Cluster/WCKey/User Utilization",
        true,
        ["Cluster,WCKey,Login,Proper,Used", "Cluster,WCKey,Login,Proper,TresName,Used"],
        rows,
    )
}
