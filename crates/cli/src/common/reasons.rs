//! Slurm's reasons for a wait, in plain words. `drover why` has the particulars.

/// The first whose key begins the reason speaks.
const WORDS: &[(&str, &str)] = &[
    ("Priority", "Behind jobs of higher priority"),
    ("Resources", "Next in line, when there is room"),
    ("DependencyNeverSatisfied", "A job that it depends on has failed"),
    ("Dependency", "Depends on another job"),
    ("JobHeldUser", "Held by its owner"),
    ("JobHeldAdmin", "Held by an administrator"),
    ("BeginTime", "Asked to begin later"),
    ("JobArrayTaskLimit", "Its array runs as many tasks as it may"),
    ("Licenses", "Its licences are in use"),
    ("BadConstraints", "No node fits it any more"),
    ("PartitionDown", "Its partition is down"),
    ("PartitionInactive", "Its partition is closed"),
    ("PartitionTimeLimit", "Asks for more time than its partition allows"),
    ("PartitionNodeLimit", "Its partition does not allow that many nodes"),
    ("Partition", "Its partition does not allow it"),
    ("MaxMemPerLimit", "Asks for more memory than its partition allows"),
    ("Nodes required for job", "The nodes that it needs are out of service"),
    ("ReqNodeNotAvail, Reserved for maintenance", "Would run into maintenance"),
    ("ReqNodeNotAvail, May be reserved", "Would run into a reservation"),
    ("ReqNodeNotAvail", "The nodes that it named are out of service"),
    ("ReservationDeleted", "Its reservation is over"),
    ("Reservation", "Its reservation has not begun"),
    ("BurstBufferStageIn", "Its data is being staged in"),
    ("BurstBufferResources", "Its burst buffer has no room yet"),
    ("BurstBuffer", "Its burst buffer is not ready"),
    ("InvalidAccount", "Its account may not be used"),
    ("AccountNotAllowed", "Its account may not use this partition"),
    ("InvalidQOS", "Its QOS may not be used"),
    ("QOSNotAllowed", "Its QOS may not use this partition"),
    ("AssocGrp", "At a limit on what its user or account has in all"),
    ("Assoc", "At a limit of its user or account"),
    ("QOS", "At a limit of its QOS"),
    ("Max", "At a limit of its QOS on its account"),
];

/// One that is not among Slurm's fixed words is a sentence already.
pub fn reason_in_plain_words(reason: &str) -> &str {
    let unlisted = if reason.is_empty() { "About to be considered" } else { reason };
    WORDS.iter().find(|(key, _)| reason.starts_with(key)).map_or(unlisted, |(_, words)| words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_reason_is_hidden_by_a_shorter_one_before_it() {
        for (key, words) in WORDS {
            assert_eq!(reason_in_plain_words(key), *words);
        }
        assert_eq!(reason_in_plain_words("QOSMaxJobsPerUserLimit"), "At a limit of its QOS");
        assert_eq!(reason_in_plain_words("launch failed requeued held"), "launch failed requeued held");
    }
}
