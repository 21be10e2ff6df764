//! The records, as the lines of a dump.

use std::collections::VecDeque;

use drover_model::accounts::Key;
use drover_model::{Accounts, AdminLevel, Limits, Member, Qos, ROOT_ASSOCIATION};

use crate::sacctmgr::records::Records;

const PREAMBLE: &str = "\
# Written by `sacctmgr dump`; `sacctmgr load FILE` reads it.
# An Account or a User line goes under the last Parent line, whose account must come earlier.
# Settings follow the name as :KEY=VALUE, in any order. Times are minutes, and memory is MiB.
";

struct Line(String);

impl Line {
    fn new(title: &str, name: &str) -> Self {
        Self(format!("{title} - '{name}'"))
    }

    fn plain(mut self, key: Key, value: &str) -> Self {
        if !value.is_empty() {
            self.0 += &format!(":{}={value}", key.name());
        }
        self
    }

    /// The format has no escapes, so a text with both kinds of quote is left with one.
    fn quoted(self, key: Key, value: &str) -> Self {
        match value {
            "" => self,
            _ if value.contains('\'') => self.plain(key, &format!("\"{}\"", value.replace('"', "'"))),
            _ => self.plain(key, &format!("'{value}'")),
        }
    }

    fn limits(self, limits: &Limits, is_qos: bool) -> Self {
        Key::all().fold(self, |line, key| match key {
            // A QOS calls these three PerUser.
            _ if is_qos && ["MaxJobs", "MaxJobsAccrue", "MaxSubmitJobs"].contains(&key.name()) => line,
            Key::Limit(limit) if is_qos || !limit.qos_only => match limit.exact_text(limits) {
                text if text.contains(':') => line.quoted(key, &text),
                text => line.plain(key, &text),
            },
            _ => line,
        })
    }

    fn association(self, member: &Member, accounts: &Accounts) -> String {
        let own = |key| member.own_text(key, accounts);
        let line = self.quoted(Key::Comment, &member.comment).quoted(Key::DefaultQos, &own(Key::DefaultQos));
        let line = line.plain(Key::Shares, &own(Key::Shares)).limits(member.own_limits(), false);
        line.plain(Key::Priority, &own(Key::Priority)).quoted(Key::Qos, &own(Key::Qos)).0 + "\n"
    }
}

pub fn text(Records { cluster, accounts, .. }: &Records) -> String {
    let mut text = PREAMBLE.to_owned();
    text.extend(accounts.all_qos().filter(|qos| !qos.deleted).map(|qos| qos_line(qos, accounts)));
    let mut parents = VecDeque::from_iter(accounts.association(ROOT_ASSOCIATION));
    text.extend(parents.iter().map(|root| Line::new("Cluster", cluster).association(root, accounts)));
    while let Some(parent) = parents.pop_front() {
        let children = accounts.sorted_children(parent.id);
        if !children.is_empty() {
            text += &(Line::new("Parent", &parent.account).0 + "\n");
        }
        for child in children {
            let line = if child.is_user() { user_line(child, accounts) } else { account_line(child, accounts) };
            text += &line.association(child, accounts);
            parents.extend((!child.is_user()).then_some(child));
        }
    }
    text
}

fn qos_line(qos: &Qos, accounts: &Accounts) -> String {
    let blank = Qos::new(qos.id, "");
    let unusual =
        |key| Some(qos.text(key, accounts)).filter(|text| *text != blank.text(key, accounts)).unwrap_or_default();
    let line = Line::new("QOS", &qos.name).quoted(Key::Description, &qos.description).limits(qos.limits(), true);
    let others = Key::all().filter(|key| key.is_for_qos() && !matches!(key, Key::Limit(_) | Key::Description));
    others.fold(line, |line, key| line.quoted(key, &unusual(key))).0 + "\n"
}

fn account_line(member: &Member, accounts: &Accounts) -> Line {
    let line = Line::new("Account", &member.account);
    let Some(account) = accounts.account(&member.account) else { return line };
    line.quoted(Key::Description, &account.description)
        .quoted(Key::Organization, &account.organization)
        .quoted(Key::Flags, if account.users_are_coordinators { "UsersAreCoords" } else { "" })
}

fn user_line(member: &Member, accounts: &Accounts) -> Line {
    let line = Line::new("User", &member.user).quoted(Key::Partition, &member.partition);
    let Some(user) = accounts.user(&member.user) else { return line };
    let level = Some(user.admin_level()).filter(|level| *level != AdminLevel::None);
    line.quoted(Key::DefaultAccount, &user.default_account)
        .quoted(Key::DefaultWckey, &user.default_wckey)
        .quoted(Key::AdminLevel, level.map_or("", AdminLevel::name))
        .quoted(Key::Coordinator, &user.coordinates.join(","))
        .quoted(Key::Wckeys, &user.wckey_names())
}
