//! Whose usage a record holds.

use crate::{AssociationId, QosId, Timestamp, UsageRecord};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Payer {
    Nobody,
    Association(AssociationId),
    Qos(QosId),
}

impl UsageRecord {
    pub fn empty(payer: Payer, at: Timestamp) -> Self {
        match payer {
            Payer::Nobody => Self { at, ..Self::default() },
            Payer::Association(association) => Self { association, at, ..Self::default() },
            Payer::Qos(qos) => Self { qos, at, ..Self::default() },
        }
    }

    pub fn payer(&self) -> Payer {
        match (self.association, self.qos) {
            (0, 0) => Payer::Nobody,
            (0, qos) => Payer::Qos(qos),
            (association, _) => Payer::Association(association),
        }
    }
}
