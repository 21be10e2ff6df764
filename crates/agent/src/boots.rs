//! Running the helpers and RebootProgram, each on a thread of its own.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use drover_model::Mode;
use drover_node::Event;
use drover_sys::site_program::SiteProgram;
use drover_wire::ClusterDir;
use drover_wire::agent::{ModesRead, ReadModes, Reboot, Rebooting};
use tokio::sync::mpsc;
use tracing::info;

use crate::agent::Message;

/// Of what the helpers print, no more is passed on.
const MAX_MODES: usize = 1024;
const MAX_MODE_BYTES: usize = 256;
/// How a shell says that it could not run a program.
const NOT_RUN: [i32; 2] = [126, 127];

pub struct Boots {
    inbox: mpsc::Sender<Message>,
    variables: Vec<(String, String)>,
}

impl Boots {
    pub fn new(dir: &ClusterDir, node: &str, inbox: mpsc::Sender<Message>) -> Self {
        let variables = [
            ("SLURM_NODE_NAME", node.to_owned()),
            ("SLURMD_NODENAME", node.to_owned()),
            ("SLURM_CONF", dir.config_file().display().to_string()),
            ("DROVER_DIR", dir.root().display().to_string()),
        ];
        Self { inbox, variables: variables.map(|(name, value)| (name.to_owned(), value)).into() }
    }

    pub fn read_modes(&self, ReadModes { helpers, seconds }: ReadModes) {
        let programs: Vec<_> = helpers.into_iter().map(|path| self.helper(path, None, seconds)).collect();
        self.in_background(move || {
            let mut read = ModesRead::default();
            for program in programs {
                let ended = program.run(None, |_| {});
                if let Some(complaint) = ended.complaint(&program.path) {
                    read.failure = complaint;
                    continue;
                }
                let printed = String::from_utf8_lossy(&ended.stdout);
                let words = printed.split(|c: char| c.is_whitespace() || c == ',');
                let names = words.filter(|word| (1..=MAX_MODE_BYTES).contains(&word.len())).take(MAX_MODES);
                read.active.extend(names.map(str::to_owned));
            }
            Some(Event::ModesRead(read))
        });
    }

    pub fn set_modes(&self, modes: Vec<Mode>, seconds: u32) {
        let programs: Vec<_> = modes.into_iter().map(|it| self.helper(it.helper, Some(it.name), seconds)).collect();
        self.in_background(move || {
            let failure = programs.iter().find_map(|program| program.run(None, |_| {}).complaint(&program.path));
            Some(Event::ModesSet { failure })
        });
    }

    /// The program has no pipe to this agent and is never killed, since it is meant to outlive it.
    pub fn reboot(&self, Reboot { serial, modes, program, .. }: Reboot) {
        info!("rebooting with {program:?}");
        let modes: Vec<_> = modes.into_iter().map(|mode| mode.name).collect();
        let mut command = Command::new("/bin/sh");
        // The program is the administrator's own text, which may have arguments. The modes stay data.
        command.arg("-c").arg(format!("{program} \"$@\"")).arg("RebootProgram");
        command.args((!modes.is_empty()).then(|| modes.join(","))).envs(self.variables.iter().cloned());
        command.stdin(Stdio::null()).stdout(Stdio::null()).current_dir("/").process_group(0);
        self.in_background(move || {
            // A signal is how a program ends whose machine is going down.
            let (failure, is_hopeless) = match command.status().map(|status| status.code()) {
                Ok(None | Some(0)) => return None,
                Ok(Some(code)) if NOT_RUN.contains(&code) => (format!("{program} is missing or not executable"), true),
                Ok(Some(code)) => (format!("RebootProgram exited with status {code}"), false),
                Err(error) => (format!("{program} cannot be run: {error}"), true),
            };
            Some(Event::RebootFailed(Rebooting { serial, failure, is_hopeless }))
        });
    }

    fn helper(&self, path: String, mode: Option<String>, seconds: u32) -> SiteProgram {
        let (arguments, variables) = (mode.into_iter().collect(), self.variables.clone());
        SiteProgram { path, arguments, variables, seconds, ..SiteProgram::default() }
    }

    fn in_background(&self, work: impl FnOnce() -> Option<Event> + Send + 'static) {
        let inbox = self.inbox.clone();
        tokio::task::spawn_blocking(move || {
            work().map(|event| inbox.blocking_send(Message::Boot(event.into())).is_ok())
        });
    }
}
