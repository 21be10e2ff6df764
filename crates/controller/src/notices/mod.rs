//! Carrying out `control`'s notices, on threads of their own so that a slow disk or program delays no job.

mod completion;
mod mail;
mod programs;
mod turns;

use std::io;
use std::sync::Arc;

use drover_config::{Completion, Config};
use drover_control::Notice;
use tokio::sync::mpsc::{Receiver, Sender, channel};
use tracing::warn;

use self::programs::Program;
use self::turns::Turns;

/// Beyond this many waiting, a notice is dropped and the log says so. The job's record is in the store regardless.
const QUEUE_LENGTH: usize = 100_000;

type Work = (Notice, Arc<Config>);

/// Each kind has its own queue, so that a flood of mail holds up neither completion records nor triggers.
pub struct Notices {
    completions: Sender<Work>,
    mail: Sender<Work>,
    triggers: Sender<Work>,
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
        if queue.try_send((notice, config)).is_err() {
            note_loss();
        }
    }
}

fn note_loss() {
    warn!("a completion record, mail or trigger was dropped: {QUEUE_LENGTH} are waiting for a slow program");
}

/// Whose turn it takes. Completion records keep one order.
fn owner(notice: &Notice) -> u32 {
    match notice {
        Notice::Finished(_) => 0,
        Notice::Mail { job, .. } => job.request.uid(),
        Notice::Trigger(trigger) => trigger.uid,
    }
}

fn worker(name: &str) -> io::Result<Sender<Work>> {
    // The standard library's bounded channel would take all of its memory at once.
    let (sender, receiver) = channel(QUEUE_LENGTH);
    std::thread::Builder::new().name(name.to_owned()).spawn(move || serve(receiver))?;
    Ok(sender)
}

fn serve(mut queue: Receiver<Work>) {
    let mut turns = Turns::new(QUEUE_LENGTH);
    loop {
        while let Ok(work) = queue.try_recv() {
            turns.push(owner(&work.0), work).into_iter().for_each(|_| note_loss());
        }
        let Some((notice, config)) = turns.pop().or_else(|| queue.blocking_recv()) else { return };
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
