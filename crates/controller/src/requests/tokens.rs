//! Issuing tokens, and taking a request's identity from one.

use std::sync::Arc;

use drover_control::Caller;
use drover_model::{Code, Failure, Identity};
use drover_sys::users;
use drover_wire::command::{Bearer, Identified, IssueToken, Names, Reply, reply};
use tracing::info;

use super::{Call, Origin, Trust};
use crate::callers;
use crate::shared::{Shared, now, off_loop};

/// The user for whom `bearer` stands, with the groups that this machine gives them.
pub async fn identity_of(shared: &Arc<Shared>, origin: &Origin, bearer: Bearer) -> Result<Identity, Failure> {
    let Bearer { token, user: named } = bearer;
    let holder = look_up(shared, origin, move |shared| shared.authority.token_key()?.verify(&token, now())).await?;
    if named.is_empty() {
        return Ok(holder);
    }
    let caller = callers::resolve(shared, &holder).await?;
    if caller.user_name == named {
        return Ok(holder);
    }
    if !caller.is_admin {
        let detail = format!("the token is {}'s, and only an administrator's may name another user", caller.user_name);
        return Err(Code::AccessDenied.because(detail));
    }
    look_up(shared, origin, |_| Ok(named)).await
}

/// A token is good on any machine, so it must give no more than the place where it was asked for does.
pub async fn check_asker(
    shared: &Arc<Shared>,
    origin: &Origin,
    caller: &Caller,
    has_token: bool,
) -> Result<(), Failure> {
    if has_token {
        return Err(Code::AccessDenied.because("a token cannot be had for a token; run `scontrol token`"));
    }
    let Trust::OrdinaryUsers { node } = &origin.trust else { return Ok(()) };
    let name = caller.user_name.clone();
    let identity = look_up(shared, origin, |_| Ok(name)).await?;
    let elsewhere = callers::resolve(shared, &identity).await?.ranked(shared.view().accounts(), true);
    if elsewhere.is_operator() || identity.groups.contains(&0) {
        return Err(Code::AccessDenied.because(format!(
            "{node} is a compute node, which may not get a privileged user's token. Ask on the controller's machine, \
             or on a node that joined as administrative"
        )));
    }
    Ok(())
}

async fn look_up(
    shared: &Arc<Shared>,
    origin: &Origin,
    name: impl FnOnce(&Shared) -> Result<String, Failure> + Send + 'static,
) -> Result<Identity, Failure> {
    let (share, shared) = (shared.quotas.lookups.take(origin.identity.uid, 1).await, shared.clone());
    off_loop(move || {
        let _share = share;
        let users::User { name, uid, gid, .. } = user_named(&name(&shared)?)?;
        Ok(Identity { uid, gid, groups: users::groups_of(&name, gid) })
    })
    .await
}

fn user_named(name: &str) -> Result<users::User, Failure> {
    let unknown = || Code::InvalidUserId.because(format!("the controller's machine has no user {name:.64?}"));
    users::by_name(name).ok_or_else(unknown)
}

pub fn issue(shared: &Shared, caller: &Caller, name: &str, seconds: u32) -> Result<String, Failure> {
    let user = user_named(name)?;
    if user.uid != caller.identity.uid && !caller.is_admin {
        return Err(Code::InvalidUserId.because(format!("the name {name} belongs to another uid than yours")));
    }
    Ok(shared.authority.token_key()?.issue(&user.name, now(), seconds))
}

impl Call<'_> {
    pub(super) async fn issue_token(self, IssueToken { user, seconds }: IssueToken) -> Result<Reply, Failure> {
        let name = if user.is_empty() { self.caller.user_name.clone() } else { user };
        if name != self.caller.user_name {
            self.require_admin("get a token for another user")?;
        }
        self.read(move |shared, caller| {
            let token = issue(shared, caller, &name, seconds)?;
            info!("{} got a token for {name}, good for {seconds} s", caller.user_name);
            Ok(reply::Body::Lines(Names { names: vec![token] }).into())
        })
        .await
    }

    pub(super) fn identify(&self) -> Reply {
        reply::Body::Identified(Identified {
            cluster: self.shared.view().config().cluster_name.clone(),
            uid: self.caller.identity.uid,
            gid: self.caller.identity.gid,
            user: self.caller.user_name.clone(),
            group: self.caller.group_name.clone(),
            is_operator: self.caller.is_operator(),
            coordinated: self.caller.coordinated.iter().cloned().collect(),
        })
        .into()
    }
}
