//! QOS, accounts, users and their limits. Where both sides have a record, it becomes as Slurm has it.

use std::collections::BTreeSet;

use anyhow::{Result, anyhow};
use drover_client::unexpected_reply;
use drover_model::account_record::Kind;
use drover_model::accounts::Term;
use drover_model::{Accounts, Qos};
use drover_wire::command::{AccountEdit, EditAccounts, Entity, Verb, reply, request};

use super::Move;
use super::report::Tally;
use super::slurm::Row;

/// But for the first two, each is both a column of Slurm's and a setting.
const QOS_FIELDS: &str = "ID Name Priority GraceTime Preempt PreemptExemptTime PreemptMode Flags UsageThreshold \
    UsageFactor LimitFactor GrpTRES GrpTRESMins GrpTRESRunMins GrpJobs GrpJobsAccrue GrpSubmitJobs GrpWall MaxTRES \
    MaxTRESPerNode MaxTRESMins MaxWall MinPrioThreshold MaxTRESPU MaxJobsPU MaxJobsAccruePU MaxSubmitPU \
    MaxTRESRunMinsPU MaxTRESPA MaxJobsPA MaxJobsAccruePA MaxSubmitPA MaxTRESRunMinsPA MinTRES";

impl Move<'_> {
    pub(super) fn bring_accounts(&mut self, cluster: &str, preview: bool) -> Result<()> {
        let before = Accounts::new(self.client.account_records()?);
        let mut edits = self.qos_edits(&before)?;
        let dump = self.slurm.dump(cluster)? + &self.thresholds(cluster)?;
        let own_name = self.client.nodes()?.site.cluster;
        let (_, tree) = drover_cli::sacctmgr::dump_edits(&dump, Some(&own_name), false)
            .map_err(|error| anyhow!("Slurm's `sacctmgr dump`:{} ({})", error.phrase, error.explanation))?;
        edits.extend(tree.into_iter().filter(|edit| edit.entity() != Entity::Qos));
        let tallies = tallies(&edits, &before);

        let reply = self.client.call(request::Body::EditAccounts(EditAccounts { edits, preview }));
        let reply =
            reply.map_err(|failure| anyhow!("no account was brought from Slurm's `sacctmgr dump`: {failure}"))?;
        let Some(reply::Body::AccountsEdited(_)) = reply.body else { return Err(unexpected_reply().into()) };
        tallies.into_iter().for_each(|(key, tally)| self.report.count(key, tally));
        Ok(())
    }

    /// Lines for the one limit that a dump of 22.05 lacks.
    fn thresholds(&self, cluster: &str) -> Result<String> {
        let fields = ["Account", "ParentName", "User", "Partition", "MinPrioThresh"];
        let rows = self.slurm.sacctmgr(&["assoc", &format!("cluster={cluster}"), "WOPLimits"], &fields)?;
        let line = |row: &Row| {
            let [account, parent, user, partition, _] = fields.map(|field| row.raw(field));
            let subject = match (user, partition) {
                ("", _) if parent.is_empty() => return None,
                ("", _) => format!("Parent - '{parent}'\nAccount - '{account}'"),
                (_, "") => format!("Parent - '{account}'\nUser - '{user}'"),
                _ => format!("Parent - '{account}'\nUser - '{user}':Partition='{partition}'"),
            };
            Some(format!("\n{subject}:MinPrioThresh={}", row.number::<u32>("MinPrioThresh")?))
        };
        Ok(rows.iter().filter_map(line).collect())
    }

    /// Dumps before 24.05 have no QOS.
    fn qos_edits(&mut self, before: &Accounts) -> Result<Vec<AccountEdit>> {
        let fields: Vec<_> = QOS_FIELDS.split(' ').collect();
        let mut rows = self.slurm.sacctmgr(&["qos"], &fields)?;
        rows.sort_by_key(|row| row.number::<u32>("ID"));
        let define = |settings| AccountEdit {
            verb: Verb::Define.into(),
            entity: Entity::Qos.into(),
            settings,
            ..AccountEdit::default()
        };
        // One may preempt another that comes after it.
        let mut edits: Vec<_> = rows.iter().map(|row| define(vec![format!("Name={}", row.raw("Name"))])).collect();
        let mut named = before.clone();
        for (id, row) in (1 << 30..).zip(&rows).filter(|(_, row)| before.qos_named(row.raw("Name")).is_none()) {
            named.put(Kind::Qos(Qos::new(id, row.raw("Name"))));
        }
        for row in rows {
            let name = format!("Name={}", row.raw("Name"));
            let description = self.slurm.text("sacctmgr", &["-nP", "show", "qos", &name, "format=Description"])?;
            let mut settings = vec![name, format!("Description='{}'", description.trim_end_matches('\n'))];
            for field in fields[2..].iter().filter(|field| !row.raw(field).is_empty()) {
                let is_honoured = |item: &&str| {
                    let term = Term::parse(&format!("{field}={item}"));
                    let is_honoured = term.is_some_and(|term| Qos::default().set(&term, &named).is_ok());
                    if !is_honoured {
                        self.report.differs(format_args!("{field}={item} is left out of the QOS"), row.raw("Name"));
                    }
                    is_honoured
                };
                let items: Vec<_> = row.raw(field).split(',').filter(is_honoured).collect();
                settings.extend((!items.is_empty()).then(|| format!("{field}={}", items.join(","))));
            }
            edits.push(define(settings));
        }
        Ok(edits)
    }
}

fn tallies(edits: &[AccountEdit], before: &Accounts) -> [(&'static str, Tally); 3] {
    let tally = |entity, is_known: &dyn Fn(&str) -> bool| {
        let of_kind = edits.iter().filter(|edit| edit.entity() == entity);
        let names: BTreeSet<_> = of_kind.filter_map(|edit| edit.settings.first()?.strip_prefix("Name=")).collect();
        let known = names.iter().filter(|name| is_known(name)).count() as u64;
        Tally { new: names.len() as u64 - known, known }
    };
    [
        ("qos", tally(Entity::Qos, &|name| before.qos_named(name).is_some())),
        ("accounts", tally(Entity::Account, &|name| before.account(name).is_some())),
        ("users", tally(Entity::User, &|name| before.user(name).is_some())),
    ]
}
