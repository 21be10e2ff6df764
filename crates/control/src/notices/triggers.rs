//! `strigger`: programs that run when something happens to a node or a job.

use std::sync::Arc;

use drover_model::{Code, Failure, Job, NodeInfo, Timestamp, Trigger};
use drover_wire::command::ClearTriggers;

use crate::state::Timer;
use crate::{Caller, Control, Effect, Notice};

const MAX_TRIGGERS: usize = 1000;
const MAX_TEXT_BYTES: usize = 4096;
const IDLE_POLL_SECONDS: i64 = 5;
const EVENTS: [&str; 10] = ["up", "down", "drained", "draining", "fail", "resume", "idle", "fini", "time", "reconfig"];

fn watches(trigger: &Trigger, event: &str) -> bool {
    trigger.events.iter().any(|watched| watched == event)
}

fn check_admin(caller: &Caller) -> Result<(), Failure> {
    if caller.is_admin {
        Ok(())
    } else {
        Err(Code::AccessDenied.because("only an administrator may set or clear triggers"))
    }
}

/// The events that a node's state stands for. One happens when it becomes true.
fn conditions(info: &NodeInfo) -> [(&'static str, bool); 6] {
    let record = info.record.clone().unwrap_or_default();
    let is_busy = info.allocated_cpus > 0 || info.completing;
    [
        ("up", !record.down),
        ("down", record.down),
        ("drained", record.drain && !is_busy),
        ("draining", record.drain),
        ("fail", record.fail),
        ("resume", !(record.down || record.drain || record.fail)),
    ]
}

impl Control {
    pub(crate) fn set_trigger(&mut self, caller: &Caller, trigger: Trigger) -> Result<(), Failure> {
        check_admin(caller)?;
        if trigger.events.is_empty() || !trigger.events.iter().all(|event| EVENTS.contains(&event.as_str())) {
            return Err(Code::NotSupported.because(format!("a trigger watches for some of {}", EVENTS.join(", "))));
        }
        if !trigger.program.starts_with('/') || trigger.program.len().max(trigger.nodes.len()) > MAX_TEXT_BYTES {
            return Err(
                Code::Other.because(format!("give the program's absolute path, in at most {MAX_TEXT_BYTES} bytes"))
            );
        }
        if self.triggers.len() >= MAX_TRIGGERS {
            return Err(Code::QueueFull.because(format!("there are {MAX_TRIGGERS} triggers already; clear some")));
        }
        if !trigger.nodes.is_empty() {
            self.named_nodes(&trigger.nodes)?;
        }
        let job = trigger.job.map(|id| self.jobs.get(id).filter(|_| self.jobs.is_unfinished(id)).cloned().ok_or(id));
        let job = job.transpose().map_err(|id| Code::InvalidJobId.because(format!("job {id} is not in the queue")))?;
        let id = self.triggers.last().map_or(1, |last| last.id + 1);
        let trigger = Trigger { id, uid: caller.identity.uid, due: None, idle_until: 0, ..trigger };
        // One that has been pulled may set its successor.
        let is_twin = |it: &&Trigger| Trigger { id, idle_until: 0, ..Trigger::clone(it) } == trigger;
        if let Some(twin) = self.triggers.iter().find(is_twin) {
            let detail = format!("trigger {} does the same", twin.id);
            return Err(Failure { phrase: "Duplicate event trigger".to_owned(), ..Code::Other.because(detail) });
        }
        self.edit_triggers(|all| all.push(trigger));
        job.iter().for_each(|job| self.pull_job_triggers(job));
        Ok(())
    }

    pub(crate) fn clear_triggers(&mut self, caller: &Caller, which: ClearTriggers) -> Result<(), Failure> {
        check_admin(caller)?;
        let is_named = |it: &Trigger| it.is_named_by(which.id, which.job, which.uid);
        if !self.triggers.iter().any(is_named) {
            let detail = "no trigger is like that; see `strigger --get`";
            return Err(Failure { phrase: "No such process".to_owned(), ..Code::Other.because(detail) });
        }
        self.edit_triggers(|all| all.retain(|trigger| !is_named(trigger)));
        Ok(())
    }

    fn edit_triggers(&mut self, change: impl FnOnce(&mut Vec<Trigger>)) {
        let mut triggers = Vec::clone(&self.triggers);
        change(&mut triggers);
        if triggers != *self.triggers {
            self.out.changes.triggers = Some(triggers.clone());
            self.triggers = Arc::new(triggers);
        }
        let poll = (self.now / IDLE_POLL_SECONDS + 1) * IDLE_POLL_SECONDS;
        let times = self.triggers.iter().filter_map(|trigger| trigger.due.or(watches(trigger, "idle").then_some(poll)));
        self.index.timers.set(Timer::Triggers, times.min());
    }

    pub(super) fn pull_job_triggers(&mut self, job: &Job) {
        let (id, now) = (job.submitted_id(), self.now);
        if !self.triggers.iter().any(|trigger| trigger.job == Some(id)) {
            return;
        }
        let is_over = !self.jobs.is_unfinished(id);
        self.edit_triggers(|all| {
            for trigger in all.iter_mut().filter(|trigger| trigger.job == Some(id)) {
                let time = match job.status.end_time {
                    _ if is_over => Some(now).filter(|_| watches(trigger, "fini")),
                    Some(limit) if watches(trigger, "time") && !job.status.state().has_ended() => Some(limit),
                    _ => continue,
                };
                (trigger.due, trigger.argument) =
                    (time.map(|time| time + i64::from(trigger.offset_seconds)), id.to_string());
            }
            all.retain(|trigger| !(is_over && trigger.job == Some(id) && trigger.due.is_none()));
        });
    }

    pub(crate) fn pull_node_triggers(&mut self, node: usize, old: &NodeInfo, new: &NodeInfo) {
        if self.triggers.is_empty() || old.spec.is_none() {
            return;
        }
        let name = self.site.nodes[node].name.clone();
        let changes = conditions(old).into_iter().zip(conditions(new)).filter(|((_, was), (_, is))| *is && !was);
        for (event, _) in changes.map(|(_, new)| new) {
            let is_concerned = |trigger: &Trigger| match trigger.job {
                Some(id) => self.jobs.get(id).is_some_and(|job| job.shares().iter().any(|share| share.node == name)),
                None => {
                    trigger.nodes.is_empty()
                        || self.named_nodes(&trigger.nodes).is_ok_and(|nodes| nodes.contains(&node))
                }
            };
            let ids: Vec<_> =
                self.triggers.iter().filter(|it| watches(it, event) && is_concerned(it)).map(|it| it.id).collect();
            self.pull(|trigger| ids.contains(&trigger.id), &name);
        }
    }

    pub(crate) fn pull_reconfig_triggers(&mut self) {
        self.pull(|trigger| watches(trigger, "reconfig"), "reconfig");
    }

    /// Names that come before the program has run are added to its argument.
    fn pull(&mut self, picks: impl Fn(&Trigger) -> bool, name: &str) {
        let now: Timestamp = self.now;
        self.edit_triggers(|all| {
            for trigger in all.iter_mut().filter(|trigger| picks(trigger)) {
                let earlier = drover_hostlist::expand(&trigger.argument).unwrap_or_default();
                trigger.argument = drover_hostlist::fold_sorted(earlier.iter().map(String::as_str).chain([name]));
                trigger.due = trigger.due.or(Some(now + i64::from(trigger.offset_seconds.max(0))));
            }
        });
    }

    fn pull_idle_triggers(&mut self) {
        let (now, mut pulled) = (self.now, Vec::new());
        for trigger in self.triggers.iter().filter(|it| watches(it, "idle") && it.due.is_none()) {
            let all = || (0..self.site.nodes.len()).collect();
            let nodes =
                if trigger.nodes.is_empty() { all() } else { self.named_nodes(&trigger.nodes).unwrap_or_default() };
            let has_idled = |node: &usize| {
                let info = &self.index.node_infos[*node];
                let since = info.last_busy_time + i64::from(trigger.offset_seconds.max(0));
                info.takes_work()
                    && self.index.jobs_by_node[*node].is_empty()
                    && trigger.idle_until < since
                    && since <= now
            };
            pulled.push((trigger.id, self.site.hostlist(nodes.into_iter().filter(has_idled))));
        }
        self.edit_triggers(|all| {
            for (id, names) in pulled.into_iter().filter(|(_, names)| !names.is_empty()) {
                if let Some(trigger) = all.iter_mut().find(|trigger| trigger.id == id) {
                    (trigger.due, trigger.argument, trigger.idle_until) = (Some(now), names, now);
                }
            }
        });
    }

    pub(crate) fn on_trigger_timer(&mut self) {
        self.pull_idle_triggers();
        let now = self.now;
        let is_due = |trigger: &Trigger| trigger.due.is_some_and(|due| due <= now);
        let due = self.triggers.iter().filter(|trigger| is_due(trigger));
        self.out.effects.extend(due.map(|trigger| Effect::Notice(Notice::Trigger(Box::new(trigger.clone())))));
        self.edit_triggers(|all| {
            all.retain(|trigger| !is_due(trigger) || (trigger.permanent && trigger.job.is_none()));
            for trigger in all.iter_mut().filter(|trigger| is_due(trigger)) {
                (trigger.due, trigger.argument) = (None, String::new());
            }
        });
    }
}
