//! The cluster-wide keys that change nothing in Drover, by topic.

use super::Rule::{Missing, Needless};
use super::{Rows, why};
use crate::Config;

pub const NOT_NEEDED: Rows<Config> = &[
    ("SlurmctldAddr", Needless("commands and agents find the controller that is in control")),
    ("SlurmctldTimeout", Needless("a standby takes over after 2 s")),
    ("SrunPortRange", Needless("srun listens on no port: it reaches the nodes through its machine's daemon")),
    ("InactiveLimit", Needless("a job is ended as soon as its srun or salloc is gone")),
    ("EioTimeout", Needless("srun waits for all its tasks' output, however slow its reader")),
    (
        "AuthType AuthInfo CredType CryptoType JobCredentialPrivateKey JobCredentialPublicCertificate HashPlugin
         TLSType TLSParameters CertgenType CertgenParameters CertmgrType CertmgrParameters",
        Needless(why::CERTIFICATES),
    ),
    (
        "StateSaveLocation SlurmdSpoolDir SlurmctldPidFile SlurmdPidFile SlurmctldLogFile SlurmdLogFile
         SlurmSchedLogFile",
        Needless(why::DIRECTORY),
    ),
    (
        "SlurmctldDebug SlurmdDebug SlurmctldSyslogDebug SlurmdSyslogDebug SlurmSchedLogLevel DebugFlags LogTimeFormat",
        Needless("it tunes the logs of Slurm's daemons; Drover's keep their own, in the cluster's directory"),
    ),
    (
        "SlurmdPort TreeWidth RoutePlugin TCPTimeout KeepAliveTime CommunicationParameters
         MsgAggregationParams EpilogMsgTime HeartbeatInterval BatchStartTimeout",
        Needless(why::CONNECTIONS),
    ),
    (
        "AccountingStorageType AccountingStorageHost AccountingStorageBackupHost AccountingStoragePort
         AccountingStorageUser AccountingStoragePass AccountingStorageLoc AccountingStorageParameters MaxDBDMsgs
         DefaultStorageType DefaultStorageHost DefaultStoragePort DefaultStorageUser
         DefaultStoragePass DefaultStorageLoc JobAcctLogFile JobAcctLoc",
        Needless(why::HISTORY),
    ),
    (
        "JobAcctType JobAcctFrequency JobAcctParameters",
        Needless("a job's CPU time, memory and IO are taken from the kernel when it ends"),
    ),
    (
        "PluginDir LaunchType PrEpPlugins PrEpParameters HttpParserType UrlParserType SerializerPlugins
         SerializerParameters",
        Needless(why::BUILT_IN),
    ),
    ("KillTree", Needless("each job has a supervisor that keeps track of all its processes")),
    ("SlurmdUser", Needless("an agent runs as whoever starts it")),
    ("CacheGroups GroupUpdateForce GroupUpdateTime", Needless("each agent looks up users' groups itself")),
    ("PriorityCalcPeriod", Needless(why::NO_TIMERS)),
    (
        "SchedulerPort SchedulerAuth SchedulerRootFilter CheckpointType JobCheckpointDir ChosLoc DynAllocPort HashBase
         Layouts MpichGmDirectSupport SrunIOTimeout SlurmctldPlugstack SlurmdPlugstack CoreSpecPlugin GetEnvTimeout
         ExtSensorsType ExtSensorsFreq PowerPlugin PowerParameters",
        Needless(why::RETIRED),
    ),
];

pub const NOT_SUPPORTED: Rows<Config> = &[
    // Scheduling.
    ("TopologyParam", Missing(why::TOPOLOGY)),
    ("CompleteWait", Missing("jobs start without waiting for others to finish completing")),
    ("MaxTasksPerNode", Missing("only a node's CPUs limit its tasks")),
    ("AllowSpecResourcesUsage", Missing(why::SPECIAL_CORES)),
    ("LicenseParameters JobDefaults", Missing(why::NO_EFFECT)),
    // Policy.
    ("MCSPlugin MCSParameters", Missing("jobs with different security labels may share a node")),
    ("MaxBatchRequeue", Missing("a job is held when a node fails it after five requeues")),
    // Programs and plugins.
    ("PlugStackConfig PrioritySiteFactorPlugin PrioritySiteFactorParameters", Missing(why::PLUGINS)),
    ("ResvProlog ResvEpilog UnkillableStepProgram SlurmctldPrimaryOnProg SlurmctldPrimaryOffProg", Missing(why::HOOKS)),
    ("BurstBufferParameters", Missing(why::NO_EFFECT)),
    // Steps.
    ("SallocDefaultCommand", Missing("salloc runs the user's shell; see LaunchParameters=use_interactive_step")),
    ("BcastParameters BcastExclude SbcastParameters", Missing("sbcast and srun --bcast follow only their own options")),
    ("X11Parameters", Missing("X11 is not forwarded")),
    ("SwitchType SwitchParameters", Missing("the interconnect is not set up for jobs")),
    // Confinement.
    ("VSizeFactor", Missing("virtual memory is not limited")),
    ("JobContainerType NamespaceType", Missing("jobs get no private /tmp or other namespace")),
    ("UsePAM", Missing("jobs open no PAM session, so limits that PAM sets do not apply to them")),
    ("PropagatePrioProcess", Missing("a job does not inherit its submitter's nice value")),
    ("CpuFreqDef CpuFreqGovernors GpuFreqDef", Missing(why::FREQUENCY)),
    // Nodes and controllers.
    ("FederationParameters AccountingStorageExternalHost", Missing("the cluster knows of no other cluster")),
    // Records and interfaces.
    (
        "JobCompHost JobCompPort JobCompUser JobCompPass JobCompPassScript JobCompParams",
        Missing("records of finished jobs go only to a file or a script"),
    ),
    (
        "AcctGatherEnergyType AcctGatherFilesystemType AcctGatherInterconnectType AcctGatherInfinibandType
         AcctGatherProfileType AcctGatherNodeFreq",
        Missing(why::SAMPLING),
    ),
    (
        "AuthAltTypes AuthAltParameters SlurmctldHttpAuthParameters SlurmdHttpAuthParameters",
        Missing("tokens are always on offer, and are signed with the cluster's own key; no other key or limit is read"),
    ),
    (
        "MetricsType MetricsParameters MetricsAuthUsers",
        Missing("metrics are served by slurmrestd, at /metrics, to anyone with a token"),
    ),
    ("DataParserParameters", Missing("--json always has its usual form")),
];
