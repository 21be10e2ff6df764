//! What `sacctmgr --json show` lists, as values.

use std::collections::BTreeMap;

use drover_client::Client;
use drover_model::Member;
use serde_json::Value;

use super::json;
use super::records::Records;
use super::show::cluster::ClusterFacts;
use crate::common::Result;

#[derive(Clone, Copy)]
pub enum Entity {
    Accounts,
    Associations,
    Clusters,
    Qos,
    Tres,
    Users,
    Wckeys,
}

/// What a listing has besides.
#[derive(Clone, Copy)]
pub struct With {
    pub associations: bool,
    pub coordinators: bool,
    pub deleted: bool,
}

pub fn list(client: &Client, entity: Entity, with: With) -> Result<Vec<Value>> {
    let records = &Records::fetch_from(client, None)?;
    let mut members: BTreeMap<&str, Vec<&Member>> = BTreeMap::new();
    for member in records.listed_associations(with.deleted).filter(|_| with.associations) {
        let owner = if matches!(entity, Entity::Users) { &member.user } else { &member.account };
        members.entry(owner).or_default().push(member);
    }
    let members_of = |name: &str| members.get(name).cloned().unwrap_or_default();
    Ok(match entity {
        Entity::Accounts => {
            let coordinators = if with.coordinators { records.coordinators() } else { BTreeMap::new() };
            let accounts = records.listed_accounts(with.deleted);
            accounts.map(|it| json::account(it, &members_of(&it.name), coordinators.get(&*it.name), records)).collect()
        }
        Entity::Users => {
            let users = records.listed_users(with.deleted);
            let users = users.map(|user| (user, with.coordinators.then(|| records.coordinated_by(user))));
            users.map(|(user, led)| json::user(user, &members_of(&user.name), led.as_ref(), records)).collect()
        }
        Entity::Associations => {
            records.listed_associations(with.deleted).map(|member| json::association(member, records)).collect()
        }
        Entity::Clusters => vec![ClusterFacts::fetch(client)?.document(records)],
        Entity::Qos => {
            let listed = records.accounts.all_qos().filter(|qos| with.deleted || !qos.deleted);
            listed.map(|qos| json::qos(qos, &records.accounts)).collect()
        }
        Entity::Wckeys => {
            let keys =
                records.listed_users(with.deleted).flat_map(|user| user.wckeys.iter().map(move |key| (user, key)));
            keys.filter(|(_, key)| with.deleted || !key.deleted)
                .map(|(user, key)| json::wckey(user, key, records))
                .collect()
        }
        Entity::Tres => records.accounts.tres().map(|(id, name)| json::tres(id, name, 0)).collect(),
    })
}
