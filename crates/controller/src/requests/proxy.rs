//! `sbatch --uid` and `--gid`: root submits a job for someone else.

use drover_model::{Code, Failure, Identity};
use drover_sys::users;

use super::Call;
use crate::callers;
use crate::shared::off_loop;

impl Call<'_> {
    /// The same call, with the rights and groups of `user` and no more. Either name may be empty.
    pub(super) async fn on_behalf_of(self, user: String, group: String) -> Result<Self, Failure> {
        if self.caller.identity.uid != 0 {
            let option = if user.is_empty() { "--gid" } else { "--uid" };
            return Err(Code::InvalidUserId.because(format!("only root may use {option}")));
        }
        let own = self.caller.identity.clone();
        let identity = off_loop(move || {
            let unknown = |kind: &str, name: &str| {
                Code::InvalidUserId.because(format!("the controller's machine has no {kind} {name:.64?}"))
            };
            let mut identity = own;
            if !user.is_empty() {
                let found = users::by_name(&user).or_else(|| users::by_uid(user.parse().ok()?));
                let users::User { name, uid, gid, .. } = found.ok_or_else(|| unknown("user", &user))?;
                identity = Identity { uid, gid, groups: users::groups_of(&name, gid) };
            }
            if !group.is_empty() {
                let numbered = || group.parse().ok().filter(|gid| users::group_name(*gid).is_some());
                identity.gid = users::group_id(&group).or_else(numbered).ok_or_else(|| unknown("group", &group))?;
            }
            Ok(identity)
        })
        .await?;
        let caller = callers::resolve(self.shared, &identity).await?.ranked(self.shared.view().accounts(), true);
        Ok(Self { caller, ..self })
    }
}
