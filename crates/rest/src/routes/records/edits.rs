//! From the records of a request to the edits that make them so.

use std::collections::HashMap;

use drover_cli::json::object;
use drover_cli::sacctmgr::documents::{self, Entity as Listed, With};
use drover_client::unexpected_reply;
use drover_model::Code;
use drover_wire::command::{AccountEdit, AccountsEdited, EditAccounts, Entity, Verb, reply, request};
use serde_json::Value;

use super::members::{self, Table};
use crate::call::Call;
use crate::problem::{Problem, Result};

#[derive(Default)]
pub struct Edits {
    edits: Vec<AccountEdit>,
    /// The records that exist or are being added, by their kind and the conditions that name them.
    known: HashMap<(&'static str, Vec<String>), Value>,
}

/// A name that picks one record. As a condition, an empty one or a list would pick others.
pub fn name_in(record: &Value, key: &str) -> Result<String> {
    let is_plain = |name: &&str| !name.is_empty() && name.trim() == *name && !name.contains([',', '\'', '"']);
    let name = record[key].as_str().filter(is_plain).map(str::to_lowercase);
    name.ok_or_else(|| Problem::bad(key, "it must be one name, with no comma or quote"))
}

/// What `sacctmgr` calls an association: an account, or a user in one.
pub fn place_of(member: &Value) -> Result<(Entity, Vec<String>)> {
    let optional =
        |key| if member[key].is_null() || member[key] == "" { Ok(String::new()) } else { name_in(member, key) };
    let (account, user, partition) = (name_in(member, "account")?, optional("user")?, optional("partition")?);
    Ok(match user.as_str() {
        "" if !partition.is_empty() => return Err(Problem::bad("partition", "only a user's association has one")),
        "" => (Entity::Account, vec![format!("Name={account}")]),
        _ => {
            (Entity::User, vec![format!("Name={user}"), format!("Account={account}"), format!("Partition={partition}")])
        }
    })
}

fn named(record: &Value) -> Result<Vec<String>> {
    Ok(vec![format!("Name={}", name_in(record, "name")?)])
}

fn items<'a>(record: &'a Value, key: &str) -> impl Iterator<Item = &'a Value> {
    record[key].as_array().into_iter().flatten()
}

/// A copy of `part` that names its owner.
fn owned(part: &Value, key: &str, owner: &Value) -> Result<Value> {
    let mut part = part.as_object().cloned().ok_or_else(|| Problem::bad("body", "a record must be an object"))?;
    part.insert(key.to_owned(), owner["name"].clone());
    Ok(part.into())
}

impl Edits {
    pub fn after_listing(call: &Call) -> Result<Self> {
        let (mut known, with) = (HashMap::new(), With { associations: false, coordinators: false, deleted: false });
        for (kind, entity) in [("account", Listed::Accounts), ("user", Listed::Users), ("qos", Listed::Qos)] {
            let listed = documents::list(&call.client, entity, with)?.into_iter();
            known.extend(listed.filter_map(|record| Some(((kind, named(&record).ok()?), record))));
        }
        let listed = documents::list(&call.client, Listed::Associations, with)?.into_iter();
        known.extend(listed.filter_map(|record| Some((("association", place_of(&record).ok()?.1), record))));
        Ok(Self { edits: Vec::new(), known })
    }

    pub fn push(&mut self, verb: Verb, entity: Entity, conditions: Vec<String>, settings: Vec<String>) {
        self.edits.push(AccountEdit { verb: verb.into(), entity: entity.into(), conditions, settings, line: 0 });
    }

    pub fn send(self, call: &Call) -> Result<AccountsEdited> {
        match call.client.call(request::Body::EditAccounts(EditAccounts { edits: self.edits, preview: false })) {
            Ok(answer) => match answer.body {
                Some(reply::Body::AccountsEdited(edited)) => Ok(edited),
                _ => Err(unexpected_reply().into()),
            },
            // sacctmgr has a phrase of its own for this, by which the status would not be found.
            Err(failure) if failure.code() == Code::AccessDenied => {
                Err(Code::AccessDenied.because(failure.detail).into())
            }
            Err(failure) => Err(failure.into()),
        }
    }

    pub fn account(&mut self, record: &Value, call: &mut Call) -> Result {
        let place = named(record)?;
        let own = items(record, "associations").find(|member| member["user"].as_str().is_none_or(str::is_empty));
        let parent = own.and_then(|own| own["parent_account"].as_str()).filter(|name| !name.is_empty());
        let parent = Vec::from_iter(parent.map(|name| format!("Parent={name}")));
        self.define(("account", Entity::Account), place.clone(), parent, members::ACCOUNT, record, call)?;
        self.known.entry(("association", place)).or_default();
        items(record, "associations").try_for_each(|member| self.association(&owned(member, "account", record)?, call))
    }

    /// The associations come first, since a user exists only with one, and their default account must be among them.
    pub fn user(&mut self, record: &Value, call: &mut Call) -> Result {
        let place = named(record)?;
        items(record, "associations").try_for_each(|member| self.association(&owned(member, "user", record)?, call))?;
        if !self.known.contains_key(&("user", place.clone())) {
            let account = record["default"]["account"].as_str().filter(|name| !name.is_empty());
            let advice = "a new user needs an account; give default.account or associations, or use users_association";
            let member = object! {"account": account.ok_or_else(|| Problem::bad("default", advice))?};
            self.association(&owned(&member, "user", record)?, call)?;
        }
        let has =
            |key: &&Value| items(&self.known[&("user", place.clone())], "wckeys").any(|it| it["name"] == key["name"]);
        for key in items(record, "wckeys").filter(|key| !has(key)).collect::<Vec<_>>() {
            self.wckey(&owned(key, "user", record)?, call)?;
        }
        self.define(("user", Entity::User), place, Vec::new(), members::USER, record, call)
    }

    pub fn association(&mut self, record: &Value, call: &mut Call) -> Result {
        if let Some(other) = record["cluster"].as_str().filter(|name| !["", &call.caller.cluster].contains(name)) {
            return Err(Problem::unsupported("cluster", format_args!("{other:.64?} keeps its own records")));
        }
        let ((entity, place), mut record) = (place_of(record)?, record.clone());
        if entity == Entity::User {
            // It is the user's account, which `account` names.
            record["parent_account"] = Value::Null;
        }
        let was_default = self.known.get(&("association", place.clone())).is_some_and(|it| it["is_default"] == true);
        self.define(("association", entity), place.clone(), Vec::new(), members::ASSOCIATION, &record, call)?;
        if entity == Entity::User {
            self.known.entry(("user", place[..1].to_vec())).or_default();
            if record["is_default"] == true && !was_default {
                self.push(Verb::Modify, entity, place[..1].to_vec(), vec![format!("Default{}", place[1])]);
            }
        }
        Ok(())
    }

    pub fn qos(&mut self, record: &Value, call: &mut Call) -> Result {
        self.define(("qos", Entity::Qos), named(record)?, Vec::new(), members::QOS, record, call)
    }

    pub fn wckey(&mut self, record: &Value, _: &mut Call) -> Result {
        let settings = [named(record)?, vec![format!("User={}", name_in(record, "user")?)]].concat();
        self.push(Verb::Add, Entity::Wckey, Vec::new(), settings);
        Ok(())
    }

    /// Adds the record at `place`, with `if_new`, or changes what differs.
    fn define(
        &mut self,
        (kind, entity): (&'static str, Entity),
        place: Vec<String>,
        if_new: Vec<String>,
        table: Table,
        record: &Value,
        call: &mut Call,
    ) -> Result {
        let old = self.known.get(&(kind, place.clone()));
        let settings = members::settings(table, record, old, &mut call.console)?;
        if old.is_none() {
            self.push(Verb::Add, entity, Vec::new(), [place.clone(), if_new, settings].concat());
            self.known.insert((kind, place), record.clone());
        } else if !settings.is_empty() {
            self.push(Verb::Modify, entity, place, settings);
        }
        Ok(())
    }
}
