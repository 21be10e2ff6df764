//! Carrying out `control`'s notices, on threads of their own so that a slow disk or program delays no job.

mod completion;
mod mail;
mod programs;
mod turns;

use std::io;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};

use drover_config::{Completion, Config};
use drover_control::Notice;
use tracing::warn;

use self::programs::Program;
use self::turns::Turns;
use crate::shared::lock;

/// Beyond this many waiting, a notice is dropped and the log says so. The job's record is in the store regardless.
const QUEUE_LENGTH: usize = 100_000;

type Work = (Notice, Arc<Config>);

/// Each kind has its own queue, so that a flood of mail holds up neither completion records nor triggers.
pub struct Notices {
    completions: Queue,
    mail: Queue,
    triggers: Queue,
}

struct Queue {
    turns: Arc<Mutex<Turns<Work>>>,
    /// Wakes the worker, which ends once this is dropped and nothing waits.
    bell: SyncSender<()>,
}

impl Notices {
    pub fn start() -> io::Result<Self> {
        Ok(Self { completions: worker("completions")?, mail: worker("mail")?, triggers: worker("triggers")? })
    }

    pub fn send(&self, notice: Notice, config: Arc<Config>) {
        let queue = match notice {
            Notice::Finished(_) => &self.completions,
            Notice::Mail { .. } => &self.mail,
            Notice::Trigger(_) => &self.triggers,
        };
        if lock(&queue.turns).push(owner(&notice), (notice, config)).is_some() {
            warn!("a completion record, mail or trigger was dropped: {QUEUE_LENGTH} are waiting for a slow program");
        }
        // If it is full, it has already rung.
        let _ = queue.bell.try_send(());
    }
}

/// Whose turn it takes. Completion records keep one order.
fn owner(notice: &Notice) -> u32 {
    match notice {
        Notice::Finished(_) => 0,
        Notice::Mail { job, .. } => job.request.uid(),
        Notice::Trigger(trigger) => trigger.uid,
    }
}

fn worker(name: &str) -> io::Result<Queue> {
    let (turns, (bell, rings)) = (Arc::new(Mutex::new(Turns::new(QUEUE_LENGTH))), sync_channel(1));
    let queue = Queue { turns: turns.clone(), bell };
    std::thread::Builder::new().name(name.to_owned()).spawn(move || serve(&turns, &rings)).map(|_| queue)
}

fn serve(turns: &Mutex<Turns<Work>>, rings: &Receiver<()>) {
    for (notice, config) in rings.iter().flat_map(|()| std::iter::from_fn(|| lock(turns).pop())) {
        let (what, result) = match notice {
            Notice::Finished(job) if config.notices.completion == Some(Completion::Log) => {
                ("write to JobCompLoc", completion::append(&job, &config))
            }
            Notice::Finished(job) => ("run JobCompLoc", completion::script(&job, &config).run()),
            Notice::Mail { job, kind } => ("run MailProg", mail::program(&job, kind, &config).run()),
            Notice::Trigger(trigger) => {
                let mut words = trigger.program.split_whitespace().map(str::to_owned).chain([trigger.argument.clone()]);
                let program = Program::new(words.next().unwrap_or_default(), &config);
                ("run a trigger", Program { arguments: words.collect(), uid: Some(trigger.uid), ..program }.run())
            }
        };
        if let Err(error) = result {
            warn!("cannot {what}: {error}");
        }
    }
}
