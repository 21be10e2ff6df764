//! Accounts, users, associations and QOS.

mod conditions;
mod keys;
mod limits;
mod tree;
mod values;

pub use conditions::Conditions;
pub use keys::{Key, Sign, Term, spelt};
pub(crate) use limits::is_mebibytes;
pub use limits::{Limit, TresAmounts, tres_text};
pub use tree::{Accounts, Member};

use crate::account_record::Kind;
use crate::{AccountRecord, Association, Limits, NodeEvent, Qos, QosFlag, User, Wckey};

pub type AssociationId = u32;
pub type QosId = u32;

/// The name of the top account, and of the user that a new cluster has.
pub const ROOT: &str = "root";
pub const ROOT_ASSOCIATION: AssociationId = 1;
/// The QOS that a new cluster has.
pub const NORMAL_QOS: QosId = 1;

static NO_LIMITS: std::sync::LazyLock<Limits> = std::sync::LazyLock::new(Limits::default);

impl Association {
    pub fn is_user(&self) -> bool {
        !self.user.is_empty()
    }

    /// Those set on this association itself.
    pub fn own_limits(&self) -> &Limits {
        self.limits.as_ref().unwrap_or(&NO_LIMITS)
    }
}

impl Qos {
    pub fn new(id: QosId, name: &str) -> Self {
        Self { id, name: name.to_owned(), description: name.to_owned(), usage_factor: 1.0, ..Self::default() }
    }

    pub fn limits(&self) -> &Limits {
        self.limits.as_ref().unwrap_or(&NO_LIMITS)
    }

    pub fn has(&self, flag: QosFlag) -> bool {
        self.flags.contains(&flag.into())
    }
}

impl User {
    pub fn wckey_names(&self) -> String {
        self.wckeys.iter().filter(|wckey| !wckey.deleted).map(|wckey| &*wckey.name).collect::<Vec<_>>().join(",")
    }

    pub fn wckey(&self, name: &str) -> Option<&Wckey> {
        self.wckeys.iter().find(|wckey| !wckey.deleted && wckey.name.eq_ignore_ascii_case(name))
    }
}

impl NodeEvent {
    /// Whether `other` only goes on with this one.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.state, &self.reason, &self.tres, &self.cluster_nodes)
            == (&other.state, &other.reason, &other.tres, &other.cluster_nodes)
    }
}

impl AccountRecord {
    /// What a later version of the record has too, and no other record.
    pub fn key(&self) -> String {
        match &self.kind {
            Some(Kind::Account(account)) => format!("account {}", account.name),
            Some(Kind::User(user)) => format!("user {}", user.name),
            Some(Kind::Association(association)) => format!("association {}", association.id),
            Some(Kind::Qos(qos)) => format!("qos {}", qos.id),
            Some(Kind::Tres(tres)) => format!("tres {}", tres.id),
            None => String::new(),
        }
    }
}

impl From<Kind> for AccountRecord {
    fn from(kind: Kind) -> Self {
        Self { kind: Some(kind) }
    }
}
