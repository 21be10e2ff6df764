//! What operators and coordinators may do, and what PrivateData hides from everybody else.

use std::sync::Arc;

use drover_model::{Accounts, AdminLevel, Code, Failure, Hold, Job};

use crate::Caller;

impl Caller {
    /// The caller, with the powers that the records give. An admin level counts only from a trusted machine.
    pub fn ranked(self: Arc<Self>, accounts: &Accounts, is_trusted: bool) -> Arc<Self> {
        let level = if is_trusted { accounts.admin_level(&self.user_name) } else { AdminLevel::None };
        let mut tops = accounts.coordinated_by(&self.user_name).peekable();
        if self.is_admin || (level == AdminLevel::None && tops.peek().is_none()) {
            return self;
        }
        let beneath = tops.filter_map(|top| accounts.association_of_account(top)).flat_map(|top| {
            let mut found = vec![top];
            let mut next = 0;
            while let Some(account) = found.get(next) {
                found.extend(accounts.children(account.id).filter(|child| !child.is_user()));
                next += 1;
            }
            found
        });
        Arc::new(Self {
            is_admin: level == AdminLevel::Administrator,
            has_operator_level: level == AdminLevel::Operator,
            coordinated: beneath.map(|member| member.account.clone()).collect(),
            ..Self::clone(&self)
        })
    }

    /// An administrator is one too.
    pub fn is_operator(&self) -> bool {
        self.is_admin || self.has_operator_level
    }

    /// Whether the caller is an operator, or coordinates the account.
    pub fn governs(&self, account: &str) -> bool {
        self.is_operator() || self.coordinated.contains(account)
    }

    /// Whether the caller may see what belongs to `user` in `account`; `is_private` is its kind's PrivateData flag.
    pub fn may_see(&self, is_private: bool, user: &str, account: &str) -> bool {
        !is_private || self.user_name.eq_ignore_ascii_case(user) || self.governs(account)
    }

    pub fn may_touch(&self, job: &Job) -> bool {
        self.identity.uid == job.request.uid() || self.governs(&job.request.account)
    }

    /// Whether the caller may act as the job's owner, which no operator or coordinator may.
    pub fn may_stand_for(&self, job: &Job) -> bool {
        self.is_admin || self.identity.uid == job.request.uid()
    }

    pub(crate) fn stand_for(&self, job: &Job) -> Result<(), Failure> {
        if self.may_stand_for(job) { Ok(()) } else { Err(Self::refusal_of(Code::AccessDenied, job.id())) }
    }

    /// For a job that is not the caller's. `code` is what Slurm says of the deed.
    pub(crate) fn refusal_of(code: Code, job: impl std::fmt::Display) -> Failure {
        code.because(format!("job {job} belongs to another user"))
    }

    /// A coordinator holds their own job as any user does.
    pub(crate) fn hold_on(&self, job: &Job) -> Hold {
        let is_own = self.identity.uid == job.request.uid();
        if self.is_operator() || (!is_own && self.governs(&job.request.account)) { Hold::Admin } else { Hold::User }
    }
}
