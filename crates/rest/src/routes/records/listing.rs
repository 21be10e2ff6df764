//! Listings of accounts, users, associations, QOS and wckeys.

use drover_cli::sacctmgr::documents::{self, Entity, With};
use serde_json::Value;

use crate::answer::Answer;
use crate::call::Call;
use crate::problem::Result;
use crate::routes::{Parameter, Route, UPDATE_TIME, found, switch, text};

const DELETED: Parameter = switch("with_deleted", "Also those that were deleted");
const ASSOCIATIONS: Parameter = switch("with_assocs", "With their associations");
const COORDINATORS: Parameter = switch("with_coords", "With coordinators");
const WCKEYS: Parameter = switch("with_wckeys", "Keys are always listed");

// A parameter that picks records has for its meaning a pointer to the member that must be one of its items.
const OF_ACCOUNTS: &[Parameter] = &[
    text("description", "/description"),
    switch("DELETED", DELETED.meaning),
    switch("WithAssociations", ASSOCIATIONS.meaning),
    switch("WithCoordinators", COORDINATORS.meaning),
];
const OF_USERS: &[Parameter] = &[
    text("admin_level", "/administrator_level"),
    text("default_account", "/default/account"),
    text("default_wckey", "/default/wckey"),
    DELETED,
    ASSOCIATIONS,
    COORDINATORS,
    WCKEYS,
];
pub const OF_ASSOCIATIONS: &[Parameter] = &[
    text("account", "/account"),
    text("cluster", "/cluster"),
    text("default_qos", "/default/qos"),
    text("id", "/id"),
    text("parent_account", "/parent_account"),
    text("partition", "/partition"),
    text("qos", "/qos"),
    text("user", "/user"),
    DELETED,
];
const OF_QOS: &[Parameter] = &[
    text("description", "/description"),
    text("id", "/id"),
    text("name", "/name"),
    text("preempt_mode", "/preempt/mode"),
    DELETED,
];
const OF_WCKEYS: &[Parameter] = &[text("id", "/id"), text("name", "/name"), text("user", "/user"), DELETED];
const OF_ONE: &[Parameter] = &[DELETED, ASSOCIATIONS, COORDINATORS];
const OF_USER: &[Parameter] = &[DELETED, ASSOCIATIONS, COORDINATORS, WCKEYS];

pub static ROUTES: &[Route] = &[
    Route::get("slurmdb/accounts/", "get_accounts", "Accounts", OF_ACCOUNTS, "accounts", accounts),
    Route::get("slurmdb/account/{account_name}", "get_account", "An account", OF_ONE, "accounts", accounts),
    Route::get("slurmdb/users/", "get_users", "Users", OF_USERS, "users", users),
    Route::get("slurmdb/user/{name}", "get_user", "A user", OF_USER, "users", users),
    Route::get("slurmdb/associations/", "get_associations", "Associations", OF_ASSOCIATIONS, "associations", members),
    Route::get("slurmdb/association/", "get_association", "The same", OF_ASSOCIATIONS, "associations", members),
    Route::get("slurmdb/qos/", "get_qos", "Qualities of service", OF_QOS, "qos", qos),
    Route::get("slurmdb/qos/{qos}", "get_single_qos", "A quality of service", &[DELETED], "qos", qos),
    Route::get("slurmdb/wckeys/", "get_wckeys", "Users' wckeys", OF_WCKEYS, "wckeys", wckeys),
    Route::get("slurmdb/wckey/{id}", "get_wckey", "A wckey", &[], "wckeys", wckeys),
    Route::get("slurmdb/clusters/", "get_clusters", "The one cluster", &[UPDATE_TIME], "clusters", clusters),
    Route::get("slurmdb/cluster/{cluster_name}", "get_cluster", "The same, by name", &[], "clusters", clusters),
    Route::get("slurmdb/tres/", "get_tres", "The resources that are tracked", &[], "tres", tres),
];

fn accounts(call: &mut Call) -> Result<Answer> {
    records(call, Entity::Accounts, "account", "accounts", OF_ACCOUNTS)
}

fn users(call: &mut Call) -> Result<Answer> {
    records(call, Entity::Users, "user", "users", OF_USERS)
}

fn members(call: &mut Call) -> Result<Answer> {
    records(call, Entity::Associations, "association", "associations", OF_ASSOCIATIONS)
}

fn qos(call: &mut Call) -> Result<Answer> {
    records(call, Entity::Qos, "QOS", "qos", OF_QOS)
}

fn wckeys(call: &mut Call) -> Result<Answer> {
    found(call, "wckey", "wckeys", matching(call, Entity::Wckeys, OF_WCKEYS, "/id")?.into_iter())
}

fn clusters(call: &mut Call) -> Result<Answer> {
    records(call, Entity::Clusters, "cluster", "clusters", &[])
}

fn tres(call: &mut Call) -> Result<Answer> {
    records(call, Entity::Tres, "resource", "TRES", &[])
}

fn records(call: &Call, entity: Entity, kind: &str, key: &str, parameters: &[Parameter]) -> Result<Answer> {
    found(call, kind, key, matching(call, entity, parameters, "/name")?.into_iter())
}

/// The records that the parameters pick. `subject` points to the member that the end of the path names.
pub fn matching(call: &Call, entity: Entity, parameters: &[Parameter], subject: &'static str) -> Result<Vec<Value>> {
    let with = With {
        associations: call.has(ASSOCIATIONS.name) || call.has("WithAssociations"),
        coordinators: call.has(COORDINATORS.name) || call.has("WithCoordinators"),
        deleted: call.has(DELETED.name) || call.has("DELETED"),
    };
    let picking = parameters.iter().filter(|it| !it.is_switch && call.has(it.name));
    // The empty item of `user=ann,` would pick every association that has no user.
    let items = |name| Vec::from_iter(call.listed(name).into_iter().filter(|item| !item.is_empty()));
    let mut conditions: Vec<_> = picking.map(|it| (it.meaning, items(it.name))).collect();
    conditions.extend(call.subject.as_deref().map(|name| (subject, vec![name])));
    let fits = |record: &Value| {
        conditions.iter().all(|(pointer, wanted)| record.pointer(pointer).is_some_and(|it| is_among(it, wanted)))
    };
    Ok(documents::list(&call.client, entity, with)?.into_iter().filter(fits).collect())
}

fn is_among(value: &Value, wanted: &[&str]) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| is_among(item, wanted)),
        Value::String(text) => wanted.iter().any(|it| it.eq_ignore_ascii_case(text)),
        other => wanted.contains(&other.to_string().as_str()),
    }
}
