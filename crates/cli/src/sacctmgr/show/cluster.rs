//! The cluster itself: its root association, its settings, its resources, and what is amiss in its records.

use drover_client::{Client, unexpected_reply};
use drover_model::accounts::{Key, tres_text};
use drover_model::{NodeEvent, ROOT_ASSOCIATION};
use drover_wire::command::{Empty, Period, Setting, reply, request};
use serde_json::Value;

use super::tree::Cells;
use super::{Field, Listing};
use crate::common::{Clock, Result};
use crate::json::object;
use crate::sacctmgr::clauses::{Pairs, Switch};
use crate::sacctmgr::json;
use crate::sacctmgr::records::Records;

/// The protocol version of Slurm 26.05, by which tools tell releases apart.
const RPC_VERSION: u32 = 45 << 8;
const SHOWN_SETTINGS: [&str; 8] =
    ["Accounting", "AuthType", "ClusterName", "MessageTimeout", "PrivateData", "SLURM_", "SlurmUser", "TrackWCKey"];

/// What the cluster's record shows besides its root association.
pub struct ClusterFacts {
    host: String,
    port: u16,
    now: NodeEvent,
}

impl ClusterFacts {
    pub fn fetch(client: &Client) -> Result<Self> {
        let settings = settings(client)?;
        let setting = |start| settings.iter().find(|it| it.key.starts_with(start)).map_or("", |it| &it.value);
        let host = setting("SlurmctldHost").trim_end_matches(')').rsplit('(').next().unwrap_or_default().to_owned();
        // With PrivateData=events these stay blank.
        let events = client.account_pages(request::Body::ListEvents(Period { from: i64::MAX, until: i64::MAX }));
        let now = events.unwrap_or_default().events.into_iter().find(|it| it.node.is_empty()).unwrap_or_default();
        Ok(Self { host, port: setting("SlurmctldPort").parse().unwrap_or_default(), now })
    }

    pub fn document(&self, records: &Records) -> Value {
        let root = records.accounts.association(ROOT_ASSOCIATION);
        object! {
            "controller": object! {"host": &*self.host, "port": self.port},
            "flags": json::words([]),
            "name": &*records.cluster,
            "nodes": &*self.now.cluster_nodes,
            "associations": object! {"root": root.map(|root| json::short_association(root, records))},
            "rpc_version": RPC_VERSION,
            "tres": json::tres_list(&self.now.tres, &records.accounts),
        }
    }
}

fn settings(client: &Client) -> Result<Vec<Setting>> {
    match client.call(request::Body::Settings(Empty {}))?.body {
        Some(reply::Body::Settings(settings)) => Ok(settings.settings),
        _ => Err(unexpected_reply().into()),
    }
}

pub fn configuration(listing: &mut Listing) -> Result {
    let (clock, console) = (Clock::local(), &mut *listing.session.console);
    let settings = settings(&Client::find()?)?;
    writeln!(console, "Configuration data as of {}", clock.format(clock.now()));
    for Setting { key, value } in
        settings.iter().filter(|it| SHOWN_SETTINGS.iter().any(|start| it.key.starts_with(start)))
    {
        writeln!(console, "{key:<22} = {value}");
    }
    Ok(())
}

pub fn clusters(listing: &mut Listing) -> Result {
    let (conditions, records) = listing.fetch(Key::Cluster, false, Key::is_for_associations)?;
    let root = records.accounts.association(ROOT_ASSOCIATION);
    let is_chosen = conditions.allow(Key::Cluster, &records.cluster)
        && root.is_none_or(|root| conditions.admit_association(root, &records.accounts));
    let facts = ClusterFacts::fetch(&Client::find()?)?;
    let ClusterFacts { host, port, now } = &facts;
    if listing.document("clusters", &records.cluster, is_chosen.then(|| facts.document(&records))) {
        return Ok(());
    }
    let limits = ",Share,GrpJobs,GrpTRES,GrpSubmit,MaxJobs,MaxTRES,MaxSubmit,MaxWall,QOS,DefaultQOS";
    let format =
        format!("Cluster,ControlHost,ControlPort,RPC{}", if listing.has(Switch::WithoutLimits) { "" } else { limits });
    let cells = Cells::new(listing, &records);
    listing.table(&format, is_chosen.then_some(()), |(), field| match field {
        Field::Key(Key::Cluster | Key::Name) => records.cluster.clone(),
        Field::ControlHost => host.clone(),
        Field::ControlPort => port.to_string(),
        Field::Rpc => RPC_VERSION.to_string(),
        Field::Tres => tres_text(&now.tres),
        Field::NodeName | Field::ClusterNodes => now.cluster_nodes.clone(),
        Field::NodeCount => now.tres.get("node").map(u64::to_string).unwrap_or_default(),
        _ => cells.of(root, field),
    })
}

pub fn tres(listing: &mut Listing) -> Result {
    let (name, kind, id) = (Field::Key(Key::Name), Field::Type, Field::Key(Key::Id));
    let wanted = Pairs::read(
        &listing.clauses.conditions,
        "condition",
        &[("Types", 1, kind), ("Names", 1, name), ("IDs", 1, id)],
    )?;
    let records = Records::fetch(Some(Vec::new()))?;
    let cell = |(number, whole): &(u32, &str), field| {
        let (first, second) = whole.split_once('/').unwrap_or((whole, ""));
        [(kind, first.to_owned()), (name, second.to_owned()), (id, number.to_string())]
            .into_iter()
            .find_map(|(known, text)| (known == field).then_some(text))
            .unwrap_or_default()
    };
    let fits = |tres: &(u32, &str)| [name, kind, id].into_iter().all(|field| wanted.allow(field, &cell(tres, field)));
    let chosen: Vec<_> = records.accounts.tres().filter(fits).collect();
    if listing.document("TRES", &records.cluster, chosen.iter().map(|(id, name)| json::tres(*id, name, 0))) {
        return Ok(());
    }
    listing.table("Type,Name%15,ID", chosen, cell)
}

pub fn problems(listing: &mut Listing) -> Result {
    let (conditions, records) = listing.fetch(Key::User, true, |key| matches!(key, Key::Account | Key::User))?;
    let accounts = &records.accounts;
    let is_empty = |id| accounts.children(id).next().is_none();
    let empty = records.listed_associations(false).filter(|it| !it.is_user() && is_empty(it.id));
    let strangers = records.listed_users(false).filter(|user| drover_sys::users::by_name(&user.name).is_none());
    let found = (empty.map(|member| (&*records.cluster, &*member.account, "", "Account has no users")))
        .chain(strangers.map(|user| ("", "", &*user.name, "User does not have a uid")))
        .filter(|(_, account, user, _)| conditions.allow(Key::Account, account) && conditions.allow(Key::User, user));
    listing.table("Cluster,Account,User,Problem", found, |(cluster, account, user, problem), field| {
        match field {
            Field::Key(Key::Cluster) => cluster,
            Field::Key(Key::Account) => account,
            Field::Key(Key::User) => user,
            Field::Problem => problem,
            _ => "",
        }
        .to_owned()
    })
}
