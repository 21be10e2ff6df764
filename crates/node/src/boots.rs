//! Reading and changing modes, and rebooting. The helpers run one at a time, in the order in which they were asked for.

use drover_wire::agent::{ModesRead, ReadModes, Reboot, Rebooting, report};

use crate::Effect;

#[derive(Debug, Default)]
pub(crate) struct Boots {
    doing: Option<Task>,
    /// A later order of the same kind replaces one that waits.
    next_read: Option<ReadModes>,
    next_reboot: Option<Reboot>,
    /// Of the last reboot that was accepted, with what has been said of it.
    obeyed: Option<(u64, Option<Rebooting>)>,
}

#[derive(Debug)]
enum Task {
    Read,
    Set(Reboot),
}

impl Boots {
    pub fn on_read_order(&mut self, order: ReadModes, out: &mut Vec<Effect>) {
        self.next_read = Some(order);
        self.proceed(out);
    }

    pub fn on_reboot_order(&mut self, order: Reboot, out: &mut Vec<Effect>) {
        match &self.obeyed {
            Some((serial, said)) if *serial == order.serial => out.extend(said.clone().map(tell)),
            _ => {
                (self.obeyed, self.next_reboot) = (Some((order.serial, None)), Some(order));
                self.proceed(out);
            }
        }
    }

    pub fn on_modes_read(&mut self, read: ModesRead, out: &mut Vec<Effect>) {
        if self.doing.take_if(|task| matches!(task, Task::Read)).is_some() {
            out.push(Effect::TellOfBoot(report::Body::Modes(read)));
            self.proceed(out);
        }
    }

    /// A node whose helper has failed is not rebooted, since it would come back in the wrong mode.
    pub fn on_modes_set(&mut self, failure: Option<String>, out: &mut Vec<Effect>) {
        let Some(Task::Set(order)) = self.doing.take_if(|task| matches!(task, Task::Set(_))) else { return };
        let (serial, is_hopeless) = (order.serial, failure.is_some());
        let is_current = self.obeyed.as_ref().is_some_and(|(latest, _)| *latest == serial);
        self.on_reboot_news(Rebooting { serial, failure: failure.unwrap_or_default(), is_hopeless }, out);
        if is_current && !is_hopeless && !order.program.is_empty() {
            out.push(Effect::Reboot(order));
        }
        self.proceed(out);
    }

    pub fn on_reboot_news(&mut self, news: Rebooting, out: &mut Vec<Effect>) {
        if let Some((_, said)) = self.obeyed.as_mut().filter(|(serial, _)| *serial == news.serial) {
            *said = Some(news.clone());
            out.push(tell(news));
        }
    }

    fn proceed(&mut self, out: &mut Vec<Effect>) {
        if self.doing.is_some() {
            return;
        }
        if let Some(order) = self.next_read.take() {
            self.doing = Some(Task::Read);
            out.push(Effect::ReadModes(order));
        } else if let Some(order) = self.next_reboot.take() {
            out.push(Effect::SetModes { modes: order.modes.clone(), seconds: order.seconds });
            self.doing = Some(Task::Set(order));
        }
    }
}

fn tell(news: Rebooting) -> Effect {
    Effect::TellOfBoot(report::Body::Rebooting(news))
}
