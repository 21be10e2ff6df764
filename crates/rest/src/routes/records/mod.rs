//! Changes to accounts, users, associations, QOS and wckeys. Each request becomes one of `sacctmgr`'s, made whole or not at all.

mod edits;
pub mod listing;
mod members;

use axum::http::Method;
use drover_cli::json::object;
use drover_cli::sacctmgr::documents::Entity as Listed;
use drover_wire::command::{Entity, Verb};
use serde_json::Value;

use self::edits::{Edits, name_in};
use self::listing::{OF_ASSOCIATIONS, matching};
use super::{Parameter, Route, missing};
use crate::answer::Answer;
use crate::call::Call;
use crate::problem::{Problem, Result};

type Handler = fn(&mut Call) -> Result<Answer>;

const fn post(path: &'static str, operation: &'static str, takes: &'static str, handler: Handler) -> Route {
    let summary = "Add what is missing and change what differs, as sacctmgr add and modify";
    Route { method: Method::POST, path, operation, summary, parameters: &[], takes, gives: "records_changed", handler }
}

const fn delete(
    path: &'static str,
    operation: &'static str,
    parameters: &'static [Parameter],
    handler: Handler,
) -> Route {
    let summary = "Remove, as sacctmgr delete";
    Route { method: Method::DELETE, path, operation, summary, parameters, takes: "", gives: "records_changed", handler }
}

pub static ROUTES: &[Route] = &[
    post("slurmdb/accounts/", "post_accounts", "account_list", |call| define(call, "accounts", Edits::account)),
    post("slurmdb/users/", "post_users", "user_list", |call| define(call, "users", Edits::user)),
    post("slurmdb/associations/", "post_associations", "association_list", |call| {
        define(call, "associations", Edits::association)
    }),
    post("slurmdb/qos/", "post_qos", "qos_list", |call| define(call, "qos", Edits::qos)),
    post("slurmdb/wckeys/", "post_wckeys", "wckey_list", |call| define(call, "wckeys", Edits::wckey)),
    post("slurmdb/accounts_association/", "post_accounts_association", "accounts_to_add", add_accounts),
    post("slurmdb/users_association/", "post_users_association", "users_to_add", add_users),
    delete("slurmdb/account/{account_name}", "delete_account", &[], remove_account),
    delete("slurmdb/user/{name}", "delete_user", &[], |call| {
        remove_named(call, Entity::User).map(|_| Answer::default())
    }),
    delete("slurmdb/qos/{qos}", "delete_single_qos", &[], |call| {
        Answer::list("removed_qos", [remove_named(call, Entity::Qos)?])
    }),
    delete("slurmdb/wckey/{id}", "delete_wckey", &[], remove_wckey),
    delete("slurmdb/association/", "delete_association", OF_ASSOCIATIONS, |call| remove_associations(call, 1)),
    delete("slurmdb/associations/", "delete_associations", OF_ASSOCIATIONS, |call| {
        remove_associations(call, usize::MAX)
    }),
];

fn define(call: &mut Call, key: &str, add: fn(&mut Edits, &Value, &mut Call) -> Result) -> Result<Answer> {
    let Some(Value::Array(records)) = call.body.remove(key) else {
        return Err(Problem::bad(key, "it must be a list of records"));
    };
    let mut edits = Edits::after_listing(call)?;
    records.iter().try_for_each(|record| add(&mut edits, record, call))?;
    edits.send(call).map(|_| Answer::default())
}

fn add_accounts(call: &mut Call) -> Result<Answer> {
    Ok(Answer::default().with("added_accounts", add(call, Entity::Account, "account", members::ACCOUNT)?))
}

fn add_users(call: &mut Call) -> Result<Answer> {
    Ok(Answer::default().with("added_users", add(call, Entity::User, "user", members::USER)?))
}

/// Returns what `sacctmgr add` would have printed.
fn add(call: &mut Call, entity: Entity, key: &str, table: members::Table) -> Result<String> {
    let [condition, own] = ["association_condition", key].map(|name| call.body.remove(name).unwrap_or_default());
    let parts =
        [(members::CONDITION, &condition), (members::FLAT_ASSOCIATION, &condition["association"]), (table, &own)];
    let settings = parts.map(|(table, record)| members::settings(table, record, None, &mut call.console));
    let mut edits = Edits::default();
    edits.push(Verb::Add, entity, Vec::new(), settings.into_iter().collect::<Result<Vec<_>>>()?.concat());
    Ok(edits.send(call)?.lines.iter().map(|line| format!("{line}\n")).collect())
}

/// Returns its name.
fn remove_named(call: &Call, entity: Entity) -> Result<Value> {
    let (name, mut edits) = (name_in(&object! {"name": call.subject()}, "name")?, Edits::default());
    edits.push(Verb::Remove, entity, vec![format!("Name={name}")], Vec::new());
    if edits.send(call)?.changed { Ok(name.into()) } else { Err(missing("such record", &name)) }
}

fn remove_account(call: &mut Call) -> Result<Answer> {
    let members = matching(call, Listed::Associations, &[], "/account")?;
    let account = remove_named(call, Entity::Account)?;
    let answer = Answer::list("removed_associations", members.iter().map(|member| description(call, member)))?;
    Ok(answer.with("removed_accounts", vec![account]))
}

fn remove_wckey(call: &mut Call) -> Result<Answer> {
    let key = matching(call, Listed::Wckeys, &[], "/id")?.pop().ok_or_else(|| missing("wckey", call.subject()))?;
    let (name, user, mut edits) = (name_in(&key, "name")?, name_in(&key, "user")?, Edits::default());
    edits.push(Verb::Remove, Entity::Wckey, vec![format!("Name={name}"), format!("User={user}")], Vec::new());
    edits.send(call)?;
    Answer::list("deleted_wckeys", [name.into()])
}

fn remove_associations(call: &mut Call, most: usize) -> Result<Answer> {
    if !["account", "user", "id", "partition"].iter().any(|name| call.has(name)) {
        return Err(Problem::bad("query", "say which to remove, with account, user, partition or id"));
    }
    let (members, mut edits) = (matching(call, Listed::Associations, OF_ASSOCIATIONS, "")?, Edits::default());
    match members.len() {
        0 => return Err(missing("association", "like that")),
        count if count > most => {
            return Err(Problem::bad("query", format_args!("{count} associations match; use associations/")));
        }
        _ => {}
    }
    for member in &members {
        let (entity, conditions) = edits::place_of(member)?;
        edits.push(Verb::Remove, entity, conditions, Vec::new());
    }
    edits.send(call)?;
    Answer::list("removed_associations", members.iter().map(|member| description(call, member)))
}

fn description(call: &Call, member: &Value) -> Value {
    let parts = [("A", "account"), ("U", "user"), ("P", "partition")].into_iter();
    let parts = parts
        .filter_map(|(label, key)| Some(format!(" {label} = {}", member[key].as_str().filter(|it| !it.is_empty())?)));
    format!("C = {}{}", call.caller.cluster, parts.collect::<String>()).into()
}
