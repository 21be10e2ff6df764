//! The fields that `format=` can name. Any of them may be asked of any entity, and is blank where it means nothing.

use drover_model::accounts::{Key, spelt};

use crate::common::{Error, Result};
use crate::report_table::{Column, Overflow, split_width};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Field {
    Key(Key),
    Action,
    Actor,
    ClusterNodes,
    ControlHost,
    ControlPort,
    Duration,
    End,
    Event,
    EventRaw,
    Info,
    Lineage,
    NodeCount,
    NodeName,
    ParentId,
    Problem,
    QosRaw,
    Reason,
    Rpc,
    Start,
    State,
    StateRaw,
    Time,
    Tres,
    Type,
    Where,
    /// Of something that Drover does not have, or does not keep.
    Blank,
}

/// Each has its spellings, the fewest letters that stand for one, its title and its width.
const FIELDS: &[(&str, usize, Field, &str, i32)] = &[
    ("Action", 4, Field::Action, "Action", 20),
    ("Actor", 4, Field::Actor, "Actor", 10),
    ("ClusterNodes", 8, Field::ClusterNodes, "Cluster Nodes", 20),
    ("ControlHost", 8, Field::ControlHost, "ControlHost", 15),
    ("ControlPort", 8, Field::ControlPort, "ControlPort", 12),
    ("Duration", 2, Field::Duration, "Duration", 13),
    ("End TimeEnd", 5, Field::End, "TimeEnd", 19),
    ("Event", 2, Field::Event, "Event", 7),
    ("EventRaw", 6, Field::EventRaw, "EventRaw", 8),
    ("Info", 2, Field::Info, "Info", 20),
    ("Lineage", 3, Field::Lineage, "Lineage", -20),
    ("NodeCount", 5, Field::NodeCount, "NodeCount", 9),
    ("NodeName NodeNames", 4, Field::NodeName, "NodeName", -15),
    ("ParentID", 7, Field::ParentId, "ParentID", 8),
    ("Problem", 3, Field::Problem, "Problem", 40),
    ("QOSRaw", 4, Field::QosRaw, "QOS_RAW", 10),
    ("Reason", 3, Field::Reason, "Reason", 30),
    ("RPC", 2, Field::Rpc, "RPC", 5),
    ("TimeStamp Time", 5, Field::Time, "Time", 19),
    ("Start TimeStart", 4, Field::Start, "TimeStart", 19),
    ("State", 4, Field::State, "State", 6),
    ("StateRaw", 6, Field::StateRaw, "StateRaw", 8),
    ("TRES", 2, Field::Tres, "TRES", 20),
    ("Type", 2, Field::Type, "Type", 8),
    ("Where", 2, Field::Where, "Where", 20),
    ("UnusedWall", 2, Field::Blank, "UnusedWall", 10),
    ("Associations", 2, Field::Blank, "Assocs", 10),
    ("Allocated", 3, Field::Blank, "Allocated", 9),
    ("Classification", 3, Field::Blank, "Class", 9),
    ("Count", 3, Field::Blank, "Count", 6),
    ("Features", 3, Field::Blank, "Features", 20),
    ("Federation", 4, Field::Blank, "Federation", 10),
    ("FedState", 4, Field::Blank, "FedState", 12),
    ("Server", 6, Field::Blank, "Server", 10),
    ("ServerType", 7, Field::Blank, "ServerType", 10),
];

/// The keys whose columns are not titled with their names and 13 wide.
const KEYS: &[(&str, &str, i32)] = &[
    ("Account", "Account", 10),
    ("AdminLevel", "Admin", 9),
    ("Cluster", "Cluster", 10),
    ("Comment", "Comment", 20),
    ("Coordinator", "Coord Accounts", 20),
    ("DefaultAccount", "Def Acct", 10),
    ("DefaultQOS", "Def QOS", 9),
    ("DefaultWCKey", "Def WCKey", 10),
    ("Description", "Descr", 20),
    ("Fairshare", "Share", 9),
    ("Flags", "Flags", 20),
    ("GraceTime", "GraceTime", 10),
    ("GrpCPUMins", "GrpCPUMins", 11),
    ("GrpCPUs", "GrpCPUs", 8),
    ("GrpJobs", "GrpJobs", 7),
    ("GrpMemory", "GrpMem", 7),
    ("GrpNodes", "GrpNodes", 8),
    ("GrpSubmitJobs", "GrpSubmit", 9),
    ("GrpWall", "GrpWall", 11),
    ("ID", "ID", 6),
    ("LimitFactor", "LimitFactor", 11),
    ("MaxCPUMinsPerJob", "MaxCPUMins", 11),
    ("MaxCPURunMinsPerUser", "MaxCPURunMinsPU", 15),
    ("MaxCPUsPerJob", "MaxCPUs", 8),
    ("MaxCPUsPerUser", "MaxCPUsPU", 9),
    ("MaxJobs", "MaxJobs", 7),
    ("MaxJobsAccruePerAccount", "MaxJobsAccruePA", 15),
    ("MaxJobsAccruePerUser", "MaxJobsAccruePU", 15),
    ("MaxJobsPerAccount", "MaxJobsPA", 9),
    ("MaxJobsPerUser", "MaxJobsPU", 9),
    ("MaxNodesPerJob", "MaxNodes", 8),
    ("MaxNodesPerUser", "MaxNodesPU", 10),
    ("MaxSubmitJobs", "MaxSubmit", 9),
    ("MaxSubmitJobsPerAccount", "MaxSubmitPA", 11),
    ("MaxSubmitJobsPerUser", "MaxSubmitPU", 11),
    ("MaxTRESMinsPerJob", "MaxTRESMins", 13),
    ("MaxTRESPerAccount", "MaxTRESPA", 13),
    ("MaxTRESPerJob", "MaxTRES", 13),
    ("MaxTRESPerNode", "MaxTRESPerNode", 14),
    ("MaxTRESPerUser", "MaxTRESPU", 13),
    ("MaxTRESRunMinsPerAccount", "MaxTRESRunMinsPA", 15),
    ("MaxTRESRunMinsPerUser", "MaxTRESRunMinsPU", 15),
    ("MaxWallDurationPerJob", "MaxWall", 11),
    ("MinCPUsPerJob", "MinCPUs", 8),
    ("MinPrioThreshold", "MinPrioThres", 12),
    ("MinTRESPerJob", "MinTRES", 13),
    ("Name", "Name", 10),
    ("Organization", "Org", 20),
    ("Parent", "ParentName", 10),
    ("Partition", "Partition", 10),
    ("Preempt", "Preempt", 10),
    ("PreemptExemptTime", "PreemptExemptTime", 19),
    ("PreemptMode", "PreemptMode", 11),
    ("Priority", "Priority", 10),
    ("QOS", "QOS", 20),
    ("UsageFactor", "UsageFactor", 11),
    ("UsageThreshold", "UsageThres", 10),
    ("User", "User", 10),
    ("WCKeys", "WCKey", 10),
];

/// Reads `NAME` or `NAME%WIDTH`. In a tree the accounts are wider, and aligned left.
pub fn column(word: &str, is_tree: bool) -> Result<(Field, Column)> {
    let unknown = || {
        let names = FIELDS.iter().filter_map(|(names, ..)| names.split(' ').next()).chain(Key::all().map(Key::name));
        let advice = drover_getopt::nearest(word, names).map(|name| format!("did you mean {name}?"));
        Error::new(format_args!("Unknown field '{word}'"), advice.unwrap_or_default()).bare()
    };
    let (name, chosen_width) = split_width(word).ok_or_else(unknown)?;
    let own = spelt(
        FIELDS.iter().map(|(names, least, field, title, width)| (*names, *least, (*field, *title, *width))),
        name,
    );
    let of_key = |key: Key| {
        let (_, title, width) = KEYS.iter().copied().find(|row| row.0 == key.name()).unwrap_or(("", key.name(), 13));
        (Field::Key(key), title, if is_tree && key == Key::Account { -20 } else { width })
    };
    let key = || Key::named(name).filter(|key| !matches!(key, Key::RawUsage | Key::NewName));
    let (field, title, width) = own.or_else(|| key().map(of_key)).ok_or_else(unknown)?;
    let is_number = match field {
        Field::Key(Key::Limit(limit)) => limit.is_number(),
        _ => matches!(field, Field::Key(Key::Id | Key::Priority | Key::Shares) | Field::ParentId | Field::ControlPort),
    };
    let overflow = if is_number { Overflow::Spill } else { Overflow::Mark };
    Ok((field, Column { title, width: chosen_width.unwrap_or(width), overflow }))
}
