//! Refusals and launch failures, in words.

use std::fmt;

use crate::{Code, Failure, LaunchFailure};

impl Code {
    /// Slurm's phrase for this refusal. Scripts match on these, so they never change.
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Other => "Unspecified error",
            Self::NodesBusy => "Requested nodes are busy",
            Self::BatchOnly => "Only batch jobs are accepted or processed",
            Self::InvalidBuffer => "Burst Buffer request invalid",
            Self::BufferDenied => "Burst Buffer permission denied",
            Self::StepLimit => "Step limit reached for this job",
            Self::PortsBusy => "Requires more ports than can be reserved",
            Self::InvalidPorts => "Requested ports are invalid",
            Self::InvalidDistribution => "Requested distribution is invalid",
            Self::NodeUnable => "Required node not available (down, drained or reserved)",
            Self::InvalidJobId => "Invalid job id specified",
            Self::AccessDenied => "Access/permission denied",
            Self::InvalidUserId => "Invalid user id",
            Self::AlreadyFinished => "Job has already finished",
            Self::AlreadyCompleting => "Job/step already completing or completed",
            Self::JobPending => "Job is pending execution",
            Self::JobNotPending => "Job is no longer pending execution",
            Self::JobNotRunning => "Job is not running",
            Self::JobNotSuspended => "Job is not suspended",
            Self::Disabled => "Requested operation is presently disabled",
            Self::NotSupported => "Requested operation not supported on this system",
            Self::InvalidPartition => "Invalid partition name specified",
            Self::NoDefaultPartition => "No partition specified or system default partition",
            Self::PartitionUnavailable => "Required partition not available (inactive or drain)",
            Self::PartitionInUse => "Partition is in use",
            Self::GroupNotPermitted => "User's group not permitted to use this partition",
            Self::NodeConfiguration => "Requested node configuration is not available",
            Self::InvalidNodeName => "Invalid node name specified",
            Self::InvalidNodeState => "Invalid node state specified",
            Self::InvalidNodeCount => "Node count specification invalid",
            Self::InvalidCpuCount => "More processors requested than permitted",
            Self::InvalidTaskCount => "Task count specification invalid",
            Self::InvalidMemory => "Memory required by task is not available",
            Self::InvalidGres => "Invalid generic resource (gres) specification",
            Self::InvalidFeature => "Invalid feature specification",
            Self::InvalidLicense => "Invalid license specification",
            Self::InvalidReservation => "Requested reservation is invalid",
            Self::ReservationAccess => "Access denied to requested reservation",
            Self::ReservationInUse => "Requested reservation is in use",
            Self::ReservationOverlap => "Requested reservation overlaps with another reservation",
            Self::DuplicateReservation => "Duplicate reservation name",
            Self::InvalidTime => "Invalid time specified",
            Self::InvalidAccount => "Invalid account or account/partition combination specified",
            Self::InvalidQos => "Invalid qos specification",
            Self::InvalidWckey => "Invalid wckey specification",
            Self::InvalidTimeLimit => "Requested time limit is invalid (missing or exceeds some limit)",
            Self::InvalidArray => "Invalid job array specification",
            Self::Dependency => "Job dependency problem",
            Self::CircularDependency => "Circular job dependency",
            Self::InvalidConfiguration => "Invalid configuration",
            Self::QueueFull => "Resource temporarily unavailable",
            Self::Storage => "I/O error writing script/environment to file",
            Self::TooLarge => "Pathname of a file, directory or other parameter too long",
            Self::Protocol => "Incompatible versions of client and server code",
            Self::Unreachable => "Unable to contact slurm controller (connect failure)",
            Self::DuplicatePartition => "Partition name already exists",
            Self::AccountingPolicy => {
                "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
            }
            Self::InvalidNice => "Invalid --nice value",
        }
    }

    /// A refusal of this kind; `detail` gives the cause and the remedy.
    pub fn because(self, detail: impl Into<String>) -> Failure {
        Failure { code: self.into(), phrase: self.phrase().to_owned(), detail: detail.into(), ..Failure::default() }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.detail.is_empty() { f.write_str(&self.phrase) } else { write!(f, "{}: {}", self.phrase, self.detail) }
    }
}

impl std::error::Error for Failure {}

impl fmt::Display for LaunchFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} could not {}: {}. {}", self.node, self.stage, self.cause, self.remedy)
    }
}
