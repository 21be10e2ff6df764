//! The records of jobs and steps.

use drover_model::text::time::{format_duration, format_limit};
use drover_model::text::{gres, licenses, size};
use drover_model::{GresScope, GresShare, Hold, Job, MemoryScope, NodeShare, Sharing, Step, Stream, Tres, TresOrder};

use super::record::{Layout, Record};
use crate::common::waiting_tasks_text;

pub fn job(job: &Job, layout: Layout) -> String {
    let mut record = Record::new(layout.one_line);
    identity(&mut record, job, layout);
    times(&mut record, job, layout);
    placement(&mut record, job, layout);
    if layout.details && job.has_started() {
        holdings(&mut record, job);
    }
    requirements(&mut record, job);
    files(&mut record, job);
    extras(&mut record, job);
    record.finish()
}

pub fn step(job: &Job, step: &Step, layout: Layout) -> String {
    let mut record = Record::new(layout.one_line);
    record.put("StepId", job.step_label(step));
    record
        .put("UserId", job.request.uid())
        .put("StartTime", layout.time_or(Some(step.start_time).filter(|_| step.node_count > 0), "Unknown"));
    record.put_or("TimeLimit", step.time_limit.map(format_limit), "UNLIMITED");
    record.line().put("State", step.state().name()).put("Partition", &job.status.partition);
    record.put("NodeList", &step.nodes);
    record.line().put("Nodes", step.node_count).put("CPUs", step.cpus).put("Tasks", step.tasks);
    record.put("Name", &step.name).put("Network", "(null)");
    let tres = step.tres().to_text(&layout.facts.tracked_tres, TresOrder::Alphabetical, size::format_mib);
    record.line().put_text("TRES", &tres);
    record.line().put_text("ResvPorts", &step.ports);
    record.line().put("CPUFreqReq", "Default");
    record.put_if_any("Dist", if step.is_numbered() { step.layout_name() } else { "" });
    let host = if step.submit_host.is_empty() { "(null)" } else { &step.submit_host };
    record.line().put("SrunHost:Pid", format_args!("{host}:{}", step.submit_pid));
    record.finish()
}

fn identity(record: &mut Record, job: &Job, layout: Layout) {
    let (request, status) = (&job.request, &job.status);
    record.put("JobId", job.id());
    if let Some(array) = &status.array {
        record
            .put("ArrayJobId", array.job)
            .put("ArrayTaskId", waiting_tasks_text(job).or(job.task_text()).unwrap_or_default());
        if array.throttle > 0 {
            record.put("ArrayTaskThrottle", array.throttle);
        }
    }
    if let Some(het) = status.het {
        record.put("HetJobId", het.leader).put("HetJobOffset", het.offset);
    }
    record.put("JobName", &request.name);
    record.line().put_if_any("HetJobIdSet", &job.het_id_set().unwrap_or_default());
    record.line().put("UserId", format_args!("{}({})", request.user_name, request.uid()));
    record.put("GroupId", format_args!("{}({})", request.group_name, request.gid())).put("MCS_label", "N/A");
    record.line().put("Priority", status.priority).put("Nice", request.nice);
    record.put_text("Account", &request.account).put_text("QOS", &request.qos).put_if_any("WCKey", &request.wckey);
    // Parsers split the record at spaces.
    let reason = if status.reason.is_empty() { "None".to_owned() } else { status.reason.replace(' ', "_") };
    record.line().put("JobState", job.listed_state().name()).put("Reason", reason);
    record.put_if_any("FailedNode", &status.failed_node);
    record.put_text("Dependency", &status.dependency.as_ref().map(ToString::to_string).unwrap_or_default());
    record.line().put("Requeue", u8::from(status.requeue)).put("Restarts", status.attempt);
    record
        .put("BatchFlag", u8::from(job.has_script()))
        .put("Reboot", u8::from(job.request.shape().reboot))
        .put("ExitCode", status.exit.unwrap_or_default());
    if layout.details {
        record.line().put("DerivedExitCode", status.derived_exit.unwrap_or_default());
    }
}

fn times(record: &mut Record, job: &Job, layout: Layout) {
    let (request, status) = (&job.request, &job.status);
    let known = |time| layout.time_or(time, "Unknown");
    record.line().put("RunTime", format_duration(job.elapsed(layout.facts.now)));
    record.put("TimeLimit", format_limit(status.time_limit)).put_or(
        "TimeMin",
        request.time_min.map(format_limit),
        "N/A",
    );
    // A begin time shows even while the job is held.
    let eligible = known(status.eligible_time.or(request.begin));
    record.line().put("SubmitTime", layout.clock.format(status.submit_time)).put("EligibleTime", eligible);
    record.line().put("AccrueTime", known(job.accrue_time()));
    // A job that never ran starts as it ends, and one that is put off starts no sooner than its begin time.
    let put_off = request.begin.filter(|begin| *begin > layout.facts.now && status.hold() == Hold::None);
    let start = status.start_time.or(status.end_time).or(put_off);
    record.line().put("StartTime", known(start)).put("EndTime", known(status.end_time));
    record.put("Deadline", layout.time_or(request.deadline, "N/A"));
    if let Some(preemption) = status.preemption {
        record.line().put("PreemptTime", layout.clock.format(preemption.time));
    }
    if let Some(cron) = &request.cron {
        record.line().put("CronJob", "Yes").put("CrontabSpec", format_args!("\"{}\"", cron.text));
    }
    let before_suspension = status.suspend_time.map_or(0, |time| job.elapsed(time));
    let considered = status.start_time.filter(|_| job.has_started()).unwrap_or(status.submit_time);
    record
        .line()
        .put("SuspendTime", layout.time_or(status.suspend_time, "None"))
        .put("SecsPreSuspend", before_suspension);
    record
        .put("LastSchedEval", layout.clock.format(considered))
        .put("Scheduler", if status.backfilled { "Backfill" } else { "Main" });
}

fn placement(record: &mut Record, job: &Job, layout: Layout) {
    let (request, shape) = (&job.request, job.request.shape());
    record.line().put("Partition", job.partitions().join(","));
    record.put("AllocNode:Sid", format_args!("{}:{}", request.submit_host, request.submit_session));
    record.line().put_text("ReqNodeList", &shape.required_nodes).put_text("ExcNodeList", &shape.excluded_nodes);
    record.line().put("NodeList", job.node_list()).put_if_any("SchedNodeList", &job.status.planned_nodes);
    record.line().put_if_any("BatchFeatures", &shape.batch_constraint);
    record.put_if_any("BatchHost", job.batch_host().unwrap_or_default());
    match shape.max_nodes.filter(|_| !job.has_started()) {
        Some(most) => record.line().put("NumNodes", format_args!("{}-{most}", job.node_count())),
        None => record.line().put("NumNodes", job.node_count()),
    };
    record
        .put("NumCPUs", job.cpu_count())
        .put("NumTasks", job.task_count())
        .put("CPUs/Task", shape.cpus_per_task.unwrap_or(1));
    record.put("ReqB:S:C:T", format_args!("0:0:{}:{}", star(shape.cores_per_socket), star(shape.threads_per_core)));
    let tres = |tres: Tres| tres.to_text(&layout.facts.tracked_tres, TresOrder::Queue, size::format_mib);
    record.line().put_text("ReqTRES", &tres(job.requested_tres()));
    record.line().put_text("AllocTRES", &tres(job.allocated_tres()));
    let (per_node, per_socket, per_core) =
        (shape.tasks_per_node.unwrap_or(0), star(shape.tasks_per_socket), star(shape.tasks_per_core));
    record.line().put("Socks/Node", star(shape.sockets_per_node));
    record.put("NtasksPerN:B:S:C", format_args!("{per_node}:0:{per_socket}:{per_core}")).put("CoreSpec", "*");
}

/// What the job holds on each node. Neighbours that hold the same share a line.
fn holdings(record: &mut Record, job: &Job) {
    let mut totals: Vec<GresShare> = Vec::new();
    for held in job.shares().iter().flat_map(|share| &share.gres) {
        match totals.iter_mut().find(|total| total.name == held.name && total.kind == held.kind) {
            Some(total) => total.count = total.count.saturating_add(held.count),
            None => totals.push(GresShare { devices: Vec::new(), ..held.clone() }),
        }
    }
    record.line().put_text("JOB_GRES", &gres_text(&totals));
    let alike = |a: &NodeShare, b: &NodeShare| (&a.cpus, a.memory_mib, &a.gres) == (&b.cpus, b.memory_mib, &b.gres);
    for shares in job.shares().chunk_by(alike) {
        let (nodes, share) = (drover_hostlist::fold(shares.iter().map(|share| share.node.as_str())), &shares[0]);
        record.line().put("  Nodes", nodes).put("CPU_IDs", ranges(&share.cpus));
        record.put("Mem", share.memory_mib).put("GRES", gres_text(&share.gres));
    }
}

fn requirements(record: &mut Record, job: &Job) {
    let shape = job.request.shape();
    let memory = job.status.memory.filter(|memory| memory.scope() != MemoryScope::Gpu).unwrap_or_default();
    let memory_key = if memory.scope() == MemoryScope::Cpu { "MinMemoryCPU" } else { "MinMemoryNode" };
    record.line().put("MinCPUsNode", job.min_cpus_per_node());
    record.put(memory_key, size::format_mib(memory.mib)).put("MinTmpDiskNode", size::format_mib(shape.tmp_disk_mib));
    record.line().put_text("Features", &shape.constraint).put("DelayBoot", "00:00:00");
    record.line().put_if_any("Prefer", &shape.prefer);
    record.line().put_if_any("Reservation", &job.request.reservation);
    let (oversubscribe, exclusive) = match shape.sharing() {
        Sharing::Oversubscribe => ("YES", "NO"),
        Sharing::ExclusiveUser => ("NO", "USER"),
        Sharing::Default if !job.shares().iter().any(|share| share.exclusive) => ("NO", "NO"),
        Sharing::Default | Sharing::Exclusive => ("NO", "NODE"),
    };
    let licenses = licenses::format(&shape.licenses);
    record.line().put("OverSubscribe", oversubscribe).put("Exclusive", exclusive);
    record.put("Contiguous", u8::from(shape.contiguous)).put_text("Licenses", &licenses);
    record.put_text("LicensesAlloc", if job.has_started() { &licenses } else { "" }).put("Network", "(null)");
}

fn files(record: &mut Record, job: &Job) {
    let request = &job.request;
    record.line().put_text("Command", &request.command);
    record.line().put_text("SubmitLine", &request.submit_line);
    record.line().put("WorkDir", &request.work_dir);
    for (key, text) in
        [("AdminComment", &request.admin_comment), ("Comment", &request.comment), ("Extra", &request.extra)]
    {
        record.line().put_if_any(key, text);
    }
    record.line().put_if_any("SystemComment", &job.buffer_complaint());
    if !job.has_script() {
        return;
    }
    record.line().put("StdErr", if request.stderr.is_empty() { String::new() } else { job.path(Stream::Error) });
    record.line().put("StdIn", job.path(Stream::Input));
    record.line().put("StdOut", job.path(Stream::Output));
}

/// The lines that appear only when they were asked for.
fn extras(record: &mut Record, job: &Job) {
    let (request, shape) = (&job.request, job.request.shape());
    let per_gpu = |amount: Option<u64>| amount.map(|amount| format!("gres/gpu:{amount}")).unwrap_or_default();
    let gpu_memory = job.status.memory.filter(|memory| memory.scope() == MemoryScope::Gpu).map(|memory| memory.mib);
    let wait = format_duration(shape.switch_wait_seconds.unwrap_or_default().into());
    for (key, text) in [
        ("BurstBuffer", job.buffer_directives().replace('\n', if record.is_one_line() { " " } else { "\n" })),
        ("BurstBufferState", job.buffer_state().to_owned()),
        ("Switches", shape.max_switches.map(|most| format!("{most}@{wait}")).unwrap_or_default()),
        ("CpusPerTres", per_gpu(shape.cpus_per_gpu.map(u64::from))),
        ("MemPerTres", per_gpu(gpu_memory)),
        ("TresPerJob", gres::format(&shape.gres, GresScope::Job)),
        ("TresPerNode", gres::format(&shape.gres, GresScope::Node)),
        ("TresPerSocket", gres::format(&shape.gres, GresScope::Socket)),
        ("TresPerTask", gres::format_per_task(shape)),
        ("NtasksPerTRES", shape.tasks_per_gpu.map(|tasks| tasks.to_string()).unwrap_or_default()),
        (
            "KillOInInvalidDependent",
            request.kill_on_invalid_dependency.map_or("", |kill| if kill { "Yes" } else { "No" }).into(),
        ),
        ("SpreadJob", if shape.spread { "Yes" } else { "" }.into()),
    ] {
        record.line().put_if_any(key, &text);
    }
    if !request.mail_types.is_empty() {
        let user = if request.mail_user.is_empty() { &request.user_name } else { &request.mail_user };
        record.line().put("MailUser", user).put("MailType", request.mail_types.join(","));
    }
}

fn star(count: Option<u32>) -> String {
    count.map_or_else(|| "*".to_owned(), |count| count.to_string())
}

/// `gpu:a100:2(IDX:0-1),nic:1`.
fn gres_text(held: &[GresShare]) -> String {
    let word = |GresShare { name, kind, count, devices }: &GresShare| {
        let kind = if kind.is_empty() { String::new() } else { format!(":{kind}") };
        let devices = if devices.is_empty() { String::new() } else { format!("(IDX:{})", ranges(devices)) };
        format!("{name}{kind}:{count}{devices}")
    };
    held.iter().map(word).collect::<Vec<_>>().join(",")
}

/// `0-3,8`, never with a step as an array's indexes may have.
fn ranges(numbers: &[u32]) -> String {
    let mut sorted = numbers.to_vec();
    sorted.sort_unstable();
    let run = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    sorted.chunk_by(|a, b| b - a == 1).map(run).collect::<Vec<_>>().join(",")
}
