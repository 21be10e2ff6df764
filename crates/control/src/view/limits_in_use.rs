//! What `scontrol show assoc_mgr` shows beside each limit.

use std::collections::BTreeMap;

use drover_model::Timestamp;
use drover_wire::command::{ResourceUse, ScopeUse};

use super::View;
use crate::Caller;
use crate::policy::{Ledger, RAW, Scope, WALL};

impl View {
    /// One for each association and QOS that has or had jobs, and for each user and account within a QOS.
    pub fn limits_in_use(&self, caller: &Caller, now: Timestamp) -> Vec<ScopeUse> {
        let (mut ledger, mut users) = (Ledger::default(), BTreeMap::new());
        for job in self.jobs.unfinished() {
            ledger.count(&self.site, &job, 1, now, 0);
            users.entry(job.request.uid()).or_insert_with(|| job.request.user_name.clone());
        }
        ledger.open(&self.site, &self.usage, now);
        let (accounts, private) = (self.accounts(), self.config().accounting.private);
        let is_private = private.usage || private.users || private.jobs;
        let row = |scope: Scope| {
            let member = |id| accounts.association(id).filter(|it| caller.may_see(is_private, &it.user, &it.account));
            let key = match scope {
                Scope::Association(id) => ScopeUse { association: member(id)?.id, ..ScopeUse::default() },
                Scope::Qos(qos) => ScopeUse { qos, ..ScopeUse::default() },
                Scope::QosAccount(qos, id) => ScopeUse { qos, association: member(id)?.id, ..ScopeUse::default() },
                Scope::QosUser(qos, uid) => {
                    let user = users.get(&uid).filter(|user| caller.may_see(is_private, user, ""))?.to_string();
                    ScopeUse { qos, user, uid, ..ScopeUse::default() }
                }
            };
            let tally = ledger.tally(scope);
            let resource = |name: &str| ResourceUse {
                name: name.to_owned(),
                held: tally.held(name),
                used_seconds: tally.used(name, now),
                remaining_seconds: tally.remaining(name, now),
            };
            Some(ScopeUse {
                submitted: tally.submitted.unsigned_abs(),
                accruing: tally.accruing.unsigned_abs(),
                jobs: Some(resource(WALL)),
                raw_usage: tally.used(RAW, now),
                resources: accounts.tres().map(|(_, name)| resource(name)).collect(),
                ..key
            })
        };
        ledger.scopes().filter_map(row).collect()
    }
}
