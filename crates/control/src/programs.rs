//! Having the daemon run a site's program, and hearing how it ended.
//!
//! Nothing of this is stored. After a restart, whoever still needs a result asks again from their own records.

use drover_model::{Gate, JobId};

use crate::{Control, Effect};

/// What a program is run for. It comes back with the result.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Errand {
    /// For the nodes of a hostlist.
    Nodes { program: drover_model::NodeProgram, nodes: String, serial: u64 },
    /// One line of PrologSlurmctld or EpilogSlurmctld.
    Hook { job: JobId, attempt: u32, gate: Gate, position: usize },
}

impl Errand {
    /// The rest of a lane wait. There is at most one for each job or node, so they are bounded too.
    pub const AT_ONCE: usize = 64;

    /// The daemon bounds how many of each lane run at once, so that one kind that hangs holds up no other.
    pub fn lane(&self) -> &'static str {
        match self {
            Self::Nodes { program, .. } => program.key(),
            Self::Hook { gate, .. } => gate.name(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Program {
    pub path: String,
    pub arguments: Vec<String>,
    /// Its whole environment, apart from PATH, DROVER_DIR and SLURM_CONF.
    pub variables: Vec<(String, String)>,
    /// It is killed, with its process group, when it has run for this long.
    pub seconds: u32,
    /// As the controller's own user, rather than SlurmUser.
    pub as_root: bool,
    /// A variable, and the text of the file that it names for as long as the program runs.
    pub file: Option<(String, String)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProgramResult {
    /// Follows the program's name, as in "exited with status 1". Absent is success.
    pub failure: Option<String>,
    pub timed_out: bool,
    /// The first MiB.
    pub stdout: String,
    /// The last 4 KiB.
    pub stderr: String,
}

impl Control {
    /// Does nothing while the same errand is running.
    pub(crate) fn run_program(&mut self, errand: Errand, program: Program) {
        if self.errands.insert(errand.clone()) {
            self.out.effects.push(Effect::RunProgram { errand, program: Box::new(program) });
            self.out.stale = true;
        }
    }

    /// Kills it. No result comes.
    pub(crate) fn stop_program(&mut self, errand: &Errand) {
        if self.errands.remove(errand) {
            self.out.effects.push(Effect::StopProgram(errand.clone()));
            self.out.stale = true;
        }
    }

    pub(crate) fn on_program_ended(&mut self, errand: Errand, result: ProgramResult) {
        if !self.errands.remove(&errand) {
            return;
        }
        match errand {
            Errand::Nodes { program, nodes, serial } => self.on_node_program_ended(program, &nodes, serial, &result),
            Errand::Hook { job, attempt, gate, position } => {
                self.on_controller_hook_ended((job, attempt, gate), position, result)
            }
        }
    }
}
