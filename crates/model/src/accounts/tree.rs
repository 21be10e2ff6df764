//! All the records, with their indexes. A copy costs nothing, and a change costs what it touches.

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::Arc;

use imbl::{OrdMap, OrdSet};

use super::{AssociationId, NORMAL_QOS, QosId, ROOT, ROOT_ASSOCIATION};
use crate::account_record::Kind;
use crate::{Account, AccountRecord, AdminLevel, Association, Limits, Qos, QosChoice, TresId, User};

/// Slurm numbers these from 1, and what a site adds from 1001.
const STANDARD_TRES: [&str; 8] = ["cpu", "mem", "energy", "node", "billing", "fs/disk", "vmem", "pages"];
const FIRST_ADDED_TRES: u32 = 1001;

/// An association with what it inherits.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub record: Arc<Association>,
    /// Its own Grp limits, and the others from the nearest association that sets them.
    pub effective: Limits,
    pub effective_priority: Option<u32>,
    /// Sorted.
    pub allowed_qos: Vec<QosId>,
    pub effective_default_qos: Option<QosId>,
}

impl Deref for Member {
    type Target = Association;

    fn deref(&self) -> &Association {
        &self.record
    }
}

/// Look-ups pass over deleted records, unless they say otherwise.
#[derive(Clone, Debug, Default)]
pub struct Accounts {
    accounts: OrdMap<String, Arc<Account>>,
    users: OrdMap<String, Arc<User>>,
    members: OrdMap<AssociationId, Arc<Member>>,
    qos: OrdMap<QosId, Arc<Qos>>,
    tres: OrdMap<u32, String>,
    /// Parent and child.
    edges: OrdSet<(AssociationId, AssociationId)>,
    by_account: OrdMap<String, AssociationId>,
    by_user: OrdMap<String, Vec<AssociationId>>,
    qos_by_name: OrdMap<String, QosId>,
    last_wckey_id: u32,
}

impl Accounts {
    /// What a new cluster has, with `records` put over it in any order.
    pub fn new(records: impl IntoIterator<Item = AccountRecord>) -> Self {
        let mut accounts = Self::default();
        for kind in first_records().chain(records.into_iter().filter_map(|record| record.kind)) {
            accounts.insert(kind);
        }
        accounts.pass_down(ROOT_ASSOCIATION);
        accounts
    }

    /// Adds or replaces a record. An association must not come to lie beneath itself.
    pub fn put(&mut self, kind: Kind) {
        let association = if let Kind::Association(association) = &kind { Some(association.id) } else { None };
        self.insert(kind);
        association.into_iter().for_each(|id| self.pass_down(id));
    }

    fn insert(&mut self, kind: Kind) {
        match kind {
            Kind::Account(account) => drop(self.accounts.insert(account.name.clone(), Arc::new(account))),
            Kind::User(user) => {
                self.last_wckey_id = user.wckeys.iter().map(|wckey| wckey.id).fold(self.last_wckey_id, u32::max);
                self.users.insert(user.name.clone(), Arc::new(user));
            }
            Kind::Tres(tres) => drop(self.tres.insert(tres.id, tres.name)),
            Kind::Qos(qos) => {
                if let Some(old) = self.qos.get(&qos.id) {
                    self.qos_by_name.remove(&old.name);
                }
                self.qos_by_name.insert(qos.name.clone(), qos.id);
                self.qos.insert(qos.id, Arc::new(qos));
            }
            Kind::Association(association) => self.insert_association(association),
        }
    }

    fn insert_association(&mut self, association: Association) {
        let id = association.id;
        if let Some(old) = self.members.get(&id) {
            self.edges.remove(&(old.parent, id));
            self.by_user.get_mut(&old.user).into_iter().for_each(|ids| ids.retain(|other| *other != id));
        }
        if association.is_user() {
            self.by_user.entry(association.user.clone()).or_default().push(id);
        } else {
            self.by_account.insert(association.account.clone(), id);
        }
        if !association.deleted {
            self.edges.insert((association.parent, id));
        }
        self.members.insert(id, Arc::new(Member::beneath(None, Arc::new(association))));
    }

    fn pass_down(&mut self, top: AssociationId) {
        let mut due = vec![top];
        while let Some(id) = due.pop() {
            let Some(record) = self.members.get(&id).map(|member| member.record.clone()) else { continue };
            let member = Member::beneath(self.association(record.parent), record);
            self.members.insert(id, Arc::new(member));
            due.extend(self.children(id).map(|child| child.id));
        }
    }

    /// Deleted ones too, as with the next three.
    pub fn all_accounts(&self) -> impl Iterator<Item = &Account> {
        self.accounts.values().map(Deref::deref)
    }

    pub fn all_users(&self) -> impl Iterator<Item = &User> {
        self.users.values().map(Deref::deref)
    }

    pub fn all_associations(&self) -> impl DoubleEndedIterator<Item = &Member> {
        self.members.values().map(Deref::deref)
    }

    pub fn all_qos(&self) -> impl DoubleEndedIterator<Item = &Qos> {
        self.qos.values().map(Deref::deref)
    }

    pub fn account(&self, name: &str) -> Option<&Account> {
        self.accounts.get(&*lower(name)).map(Deref::deref).filter(|account| !account.deleted)
    }

    pub fn user(&self, name: &str) -> Option<&User> {
        self.users.get(&*lower(name)).map(Deref::deref).filter(|user| !user.deleted)
    }

    pub fn association(&self, id: AssociationId) -> Option<&Member> {
        self.past_association(id).filter(|member| !member.deleted)
    }

    /// Deleted or not.
    pub fn past_association(&self, id: AssociationId) -> Option<&Member> {
        self.members.get(&id).map(Deref::deref)
    }

    /// The association with just these names, deleted or not.
    pub fn past_association_named(&self, account: &str, user: &str, partition: &str) -> Option<&Member> {
        if user.is_empty() {
            return self.past_association(*self.by_account.get(&*lower(account))?);
        }
        let is_named = |member: &&Member| member.account == lower(account) && member.partition == lower(partition);
        self.past_associations_of(user).find(is_named)
    }

    fn past_associations_of(&self, user: &str) -> impl Iterator<Item = &Member> + use<'_> {
        self.by_user.get(&*lower(user)).into_iter().flatten().filter_map(|id| self.past_association(*id))
    }

    pub fn associations_of(&self, user: &str) -> impl Iterator<Item = &Member> + use<'_> {
        self.past_associations_of(user).filter(|member| !member.deleted)
    }

    /// The account's own association.
    pub fn association_of_account(&self, account: &str) -> Option<&Member> {
        self.past_association_named(account, "", "").filter(|member| !member.deleted)
    }

    /// Where a job belongs: the user's association for that partition, or else the one for all partitions.
    pub fn association_for(&self, user: &str, account: &str, partition: &str) -> Option<&Member> {
        let named = |partition| self.past_association_named(account, user, partition).filter(|it| !it.deleted);
        named(partition).or_else(|| named("")).filter(|member| member.is_user())
    }

    /// By id.
    pub fn children(&self, id: AssociationId) -> impl Iterator<Item = &Member> {
        self.edges.range((id, 0)..=(id, AssociationId::MAX)).filter_map(|(_, child)| self.association(*child))
    }

    /// As Slurm lists them: users first, then by name.
    pub fn sorted_children(&self, id: AssociationId) -> Vec<&Member> {
        let mut children: Vec<_> = self.children(id).collect();
        children.sort_by_key(|&child| (!child.is_user(), &child.account, &child.user, &child.partition));
        children
    }

    /// The association, its parent, and so on up to the root.
    pub fn lineage(&self, id: AssociationId) -> impl Iterator<Item = &Member> {
        std::iter::successors(self.association(id), |member| self.association(member.parent))
    }

    /// The association and all beneath it, with their depths, each before its sorted children.
    pub fn subtree(&self, id: AssociationId) -> impl Iterator<Item = (usize, &Member)> {
        let mut due: Vec<_> = self.association(id).map(|member| (0, member)).into_iter().collect();
        std::iter::from_fn(move || {
            let (depth, member) = due.pop()?;
            due.extend(self.sorted_children(member.id).into_iter().rev().map(|child| (depth + 1, child)));
            Some((depth, member))
        })
    }

    /// Whether `account` is `ancestor`, or lies beneath it.
    pub fn is_within(&self, account: &str, ancestor: &str) -> bool {
        let is_ancestor = |name: &str| name.eq_ignore_ascii_case(ancestor);
        let own = self.association_of_account(account);
        is_ancestor(account) || own.is_some_and(|own| self.lineage(own.id).any(|above| is_ancestor(&above.account)))
    }

    pub fn qos(&self, id: QosId) -> Option<&Qos> {
        self.qos.get(&id).map(Deref::deref).filter(|qos| !qos.deleted)
    }

    pub fn qos_named(&self, name: &str) -> Option<&Qos> {
        self.qos(*self.qos_by_name.get(&*lower(name))?)
    }

    /// Every resource that is or was tracked, by id.
    pub fn tres(&self) -> impl Iterator<Item = (u32, &str)> {
        self.tres.iter().map(|(id, name)| (*id, name.as_str()))
    }

    pub fn tres_id(&self, name: &str) -> Option<u32> {
        self.tres().find(|(_, known)| known.eq_ignore_ascii_case(name)).map(|(id, _)| id)
    }

    pub fn next_tres_id(&self) -> u32 {
        self.tres.get_max().map_or(0, |(id, _)| id + 1).max(FIRST_ADDED_TRES)
    }

    pub fn last_wckey_id(&self) -> u32 {
        self.last_wckey_id
    }

    pub fn admin_level(&self, user: &str) -> AdminLevel {
        self.user(user).map_or(AdminLevel::None, User::admin_level)
    }

    /// The accounts that the user coordinates in their own right, without those beneath them.
    pub fn coordinated_by(&self, user: &str) -> impl Iterator<Item = &str> + use<'_> {
        let named = self.user(user).into_iter().flat_map(|user| &user.coordinates);
        let joined = self.associations_of(user).filter_map(|member| self.account(&member.account));
        named.chain(joined.filter(|it| it.users_are_coordinators).map(|it| &it.name)).map(String::as_str)
    }

    /// Whether the user coordinates the account, or one above it.
    pub fn coordinates(&self, user: &str, account: &str) -> bool {
        self.coordinated_by(user).any(|top| self.is_within(account, top))
    }
}

impl Member {
    fn beneath(parent: Option<&Self>, record: Arc<Association>) -> Self {
        let mut effective = record.own_limits().clone();
        parent.into_iter().for_each(|parent| effective.inherit(&parent.effective));
        let choice = record.qos.clone().unwrap_or_default();
        let inherited = parent.filter(|_| !choice.replaces).into_iter().flat_map(|parent| &parent.allowed_qos);
        let mut allowed_qos: Vec<_> =
            inherited.chain(&choice.added).filter(|id| !choice.removed.contains(id)).copied().collect();
        allowed_qos.sort_unstable();
        allowed_qos.dedup();
        Self {
            effective,
            allowed_qos,
            effective_priority: record.priority.or_else(|| parent?.effective_priority),
            effective_default_qos: record.default_qos.or_else(|| parent?.effective_default_qos),
            record,
        }
    }
}

fn lower(name: &str) -> Cow<'_, str> {
    if name.bytes().any(|byte| byte.is_ascii_uppercase()) { name.to_ascii_lowercase().into() } else { name.into() }
}

fn first_records() -> impl Iterator<Item = Kind> {
    let root = || ROOT.to_owned();
    let top = Association { id: ROOT_ASSOCIATION, account: root(), shares: Some(1), ..Association::default() };
    let qos = Some(QosChoice { replaces: true, added: vec![NORMAL_QOS], removed: Vec::new() });
    let description = "default root account".to_owned();
    let admin_level = AdminLevel::Administrator.into();
    let records = [
        Kind::Qos(Qos { description: "Normal QOS default".to_owned(), ..Qos::new(NORMAL_QOS, "normal") }),
        Kind::Account(Account { name: root(), description, organization: root(), ..Account::default() }),
        Kind::User(User { name: root(), admin_level, default_account: root(), ..User::default() }),
        Kind::Association(Association { id: top.id + 1, parent: top.id, user: root(), ..top.clone() }),
        Kind::Association(Association { qos, ..top }),
    ];
    let tres = (1..).zip(STANDARD_TRES).map(|(id, name)| Kind::Tres(TresId { id, name: name.to_owned() }));
    records.into_iter().chain(tres)
}
