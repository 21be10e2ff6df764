//! The keys of `scontrol update JobId=`.

use drover_model::text::nodes::NodeCount;
use drover_model::text::time::{self, Direction};
use drover_model::text::{Invalid, gres, licenses, size};
use drover_model::{GresScope, JobFilter, Memory, MemoryScope, Sharing, Timestamp, UNLIMITED};
use drover_wire::command::{LicenseList, Names, UpdateJobs};

use self::Key::{Foreign, Id, Owner, Set, Text, Time};
use super::{invalid_value, look_up, no_changes, not_updatable, number};
use crate::common::{Clock, Error, Result, uid_named};
use crate::job_options::mail_events;
use crate::scontrol::jobs::{parse_ids, refusal};
use crate::scontrol::words::{Keyword, Pair, abbreviates};

/// What `Nice` means with no value.
const DEFAULT_NICE: &str = "100";
const NO_SUCH_SETTING: &str = "Drover's jobs have no such setting";

#[derive(Clone, Copy)]
enum Key {
    Id,
    Owner,
    Text(fn(&mut UpdateJobs) -> &mut Option<String>),
    Time(fn(&mut UpdateJobs) -> &mut Option<Timestamp>),
    Set(fn(&mut UpdateJobs, &str) -> Result<(), Invalid>),
    Foreign(&'static str),
}

const KEYS: &[Keyword<Key>] = &[
    ("JobId", 3, Id),
    ("UserId", 1, Owner),
    ("Account", 1, Text(|job| &mut job.account)),
    ("AdminComment", 2, Text(|job| &mut job.admin_comment)),
    ("ArrayTaskThrottle", 2, Set(|job, text| set(&mut job.throttle, number(text)))),
    ("BurstBuffer", 1, Foreign("directives are checked at submission; `scancel --hurry` discards a buffer")),
    ("ClusterFeatures", 8, Foreign(NO_SUCH_SETTING)),
    ("Clusters", 8, Foreign(NO_SUCH_SETTING)),
    ("Comment", 3, Text(|job| &mut job.comment)),
    ("Contiguous", 3, Set(|job, text| set(&mut job.contiguous, yes_or_no(text)))),
    ("CoreSpec", 3, Foreign(NO_SUCH_SETTING)),
    ("CPUsPerTask", 2, Set(|job, text| set(&mut job.cpus_per_task, number(text)))),
    ("Deadline", 3, Time(|job| &mut job.deadline)),
    ("DelayBoot", 3, Foreign(NO_SUCH_SETTING)),
    ("Dependency", 1, Text(|job| &mut job.dependency)),
    ("EligibleTime", 2, Time(|job| &mut job.begin)),
    ("EndTime", 2, Time(|job| &mut job.end_time)),
    ("ExcNodeList", 3, Text(|job| &mut job.excluded_nodes)),
    ("Extra", 3, Text(|job| &mut job.extra)),
    ("Features", 1, Text(|job| &mut job.constraint)),
    ("Gres", 2, Set(|job, text| add_gres(job, text, GresScope::Node))),
    ("JobName", 4, Text(|job| &mut job.name)),
    ("Licenses", 1, Set(|job, text| set(&mut job.licenses, license_list(text)))),
    ("MailType", 5, Set(|job, text| set(&mut job.mail_types, mail_types(text)))),
    ("MailUser", 5, Text(|job| &mut job.mail_user)),
    ("MCSLabel", 2, Foreign(NO_SUCH_SETTING)),
    ("MinCPUsNode", 4, Set(|job, text| set(&mut job.min_cpus_per_node, number(text)))),
    ("MinMemoryCPU", 10, Set(|job, text| set(&mut job.memory, memory(text, MemoryScope::Cpu)))),
    ("MinMemoryNode", 10, Set(|job, text| set(&mut job.memory, memory(text, MemoryScope::Node)))),
    ("MinTmpDiskNode", 4, Set(|job, text| set(&mut job.tmp_disk_mib, size::parse_mib(text)))),
    ("Name", 2, Text(|job| &mut job.name)),
    ("Nice", 2, Set(|job, text| set(&mut job.nice, number(text)))),
    ("NodeList", 2, Text(|job| &mut job.kept_nodes)),
    ("NumCPUs", 4, Set(|job, text| set(&mut job.min_cpus, cpu_count(text)))),
    ("NumNodes", 4, Set(set_nodes)),
    ("NumTasks", 4, Set(|job, text| set(&mut job.tasks, number(text)))),
    ("OverSubscribe", 1, Set(|job, text| set(&mut job.sharing, sharing(text)))),
    ("Partition", 2, Set(|job, text| set(&mut job.partitions, Ok(names(text))))),
    ("Prefer", 3, Text(|job| &mut job.prefer)),
    ("Priority", 2, Set(|job, text| set(&mut job.priority, number(text)))),
    ("QOS", 1, Text(|job| &mut job.qos)),
    ("Reboot", 3, Set(|job, text| set(&mut job.reboot, yes_or_no(text)))),
    ("ReqCores", 4, Set(|job, text| set(&mut job.cores_per_socket, number(text)))),
    ("ReqNodeList", 8, Text(|job| &mut job.required_nodes)),
    ("ReqNodes", 8, Set(set_nodes)),
    ("ReqProcs", 4, Set(|job, text| set(&mut job.tasks, number(text)))),
    ("ReqSockets", 4, Set(|job, text| set(&mut job.sockets_per_node, number(text)))),
    ("ReqThreads", 4, Set(|job, text| set(&mut job.threads_per_core, number(text)))),
    ("Requeue", 4, Set(|job, text| set(&mut job.requeue, yes_or_no(text)))),
    ("ReservationName", 3, Text(|job| &mut job.reservation)),
    ("ResetAccrueTime", 5, Set(reset_accrue_time)),
    ("Shared", 2, Set(|job, text| set(&mut job.sharing, sharing(text)))),
    ("SiteFactor", 2, Set(|job, text| set(&mut job.site_factor, number(text)))),
    ("StartTime", 2, Time(|job| &mut job.begin)),
    ("StdErr", 4, Text(|job| &mut job.stderr)),
    ("StdIn", 4, Text(|job| &mut job.stdin)),
    ("StdOut", 4, Text(|job| &mut job.stdout)),
    ("Switches", 2, Set(set_switches)),
    ("TasksPerNode", 2, Set(|job, text| set(&mut job.tasks_per_node, number(text)))),
    ("ThreadSpec", 2, Foreign(NO_SUCH_SETTING)),
    ("TimeLimit", 5, Set(set_limit)),
    ("TimeMin", 5, Set(|job, text| set(&mut job.time_min, time::parse_limit(text)))),
    ("TresPerJob", 8, Set(|job, text| add_gres(job, text, GresScope::Job))),
    ("TresPerNode", 8, Set(|job, text| add_gres(job, text, GresScope::Node))),
    ("TresPerSocket", 8, Set(|job, text| add_gres(job, text, GresScope::Socket))),
    ("TresPerTask", 8, Set(|job, text| add_gres(job, text, GresScope::Task))),
    ("wait-for-switch", 5, Set(|job, text| set(&mut job.switch_wait_seconds, number(text)))),
    ("WCKey", 2, Text(|job| &mut job.wckey)),
    ("WorkDir", 2, Set(|job, text| set(&mut job.work_dir, absolute(text)))),
];

pub fn read(pairs: &[Pair], clock: &Clock) -> Result<UpdateJobs> {
    let (mut update, mut filter) = (UpdateJobs::default(), JobFilter::default());
    for &pair in pairs {
        let is_bare_nice = pair.value.is_none() && abbreviates(pair.key, "Nice", 2);
        let pair = if is_bare_nice { Pair { value: Some(DEFAULT_NICE), ..pair } } else { pair };
        let pair = if abbreviates(pair.key, "ResetAccrueTime", 5) { Pair { value: Some(""), ..pair } } else { pair };
        let (name, key, value) = look_up(KEYS, &["TimeLimit"], pair)?;
        let invalid = |why| invalid_value(name, value, why);
        match key {
            Id => filter.jobs.extend(parse_ids(value).map_err(refusal)?),
            Owner => filter.uids.push(uid_named(value).ok_or_else(|| invalid(Invalid("no such user".to_owned())))?),
            Text(field) => *field(&mut update) = Some(value.to_owned()),
            Time(field) => *field(&mut update) = Some(point(value, clock)?),
            Set(set) => {
                set(&mut update, &pair.sign.into_iter().chain(value.chars()).collect::<String>()).map_err(invalid)?
            }
            Foreign(why) => return Err(not_updatable(pair, why)),
        }
    }
    if filter.jobs.is_empty() {
        // With no id, the name says which jobs to change.
        let name = update.name.take().ok_or_else(|| Error::new("No job ID specified", "write JobId=ID").bare())?;
        filter.names.push(name);
    }
    if update == UpdateJobs::default() { Err(no_changes()) } else { Ok(UpdateJobs { filter: Some(filter), ..update }) }
}

fn set<T>(field: &mut Option<T>, value: Result<T, Invalid>) -> Result<(), Invalid> {
    value.map(|value| *field = Some(value))
}

pub fn set_limit(job: &mut UpdateJobs, text: &str) -> Result<(), Invalid> {
    let Some(amount) = text.strip_prefix(['+', '-']) else {
        return set(
            &mut job.time_limit,
            time::parse_limit(text).map(|limit| if limit == 0 { UNLIMITED } else { limit }),
        );
    };
    let minutes = i32::try_from(time::parse_limit(amount)?);
    let minutes = minutes.map_err(|_| Invalid("for no limit write TimeLimit=UNLIMITED, with no sign".to_owned()))?;
    job.time_limit_change = Some(if text.starts_with('-') { -minutes } else { minutes });
    Ok(())
}

fn reset_accrue_time(job: &mut UpdateJobs, _: &str) -> Result<(), Invalid> {
    job.reset_accrue_time = true;
    Ok(())
}

fn set_nodes(job: &mut UpdateJobs, text: &str) -> Result<(), Invalid> {
    let NodeCount { min, max } = text.parse()?;
    (job.min_nodes, job.max_nodes) = (Some(min), Some(max));
    Ok(())
}

fn set_switches(job: &mut UpdateJobs, text: &str) -> Result<(), Invalid> {
    let (count, wait) = crate::job_options::read_switches(text)?;
    (job.max_switches, job.switch_wait_seconds) = (Some(count), wait.or(job.switch_wait_seconds));
    Ok(())
}

fn add_gres(job: &mut UpdateJobs, text: &str, scope: GresScope) -> Result<(), Invalid> {
    let added = if text.is_empty() { Vec::new() } else { gres::parse(text, scope)? };
    job.gres.get_or_insert_default().gres.extend(added);
    Ok(())
}

/// Of `MIN-MAX` only the least matters, since a job gets no more than it needs.
fn cpu_count(text: &str) -> Result<u32, Invalid> {
    text.parse().map(|NodeCount { min, .. }| min)
}

fn point(text: &str, clock: &Clock) -> Result<Timestamp> {
    let invalid = |why| Error::new(format_args!("Invalid time specification (pos=0): {text}"), why).bare();
    clock.parse(text, Direction::Future).map_err(invalid)
}

fn names(text: &str) -> Names {
    Names { names: text.split(',').filter(|name| !name.is_empty()).map(str::to_owned).collect() }
}

fn mail_types(text: &str) -> Result<Names, Invalid> {
    let mut events = Names::default();
    for word in names(&text.to_uppercase()).names {
        let named =
            mail_events(&word).ok_or_else(|| Invalid(format!("{word:?} is not an event of sbatch --mail-type")))?;
        events.names.extend(named.iter().map(|event| (*event).to_owned()));
    }
    Ok(events)
}

fn license_list(text: &str) -> Result<LicenseList, Invalid> {
    Ok(LicenseList { licenses: if text.is_empty() { Vec::new() } else { licenses::parse(text)? } })
}

fn memory(text: &str, scope: MemoryScope) -> Result<Memory, Invalid> {
    size::parse_mib(text).map(|mib| Memory { mib, scope: scope.into() })
}

fn sharing(text: &str) -> Result<i32, Invalid> {
    yes_or_no(text).map(|shares| if shares { Sharing::Oversubscribe } else { Sharing::Exclusive }.into())
}

fn yes_or_no(text: &str) -> Result<bool, Invalid> {
    match text {
        _ if text == "1" || abbreviates(text, "yes", 1) => Ok(true),
        _ if text == "0" || abbreviates(text, "no", 1) => Ok(false),
        _ => Err(Invalid(format!("{text:?} is not yes, no, 1 or 0"))),
    }
}

fn absolute(path: &str) -> Result<String, Invalid> {
    std::path::absolute(path)
        .map(|path| path.to_string_lossy().into_owned())
        .map_err(|cause| Invalid(cause.to_string()))
}
