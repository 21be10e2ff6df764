//! Power saving, reboots and modes.

use drover_model::{Mode, NodeProgram, NodeSpec};

use crate::Config;
use crate::keys::cluster::KEYS;
use crate::text::value::{hosts, is_one_of, items};

/// The keys that `scontrol update` can change.
const EXCLUSION_KEYS: [&str; 3] = ["SuspendExcNodes", "SuspendExcParts", "SuspendExcStates"];

/// Times are in seconds.
#[derive(Clone, Debug)]
pub struct PowerSaving {
    pub suspend_program: String,
    pub resume_program: String,
    pub resume_fail_program: String,
    /// Or `UNLIMITED`.
    pub suspend_time: u32,
    pub suspend_timeout: u32,
    /// Absent where the file leaves it to the default.
    pub resume_timeout: Option<u32>,
    /// Nodes a minute; 0 is any number.
    pub suspend_rate: u32,
    pub resume_rate: u32,
    pub excluded_nodes: Vec<ExcludedNodes>,
    pub excluded_partitions: Vec<String>,
    pub excluded_states: Vec<ExcludedState>,
    pub keeps_exclusions: bool,
    pub idle_on_suspend: bool,
    pub reboot_program: String,
    pub reboots_from_controller: bool,
    /// `cloud_dns` says no, and `cloud_reg_addrs` yes. Otherwise only a node with no NodeAddr has it learnt.
    pub learns_addresses: Option<bool>,
    /// How much of RealMemory a node must have.
    pub memory_percent: Option<u32>,
    pub max_node_count: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ExcludedNodes {
    /// Of nodes or of node sets.
    pub names: Vec<String>,
    /// How many of them are kept up and idle. Absent is all.
    pub count: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ExcludedState {
    Cloud,
    Down,
    Drain,
    Dynamic,
    Fail,
    Invalid,
    Maintenance,
    NotResponding,
    Reserved,
}

/// `helpers.conf`.
#[derive(Clone, Debug, Default)]
pub struct Helpers {
    pub is_enabled: bool,
    /// Empty is everyone.
    pub allowed_users: Vec<String>,
    pub boot_seconds: Option<u32>,
    pub(crate) exec_seconds: Option<u32>,
    /// Each with its nodes, sorted; absent is all.
    pub(crate) modes: Vec<(Option<Vec<String>>, Vec<Mode>)>,
}

impl Default for PowerSaving {
    fn default() -> Self {
        Self {
            suspend_program: String::new(),
            resume_program: String::new(),
            resume_fail_program: String::new(),
            suspend_time: drover_model::UNLIMITED,
            suspend_timeout: 30,
            resume_timeout: None,
            suspend_rate: 60,
            resume_rate: 300,
            excluded_nodes: Vec::new(),
            excluded_partitions: Vec::new(),
            excluded_states: Vec::new(),
            keeps_exclusions: false,
            idle_on_suspend: false,
            reboot_program: String::new(),
            reboots_from_controller: false,
            learns_addresses: None,
            memory_percent: None,
            max_node_count: 0,
        }
    }
}

impl PowerSaving {
    pub fn is_enabled(&self) -> bool {
        !self.suspend_program.is_empty() && !self.resume_program.is_empty()
    }

    /// Empty if the site has none.
    pub fn program(&self, which: NodeProgram) -> &str {
        match which {
            NodeProgram::None => "",
            NodeProgram::Suspend => &self.suspend_program,
            NodeProgram::Resume => &self.resume_program,
            NodeProgram::ResumeFail => &self.resume_fail_program,
            NodeProgram::Reboot => &self.reboot_program,
        }
    }
}

impl Helpers {
    /// ExecTime.
    pub fn exec_seconds(&self) -> u32 {
        self.exec_seconds.unwrap_or(10)
    }

    /// Makes the node's modes available features of it. Of two lines for one mode, the later counts.
    pub fn equip(&self, node: &mut NodeSpec) {
        let own =
            self.modes.iter().filter(|(nodes, _)| nodes.as_ref().is_none_or(|it| it.binary_search(&node.name).is_ok()));
        for mode in own.flat_map(|(_, modes)| modes) {
            node.modes.retain(|earlier| earlier.name != mode.name);
            node.modes.push(mode.clone());
            if !node.features.contains(&mode.name) {
                node.features.push(mode.name.clone());
            }
        }
    }
}

impl Config {
    /// The value of one of `EXCLUSION_KEYS`, as written or as last set.
    pub fn exclusion(&self, key: &str) -> &str {
        self.origin.values.get(key).map_or("", String::as_str)
    }

    /// Sets one of `EXCLUSION_KEYS`. With `+` after it the value is added to the list, and with `-` taken from it.
    pub fn edit_exclusion(&mut self, key: &str, value: &str) -> Result<(), String> {
        let word = key.strip_suffix(['+', '-']).unwrap_or(key);
        let name = EXCLUSION_KEYS.into_iter().find(|name| *name == word);
        let name = name.ok_or_else(|| format!("{word:?} is none of {}", EXCLUSION_KEYS.join(", ")))?;
        let value = if word == key { value.to_owned() } else { self.amended(name, value, key.ends_with('+'))? };
        KEYS.key(name)?.apply(self, &value)?;
        if value.is_empty() {
            self.origin.values.remove(name);
        } else {
            self.origin.values.insert(name, value);
        }
        Ok(())
    }

    fn amended(&self, key: &str, change: &str, adds: bool) -> Result<String, String> {
        let (present, is_hosts) = (self.exclusion(key), is_one_of(key, "SuspendExcNodes"));
        if is_hosts && (present.contains(':') || change.contains(':')) {
            return Err(format!("a list with a count cannot be amended; give the whole of it, as {key}=LIST"));
        }
        let split = |list: &str| if is_hosts { hosts(list) } else { Ok(items(list).map(str::to_owned).collect()) };
        let (mut list, named) = (split(present)?, split(change)?);
        let is_same = |a: &String, b: &String| a == b || (key.ends_with("States") && a.eq_ignore_ascii_case(b));
        list.retain(|item| !named.iter().any(|other| is_same(item, other)));
        list.extend(named.into_iter().filter(|_| adds));
        Ok(if is_hosts { drover_hostlist::fold_sorted(list.iter().map(String::as_str)) } else { list.join(",") })
    }
}
