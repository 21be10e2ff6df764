//! The configuration as `scontrol show config` lists it.

use drover_model::text::time;
use drover_model::{Granularity, Memory, MemoryScope, SLURM_RELEASE, UNLIMITED};

use crate::config::LIMITS;
use crate::keys::cluster::{KEYS, USUAL_TRES};
use crate::{Config, EnforceLimits};

/// The keys in Slurm's order. One that Drover does not hold shows as it was written, or else with the default that
/// follows it here, whose unit it takes. One that ends in `?` has a row for each hook that it names. Passwords never show.
const LISTED: &str = "\
    AccountingStorageBackupHost; AccountingStorageEnforce=none; AccountingStorageHost=localhost;
    AccountingStorageExternalHost; AccountingStorageParameters; AccountingStoragePort=0; AccountingStorageTRES;
    AccountingStorageType=accounting_storage/slurmdbd; AccountingStoreFlags; AcctGatherEnergyType;
    AcctGatherFilesystemType; AcctGatherInterconnectType; AcctGatherNodeFreq=0 sec; AcctGatherProfileType;
    AllowSpecResourcesUsage=no; AuthAltTypes; AuthAltParameters; AuthInfo; AuthType; BatchStartTimeout=10 sec;
    BcastExclude=/lib,/usr/lib,/lib64,/usr/lib64; BcastParameters; BurstBufferType; CertgenParameters; CertgenType;
    CertmgrParameters; CertmgrType; CliFilterParameters; CliFilterPlugins; ClusterName; CommunicationParameters;
    CompleteWait=0 sec; CpuFreqDef=Unknown; CpuFreqGovernors=OnDemand,Performance,UserSpace; CredType;
    DataParserParameters; DebugFlags; DefMemPerNode; DependencyParameters; DisableRootJobs; Edition;
    EioTimeout=60; EnforcePartLimits; Epilog?; EpilogMsgTime=2000 usec; EpilogSlurmctld?; FairShareDampeningFactor=1;
    FederationParameters; FirstJobId; GresTypes; GpuFreqDef; GroupUpdateForce=1; GroupUpdateTime=600 sec; HashPlugin;
    HealthCheckInterval=0 sec; HealthCheckNodeState=ANY; HealthCheckProgram; HttpParserType; InactiveLimit=0 sec;
    InteractiveStepOptions=--interactive --preserve-env --pty $SHELL; JobAcctGatherFrequency=30; JobAcctGatherType;
    JobAcctGatherParams; JobCompHost=localhost; JobCompLoc; JobCompParams; JobCompPort=0; JobCompType;
    JobCompUser=root; JobDefaults; JobFileAppend; JobRequeue; JobSubmitPlugins; KillOnBadExit=0; KillWait;
    LaunchParameters; Licenses; LogTimeFormat=iso8601_ms; MailDomain; MailProg=/bin/mail; MaxArraySize;
    MaxBatchRequeue=5; MaxDBDMsgs=0; MaxJobCount; MaxJobId; MaxMemPerNode; MaxNodeCount; MaxStepCount;
    MaxTasksPerNode=512; MCSPlugin; MCSParameters; MessageTimeout=10 sec; MetricsType; MinJobAge; MpiDefault; MpiParams;
    NextEdition?;
    NamespaceType; NodeFeaturesPlugins; OverTimeLimit; PluginDir; PlugStackConfig; PreemptMode=OFF; PreemptParameters;
    PreemptType; PreemptExemptTime=00:00:00; PrEpParameters; PrEpPlugins=prep/script; PriorityParameters;
    PrioritySiteFactorParameters; PrioritySiteFactorPlugin; PriorityDecayHalfLife=7-00:00:00;
    PriorityCalcPeriod=00:05:00; PriorityFavorSmall; PriorityFlags=; PriorityMaxAge; PriorityType;
    PriorityUsageResetPeriod=NONE; PriorityWeightAge; PriorityWeightAssoc=0; PriorityWeightFairShare=0;
    PriorityWeightJobSize; PriorityWeightPartition; PriorityWeightQOS=0; PriorityWeightTRES; PrivateData=none;
    ProctrackType; Prolog?; PrologEpilogTimeout=65534; PrologSlurmctld?; PrologFlags; PropagatePrioProcess=0;
    PropagateResourceLimits; PropagateResourceLimitsExcept; RebootProgram; ReconfigFlags; RequeueExit; RequeueExitHold;
    ResumeFailProgram; ResumeProgram; ResumeRate=300 nodes/min; ResumeTimeout=60 sec; ResvEpilog; ResvOverRun=0 min;
    ResvProlog; ReturnToService; SchedulerParameters; SchedulerTimeSlice=30 sec; SchedulerType;
    ScronParameters; SelectType; SelectTypeParameters; SlurmUser; SlurmctldAddr; SlurmctldDebug=info; SlurmctldHost;
    SlurmctldLogFile; SlurmctldPort; SlurmctldSyslogDebug; SlurmctldPrimaryOffProg; SlurmctldPrimaryOnProg;
    SlurmctldTimeout=120 sec; SlurmctldParameters; SlurmdDebug=info; SlurmdLogFile; SlurmdParameters; SlurmdPidFile;
    SlurmdPort=6818; SlurmdSpoolDir; SlurmdSyslogDebug; SlurmdTimeout; SlurmdUser=root(0); SlurmSchedLogFile;
    SlurmSchedLogLevel=0; SlurmctldPidFile; SLURM_CONF; SLURM_VERSION; SrunEpilog; SrunPortRange=0-0; SrunProlog;
    StateSaveLocation; StateStore;
    SuspendExcNodes; SuspendExcParts; SuspendExcStates; SuspendProgram; SuspendRate=60 nodes/min;
    SuspendTime=INFINITE; SuspendTimeout=30 sec; SwitchParameters; SwitchType; TaskEpilog; TaskPlugin;
    TaskPluginParam=(null type); TaskProlog; TCPTimeout=2 sec; TLSParameters; TLSType; TmpFS; TopologyParam;
    TopologyPlugin=topology/flat; TrackWCKey=no; TreeWidth=16; UsePam=no; UnkillableStepProgram;
    UnkillableStepTimeout=60 sec; UrlParserType; VSizeFactor=0 percent; WaitTime=0 sec; X11Parameters";

const NULL: &str = "(null)";

impl Config {
    /// Each key and its value, in Slurm's spelling and order.
    pub fn settings(&self) -> Vec<(String, String)> {
        let mut rows = Vec::new();
        for entry in LISTED.split(';').map(str::trim) {
            let (key, default) = entry.split_once('=').unwrap_or((entry, NULL));
            match key {
                "DefMemPerNode" => rows.push(memory_row("Def", self.selection.default_memory)),
                "MaxMemPerNode" => rows.push(memory_row("Max", self.selection.max_memory)),
                "StateStore" => {
                    rows.extend(self.database.iter().map(|database| (key.to_owned(), database.to_string())))
                }
                "SlurmctldHost" => rows.extend(self.controllers.iter().enumerate().map(|(index, host)| {
                    let address = if host.address == host.name { String::new() } else { format!("({})", host.address) };
                    (format!("{key}[{index}]"), format!("{}{address}", host.name))
                })),
                _ => match key.strip_suffix('?') {
                    Some(key) => rows.extend(
                        self.hooks
                            .named_by(key)
                            .iter()
                            .enumerate()
                            .map(|(at, it)| (format!("{key}[{at}]"), it.clone())),
                    ),
                    None => {
                        rows.push((key.to_owned(), self.held(key).unwrap_or_else(|| self.written_or(key, default))))
                    }
                },
            }
        }
        rows
    }

    fn written(&self, key: &str) -> Option<&str> {
        self.origin.values.get(KEYS.key(key).ok()?.name).map(String::as_str)
    }

    fn written_or(&self, key: &str, default: &str) -> String {
        let Some(value) = self.written(key) else { return default.to_owned() };
        match (default.split_once(' '), value.parse::<u64>()) {
            (Some((_, unit)), Ok(number)) => format!("{number} {unit}"),
            _ if default.contains(':') => time::parse_limit(value).map_or(value.to_owned(), time::format_limit),
            _ => value.to_owned(),
        }
    }

    /// The value in force, for a key that Drover holds.
    fn held(&self, key: &str) -> Option<String> {
        let yes_no = |yes| if yes { "yes" } else { "no" }.to_owned();
        let selection = &self.selection;
        Some(match key {
            "AccountingStorageTRES" => list(USUAL_TRES.split(' ').map(str::to_owned).chain(self.tracked_tres.clone())),
            "ClusterName" => self.cluster_name.clone(),
            "DisableRootJobs" => yes_no(self.disable_root_jobs),
            "EnforcePartLimits" => match self.enforce_part_limits {
                EnforceLimits::No => "NO".to_owned(),
                EnforceLimits::Any => "ANY".to_owned(),
                EnforceLimits::All => "ALL".to_owned(),
            },
            "Edition" => self.edition.to_string(),
            "FirstJobId" => self.first_job_id.to_string(),
            "GresTypes" => list(self.gres_types.clone()),
            "JobDefaults" => {
                let cpus = selection.default_cpus_per_gpu.map(|cpus| format!("DefCpuPerGPU={cpus}"));
                list(cpus.into_iter().chain(selection.default_memory_per_gpu.map(|mib| format!("DefMemPerGPU={mib}"))))
            }
            "JobFileAppend" => u8::from(self.job_file_append).to_string(),
            "JobRequeue" => u8::from(self.job_requeue).to_string(),
            "KillWait" => format!("{} sec", self.kill_wait),
            "Licenses" => list(self.licenses.iter().map(ToString::to_string)),
            "MaxArraySize" => self.max_array_size.to_string(),
            "MaxJobCount" => self.max_job_count.to_string(),
            "MaxJobId" => self.max_job_id.to_string(),
            "MaxNodeCount" => self.nodes.len().max(self.power.max_node_count as usize).to_string(),
            "SuspendTime" if self.power.suspend_time == UNLIMITED => "INFINITE".to_owned(),
            "SuspendTime" => format!("{} sec", self.power.suspend_time),
            "MaxStepCount" => self.max_step_count.to_string(),
            "MinJobAge" => format!("{} sec", self.min_job_age),
            "OverTimeLimit" if self.over_time_limit == UNLIMITED => "UNLIMITED".to_owned(),
            "OverTimeLimit" => format!("{} min", self.over_time_limit),
            "PropagateResourceLimits" if self.propagated_limits.len() == LIMITS.len() => "ALL".to_owned(),
            "ReturnToService" => self.return_to_service.to_string(),
            "SchedulerType" => format!("sched/{}", if self.backfill { "backfill" } else { "builtin" }),
            "SelectType" if selection.granularity == Granularity::Node => "select/linear".to_owned(),
            "SelectType" => "select/cons_tres".to_owned(),
            "SelectTypeParameters" => self.selection_flags(),
            "SlurmUser" => self.slurm_user.clone().unwrap_or_else(|| "root(0)".to_owned()),
            "SlurmctldPort" => self.port.to_string(),
            "SlurmdTimeout" => format!("{} sec", self.node_timeout),
            "SLURM_CONF" => self.origin.path.as_ref()?.display().to_string(),
            "SLURM_VERSION" => SLURM_RELEASE.to_owned(),
            "TmpFS" => self.tmp_fs.clone(),
            _ => return self.accounting.setting(key).or_else(|| self.priority.setting(key)),
        })
    }

    fn selection_flags(&self) -> String {
        let selection = &self.selection;
        let unit = match selection.granularity {
            Granularity::Cpu => "CR_CPU",
            Granularity::Core => "CR_CORE",
            Granularity::Socket => "CR_SOCKET",
            Granularity::Node => "CR",
        };
        let resources = if selection.memory_is_consumable { format!("{unit}_MEMORY") } else { unit.to_owned() };
        let flags = [
            (resources != "CR", resources.as_str()),
            (selection.one_task_per_core, "CR_ONE_TASK_PER_CORE"),
            (selection.least_loaded, "CR_LLN"),
            (selection.pack_nodes, "CR_PACK_NODES"),
        ];
        list(flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, name)| name.to_owned()))
    }
}

fn list(items: impl IntoIterator<Item = String>) -> String {
    let items: Vec<String> = items.into_iter().collect();
    if items.is_empty() { NULL.to_owned() } else { items.join(",") }
}

fn memory_row(prefix: &str, memory: Option<Memory>) -> (String, String) {
    let unit = if memory.is_some_and(|memory| memory.scope() == MemoryScope::Cpu) { "CPU" } else { "Node" };
    (format!("{prefix}MemPer{unit}"), memory.map_or("UNLIMITED".to_owned(), |memory| memory.mib.to_string()))
}
