//! The cluster that a seed runs on.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use drover_config::Config;
use drover_model::account_record::Kind;
use drover_model::{AccountRecord, Association, BufferKind, BufferPool, Limits, Qos, QosChoice, User};

use crate::dice::Dice;

pub const NODES: [&str; 3] = ["n1", "n2", "n3"];
pub const NODE_CPUS: u32 = 4;
pub const NODE_MEMORY_MIB: u64 = 1000;
pub const NODE_GPUS: u32 = 2;
pub const NODE_TIMEOUT: i64 = 50;
pub const KILL_WAIT: i64 = 5;
pub const HOOK_SECONDS: u32 = 20;
pub const BOOT_SECONDS: i64 = 70;
/// A node is in one of them, and reboots to change.
pub const MODES: [&str; 2] = ["flat", "cache"];
pub const MIN_JOB_AGE: i64 = 200;
pub const LICENSES: u32 = 2;
/// A reconfiguration changes from one to the other. They give a step different CPUs.
pub const EDITIONS: [&str; 2] = ["26.05", "20.11.0"];

/// Uids, which are also the ids of their associations. The first two are in the account chem.
pub const USERS: [u32; 3] = [11, 12, 13];
/// Only this one may ask for `--reboot`.
pub const ADMINISTRATOR: u32 = USERS[2];
pub const CHEM_CPUS: u32 = 6;
pub const CHEM_JOBS_PER_USER: usize = 2;
pub const URGENT_GPUS: u64 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Preemption {
    Off,
    ByPartition,
    ByQos,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hooks {
    None,
    OnNodes,
    OnController,
    /// With a health check. A job whose prolog fails is not held.
    Everywhere,
}

impl Hooks {
    pub fn on_nodes(self) -> bool {
        matches!(self, Self::OnNodes | Self::Everywhere)
    }

    pub fn on_controller(self) -> bool {
        matches!(self, Self::OnController | Self::Everywhere)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Boots {
    Never,
    ForModes,
    AfterSleep,
    Both,
}

impl Boots {
    pub fn has_modes(self) -> bool {
        matches!(self, Self::ForModes | Self::Both)
    }

    pub fn saves_power(self) -> bool {
        matches!(self, Self::AfterSleep | Self::Both)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub backfill: bool,
    pub preemption: Preemption,
    /// Associations, limits and fair share.
    pub accounts: bool,
    pub return_to_service: u32,
    pub hooks: Hooks,
    pub boots: Boots,
    pub buffers: BufferKind,
}

impl Site {
    pub fn choose(dice: &mut Dice) -> Self {
        let preemption = dice.pick(&[Preemption::Off, Preemption::ByPartition]);
        let accounts = dice.one_in(4);
        let preemption = if accounts && dice.one_in(2) { Preemption::ByQos } else { preemption };
        let hooks = dice.pick(&[Hooks::None, Hooks::None, Hooks::OnNodes, Hooks::OnController, Hooks::Everywhere]);
        let boots =
            dice.pick(&[Boots::Never, Boots::Never, Boots::ForModes, Boots::ForModes, Boots::AfterSleep, Boots::Both]);
        let back_ends = [BufferKind::Directory, BufferKind::Datawarp, BufferKind::Lua];
        let buffers = if dice.one_in(2) { dice.pick(&back_ends) } else { BufferKind::None };
        Self {
            buffers,
            hooks,
            boots,
            backfill: !dice.one_in(3),
            preemption,
            accounts,
            return_to_service: dice.number(0..=2),
        }
    }

    /// Reading one costs as much as a good part of a run, so each is read once.
    pub fn config(self, edition: &'static str) -> Arc<Config> {
        static READ: Mutex<BTreeMap<(Site, &str), Arc<Config>>> = Mutex::new(BTreeMap::new());
        let read = || Arc::new(self.read_config(edition));
        READ.lock().expect("reading does not panic").entry((self, edition)).or_insert_with(read).clone()
    }

    fn read_config(self, edition: &str) -> Config {
        let modes = MODES.join(",");
        let helpers =
            format!("Feature={modes} Helper=/helper\nMutuallyExclusive={modes}\nExecTime={}", HOOK_SECONDS / 2);
        let helpers = if self.boots.has_modes() { &helpers } else { "" };
        let mut config = Config::parse_with_helpers(&self.text(edition), helpers).expect("the site's files are valid");
        if self.buffers != BufferKind::None {
            let buffers = &mut config.buffers;
            (buffers.kind, buffers.pools, buffers.default_pool) = (self.buffers, vec![pool()], pool().name);
            (buffers.stage_in_timeout, buffers.stage_out_timeout) = (90, 90);
            (buffers.other_timeout, buffers.poll_interval) = (40, 5);
        }
        config
    }

    fn text(self, edition: &str) -> String {
        let scheduler = if self.backfill { "backfill" } else { "builtin" };
        let mut text = format!(
            "SlurmdParameters=config_overrides SlurmdTimeout={NODE_TIMEOUT} KillWait={KILL_WAIT} UnkillableStepTimeout=40
             MinJobAge={MIN_JOB_AGE} ReturnToService={} Edition={edition} SchedulerType=sched/{scheduler}
             SelectType=select/cons_tres SelectTypeParameters=CR_Core_Memory DefMemPerCPU=100
             Licenses=matlab:{LICENSES} GresTypes=gpu MpiParams=ports=12000-12004
             NodeName=n[1-3] CPUs={NODE_CPUS} RealMemory={NODE_MEMORY_MIB} Gres=gpu:{NODE_GPUS}
             PrologEpilogTimeout={HOOK_SECONDS} HealthCheckTimeout={HOOK_SECONDS} ResumeTimeout={BOOT_SECONDS}
             PartitionName=DEFAULT MaxTime=5 DefaultTime=2
             PartitionName=main Nodes=n[1-3] Default=YES
             PartitionName=pair Nodes=n[1-2]\n",
            self.return_to_service
        );
        text += match self.preemption {
            Preemption::Off => "",
            Preemption::ByPartition => {
                "PreemptType=preempt/partition_prio PreemptMode=REQUEUE
                 PartitionName=nap Nodes=n[1-2] PreemptMode=SUSPEND
                 PartitionName=spot Nodes=n[1-2] PreemptMode=CANCEL GraceTime=20
                 PartitionName=owner Nodes=n[1-2] PriorityTier=9\n"
            }
            Preemption::ByQos => "PreemptType=preempt/qos PreemptMode=REQUEUE\n",
        };
        text += match self.hooks {
            Hooks::None => "",
            Hooks::OnNodes => "Prolog=/prolog Epilog=/epilog\n",
            Hooks::OnController => "PrologSlurmctld=/prolog EpilogSlurmctld=/epilog\n",
            Hooks::Everywhere => {
                "Prolog=/prolog Epilog=/epilog PrologSlurmctld=/prolog EpilogSlurmctld=/epilog PrologFlags=Serial
                 HealthCheckProgram=/check HealthCheckInterval=200 SchedulerParameters=nohold_on_prolog_fail\n"
            }
        };
        if self.boots.has_modes() {
            text += "NodeFeaturesPlugins=node_features/helpers RebootProgram=/reboot\n";
        }
        if self.boots.saves_power() {
            text += "SuspendProgram=/suspend ResumeProgram=/resume ResumeFailProgram=/failed
                     SuspendTime=45 SuspendTimeout=10 ResumeRate=2\n";
        }
        if self.accounts {
            text += "AccountingStorageEnforce=limits,qos AccountingStorageTRES=gres/gpu,license/matlab
                     PriorityType=priority/multifactor PriorityDecayHalfLife=0
                     PriorityWeightFairshare=1000 PriorityWeightAge=100 PriorityWeightQOS=5000\n";
        }
        text
    }

    pub fn partitions(self) -> &'static [&'static str] {
        match self.preemption {
            Preemption::ByPartition => &["main", "pair", "pair,main", "nap", "nap", "spot", "owner", "owner"],
            Preemption::Off | Preemption::ByQos => &["main", "main", "pair", "pair,main"],
        }
    }

    pub fn account_records(self) -> Vec<AccountRecord> {
        const CHEM: u32 = 3;
        const ARTS: u32 = 4;
        const URGENT: u32 = 2;
        let amount = |resource: &str, amount: u64| Limits {
            grp_tres: [(resource.to_owned(), amount)].into(),
            ..Limits::default()
        };
        let account = |id, name: &str| Association {
            id,
            parent: drover_model::ROOT_ASSOCIATION,
            account: name.to_owned(),
            shares: Some(1),
            qos: Some(QosChoice { added: vec![URGENT], ..QosChoice::default() }),
            ..Association::default()
        };
        let limits = Limits { max_jobs_per_user: Some(CHEM_JOBS_PER_USER as u64), ..amount("cpu", CHEM_CPUS.into()) };
        let urgent = Qos {
            priority: 10,
            preempts: vec![drover_model::NORMAL_QOS],
            limits: Some(amount("gres/gpu", URGENT_GPUS)),
            ..Qos::new(URGENT, "urgent")
        };
        let mut kinds = vec![
            Kind::Association(Association { limits: Some(limits), ..account(CHEM, "chem") }),
            Kind::Association(account(ARTS, "arts")),
            Kind::Qos(urgent),
        ];
        for (uid, (parent, name)) in USERS.into_iter().zip([(CHEM, "chem"), (CHEM, "chem"), (ARTS, "arts")]) {
            kinds.push(Kind::Association(Association { parent, user: user_name(uid), ..account(uid, name) }));
            kinds.push(Kind::User(User { name: user_name(uid), default_account: name.to_owned(), ..User::default() }));
        }
        kinds.into_iter().filter(|_| self.accounts).map(AccountRecord::from).collect()
    }
}

pub fn pool() -> BufferPool {
    BufferPool { name: "fast".to_owned(), bytes: 10 << 30, granularity: 1 << 30, taken: 0, path: "/fast".to_owned() }
}

pub fn user_name(uid: u32) -> String {
    format!("u{uid}")
}

pub fn node_index(name: &str) -> usize {
    NODES.iter().position(|node| *node == name).unwrap_or_else(|| panic!("the site has no node {name:?}"))
}
