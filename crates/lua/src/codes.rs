//! The error numbers that a script may return.

use std::io;

use drover_model::{Code, Failure};

pub const INVALID_TIME_LIMIT: i64 = 2051;
pub const MISSING_TIME_LIMIT: i64 = 8000;

/// Each has its name after `ESLURM_`, its number, its kind, and its phrase if that is not the kind's.
pub(crate) const ERRORS: &[(&str, i64, Code, &str)] = &[
    ("INVALID_PARTITION_NAME", 2000, Code::InvalidPartition, ""),
    ("DEFAULT_PARTITION_NOT_SET", 2001, Code::NoDefaultPartition, ""),
    ("ACCESS_DENIED", 2002, Code::AccessDenied, ""),
    ("JOB_MISSING_REQUIRED_PARTITION_GROUP", 2003, Code::GroupNotPermitted, ""),
    ("REQUESTED_NODES_NOT_IN_PARTITION", 2004, Code::Other, "Requested nodes not in this partition"),
    ("TOO_MANY_REQUESTED_CPUS", 2005, Code::InvalidCpuCount, ""),
    ("INVALID_NODE_COUNT", 2006, Code::InvalidNodeCount, ""),
    ("JOB_MISSING_SIZE_SPECIFICATION", 2008, Code::Other, "Job size specification needs to be provided"),
    ("JOB_SCRIPT_MISSING", 2009, Code::Other, "Job script not specified"),
    ("USER_ID_MISSING", 2010, Code::InvalidUserId, ""),
    ("PATHNAME_TOO_LONG", 2012, Code::TooLarge, ""),
    ("REQUESTED_NODE_CONFIG_UNAVAILABLE", 2014, Code::NodeConfiguration, ""),
    ("REQUESTED_PART_CONFIG_UNAVAILABLE", 2015, Code::Other, "Requested partition configuration not available now"),
    ("NODES_BUSY", 2016, Code::Other, "Requested nodes are busy"),
    ("INVALID_JOB_ID", 2017, Code::InvalidJobId, ""),
    ("INVALID_NODE_NAME", 2018, Code::InvalidNodeName, ""),
    ("BAD_DIST", 2023, Code::Other, "Task distribution specification invalid"),
    ("JOB_PENDING", 2024, Code::JobPending, ""),
    ("BAD_TASK_COUNT", 2025, Code::InvalidTaskCount, ""),
    ("INVALID_FEATURE", 2029, Code::InvalidFeature, ""),
    ("NOT_SUPPORTED", 2036, Code::NotSupported, ""),
    ("DISABLED", 2037, Code::Disabled, ""),
    ("DEPENDENCY", 2038, Code::Dependency, ""),
    ("BATCH_ONLY", 2039, Code::BatchOnly, ""),
    ("INVALID_TASK_MEMORY", 2044, Code::InvalidMemory, ""),
    ("INVALID_ACCOUNT", 2045, Code::InvalidAccount, ""),
    ("INVALID_LICENSES", 2048, Code::InvalidLicense, ""),
    ("ACCOUNTING_POLICY", 2050, Code::AccountingPolicy, ""),
    ("INVALID_TIME_LIMIT", INVALID_TIME_LIMIT, Code::InvalidTimeLimit, ""),
    ("RESERVATION_ACCESS", 2052, Code::ReservationAccess, ""),
    ("RESERVATION_INVALID", 2053, Code::InvalidReservation, ""),
    ("INVALID_TIME_VALUE", 2054, Code::InvalidTime, ""),
    ("RESERVATION_NOT_USABLE", 2056, Code::Other, "Requested reservation not usable now"),
    ("INVALID_WCKEY", 2057, Code::InvalidWckey, ""),
    ("INVALID_QOS", 2066, Code::InvalidQos, ""),
    ("NODE_NOT_AVAIL", 2068, Code::NodeUnable, ""),
    ("INVALID_CPU_COUNT", 2069, Code::Other, "CPU count specification invalid"),
    ("PARTITION_NOT_AVAIL", 2070, Code::PartitionUnavailable, ""),
    ("INVALID_GRES", 2072, Code::InvalidGres, ""),
    ("JOB_NOT_PENDING", 2073, Code::JobNotPending, ""),
    ("QOS_THRES", 2074, Code::Other, "Requested account has breached requested QOS usage threshold"),
    ("INVALID_ARRAY", 2081, Code::InvalidArray, ""),
    ("JOB_STARTED", 2083, Code::Other, "Job has already started"),
    ("JOB_FINISHED", 2084, Code::AlreadyFinished, ""),
    ("INTERNAL", 2090, Code::Other, "Slurm internal error, contact system administrator"),
    ("BURST_BUFFER_PERMISSION", 2092, Code::BufferDenied, "Burst Buffer permission denied"),
    ("BURST_BUFFER_LIMIT", 2093, Code::Other, "Burst Buffer resource limit exceeded"),
    ("INVALID_BURST_BUFFER_REQUEST", 2094, Code::InvalidBuffer, "Burst Buffer request invalid"),
    ("PARTITION_DOWN", 2101, Code::Other, "Partition in DOWN state"),
    ("SUBMISSIONS_DISABLED", 2105, Code::Other, "System submissions disabled"),
    ("GROUP_ID_MISSING", 2113, Code::Other, "Invalid group id"),
    ("INVALID_TRES", 2115, Code::Other, "Invalid Trackable RESource (TRES) specification"),
    ("INVALID_NICE", 2123, Code::InvalidNice, ""),
    ("MISSING_TIME_LIMIT", MISSING_TIME_LIMIT, Code::Other, "Time limit specification required, but not provided"),
];

/// What returning `number`, which is not 0, means to the user.
pub fn refusal(number: i64, detail: impl Into<String>) -> Failure {
    let (code, phrase) = match ERRORS.iter().find(|error| error.1 == number) {
        Some((_, _, code, phrase)) => (*code, (*phrase).to_owned()),
        None if number < 0 => (Code::Other, String::new()),
        None => {
            let system = io::Error::from_raw_os_error(i32::try_from(number).unwrap_or(i32::MAX)).to_string();
            (Code::Other, system.split(" (os error").next().unwrap_or_default().to_owned())
        }
    };
    let failure = code.because(detail);
    if phrase.is_empty() { failure } else { Failure { phrase, ..failure } }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_number_has_slurms_phrase() {
        for (number, phrase) in [
            (-1, "Unspecified error"),
            (1, "Operation not permitted"),
            (2002, "Access/permission denied"),
            (8000, "Time limit specification required, but not provided"),
            (9999, "Unknown error 9999"),
        ] {
            assert_eq!(super::refusal(number, "").phrase, phrase);
        }
    }
}
