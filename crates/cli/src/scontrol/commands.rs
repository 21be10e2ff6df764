//! The commands, and what each is called.

use drover_wire::command::Action;

use self::Command::{Act, Run, Switch, Unsupported};
use super::options::{Key, TABLE};
use super::session::{Session, unsupported};
use super::words::{self, Keyword};
use super::{daemons, jobs, power, processes, show, token, update};
use crate::common::{Error, Result, version};

const ANY: usize = usize::MAX;
const NO_LOG_LEVELS: &str = "Drover's daemons have one level of logging; try drover doctor and drover why JOB";

#[derive(Clone, Copy)]
pub enum Command {
    /// The fewest and the most words that may follow, and what takes them.
    Run(usize, usize, fn(&mut Session, &[String]) -> Result),
    Act(Action),
    Switch(Key),
    Unsupported(&'static str),
}

pub const COMMANDS: &[Keyword<Command>] = &[
    ("abort", 5, Unsupported("use scontrol shutdown")),
    ("all", 2, Switch(Key::All)),
    ("cancel_reboot", 3, Run(1, 1, power::cancel_reboot)),
    ("cluster", 2, Run(0, 1, choose_cluster)),
    ("completing", 2, Run(0, 0, jobs::list_completing)),
    ("create", 2, Run(1, ANY, update::create)),
    ("delete", 3, Run(1, ANY, update::delete)),
    ("details", 1, Switch(Key::Details)),
    ("errnumstr", 2, Unsupported("Drover's errors have no numbers; each is printed with its cause")),
    ("exit", 2, Run(0, 0, leave)),
    ("fsdampeningfactor", 3, Unsupported("Drover has no fair-share factor to dampen")),
    ("getaddrs", 4, Unsupported("use scontrol show node, which gives NodeAddr")),
    ("gethost", 4, Unsupported("use scontrol show node, which gives NodeHostName")),
    ("help", 2, Run(0, 0, help)),
    ("hide", 2, Switch(Key::Hide)),
    ("hold", 4, Act(Action::Hold)),
    ("holdu", 5, Act(Action::UserHold)),
    ("listjobs", 5, Run(0, 1, processes::list_jobs)),
    ("listpids", 1, Run(0, 2, processes::list_pids)),
    ("liststeps", 5, Run(0, 1, processes::list_steps)),
    ("notify", 1, Run(2, ANY, jobs::notify)),
    ("oneliner", 1, Switch(Key::OneLiner)),
    ("pidinfo", 3, Run(1, 1, processes::describe_pid)),
    ("ping", 3, Run(0, 0, daemons::ping)),
    ("power", 2, Run(2, 4, power::power)),
    ("quiet", 4, Switch(Key::Quiet)),
    ("quit", 4, Run(0, 0, leave)),
    ("reboot_nodes", 3, Run(0, 5, power::reboot)),
    ("reconfigure", 3, Run(0, 0, daemons::reconfigure)),
    ("release", 3, Act(Action::Release)),
    ("requeue", 3, Act(Action::Requeue)),
    ("requeuehold", 8, Act(Action::RequeueHold)),
    ("resume", 3, Act(Action::Resume)),
    ("schedloglevel", 3, Unsupported(NO_LOG_LEVELS)),
    ("setdebug", 3, Run(1, 2, set_log_level)),
    ("setdebugflags", 9, Run(1, ANY, set_log_level)),
    ("show", 3, Run(1, ANY, show::run)),
    ("shutdown", 8, Run(0, 1, daemons::shut_down)),
    ("suspend", 2, Act(Action::Suspend)),
    ("takeover", 8, Run(0, 1, daemons::take_over)),
    ("token", 3, Run(0, 2, token::print)),
    ("top", 3, Act(Action::Top)),
    ("uhold", 2, Act(Action::UserHold)),
    ("update", 1, Run(1, ANY, update::run)),
    ("verbose", 4, Switch(Key::Verbose)),
    ("version", 4, Run(0, 0, print_version)),
    ("wait_job", 2, Run(1, 1, jobs::wait_until_ready)),
    ("write", 2, Run(1, 3, jobs::write)),
];

pub fn run(session: &mut Session, command: &[String]) -> Result {
    let Some((keyword, arguments)) = command.split_first() else { return Ok(()) };
    let Some(&(name, _, command)) = words::find(COMMANDS, keyword) else {
        return Err(Error::new(format_args!("invalid keyword: {keyword}"), words::advice(COMMANDS, keyword)).bare());
    };
    match command {
        Run(least, most, run) => words::count(keyword, arguments, least, most).and_then(|()| run(session, arguments)),
        Act(action) => words::count(keyword, arguments, 1, ANY).and_then(|()| jobs::act(session, action, arguments)),
        Switch(key) => words::count(keyword, arguments, 0, 0).map(|()| session.settings.switch(key)),
        Unsupported(why) => Err(unsupported(name, why)),
    }
}

fn choose_cluster(session: &mut Session, name: &[String]) -> Result {
    session.settings.cluster = name.first().cloned();
    session.client().map(drop)
}

/// Sites' scripts raise the level around their work, and should not fail for that.
fn set_log_level(session: &mut Session, _: &[String]) -> Result {
    session.console.warn(format_args!("this has no effect: {NO_LOG_LEVELS}"));
    Ok(())
}

fn leave(session: &mut Session, _: &[String]) -> Result {
    session.is_over = true;
    Ok(())
}

fn help(session: &mut Session, _: &[String]) -> Result {
    session.console.put(TABLE.help());
    Ok(())
}

fn print_version(session: &mut Session, _: &[String]) -> Result {
    writeln!(session.console, "{}", version());
    Ok(())
}
