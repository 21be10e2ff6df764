//! Finding the association, the QOS and the wckey of a request.

use drover_model::{Code, Failure, JobRequest, Member, NORMAL_QOS, Partition, Qos};

use crate::Caller;
use crate::state::Site;

impl Site {
    /// Applies the defaults, and sets the ids. The request's partitions have been resolved.
    pub(crate) fn bind(&self, caller: &Caller, request: &mut JobRequest) -> Result<(), Failure> {
        let member = self.association_of(request)?;
        let qos = self.qos_of(caller, request, member)?;
        request.account = member.map_or_else(|| request.account.to_ascii_lowercase(), |it| it.account.clone());
        request.association_id = member.map_or(0, |member| member.id);
        (request.qos_id, request.qos) = qos.map(|qos| (qos.id, qos.name.clone())).unwrap_or_default();
        Ok(())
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
        if qos.is_some_and(|qos| allowed.contains(&qos.id) || caller.is_operator()) {
            return Ok(qos);
        }
        let names: Vec<_> = allowed.iter().filter_map(|id| Some(accounts.qos(*id)?.name.as_str())).collect();
        let fault = match qos {
            Some(qos) => format!("{} may not use the QOS {}", request.user_name, qos.name),
            None if request.qos.is_empty() => "the association has no default QOS".to_owned(),
            None => format!("there is no QOS {:?}", request.qos),
        };
        Err(Code::InvalidQos.because(format!("{fault}; --qos may be: {}", names.join(", "))))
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
