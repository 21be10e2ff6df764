//! Whose usage a record holds.

use crate::{AssociationId, QosId, Timestamp, UsageRecord};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Payer {
    Nobody,
    Association(AssociationId),
    Qos(QosId),
    /// By uid, for what the adaptive policy has learnt.
    User(u32),
}

impl UsageRecord {
    pub fn empty(payer: Payer, at: Timestamp) -> Self {
        match payer {
            Payer::Nobody => Self { at, ..Self::default() },
            Payer::Association(association) => Self { association, at, ..Self::default() },
            Payer::Qos(qos) => Self { qos, at, ..Self::default() },
            Payer::User(uid) => Self { uid: Some(uid), at, ..Self::default() },
        }
    }

    pub fn payer(&self) -> Payer {
        match (self.association, self.qos) {
            (0, 0) => self.uid.map_or(Payer::Nobody, Payer::User),
            (0, qos) => Payer::Qos(qos),
            (association, _) => Payer::Association(association),
        }
    }
}
