//! Burst buffers: BurstBufferType, and `burst_buffer.conf`.

use std::path::PathBuf;

use drover_model::{BufferKind, BufferPool};

#[derive(Clone, Debug, PartialEq)]
pub struct Buffers {
    pub kind: BufferKind,
    /// Those of burst_buffer/directory. The other back ends are asked for theirs.
    pub pools: Vec<BufferPool>,
    pub default_pool: String,
    /// Names or numbers.
    pub allow_users: Vec<String>,
    pub deny_users: Vec<String>,
    /// What follows the `#` for burst_buffer/lua.
    pub directive: String,
    pub enable_persistent: bool,
    pub disable_persistent: bool,
    pub emulate_cray: bool,
    pub private_data: bool,
    pub teardown_failure: bool,
    /// `dw_wlm_cli`.
    pub state_program: String,
    /// `dwstat`.
    pub status_program: String,
    /// `burst_buffer.lua`.
    pub script: PathBuf,
    /// These five are seconds.
    pub stage_in_timeout: u32,
    pub stage_out_timeout: u32,
    pub validate_timeout: u32,
    pub other_timeout: u32,
    pub poll_interval: u32,
    /// How many tasks of an array may have buffers while they wait for nodes.
    pub staged_tasks: u32,
}

impl Default for Buffers {
    fn default() -> Self {
        Self {
            kind: BufferKind::None,
            pools: Vec::new(),
            default_pool: String::new(),
            allow_users: Vec::new(),
            deny_users: Vec::new(),
            directive: "BB_LUA".to_owned(),
            enable_persistent: false,
            disable_persistent: false,
            emulate_cray: false,
            private_data: false,
            teardown_failure: false,
            state_program: "/opt/cray/dw_wlm/default/bin/dw_wlm_cli".to_owned(),
            status_program: "/opt/cray/dws/default/bin/dwstat".to_owned(),
            script: PathBuf::new(),
            stage_in_timeout: 86_400,
            stage_out_timeout: 86_400,
            validate_timeout: 5,
            other_timeout: 300,
            poll_interval: 15,
            staged_tasks: 10,
        }
    }
}

impl Buffers {
    /// If the line is a directive, what follows its marker.
    pub fn directive_in<'a>(&self, line: &'a str) -> Option<&'a str> {
        let markers = if self.kind == BufferKind::Lua { &[self.directive.as_str()][..] } else { &["DW", "BB"] };
        let rest = markers.iter().find_map(|marker| line.strip_prefix('#')?.strip_prefix(marker))?;
        rest.chars().next().is_none_or(char::is_whitespace).then_some(rest)
    }

    /// Whether its pools are learnt from a site's program.
    pub fn is_surveyed(&self) -> bool {
        matches!(self.kind, BufferKind::Datawarp | BufferKind::Lua)
    }

    /// The lines that `scontrol show burst` prints of it.
    pub fn settings(&self) -> Vec<String> {
        let flags = [
            ("DisablePersistent", self.disable_persistent || self.kind == BufferKind::Lua),
            ("EmulateCray", self.emulate_cray),
            ("EnablePersistent", self.enable_persistent && self.kind != BufferKind::Lua),
            ("PrivateData", self.private_data),
            ("TeardownFailure", self.teardown_failure),
        ];
        let flags: Vec<_> = flags.iter().filter(|(_, is_set)| *is_set).map(|(name, _)| *name).collect();
        let mut lines = vec![
            format!("Flags={}", flags.join(",")),
            format!(
                "StageInTimeout={} StageOutTimeout={} ValidateTimeout={} OtherTimeout={}",
                self.stage_in_timeout, self.stage_out_timeout, self.validate_timeout, self.other_timeout
            ),
        ];
        for (key, users) in [("AllowUsers", &self.allow_users), ("DenyUsers", &self.deny_users)] {
            lines.extend((!users.is_empty()).then(|| format!("{key}={}", users.join(","))));
        }
        for (key, path) in [("GetSysState", &self.state_program), ("GetSysStatus", &self.status_program)] {
            lines.push(format!("{key}={}", if self.kind == BufferKind::Datawarp { path } else { "(null)" }));
        }
        lines
    }
}
