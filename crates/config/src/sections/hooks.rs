//! The settings for the site's prologs, epilogs and health check.

use drover_model::NodeHooks;

/// Slurm waits for ever. Every wait here has a deadline.
const DEFAULT_SECONDS: u32 = 3600;
const DEFAULT_HEALTH_CHECK_SECONDS: u32 = 60;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hooks {
    pub prologs: Vec<String>,
    pub epilogs: Vec<String>,
    pub controller_prologs: Vec<String>,
    pub controller_epilogs: Vec<String>,
    pub prolog_timeout: Option<u32>,
    pub epilog_timeout: Option<u32>,
    /// PrologEpilogTimeout.
    pub common_timeout: Option<u32>,
    pub serial: bool,
    /// PrologFlags=ForceRequeueOnFail.
    pub forces_requeue: bool,
    /// SchedulerParameters=nohold_on_prolog_fail.
    pub requeues_unheld: bool,
    pub health_check: HealthCheck,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HealthCheck {
    pub program: String,
    /// Seconds; 0 is never.
    pub interval: u32,
    pub timeout: Option<u32>,
    /// Empty is any.
    pub states: Vec<CheckedState>,
    /// The nodes take turns through the interval.
    pub cycles: bool,
    pub only_at_start: bool,
    pub only_after_boot: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckedState {
    Any,
    Allocated,
    Mixed,
    Idle,
    UndrainedIdle,
}

impl Hooks {
    pub fn prolog_seconds(&self) -> u32 {
        self.prolog_timeout.or(self.common_timeout).unwrap_or(DEFAULT_SECONDS)
    }

    pub fn epilog_seconds(&self) -> u32 {
        self.epilog_timeout.or(self.common_timeout).unwrap_or(DEFAULT_SECONDS)
    }

    /// Every job needs nodes that can run hooks.
    pub fn run_on_nodes(&self) -> bool {
        !self.prologs.is_empty() || !self.epilogs.is_empty()
    }

    /// What agents are told, if there is anything for them to run.
    pub fn for_nodes(&self) -> Option<NodeHooks> {
        (self.run_on_nodes() || !self.health_check.program.is_empty()).then(|| NodeHooks {
            prologs: self.prologs.clone(),
            epilogs: self.epilogs.clone(),
            health_check: self.health_check.program.clone(),
            prolog_seconds: self.prolog_seconds(),
            epilog_seconds: self.epilog_seconds(),
            health_check_seconds: self.health_check.timeout.unwrap_or(DEFAULT_HEALTH_CHECK_SECONDS),
            serial: self.serial,
        })
    }

    /// The programs that a key names, line by line.
    pub fn named_by(&self, key: &str) -> &[String] {
        match key {
            "Prolog" => &self.prologs,
            "Epilog" => &self.epilogs,
            "PrologSlurmctld" => &self.controller_prologs,
            "EpilogSlurmctld" => &self.controller_epilogs,
            _ => &[],
        }
    }
}

impl HealthCheck {
    /// Seconds between two checks of a node, if they recur.
    pub fn period(&self) -> Option<u32> {
        let recurs = !self.program.is_empty() && !self.only_at_start && !self.only_after_boot;
        Some(self.interval).filter(|interval| recurs && *interval > 0)
    }

    /// Whether an agent that has just started is checked before it gets work.
    pub fn runs_at_start(&self, has_booted: bool) -> bool {
        let is_asked = self.only_at_start || (self.only_after_boot && has_booted);
        self.period().is_some() || (is_asked && !self.program.is_empty())
    }
}
