//! Limits, usage and priority, on a cluster with two accounts.

mod backfill;
mod histories;
mod limits;
mod priority;
mod usage;

use drover_model::account_record::Kind;
use drover_model::*;
use drover_wire::command::{ListShares, Share, reply};

use super::cluster::{Cluster, submission};
use crate::Caller;

/// Uids, which are also the ids of their associations. Ann and Bob are in chem, and Cy is in arts.
const ANN: u32 = 11;
const BOB: u32 = 12;
const CY: u32 = 13;
const CHEM: u32 = 3;
const ARTS: u32 = 4;
/// Everyone may use this QOS, `own`; the next, `wall`, is that of the partition `walled`.
const OWN: QosId = 2;
const WALL: QosId = 3;

struct Records {
    associations: Vec<Association>,
    qos: Vec<Qos>,
}

impl Records {
    fn new() -> Self {
        let qos = Some(QosChoice { added: vec![OWN], ..QosChoice::default() });
        let row = |(id, parent, account): (u32, u32, &str)| Association {
            id,
            parent,
            account: account.to_owned(),
            user: if id >= ANN { format!("u{id}") } else { String::new() },
            shares: Some(1),
            qos: qos.clone(),
            ..Association::default()
        };
        let rows = [(CHEM, 1, "chem"), (ARTS, 1, "arts"), (ANN, CHEM, "chem"), (BOB, CHEM, "chem"), (CY, ARTS, "arts")];
        Self { associations: rows.map(row).into(), qos: vec![Qos::new(OWN, "own"), Qos::new(WALL, "wall")] }
    }

    fn association(&mut self, id: u32) -> &mut Association {
        self.associations.iter_mut().find(|it| it.id == id).unwrap()
    }

    fn qos(&mut self, id: QosId) -> &mut Qos {
        self.qos.iter_mut().find(|it| it.id == id).unwrap()
    }

    fn on(&mut self, association: u32) -> &mut Limits {
        self.association(association).limits.get_or_insert_default()
    }

    fn on_qos(&mut self, id: QosId) -> &mut Limits {
        self.qos(id).limits.get_or_insert_default()
    }

    fn flag(&mut self, flag: QosFlag) {
        self.qos(OWN).flags.push(flag.into());
    }
}

fn cluster(settings: &str, arrange: impl FnOnce(&mut Records)) -> Cluster {
    let mut records = Records::new();
    arrange(&mut records);
    let user =
        |it: &Association| User { name: it.user.clone(), default_account: it.account.clone(), ..User::default() };
    let users: Vec<_> = records.associations.iter().filter(|it| it.is_user()).map(user).map(Kind::User).collect();
    let associations = records.associations.into_iter().map(Kind::Association);
    let kinds = associations.chain(users).chain(records.qos.into_iter().map(Kind::Qos));
    let site =
        "AccountingStorageEnforce=limits,qos AccountingStorageTRES=gres/gpu,license/matlab PriorityDecayHalfLife=0
                PartitionName=walled Nodes=n[1-2] QOS=wall MaxTime=120";
    Cluster::with_accounts(&format!("{site}\n{settings}"), kinds.map(AccountRecord::from).collect())
}

fn tres(resource: &str, amount: u64) -> TresAmounts {
    [(resource.to_owned(), amount)].into()
}

impl Cluster {
    pub(super) fn submit_as(&mut self, uid: u32, options: &str) -> Result<JobId, Code> {
        match self.ask(uid, &[], submission(options))? {
            reply::Body::Submitted(submitted) => Ok(submitted.id),
            other => panic!("{other:?} answers no submission"),
        }
    }

    /// Submits each in turn, and returns the queue.
    fn run(&mut self, jobs: &[(u32, &str)]) -> String {
        for (uid, options) in jobs {
            self.submit_as(*uid, options).unwrap();
        }
        self.queue()
    }

    fn share(&self, association: u32) -> Share {
        let list = ListShares { all_users: true, ..ListShares::default() };
        let (shares, _) = self.view.shares(&list, &Caller::default(), self.now).unwrap();
        shares.into_iter().find(|share| share.id == association).unwrap()
    }

    pub fn explanation(&self, job: &str) -> String {
        self.view.why(&self.view.find(&job.parse().unwrap()), &Default::default(), self.now).join(" ")
    }
}
