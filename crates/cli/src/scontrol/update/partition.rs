//! The keys of a partition. The controller reads their values, as it does those in slurm.conf.

use drover_wire::command::{Edit, EditPartition, Setting};

use super::{aborted, look_up, no_changes};
use crate::common::{Error, Result};
use crate::scontrol::words::{Keyword, Pair};

const KEYS: &[Keyword<()>] = &[
    ("PartitionName", 2, ()),
    ("AllocNodes", 5, ()),
    ("AllowAccounts", 6, ()),
    ("AllowGroups", 6, ()),
    ("AllowQos", 6, ()),
    ("Alternate", 3, ()),
    ("CpuBind", 1, ()),
    ("Default", 7, ()),
    ("DefaultTime", 8, ()),
    ("DefCpuPerGPU", 4, ()),
    ("DefMemPerCPU", 10, ()),
    ("DefMemPerGPU", 10, ()),
    ("DefMemPerNode", 10, ()),
    ("DenyAccounts", 5, ()),
    ("DenyQos", 5, ()),
    ("DisableRootJobs", 2, ()),
    ("Edition", 2, ()),
    ("Exclusive", 1, ()),
    ("ExclusiveTopo", 10, ()),
    ("ExclusiveUser", 10, ()),
    ("GraceTime", 1, ()),
    ("Hidden", 1, ()),
    ("JobDefaults", 4, ()),
    ("LLN", 1, ()),
    ("MaxCPUsPerNode", 4, ()),
    ("MaxCPUsPerSocket", 11, ()),
    ("MaxMemPerCPU", 10, ()),
    ("MaxMemPerNode", 10, ()),
    ("MaxNodes", 4, ()),
    ("MaxTime", 4, ()),
    ("MinNodes", 2, ()),
    ("Nodes", 1, ()),
    ("OverSubscribe", 5, ()),
    ("OverTimeLimit", 5, ()),
    ("PowerDownOnIdle", 2, ()),
    ("PreemptMode", 3, ()),
    ("Priority", 3, ()),
    ("PriorityJobFactor", 9, ()),
    ("PriorityTier", 9, ()),
    ("QoS", 1, ()),
    ("ReqResv", 2, ()),
    ("RootOnly", 2, ()),
    ("Shared", 2, ()),
    ("State", 2, ()),
    ("Topology", 2, ()),
    ("TRESBillingWeights", 2, ()),
];

/// The keys that take `+=` and `-=`.
const LISTS: &[&str] = &["Nodes", "AllocNodes", "AllowGroups", "AllowAccounts", "DenyAccounts", "AllowQos", "DenyQos"];

pub fn read(edit: Edit, pairs: &[Pair]) -> Result<EditPartition> {
    let mut request = EditPartition { edit: edit.into(), ..EditPartition::default() };
    for &pair in pairs {
        match look_up(KEYS, LISTS, pair)? {
            ("PartitionName", (), name) => request.name = name.to_owned(),
            _ if edit == Edit::Delete => {
                return Err(aborted(format_args!("Invalid input: {pair}"), "delete takes only the partition's name"));
            }
            // Its value is a list of keys that slurm.conf has on the partition's own line.
            ("JobDefaults", (), defaults) => {
                for default in defaults.split(',').map(Pair::of) {
                    let (key, (), value) = look_up(&[("DefCpuPerGPU", 4, ()), ("DefMemPerGPU", 4, ())], &[], default)?;
                    request.settings.push(Setting { key: key.to_owned(), value: value.to_owned() });
                }
            }
            (key, (), value) => {
                request.settings.push(Setting { key: key.chars().chain(pair.sign).collect(), value: value.to_owned() });
            }
        }
    }
    if request.name.is_empty() {
        return Err(Error::new("PartitionName must be given.", "write PartitionName=NAME"));
    }
    if edit == Edit::Update && request.settings.is_empty() { Err(no_changes()) } else { Ok(request) }
}
