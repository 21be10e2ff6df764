//! `add`, `modify` and `delete qos`.

use std::collections::BTreeSet;

use drover_model::account_record::Kind;
use drover_model::accounts::Key;
use drover_model::{Association, Member, Qos};

use super::{Draft, Outcome, Terms, invalid, refusal};

const LOOP: &str = "Error with request: QOS Preemption loop detected";

impl Draft<'_> {
    pub(super) fn add_qos(&mut self, settings: &Terms) -> Outcome {
        self.require_admin("add a QOS")?;
        settings.allow(&[Key::Name, Key::Qos], Key::is_for_qos)?;
        let mut names = settings.new_names(Key::Qos, "qos")?;
        names.retain(|name| self.accounts.qos_named(name).is_none());
        self.list("Adding QOS(s)", &names);
        let mut last = None;
        for name in &names {
            let qos = self.qos_with_settings(self.blank_qos(name), settings)?;
            self.store_qos("Add QOS", last.insert(qos).clone(), settings)?;
        }
        if let Some(qos) = last {
            let given = settings.having(|key| key.is_for_qos() && key != Key::Description);
            let keys = [Key::Description].into_iter().chain(given.iter().map(|term| term.key));
            let lines: Vec<_> =
                keys.map(|key| format!("{:<14} = {}", key.name(), qos.text(key, &self.accounts))).collect();
            self.list("Settings", lines);
        }
        self.say_if_idle("Nothing new added.");
        Ok(())
    }

    fn blank_qos(&self, name: &str) -> Qos {
        let past = self.accounts.all_qos().find(|qos| qos.name == name).map(|qos| qos.id);
        Qos::new(past.unwrap_or_else(|| self.accounts.all_qos().next_back().map_or(0, |last| last.id) + 1), name)
    }

    pub(super) fn define_qos(&mut self, settings: &Terms) -> Outcome {
        settings.allow(&[Key::Name], Key::is_for_qos)?;
        for name in settings.new_names(Key::Qos, "qos")? {
            let old = self.accounts.qos_named(&name).cloned();
            let new = self.qos_with_settings(old.clone().unwrap_or_else(|| self.blank_qos(&name)), settings)?;
            if old.as_ref() != Some(&new) {
                let (action, deed) = if old.is_some() { ("Modify QOS", "Changed") } else { ("Add QOS", "Added  ") };
                self.say(format_args!("{deed} QOS {name}"));
                self.store_qos(action, new, settings)?;
            }
        }
        Ok(())
    }

    fn select_qos(&self, conditions: &Terms) -> Outcome<Vec<Qos>> {
        self.require_admin("change a QOS")?;
        let conditions =
            self.conditions(conditions, Key::Name, |key| key.is_for_qos() || matches!(key, Key::Id | Key::Qos))?;
        Ok(self
            .accounts
            .all_qos()
            .filter(|qos| !qos.deleted && conditions.admit_qos(qos, &self.accounts))
            .cloned()
            .collect())
    }

    pub(super) fn modify_qos(&mut self, conditions: &Terms, settings: &Terms) -> Outcome {
        settings.allow(&[Key::RawUsage], Key::is_for_qos)?;
        let chosen = self.select_qos(conditions)?;
        self.list("Modified qos...", chosen.iter().map(|qos| &qos.name));
        for qos in chosen {
            self.reset_qos.extend(settings.last(Key::RawUsage).map(|_| qos.id));
            self.store_qos("Modify QOS", self.qos_with_settings(qos, settings)?, settings)?;
        }
        self.say_if_idle("Nothing modified");
        Ok(())
    }

    pub(super) fn remove_qos(&mut self, conditions: &Terms) -> Outcome {
        let chosen = self.select_qos(conditions)?;
        self.list("Deleting QOS(s)...", chosen.iter().map(|qos| &qos.name));
        for qos in chosen {
            self.withdraw(&qos)?;
            self.store_qos("Remove QOS", Qos { deleted: true, preempts: Vec::new(), ..qos }, &Terms(Vec::new()))?;
        }
        self.say_if_idle("Nothing deleted");
        Ok(())
    }

    /// Takes the QOS out of every list that has it.
    fn withdraw(&mut self, Qos { id, name, .. }: &Qos) -> Outcome {
        let live = || self.accounts.all_associations().filter(|member| !member.deleted);
        if let Some(member) = live().find(|member| member.default_qos == Some(*id)) {
            let place = self.describe(member.id);
            let phrase = format_args!(
                "Associations listed below have these as their Default QOS.\n  DefQOS = {name:<10} {place}"
            );
            return Err(refusal(phrase, "first give it another DefaultQOS"));
        }
        let lists =
            |member: &&Member| member.qos.as_ref().is_some_and(|it| it.added.contains(id) || it.removed.contains(id));
        for mut association in live().filter(lists).map(|member| Association::clone(member)).collect::<Vec<_>>() {
            association.qos.iter_mut().for_each(|choice| choice.forget(*id));
            self.put(Kind::Association(association))?;
        }
        for mut other in self.accounts.all_qos().filter(|qos| qos.preempts.contains(id)).cloned().collect::<Vec<_>>() {
            other.preempts.retain(|preempted| preempted != id);
            self.put(Kind::Qos(other))?;
        }
        Ok(())
    }

    fn qos_with_settings(&self, mut qos: Qos, settings: &Terms) -> Outcome<Qos> {
        for term in settings.having(Key::is_for_qos) {
            qos.set(term, &self.accounts).map_err(|why| invalid(term, why))?;
        }
        let is_within = qos.preempt_modes.iter().any(|mode| mode == "within");
        if qos.preempts.contains(&qos.id) && !is_within && settings.last(Key::Preempt).is_some() {
            let detail = format!("{} would preempt itself; for that, add WITHIN to its PreemptMode", qos.name);
            return Err(refusal(LOOP, detail));
        }
        let (mut due, mut seen): (Vec<_>, _) =
            (qos.preempts.iter().filter(|id| **id != qos.id).collect(), BTreeSet::new());
        while let Some(other) = due.pop().and_then(|id| self.accounts.qos(*id)) {
            if other.preempts.contains(&qos.id) {
                let detail = format!("{} would come to preempt {}, which preempts it", qos.name, other.name);
                return Err(refusal(LOOP, detail));
            }
            due.extend(other.preempts.iter().filter(|id| seen.insert(**id)));
        }
        Ok(qos)
    }

    fn store_qos(&mut self, action: &str, qos: Qos, settings: &Terms) -> Outcome {
        self.log(action, qos.name.clone(), ("", ""), &settings.having(|key| key.is_for_qos() || key == Key::RawUsage));
        self.put(Kind::Qos(qos))
    }
}
