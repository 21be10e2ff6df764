use std::sync::Arc;

use drover_client::Nodes;
use drover_model::text::gres;
use drover_model::{
    Allocation, GresScope, GresShare, Identity, Job, JobRequest, JobState, JobStatus, Memory, NodeInfo, NodeRecord,
    NodeShare, NodeSpec, Partition, Resources, Totals,
};
use drover_wire::command::SiteFacts;

use super::{NOW, clock};
use crate::scontrol::show::record::Layout;
use crate::scontrol::show::{job, site};
use crate::site::Site;

const RUNNING_JOB: &str = "\
JobId=7 JobName=train
   UserId=games(5) GroupId=play(60) MCS_label=N/A
   Priority=10 Nice=0 Account=root QOS=normal
   JobState=RUNNING Reason=None Dependency=(null)
   Requeue=0 Restarts=0 BatchFlag=1 Reboot=0 ExitCode=0:0
   DerivedExitCode=0:0
   RunTime=00:01:00 TimeLimit=01:30:00 TimeMin=N/A
   SubmitTime=2026-03-04T11:58:00 EligibleTime=2026-03-04T11:58:00
   AccrueTime=2026-03-04T11:58:00
   StartTime=2026-03-04T11:59:00 EndTime=2026-03-04T13:29:00 Deadline=N/A
   SuspendTime=None SecsPreSuspend=0 LastSchedEval=2026-03-04T11:59:00 Scheduler=Main
   Partition=gpu AllocNode:Sid=login:42
   ReqNodeList=(null) ExcNodeList=(null)
   NodeList=n[3-4]
   BatchHost=n3
   NumNodes=2 NumCPUs=6 NumTasks=2 CPUs/Task=3 ReqB:S:C:T=0:0:*:*
   ReqTRES=cpu=6,mem=4G,node=2,billing=6,gres/gpu=2
   AllocTRES=cpu=6,mem=4G,node=2,billing=6,gres/gpu=2
   Socks/Node=* NtasksPerN:B:S:C=0:0:*:* CoreSpec=*
   JOB_GRES=gpu:a100:2
     Nodes=n[3-4] CPU_IDs=0-1,4 Mem=2048 GRES=gpu:a100:1(IDX:1)
   MinCPUsNode=3 MinMemoryNode=2G MinTmpDiskNode=0
   Features=(null) DelayBoot=00:00:00
   OverSubscribe=NO Exclusive=NO Contiguous=0 Licenses=(null) LicensesAlloc=(null) Network=(null)
   Command=(null)
   SubmitLine=sbatch
   WorkDir=/w
   StdErr=
   StdIn=/dev/null
   StdOut=/w/slurm-7.out
   TresPerNode=gres/gpu:1
   TresPerTask=cpu=3

";

const PARTITION: &str = "\
PartitionName=long
   AllowGroups=ALL DenyAccounts=chem AllowQos=ALL
   AllocNodes=ALL Default=NO QoS=N/A
   DefaultTime=NONE DisableRootJobs=NO Exclusive=NO GraceTime=0 Hidden=NO
   MaxNodes=UNLIMITED MaxTime=1-00:00:00 MinNodes=0 LLN=NO MaxCPUsPerNode=UNLIMITED MaxCPUsPerSocket=UNLIMITED
   Nodes=n1
   PriorityJobFactor=1 PriorityTier=1 RootOnly=NO ReqResv=NO OverSubscribe=NO
   OverTimeLimit=NONE PreemptMode=OFF
   State=UP TotalCPUs=8 TotalNodes=1 SelectTypeParameters=NONE
   JobDefaults=(null)
   DefMemPerNode=UNLIMITED MaxMemPerNode=UNLIMITED
   TRES=cpu=8,mem=16000M,node=1,billing=8

";

fn facts() -> SiteFacts {
    SiteFacts { cluster: "lab".into(), tracked_tres: vec!["gres/gpu".into()], now: NOW, ..SiteFacts::default() }
}

fn running_job() -> Job {
    let gres = gres::parse("gpu:1", GresScope::Node).unwrap();
    let request = JobRequest {
        name: "train".into(),
        owner: Some(Identity { uid: 5, gid: 60, groups: Vec::new() }),
        user_name: "games".into(),
        group_name: "play".into(),
        account: "root".into(),
        qos: "normal".into(),
        resources: Some(Resources { cpus_per_task: Some(3), gres, ..Resources::default() }),
        work_dir: "/w".into(),
        submit_host: "login".into(),
        submit_session: 42,
        submit_line: "sbatch".into(),
        ..JobRequest::default()
    };
    let share = |node: &str| NodeShare {
        node: node.into(),
        cpus: vec![0, 4, 1],
        tasks: 1,
        memory_mib: 2048,
        gres: vec![GresShare { name: "gpu".into(), kind: "a100".into(), count: 1, devices: vec![1] }],
        ..NodeShare::default()
    };
    let status = JobStatus {
        id: 7,
        state: JobState::Running.into(),
        submit_time: NOW - 120,
        eligible_time: Some(NOW - 120),
        start_time: Some(NOW - 60),
        end_time: Some(NOW - 60 + 5400),
        partition: "gpu".into(),
        time_limit: 90,
        memory: Some(Memory { mib: 2048, ..Memory::default() }),
        requested: Some(Totals { nodes: 2, cpus: 6, memory_mib: 4096 }),
        allocation: Some(Allocation { shares: vec![share("n3"), share("n4")], ..Allocation::default() }),
        priority: 10,
        billing: 6,
        ..JobStatus::default()
    };
    Job { request: Arc::new(request), status }
}

fn drained_node() -> Nodes {
    let node = NodeInfo {
        spec: Some(NodeSpec { name: "n1".into(), cpus: 8, memory_mib: 16000, ..NodeSpec::default() }),
        record: Some(NodeRecord { drain: true, reason: "bad fan".into(), reason_time: NOW, ..NodeRecord::default() }),
        responding: true,
        ..NodeInfo::default()
    };
    Nodes { site: facts(), nodes: vec![node], ..Nodes::default() }
}

#[test]
fn a_job_has_slurms_layout_on_many_lines_or_one() {
    let layout = Layout { one_line: false, details: true, clock: &clock(), facts: &facts() };
    assert_eq!(job::job(&running_job(), layout), RUNNING_JOB);
    let joined = RUNNING_JOB.replace("\n   ", " ").replace("\n\n", "\n");
    assert_eq!(job::job(&running_job(), Layout { one_line: true, ..layout }), joined);
}

#[test]
fn a_partition_has_slurms_layout() {
    let (nodes, deny_accounts) = (vec!["n1".into()], vec!["chem".into()]);
    let partition = Partition { nodes, deny_accounts, max_time: Some(1440), ..Partition::named("long") };
    assert_eq!(site::partition(&partition, &Site::new(&drained_node()), false), PARTITION);
}

#[test]
fn a_node_tells_its_state_and_who_set_it() {
    let (listing, layout) =
        (drained_node(), Layout { one_line: false, details: false, clock: &clock(), facts: &facts() });
    let site = Site::new(&listing);
    let record = site::node(site.node("n1").unwrap(), &site, layout);
    for part in [
        "\n   State=IDLE+DRAIN ",
        " FreeMem=N/A ",
        "\n   CfgTRES=cpu=8,mem=16000M,billing=8\n   AllocTRES=\n",
        "\n   Reason=bad fan [root@2026-03-04T12:00:00]\n\n",
    ] {
        assert!(record.contains(part), "{part:?} is not in {record}");
    }
}
