//! Accounts, users, associations, QOS and wckeys.

use std::collections::{BTreeMap, BTreeSet};

use drover_model::accounts::{Conditions, Key};
use drover_model::{Account, Member, User};

use super::{Field, Listing};
use crate::common::Result;
use crate::sacctmgr::clauses::Switch;
use crate::sacctmgr::json;
use crate::sacctmgr::records::Records;

const PLACES: [Key; 5] = [Key::Account, Key::User, Key::Partition, Key::Parent, Key::Id];
const OWN_LIMITS: &str = "MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS";
const ASSOCIATION_LIMITS: &str = ",Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,MaxJobs,MaxTRES,\
    MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins";
const QOS_FORMAT: &str = "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags%40,UsageThreshold,\
    UsageFactor,GrpTRES,GrpTRESMins,GrpTRESRunMins,GrpJobs,GrpSubmit,GrpWall,MaxTRES,MaxTRESPerNode,MaxTRESMins,MaxWall,\
    MaxTRESPU,MaxJobsPU,MaxSubmitPU,MaxTRESPA,MaxTRESRunMinsPA%22,MaxTRESRunMinsPU%22,MaxJobsPA,MaxSubmitPA,MinTRES";

fn is_about_associations(key: Key) -> bool {
    PLACES.contains(&key) || key.is_for_associations()
}

/// How the cells of associations are filled.
pub struct Cells<'a> {
    records: &'a Records,
    inherits: bool,
    names_parents: bool,
    has_raw_qos: bool,
}

impl<'a> Cells<'a> {
    pub fn new(listing: &Listing, records: &'a Records) -> Self {
        let names_parents = !listing.has(Switch::WithoutParentInfo);
        let inherits = names_parents && !listing.has(Switch::WithoutParentLimits);
        Self { records, inherits, names_parents, has_raw_qos: listing.has(Switch::WithRawQos) }
    }

    pub fn of(&self, member: Option<&Member>, field: Field) -> String {
        let (Some(member), accounts) = (member, &self.records.accounts) else { return String::new() };
        match field {
            Field::Key(Key::Cluster) => self.records.cluster.clone(),
            Field::Key(Key::Account) => member.account.clone(),
            Field::Key(Key::User) => member.user.clone(),
            Field::Key(Key::Partition) => member.partition.clone(),
            Field::Key(Key::Id) => member.id.to_string(),
            Field::Key(Key::Parent) if self.names_parents => self.records.parent_name(member).to_owned(),
            Field::ParentId if self.names_parents => member.parent.to_string(),
            Field::Lineage => self.records.lineage(member),
            Field::QosRaw => member.allowed_qos.iter().map(u32::to_string).collect::<Vec<_>>().join(","),
            Field::Key(Key::Flags) if member.deleted => "Deleted".to_owned(),
            Field::Key(Key::Qos) if self.has_raw_qos && self.inherits => self.raw_qos(member),
            Field::Key(key) if self.inherits => member.text(key, accounts),
            Field::Key(key) => member.own_text(key, accounts),
            _ => String::new(),
        }
    }

    /// The nearest whole list, and what is added and removed beneath it.
    fn raw_qos(&self, member: &Member) -> String {
        let mut parts = Vec::new();
        for above in self.records.accounts.lineage(member.id) {
            parts.extend(Some(above.own_text(Key::Qos, &self.records.accounts)).filter(|part| !part.is_empty()));
            if above.qos.as_ref().is_some_and(|choice| choice.replaces) {
                break;
            }
        }
        parts.reverse();
        parts.join(",")
    }
}

fn members<'a>(listing: &Listing, conditions: &Conditions, records: &'a Records) -> Vec<&'a Member> {
    let is_here = conditions.allow(Key::Cluster, &records.cluster);
    let fits = |member: &&Member| {
        is_here
            && conditions.admit_association(member, &records.accounts)
            && (!listing.has(Switch::OnlyDefaults) || records.is_default(member))
    };
    records.listed_associations(listing.has(Switch::WithDeleted)).filter(fits).collect()
}

pub fn associations(listing: &mut Listing) -> Result {
    let (conditions, records) = listing.fetch(Key::Id, true, is_about_associations)?;
    let members = members(listing, &conditions, &records);
    if listing.document("associations", &records.cluster, members.iter().map(|it| json::association(it, &records))) {
        return Ok(());
    }
    let is_short = listing.has(Switch::WithoutLimits) || listing.has(Switch::WithoutParentLimits);
    let format = format!("Cluster,Account,User,Partition{}", if is_short { "" } else { ASSOCIATION_LIMITS });
    let in_tree: BTreeSet<_> = members.iter().filter(|_| listing.has(Switch::Tree)).map(|member| member.id).collect();
    let cells = Cells::new(listing, &records);
    listing.table(&format, members, |member, field| match field {
        Field::Key(Key::Account) => {
            let depth = records.accounts.lineage(member.parent).take_while(|above| in_tree.contains(&above.id)).count();
            " ".repeat(depth) + &member.account
        }
        _ => cells.of(Some(member), field),
    })
}

/// Pairs each account or user with its associations, if they were asked for. Conditions on them pick among owners too.
fn with_members<'a, T>(
    listing: &Listing,
    (conditions, records): (&Conditions, &'a Records),
    key: Key,
    owners: impl Iterator<Item = (&'a str, T)>,
) -> Vec<(T, Vec<&'a Member>)> {
    let mut grouped: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for member in members(listing, conditions, records) {
        grouped.entry(if key == Key::User { &member.user } else { &member.account }).or_default().push(member);
    }
    let is_narrowed = conditions.narrow_associations(key);
    let pair = |(name, owner)| {
        let members = grouped.remove(name).or((!is_narrowed).then(Vec::new))?;
        Some((owner, if listing.has(Switch::WithAssoc) { members } else { Vec::new() }))
    };
    owners.filter_map(pair).collect()
}

/// A row for each association, or one with none.
fn rows<'a, T: Copy>(owners: &'a [(T, Vec<&'a Member>)]) -> impl Iterator<Item = (T, Option<&'a Member>)> {
    owners.iter().flat_map(|(owner, members)| (0..members.len().max(1)).map(|row| (*owner, members.get(row).copied())))
}

fn names(found: Option<&BTreeMap<&str, bool>>) -> String {
    found.into_iter().flat_map(BTreeMap::keys).copied().collect::<Vec<_>>().join(",")
}

pub fn accounts(listing: &mut Listing) -> Result {
    let (with_members_too, with_coordinators) = (listing.has(Switch::WithAssoc), listing.has(Switch::WithCoord));
    let is_allowed =
        |key| is_about_associations(key) || [Key::Description, Key::Organization, Key::Flags].contains(&key);
    let (conditions, records) = listing.fetch(Key::Account, true, is_allowed)?;
    let listed = records.listed_accounts(listing.has(Switch::WithDeleted));
    let chosen = listed.filter(|account| conditions.admit_account(account, &records.accounts));
    let accounts =
        with_members(listing, (&conditions, &records), Key::Account, chosen.map(|it| (it.name.as_str(), it)));
    let coordinators = if with_coordinators { records.coordinators() } else { BTreeMap::new() };
    let item = |(account, members): &(&Account, Vec<_>)| {
        json::account(account, members, coordinators.get(&*account.name), &records)
    };
    if listing.document("accounts", &records.cluster, accounts.iter().map(item)) {
        return Ok(());
    }
    let mut format = "Account,Description,Organization".to_owned();
    if with_members_too {
        format +=
            ",Cluster,ParentName,User,Share,Priority,GrpJobs,GrpNodes,GrpCPUs,GrpMem,GrpSubmit,GrpWall,GrpCPUMins,";
        format += OWN_LIMITS;
    }
    format += if with_coordinators { ",Coordinators" } else { "" };
    let cells = Cells::new(listing, &records);
    listing.table(&format, rows(&accounts), |(account, member), field| match field {
        Field::Key(Key::Account | Key::Name) => account.name.clone(),
        Field::Key(Key::Description) => account.description.clone(),
        Field::Key(Key::Organization) => account.organization.clone(),
        Field::Key(Key::Coordinator) => names(coordinators.get(&*account.name)),
        Field::Key(Key::Flags) if account.deleted => "Deleted".to_owned(),
        Field::Key(Key::Flags) if account.users_are_coordinators => "UsersAreCoords".to_owned(),
        _ => cells.of(*member, field),
    })
}

pub fn users(listing: &mut Listing) -> Result {
    let with_coordinators = listing.has(Switch::WithCoord);
    let is_allowed =
        |key| is_about_associations(key) || [Key::AdminLevel, Key::DefaultAccount, Key::DefaultWckey].contains(&key);
    let (conditions, records) = listing.fetch(Key::User, true, is_allowed)?;
    let chosen = records.listed_users(listing.has(Switch::WithDeleted)).filter(|user| conditions.admit_user(user));
    let users = with_members(listing, (&conditions, &records), Key::User, chosen.map(|it| (it.name.as_str(), it)));
    let coordinated = |user| with_coordinators.then(|| records.coordinated_by(user));
    let item = |(user, members): &(&User, Vec<_>)| {
        json::user(user, members, with_coordinators.then(|| records.coordinated_by(user)).as_ref(), &records)
    };
    if listing.document("users", &records.cluster, users.iter().map(item)) {
        return Ok(());
    }
    let mut format =
        format!("User,DefaultAccount,{}AdminLevel", if records.tracks_wckeys { "DefaultWCKey," } else { "" });
    format += if with_coordinators { ",Coordinators" } else { "" };
    if listing.has(Switch::WithAssoc) {
        format += ",Cluster,Account,Partition,Share,Priority,";
        format += OWN_LIMITS;
    }
    let cells = Cells::new(listing, &records);
    listing.table(&format, rows(&users), |(user, member), field| match field {
        Field::Key(Key::User | Key::Name) => user.name.clone(),
        Field::Key(Key::DefaultAccount) => user.default_account.clone(),
        Field::Key(Key::DefaultWckey) => user.default_wckey.clone(),
        Field::Key(Key::AdminLevel) => user.admin_level().name().to_owned(),
        Field::Key(Key::Coordinator) => names(coordinated(user).as_ref()),
        Field::Key(Key::Wckeys) => user.wckey_names(),
        _ => cells.of(*member, field),
    })
}

pub fn qos(listing: &mut Listing) -> Result {
    let (conditions, records) =
        listing.fetch(Key::Name, false, |key| key.is_for_qos() || matches!(key, Key::Id | Key::Qos))?;
    let (accounts, with_deleted) = (&records.accounts, listing.has(Switch::WithDeleted));
    let chosen =
        || accounts.all_qos().filter(|qos| (with_deleted || !qos.deleted) && conditions.admit_qos(qos, accounts));
    if listing.document("qos", &records.cluster, chosen().map(|qos| json::qos(qos, accounts))) {
        return Ok(());
    }
    listing.table(QOS_FORMAT, chosen(), |qos, field| match field {
        Field::Key(key) => qos.text(key, accounts),
        _ => String::new(),
    })
}

pub fn wckeys(listing: &mut Listing) -> Result {
    let (conditions, records) =
        listing.fetch(Key::Wckeys, true, |key| matches!(key, Key::Wckeys | Key::User | Key::Id))?;
    let with_deleted = listing.has(Switch::WithDeleted);
    let users = records.listed_users(with_deleted).filter(|user| conditions.admit_user(user));
    let mut keys: Vec<_> = users.flat_map(|user| user.wckeys.iter().map(move |wckey| (user, wckey))).collect();
    keys.retain(|(_, wckey)| {
        (with_deleted || !wckey.deleted)
            && conditions.allow(Key::Cluster, &records.cluster)
            && conditions.allow(Key::Wckeys, &wckey.name)
            && conditions.allow(Key::Id, &wckey.id.to_string())
    });
    keys.sort_by_key(|(_, wckey)| &wckey.name);
    if listing.document("wckeys", &records.cluster, keys.iter().map(|(user, wckey)| json::wckey(user, wckey, &records)))
    {
        return Ok(());
    }
    listing.table("WCKey,Cluster,User", keys, |(user, wckey), field| match field {
        Field::Key(Key::Wckeys | Key::Name) => wckey.name.clone(),
        Field::Key(Key::Id) => wckey.id.to_string(),
        Field::Key(Key::Cluster) => records.cluster.clone(),
        Field::Key(Key::User) => user.name.clone(),
        _ => String::new(),
    })
}
