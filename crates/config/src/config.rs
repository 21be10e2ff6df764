//! What a site's files say, with Slurm's defaults for what they leave out.

use std::collections::BTreeMap;
use std::path::PathBuf;

use drover_model::{Containment, Edition, License, NodeSpec, Partition, Selection};
use jiff::tz::TimeZone;

use crate::{Accounting, Finding, Priority};

/// The limits that a job can inherit from its submitter, by their names after `RLIMIT_`.
pub(crate) const LIMITS: [&str; 10] =
    ["AS", "CORE", "CPU", "DATA", "FSIZE", "MEMLOCK", "NOFILE", "NPROC", "RSS", "STACK"];

#[derive(Clone, Debug)]
pub struct Config {
    pub cluster_name: String,
    /// The primary comes first. Empty where the file names none.
    pub controllers: Vec<Host>,
    pub port: u16,
    /// StateStore, unless it is SQLite.
    pub database: Option<crate::Database>,
    pub slurm_user: Option<String>,
    /// In the order of the file, with `gres.conf` merged in.
    pub nodes: Vec<NodeSpec>,
    pub node_sets: BTreeMap<String, Vec<String>>,
    pub(crate) set_rules: BTreeMap<String, crate::read::SetRule>,
    pub power: crate::PowerSaving,
    pub helpers: crate::Helpers,
    pub partitions: Vec<Partition>,
    pub selection: Selection,
    pub licenses: Vec<License>,
    pub gres_types: Vec<String>,
    /// What AccountingStorageTRES adds to the usual ones, such as `gres/gpu`.
    pub tracked_tres: Vec<String>,
    pub accounting: Accounting,
    pub first_job_id: u32,
    pub max_job_id: u32,
    pub max_job_count: u32,
    pub max_array_size: u32,
    pub max_script_bytes: usize,
    /// Seconds; 0 keeps finished jobs in the queue for ever.
    pub min_job_age: u32,
    /// Seconds.
    pub kill_wait: u32,
    /// Seconds after KILL for which a job's processes may linger before its node is drained.
    pub unkillable_timeout: u32,
    /// SlurmdTimeout, in seconds; at 0 no node is ever lost.
    pub node_timeout: u32,
    pub return_to_service: u8,
    pub job_requeue: bool,
    /// Exit codes of a script.
    pub requeue_exit: Vec<u32>,
    pub requeue_exit_hold: Vec<u32>,
    pub job_file_append: bool,
    /// Minutes, or `UNLIMITED`.
    pub over_time_limit: u32,
    pub enforce_part_limits: EnforceLimits,
    pub kill_invalid_depend: bool,
    /// A job may pass others if it delays none of them.
    pub backfill: bool,
    pub scrontab: bool,
    pub uses_topology: bool,
    /// The longest that `--switches` may hold a job up, in seconds.
    pub max_switch_wait: u32,
    pub archive: crate::Archive,
    pub backfill_policy: BackfillPolicy,
    pub backfill_tuning: crate::BackfillTuning,
    /// In which reservations and crontabs repeat. The controller puts its own here.
    pub zone: TimeZone,
    /// Minutes after which the adaptive policy puts a job first.
    pub adaptive_max_wait: u32,
    pub notices: crate::Notices,
    pub filters: crate::Filters,
    pub hooks: crate::Hooks,
    pub buffers: crate::Buffers,
    /// CertificateLifetime, if it is set. Within, absent is unlimited.
    pub certificate_seconds: Option<Option<i64>>,
    pub dashboard: crate::Dashboard,
    pub preemption: crate::Preemption,
    /// ResvOverRun: minutes, or `UNLIMITED`.
    pub reservation_overrun: u32,
    pub config_overrides: bool,
    /// Already applied to each partition that does not say otherwise.
    pub disable_root_jobs: bool,
    /// Names after `RLIMIT_`.
    pub propagated_limits: Vec<String>,
    pub keep_partitions_on_reconfigure: bool,
    pub containment: Containment,
    pub tmp_fs: String,
    pub edition: Edition,
    /// Users whose steps it would change are told.
    pub next_edition: Option<Edition>,
    pub max_step_count: u32,
    /// MpiParams=disable_slurm_hydra_bootstrap.
    pub leaves_hydra_alone: bool,
    /// MpiParams=ports=.
    pub reserved_ports: Option<std::ops::RangeInclusive<u16>>,
    /// Every job has an extern step (PrologFlags=Contain).
    pub contain: bool,
    pub launch: drover_model::LaunchSettings,
    pub priority: Priority,
    pub(crate) origin: Origin,
}

/// What was written, as against what it means.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    pub path: Option<PathBuf>,
    pub files: Vec<(String, Vec<u8>)>,
    /// The last value of each cluster-wide key, by its usual spelling.
    pub values: BTreeMap<&'static str, String>,
    pub findings: Vec<Finding>,
}

impl Config {
    pub fn has_standbys(&self) -> bool {
        self.controllers.len() > 1 && self.database.is_some()
    }

    /// `slurm.conf` and the files beside it, by name, with their includes written out, for machines that join.
    pub fn files(&self) -> Vec<(String, Vec<u8>)> {
        [self.origin.files.clone(), self.command_filter_files()].concat()
    }

    /// What became of each key that was set, by file and line.
    pub fn findings(&self) -> &[Finding] {
        &self.origin.findings
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Host {
    pub name: String,
    /// The name again, where the file gives no address.
    pub address: String,
}

/// Whom a job may pass.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BackfillPolicy {
    /// Any job that it does not delay.
    #[default]
    Conservative,
    /// Any job but the first, which it may not delay.
    Easy,
    /// As `Easy`, with the queue in order of likely size.
    Adaptive,
}

/// Whether a request over a partition's limits is refused, rather than left to wait.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EnforceLimits {
    #[default]
    No,
    /// It must be within the limits of one of its partitions.
    Any,
    /// It must be within the limits of all of them.
    All,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            cluster_name: "cluster".to_owned(),
            controllers: Vec::new(),
            port: 6817,
            database: None,
            slurm_user: None,
            nodes: Vec::new(),
            node_sets: BTreeMap::new(),
            set_rules: BTreeMap::new(),
            power: crate::PowerSaving::default(),
            helpers: crate::Helpers::default(),
            partitions: Vec::new(),
            selection: Selection { memory_is_consumable: true, ..Selection::default() },
            licenses: Vec::new(),
            gres_types: Vec::new(),
            tracked_tres: Vec::new(),
            accounting: Accounting::default(),
            first_job_id: 1,
            max_job_id: 67_043_328,
            max_job_count: 10_000,
            max_array_size: 1001,
            max_script_bytes: 4 << 20,
            min_job_age: 300,
            kill_wait: 30,
            unkillable_timeout: 60,
            node_timeout: 300,
            return_to_service: 0,
            job_requeue: true,
            requeue_exit: Vec::new(),
            requeue_exit_hold: Vec::new(),
            job_file_append: false,
            over_time_limit: 0,
            enforce_part_limits: EnforceLimits::No,
            kill_invalid_depend: false,
            backfill: true,
            scrontab: false,
            uses_topology: false,
            max_switch_wait: 300,
            archive: crate::Archive::default(),
            backfill_policy: BackfillPolicy::default(),
            backfill_tuning: crate::BackfillTuning::default(),
            zone: TimeZone::UTC,
            adaptive_max_wait: 2 * 24 * 60,
            notices: crate::Notices::default(),
            filters: crate::Filters::default(),
            hooks: crate::Hooks::default(),
            buffers: crate::Buffers::default(),
            certificate_seconds: None,
            dashboard: crate::Dashboard::default(),
            preemption: crate::Preemption::default(),
            reservation_overrun: 0,
            config_overrides: false,
            disable_root_jobs: false,
            propagated_limits: LIMITS.map(str::to_owned).to_vec(),
            keep_partitions_on_reconfigure: false,
            containment: Containment::default(),
            tmp_fs: "/tmp".to_owned(),
            edition: Edition::default(),
            next_edition: None,
            max_step_count: 40_000,
            leaves_hydra_alone: false,
            reserved_ports: None,
            contain: false,
            launch: drover_model::LaunchSettings::default(),
            priority: Priority::default(),
            origin: Origin::default(),
        }
    }
}
