//! Making, changing and removing associations, on behalf of the cluster, an account or a user.

use drover_model::account_record::Kind;
use drover_model::accounts::{Conditions, Key, Term};
use drover_model::{Association, AssociationId, Member, ROOT, ROOT_ASSOCIATION};
use drover_wire::command::Verb;

use super::{Draft, Outcome, Terms, denied, invalid, refusal};

impl Draft<'_> {
    /// The cluster's settings are those of the root association.
    pub(super) fn edit_cluster(&mut self, verb: Verb, conditions: &Terms, settings: &Terms) -> Outcome {
        self.require_admin("change the cluster")?;
        let mut names = conditions.names(Key::Name).into_iter().chain(settings.names(Key::Name));
        if let Some(other) = names.find(|name| name != self.cluster) {
            return Err(self.foreign_cluster(&other));
        }
        self.conditions(conditions, Key::Cluster, |key| key == Key::Cluster)?;
        settings.allow(&[Key::Name, Key::Cluster], Key::is_for_associations)?;
        match verb {
            Verb::Add => self.say(format!("This cluster {} already exists.  Not adding.", self.cluster)),
            Verb::Modify => {
                let lines = self.change_associations(&[ROOT_ASSOCIATION], settings)?;
                self.list("Modified cluster defaults for associations...", lines);
            }
            Verb::Define => self.define_association(ROOT_ASSOCIATION, settings)?,
            Verb::Clear => {
                let others = self.accounts.subtree(ROOT_ASSOCIATION).filter(|(_, member)| !is_roots(member));
                self.remove_associations(&others.map(|(_, member)| member.id).collect::<Vec<_>>())?;
                self.settle_users()?;
            }
            Verb::Remove | Verb::Unspecified => {
                let advice = "a cluster's records live with its controller; `load FILE clean` replaces them";
                return Err(refusal("You are not allowed to remove the running cluster.", advice));
            }
        }
        Ok(())
    }

    /// In the order of the tree.
    pub(super) fn select(&self, conditions: &Conditions, is_wanted: impl Fn(&Member) -> bool) -> Vec<AssociationId> {
        let accounts = &self.accounts;
        let members: Vec<&Member> = match conditions.values(Key::User).filter(|users| !users.contains("")) {
            Some(users) => users.iter().flat_map(|user| accounts.associations_of(user)).collect(),
            None => accounts.subtree(ROOT_ASSOCIATION).map(|(_, member)| member).collect(),
        };
        let fits = |member: &&Member| is_wanted(member) && conditions.admit_association(member, accounts);
        members.into_iter().filter(fits).map(|member| member.id).collect()
    }

    fn record(&self, id: AssociationId) -> Association {
        self.accounts.past_association(id).map(|member| Association::clone(member)).unwrap_or_default()
    }

    /// As Slurm lists it.
    pub fn describe(&self, id: AssociationId) -> String {
        let Association { account, user, partition, .. } = self.record(id);
        let mut text = format!("C = {:<10} A = {account:<20}", self.cluster);
        for (letter, name) in [("U", user), ("P", partition)].into_iter().filter(|(_, name)| !name.is_empty()) {
            text += &format!(" {letter} = {name:<9}");
        }
        text.trim_end().to_owned()
    }

    /// One that was deleted gets its old id back, so that its past jobs are its own again.
    pub(super) fn create_association(
        &mut self,
        parent: AssociationId,
        (account, user, partition): (&str, &str, &str),
        settings: &Terms,
    ) -> Outcome<AssociationId> {
        let past = self.accounts.past_association_named(account, user, partition).map(|member| member.id);
        let id = past.unwrap_or_else(|| self.accounts.all_associations().next_back().map_or(0, |last| last.id) + 1);
        let (account, user, partition) = (account.to_owned(), user.to_owned(), partition.to_owned());
        let blank = Association { id, parent, account, user, partition, shares: Some(1), ..Association::default() };
        let association = self.with_settings(&blank, settings)?;
        self.store("Add Associations", association, settings).map(|()| id)
    }

    /// Returns the lines that tell of it.
    pub(super) fn change_associations(&mut self, ids: &[AssociationId], settings: &Terms) -> Outcome<Vec<String>> {
        let sets_usage = settings.last(Key::RawUsage).is_some();
        if !sets_usage && settings.having(Key::is_for_associations).is_empty() {
            return Ok(Vec::new());
        }
        for id in ids {
            let association = self.with_settings(&self.record(*id), settings)?;
            if sets_usage {
                self.require_operator("set usage")?;
                self.reset_associations.push(*id);
            }
            self.store("Modify Associations", association, settings)?;
        }
        Ok(ids.iter().map(|id| self.describe(*id)).collect())
    }

    pub(super) fn define_association(&mut self, id: AssociationId, settings: &Terms) -> Outcome {
        let old = self.record(id);
        let new = self.with_settings(&old, settings)?;
        if new != old {
            self.say(format_args!("Changed {}", self.describe(id)));
            self.store("Modify Associations", new, settings)?;
        }
        Ok(())
    }

    pub(super) fn move_association(&mut self, id: AssociationId, parent: &Term) -> Outcome {
        let (old, name) = (self.record(id), parent.value.to_lowercase());
        let above = self.parent_named(&name)?;
        if self.accounts.is_within(&name, &old.account) {
            let fault = format_args!("You can't make an account be a child of itself");
            return Err(refusal(fault, format!("{name} is, or lies beneath, {}", old.account)));
        }
        self.require_power_over(&self.record(old.parent).account)?;
        self.require_power_over(&name)?;
        self.log("Modify Associations", format!("id_assoc={id}"), (&old.account, ""), &[parent]);
        self.put(Kind::Association(Association { parent: above, ..old }))
    }

    pub(super) fn parent_named(&self, name: &str) -> Outcome<AssociationId> {
        let missing = format_args!("No parent account {name} on cluster {}", self.cluster);
        let found = self.accounts.association_of_account(name).map(|member| member.id);
        found.ok_or_else(|| refusal(missing, format!("add it first, with `sacctmgr add account {name}`")))
    }

    /// An account goes with its own association.
    pub(super) fn remove_associations(&mut self, ids: &[AssociationId]) -> Outcome {
        for id in ids {
            let old = self.record(*id);
            if is_roots(&old) {
                return Err(refusal("You are not allowed to remove the root account.", "nor root's place in it"));
            }
            self.require_power_over(&self.record(old.parent).account)?;
            self.log("Remove Associations", format!("id_assoc={id}"), (&old.account, &old.user), &[]);
            if !old.is_user() {
                self.retire_account(&old.account)?;
            }
            self.put(Kind::Association(Association { deleted: true, ..old }))?;
        }
        Ok(())
    }

    fn store(&mut self, action: &str, association: Association, settings: &Terms) -> Outcome {
        let given = settings.having(|key| key.is_for_associations() || key == Key::RawUsage);
        self.log(action, format!("id_assoc={}", association.id), (&association.account, &association.user), &given);
        self.put(Kind::Association(association))
    }

    /// Power over an association is power over its parent, so no coordinator can lift their own account's limits.
    fn with_settings(&self, old: &Association, settings: &Terms) -> Outcome<Association> {
        let parent = self.accounts.association(old.parent);
        self.require_power_over(parent.map_or("", |parent| &parent.account))?;
        let mut new = old.clone();
        for term in settings.having(Key::is_for_associations) {
            new.set(term, &self.accounts).map_err(|why| invalid(term, why))?;
        }
        match parent {
            Some(parent) if !self.caller.is_operator() => self.check_within(parent, old, &new).map(|()| new),
            _ => Ok(new),
        }
    }

    /// A coordinator hands out no more than the account has.
    fn check_within(&self, parent: &Member, old: &Association, new: &Association) -> Outcome {
        let is_loosened = |key: &Key| matches!(key, Key::Limit(limit) if limit.is_loosened(old.own_limits(), new.own_limits(), &parent.effective));
        if let Some(key) = Key::all().find(is_loosened) {
            let most = parent.text(key, &self.accounts);
            return Err(denied(format!("a coordinator cannot set {} above {}'s {most}", key.name(), parent.account)));
        }
        let added = |association: &Association| association.qos.clone().unwrap_or_default().added;
        let is_held = |id: &u32| {
            let mut own = self.accounts.associations_of(&self.caller.user_name);
            added(old).contains(id) || parent.allowed_qos.contains(id) || own.any(|it| it.allowed_qos.contains(id))
        };
        match added(new).iter().find(|id| !is_held(id)) {
            Some(id) => {
                Err(denied(format!("a coordinator cannot grant {}, and has not got it", self.accounts.qos_text([id]))))
            }
            None => Ok(()),
        }
    }

    pub(super) fn check_default_qos(&self) -> Outcome {
        let accounts = &self.accounts;
        let is_top = |id: &&u32| !accounts.lineage(**id).skip(1).any(|it| self.touched_associations.contains(&it.id));
        let beneath = self.touched_associations.iter().filter(is_top).flat_map(|id| accounts.subtree(*id));
        let mut members = beneath.map(|(_, member)| member);
        let lacks = |member: &&Member| member.effective_default_qos.is_some_and(|id| !member.allowed_qos.contains(&id));
        let Some(member) = members.find(lacks) else { return Ok(()) };
        let (name, place) = (accounts.qos_text(&member.effective_default_qos), self.describe(member.id));
        Err(refusal(
            format_args!("These associations don't have access to their default qos.\n  DefQOS = {name:<10} {place}"),
            format!("set QOS+={name} there, or another DefaultQOS"),
        ))
    }

    /// The settings that were given, as an association would show them.
    pub(super) fn list_settings(&mut self, heading: &str, settings: &Terms) {
        let mut sample = Association::default();
        let mut lines = Vec::new();
        for term in settings.having(|key| key.is_for_associations() || key == Key::Parent) {
            let is_set = sample.set(term, &self.accounts).is_ok();
            let value = if is_set { sample.own_text(term.key, &self.accounts) } else { term.value.to_lowercase() };
            lines.push(format!("{:<13} = {value}", term.key.name()));
        }
        self.list(heading, lines);
    }
}

fn is_roots(association: &Association) -> bool {
    association.account == ROOT && association.partition.is_empty() && ["", ROOT].contains(&association.user.as_str())
}
