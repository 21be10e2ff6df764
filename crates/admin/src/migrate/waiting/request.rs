//! What a waiting job asks for, as Slurm has it now.

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow};
use drover_cli::common::Clock;
use drover_model::text::time::parse_limit;
use drover_model::text::{gres, licenses, size};
use drover_model::{
    ArrayPart, ArrayRequest, GresScope, Hold, Identity, JobId, JobRequest, JobStatus, Memory, MemoryScope, Resources,
    Sharing,
};
use drover_sys::users;

use super::payload::Submitted;
use crate::migrate::slurm::{Pairs, Row};

/// `shown` is what `scontrol show job` prints for its id, which may have other tasks or components too.
pub fn read(row: &Row, shown: &str, sent: &Submitted) -> Result<(JobRequest, JobStatus)> {
    let id: JobId = row.number("JobID").unwrap_or_default();
    // Its name may look like further keys.
    let shown = format!("\n{}", shown.replace(&format!("JobName={}", row.raw("Name")), ""));
    let (_, own) = shown.split_once(&format!("\nJobId={id} ")).context("it has just left Slurm's queue")?;
    let pairs = Pairs::of(own.split("\nJobId=").next().unwrap_or(own));

    let (clock, offset) = (Clock::local(), row.number("HetJobOffset").unwrap_or_default());
    let recalled = drover_cli::sbatch::recall(&sent.payload.script, &sent.words().0, offset, &clock);
    let recalled = recalled.map_err(|error| anyhow!("{} ({})", error.phrase, error.explanation))?;
    let stdout = output(row, "STDOUT", id);
    let mut request = JobRequest {
        owner: Some(owner(row)?),
        name: row.raw("Name").to_owned(),
        partitions: row.raw("Partition").split(',').map(str::to_owned).collect(),
        resources: Some(resources(row, &pairs, recalled.shape().clone())?),
        time_limit: parse_limit(row.raw("TimeLimit")).ok(),
        time_min: parse_limit(pairs.get("TimeMin")).ok(),
        begin: pairs.number("EligibleTime").filter(|time| *time > clock.now()),
        deadline: pairs.number("Deadline"),
        nice: row.number("Nice").unwrap_or_default(),
        requeue: Some(pairs.get("Requeue") == "1"),
        account: row.text("Account"),
        qos: row.text("QOS"),
        wckey: row.text("WCKey"),
        reservation: row.text("Reservation"),
        comment: row.text("Comment"),
        admin_comment: row.text("admin_comment"),
        work_dir: row.text("WorkDir"),
        stdin: Some(row.text("STDIN")).filter(|path| path != "/dev/null").unwrap_or_default(),
        stderr: Some(output(row, "STDERR", id)).filter(|path| *path != stdout).unwrap_or_default(),
        stdout,
        command: sent.command.clone(),
        submit_dir: variable(sent, "SLURM_SUBMIT_DIR").unwrap_or_else(|| row.text("WorkDir")),
        submit_host: row.text("AllocNodes"),
        submit_line: sent.line.clone(),
        mail_user: pairs.get("MailUser").to_owned(),
        mail_types: pairs.list("MailType").into_iter().filter(|kind| kind != "NONE").collect(),
        ..recalled
    };
    let hold = match pairs.get("Reason") {
        "JobHeldUser" => Hold::User,
        reason if pairs.get("Priority") == "0" && reason.to_lowercase().contains("held") => Hold::Admin,
        _ => Hold::None,
    };
    let (submit_time, array) = (row.number("SubmitTime").unwrap_or_default(), tasks(row, &pairs, &mut request)?);
    Ok((request, JobStatus { id, submit_time, hold: hold.into(), array, ..JobStatus::default() }))
}

fn owner(row: &Row) -> Result<Identity> {
    let (uid, gid) = row.number("UserID").zip(row.number("GroupID")).context("squeue shows no owner")?;
    let user = users::by_uid(uid).with_context(|| format!("this machine has no user {uid}"))?;
    Ok(Identity { uid, gid, groups: users::groups_of(&user.name, gid) })
}

fn variable(sent: &Submitted, name: &str) -> Option<String> {
    let value = sent.payload.environment.iter().find_map(|it| it.strip_prefix(name.as_bytes())?.strip_prefix(b"="));
    value.map(|value| String::from_utf8_lossy(value).into_owned())
}

/// Empty for the default, which Slurm shows with the job's own number.
fn output(row: &Row, field: &str, id: JobId) -> String {
    let is_default = |path: &String| *path == format!("{}/slurm-{id}.out", row.raw("WorkDir"));
    Some(row.text(field)).filter(|path| !is_default(path)).unwrap_or_default()
}

/// The request keeps the indexes that were first asked for, from which a task learns how many there are.
fn tasks(row: &Row, pairs: &Pairs, request: &mut JobRequest) -> Result<Option<ArrayPart>> {
    let (typed, text) = (request.array.take(), row.text("ArrayTaskID"));
    let Some(job) = row.number("ArrayJobID").filter(|_| !text.is_empty()) else { return Ok(None) };
    let left = text.parse::<ArrayRequest>()?.indexes.unwrap_or_default();
    let first = typed.and_then(|array| array.indexes).filter(|all| left.iter().all(|task| all.contains(task)));
    let throttle = pairs.number("ArrayTaskThrottle").unwrap_or_default();
    request.array = Some(ArrayRequest { indexes: first.or_else(|| Some(left.clone())), throttle });
    let task = text.parse().ok();
    Ok(Some(ArrayPart { job, task, waiting: task.is_none().then_some(left), throttle }))
}

/// Slurm shows a default as it shows a choice. `recalled` tells which were typed.
fn resources(row: &Row, pairs: &Pairs, recalled: Resources) -> Result<Resources> {
    let part = |key, position| pairs.get(key).split([':', '-']).nth(position)?.parse::<u32>().ok().filter(|it| *it > 0);
    let per_gpu = |field| row.raw(field).rsplit([':', '=']).next().and_then(|amount| amount.parse().ok());
    let (least, most, tasks_per_node) = (part("NumNodes", 0), part("NumNodes", 1), part("NtasksPerN:B:S:C", 0));
    let implied = least.unwrap_or(1).saturating_mul(tasks_per_node.unwrap_or(1));
    let cpus_per_task = part("CPUs/Task", 0).filter(|cpus| *cpus > 1 || recalled.cpus_per_task.is_some());
    let for_tasks = cpus_per_task.unwrap_or(1).saturating_mul(tasks_per_node.unwrap_or(1));
    let size = |key| size::parse_shown_mib(pairs.get(key)).ok().filter(|mib| *mib > 0);
    let memory = [
        (per_gpu("mem-per-tres"), MemoryScope::Gpu),
        (size("MinMemoryCPU"), MemoryScope::Cpu),
        (size("MinMemoryNode"), MemoryScope::Node),
    ];
    let memory = memory.into_iter().find_map(|(mib, scope)| Some(Memory { mib: mib?, scope: scope.into() }));
    let mut devices = Vec::new();
    for (field, scope) in [
        ("tres-per-job", GresScope::Job),
        ("tres-per-node", GresScope::Node),
        ("tres-per-socket", GresScope::Socket),
        ("tres-per-task", GresScope::Task),
    ] {
        for item in row.text(field).split(',').filter(|item| !item.starts_with("cpu")) {
            devices.extend(gres::parse(item, scope)?);
        }
    }
    let sharing = match (pairs.get("Exclusive"), pairs.get("OverSubscribe")) {
        ("NODE", _) | ("", "NO" | "EXCLUSIVE") => Sharing::Exclusive,
        ("USER", _) | (_, "USER") => Sharing::ExclusiveUser,
        (_, "YES") => Sharing::Oversubscribe,
        _ => Sharing::Default,
    };
    Ok(Resources {
        min_nodes: least.filter(|_| most.is_some()),
        max_nodes: most,
        tasks: part("NumTasks", 0)
            .filter(|tasks| recalled.tasks.is_some() || *tasks != implied || most.is_none() && *tasks > 1),
        cpus_per_task,
        tasks_per_node,
        tasks_per_socket: part("NtasksPerN:B:S:C", 2),
        tasks_per_core: part("NtasksPerN:B:S:C", 3).or(recalled.tasks_per_core),
        cpus_per_gpu: per_gpu("cpus-per-tres").and_then(|cpus: u64| cpus.try_into().ok()),
        min_cpus_per_node: part("MinCPUsNode", 0).filter(|cpus| *cpus > for_tasks),
        sockets_per_node: part("ReqB:S:C:T", 1).or(part("Socks/Node", 0)),
        cores_per_socket: part("ReqB:S:C:T", 2),
        threads_per_core: part("ReqB:S:C:T", 3).or(recalled.threads_per_core),
        memory: memory.or(recalled.memory),
        tmp_disk_mib: size("MinTmpDiskNode").unwrap_or_default(),
        gres: devices,
        licenses: licenses::parse(pairs.get("Licenses"))?,
        constraint: row.text("Feature"),
        prefer: row.text("Prefer"),
        required_nodes: pairs.get("ReqNodeList").to_owned(),
        excluded_nodes: pairs.get("ExcNodeList").to_owned(),
        sharing: sharing.into(),
        contiguous: pairs.get("Contiguous") == "1",
        reboot: pairs.get("Reboot") == "1",
        ..recalled
    })
}

/// Rewrites Slurm's `afterok:7_*(unfulfilled)` with the conditions on `queued` jobs, and says whether those are all.
pub fn conditions(dependency: &str, queued: &BTreeSet<JobId>) -> (String, bool) {
    let separator = if dependency.contains('?') { "?" } else { "," };
    let all: Vec<_> = dependency.split(separator).filter(|condition| !condition.is_empty()).collect();
    let can_be_met = |condition: &&&str| {
        let job = condition.split([':', '_', '+', '(']).nth(1).and_then(|id| id.parse::<JobId>().ok());
        !condition.ends_with("(failed)") && job.is_none_or(|job| queued.contains(&job))
    };
    let bare = |condition: &&str| condition.split('(').next().unwrap_or_default().replace("_*", "");
    let kept: Vec<_> = all.iter().filter(can_be_met).map(bare).collect();
    (kept.join(separator), kept.len() == all.len())
}
