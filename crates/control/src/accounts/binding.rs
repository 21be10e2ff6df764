//! Finding the association, the QOS and the wckey of a request.

use drover_model::{Code, Failure, JobRequest, Member, NORMAL_QOS, Partition, Qos, User};
use drover_wire::command::UpdateJobs;

use crate::Caller;
use crate::state::Site;

impl Site {
    /// Applies the defaults, and sets the ids. The request's partitions have been resolved.
    pub(crate) fn bind(&self, caller: &Caller, request: &mut JobRequest) -> Result<(), Failure> {
        let member = self.association_of(request)?;
        let qos = self.qos_of(caller, request, member)?;
        request.account = member.map_or_else(|| request.account.to_ascii_lowercase(), |it| it.account.clone());
        request.qos_is_granted = qos.zip(member).is_some_and(|(qos, it)| !it.allowed_qos.contains(&qos.id))
            && self.config.accounting.enforce.qos;
        request.association_id = member.map_or(0, |member| member.id);
        (request.qos_id, request.qos) = qos.map(|qos| (qos.id, qos.name.clone())).unwrap_or_default();
        self.bind_wckey(request)
    }

    /// A job that names no key gets its user's default, marked with a star.
    pub(crate) fn bind_wckey(&self, request: &mut JobRequest) -> Result<(), Failure> {
        let (accounting, user) = (&self.config.accounting, self.accounts.user(&request.user_name));
        if accounting.track_wckey && (request.wckey.is_empty() || request.wckey.starts_with('*')) {
            request.wckey = format!("*{}", user.map_or("", |user| &user.default_wckey));
        }
        let known = user.and_then(|user| user.wckey(request.wckey.trim_start_matches('*')));
        request.wckey_id = known.filter(|_| accounting.track_wckey).map_or(0, |wckey| wckey.id);
        if known.is_some() || !accounting.enforce.wckeys {
            return Ok(());
        }
        let name = &request.user_name;
        Err(Code::InvalidWckey.because(match user.map(User::wckey_names).filter(|keys| !keys.is_empty()) {
            Some(keys) => format!("{name} has no wckey {:?}; --wckey may be: {keys}", request.wckey),
            None => format!("{name} has no wckey; an administrator can run `sacctmgr add user {name} wckeys=KEY`"),
        }))
    }

    /// Where associations are not enforced, a job may have none, and a wrong account gives way to the default.
    fn association_of(&self, request: &JobRequest) -> Result<Option<&Member>, Failure> {
        let (accounts, user) = (&self.accounts, &request.user_name);
        let default = accounts.user(user).map_or("", |user| &user.default_account);
        let account = if request.account.is_empty() { default } else { &request.account };
        let first = request.partitions.first().map_or("", String::as_str);
        let found = accounts.association_for(user, account, first);
        if !self.config.accounting.enforce.associations {
            return Ok(found.or_else(|| accounts.association_for(user, default, first)));
        }
        let lacks = |partition: &&String| accounts.association_for(user, account, partition).is_none();
        let Some(partition) = request.partitions.iter().find(lacks) else { return Ok(found) };
        let place = |member: &Member| match member.partition.as_str() {
            "" => member.account.clone(),
            partition => format!("{} in partition {partition}", member.account),
        };
        let places: Vec<_> = accounts.associations_of(user).map(place).collect();
        Err(Code::InvalidAccount.because(if places.is_empty() {
            format!("{user} is in no account; an administrator can run `sacctmgr add user {user} account=NAME`")
        } else {
            format!("{user} may not use the account {account:?} in partition {partition}, only {}", places.join(", "))
        }))
    }

    fn qos_of(&self, caller: &Caller, request: &JobRequest, member: Option<&Member>) -> Result<Option<&Qos>, Failure> {
        let accounts = &self.accounts;
        let allowed = member.map_or(&[][..], |member| &member.allowed_qos);
        let only = if let [only] = allowed { *only } else { NORMAL_QOS };
        let default = accounts.qos(member.and_then(|member| member.effective_default_qos).unwrap_or(only));
        let qos = if request.qos.is_empty() { default } else { accounts.qos_named(&request.qos) };
        if !self.config.accounting.enforce.qos {
            return Ok(qos.or(default));
        }
        let is_granted = |id| caller.is_operator() || (request.qos_is_granted && request.qos_id == id);
        if qos.is_some_and(|qos| allowed.contains(&qos.id) || is_granted(qos.id)) {
            return Ok(qos);
        }
        let fault = match qos {
            Some(qos) => format!("{} may not use the QOS {}", request.user_name, qos.name),
            None if request.qos.is_empty() => "the association has no default QOS".to_owned(),
            None => format!("there is no QOS {:?}", request.qos),
        };
        Err(Code::InvalidQos.because(format!("{fault}; --qos may be: {}", accounts.qos_text(allowed))))
    }

    /// An edit that names an account or a QOS gets that one or fails, whatever is enforced.
    pub(crate) fn check_names(&self, update: &UpdateJobs, request: &JobRequest) -> Result<(), Failure> {
        if let Some(qos) = update.qos.as_ref().filter(|qos| !qos.is_empty() && self.accounts.qos_named(qos).is_none()) {
            return Err(Code::InvalidQos.because(format!("there is no QOS {qos:?}; `sacctmgr show qos` lists them")));
        }
        let is_other = |member: &&Member| !member.account.eq_ignore_ascii_case(&request.account);
        match update.account.as_ref().filter(|account| !account.is_empty()) {
            Some(account) if self.association_of(request)?.filter(is_other).is_some() => {
                Err(Code::InvalidAccount.because(format!("{} is not in the account {account:?}", request.user_name)))
            }
            _ => Ok(()),
        }
    }

    /// Why a job that was admitted may no longer start in the partition: Slurm's reason, and ours.
    pub(crate) fn objection(&self, request: &JobRequest, partition: &Partition) -> Option<(&'static str, String)> {
        let (enforce, member) = (self.config.accounting.enforce, self.accounts.association(request.association_id));
        let (JobRequest { user_name: user, account, qos, .. }, name) = (request, &partition.name);
        let lacks_qos = |member: &Member| !request.qos_is_granted && !member.allowed_qos.contains(&request.qos_id);
        Some(if enforce.associations && member.is_none() {
            ("InvalidAccount", format!("{user} has no association for it"))
        } else if request.qos_id != 0 && self.accounts.qos(request.qos_id).is_none() {
            ("InvalidQOS", format!("the QOS {qos} has been deleted"))
        } else if enforce.qos && member.is_some_and(lacks_qos) {
            ("InvalidQOS", format!("{user} may no longer use the QOS {qos}"))
        } else if member.is_some() && !self.admits_account(partition, account) {
            ("AccountNotAllowed", format!("partition {name} no longer admits the account {account}"))
        } else if request.qos_id != 0 && !Self::admits_qos(partition, qos) {
            ("QOSNotAllowed", format!("partition {name} no longer admits the QOS {qos}"))
        } else {
            return None;
        })
    }

    /// The request with the association or the QOS that it lacked when it was submitted, if there is one now.
    pub(crate) fn bound_late(&self, request: &JobRequest) -> Option<JobRequest> {
        let could_join = request.association_id == 0 && self.accounts.user(&request.user_name).is_some();
        if !could_join && request.qos_id != 0 {
            return None;
        }
        let mut bound = request.clone();
        self.bind(&Caller::default(), &mut bound).ok()?;
        let keeps_account = request.account.is_empty() || request.account.eq_ignore_ascii_case(&bound.account);
        Some(bound).filter(|bound| keeps_account && bound != request)
    }

    /// Whether the partition's lists admit the account, in its own name or that of an account above it.
    pub(crate) fn admits_account(&self, partition: &Partition, account: &str) -> bool {
        let lists = |names: &[String]| names.iter().any(|name| self.accounts.is_within(account, name));
        if partition.allow_accounts.is_empty() {
            !lists(&partition.deny_accounts)
        } else {
            lists(&partition.allow_accounts)
        }
    }

    pub(crate) fn admits_qos(partition: &Partition, qos: &str) -> bool {
        let lists = |names: &[String]| names.iter().any(|name| name.eq_ignore_ascii_case(qos));
        if partition.allow_qos.is_empty() { !lists(&partition.deny_qos) } else { lists(&partition.allow_qos) }
    }
}

/// Tells of an account or a QOS that was asked for, and that gave way to the default.
pub(crate) fn substitutions((account, qos): &(String, String), bound: &JobRequest) -> impl Iterator<Item = String> {
    [("account", account, &bound.account), ("QOS", qos, &bound.qos)]
        .into_iter()
        .filter(|(_, asked, given)| !asked.is_empty() && !asked.eq_ignore_ascii_case(given))
        .map(|(what, asked, given)| format!("{} has no {what} {asked:?}, so the job gets {given:?}", bound.user_name))
}
