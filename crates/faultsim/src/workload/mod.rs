//! What users and administrators do.

mod jobs;

use drover_model::{Exit, Job, JobFilter, JobId, JobKind, JobRef, JobState, License, RebootRequest};
use drover_wire::command::request::Body;
use drover_wire::command::*;

use self::jobs::{OPTIONS, Wish};
use crate::agenda::SECOND;
use crate::dice::Dice;
use crate::site::{Boots, EDITIONS, NODES, USERS, user_name};
use crate::world::{BUSY_TIME, Happening, World};

#[derive(Clone, Copy, Debug)]
enum Deed {
    Sbatch,
    /// salloc, or srun outside a job.
    Allocate,
    Step,
    Relinquish,
    Act(Action),
    Update,
    ChangeNode,
    Reserve,
    Reconfigure,
}

const DEEDS: [Deed; 20] = [
    Deed::Allocate,
    Deed::Allocate,
    Deed::Step,
    Deed::Step,
    Deed::Step,
    Deed::Step,
    Deed::Relinquish,
    Deed::Act(Action::Cancel),
    Deed::Act(Action::Requeue),
    Deed::Act(Action::RequeueHold),
    Deed::Act(Action::Hold),
    Deed::Act(Action::Release),
    Deed::Act(Action::Suspend),
    Deed::Act(Action::Resume),
    Deed::Act(Action::Top),
    Deed::Update,
    Deed::ChangeNode,
    Deed::ChangeNode,
    Deed::Reserve,
    Deed::Reconfigure,
];

/// What is done in one run, and what its jobs ask for.
#[derive(Debug)]
pub struct Workload {
    deeds: Vec<Deed>,
    wishes: Vec<Wish>,
}

impl Workload {
    pub fn choose(dice: &mut Dice) -> Self {
        let deeds = dice.some_of(&DEEDS).into_iter().chain([Deed::Sbatch; 6]).collect();
        Self { deeds, wishes: dice.some_of(&OPTIONS) }
    }
}

pub fn act(action: Action, job: JobRef) -> Body {
    Body::Act(Act { action: action.into(), filter: Some(JobFilter::of(vec![job])), ..Act::default() })
}

pub fn change_node(name: &str, change: NodeChange) -> Body {
    let reason = matches!(change, NodeChange::Drain | NodeChange::Down).then(|| "on a whim".to_owned());
    Body::UpdateNodes(UpdateNodes { nodes: name.to_owned(), change: change.into(), reason, ..UpdateNodes::default() })
}

impl World {
    /// Deeds come in bursts, so that some share a commit and jobs must compete.
    pub fn plan_deeds(&mut self) {
        let mut time = 0;
        for _ in 0..self.dice.number(3..=20) {
            let longest = self.dice.pick(&[4, 2 * SECOND, 15 * SECOND, 40 * SECOND]);
            time = (time + self.dice.millis(0..=longest)) % BUSY_TIME;
            self.agenda.after(time, Happening::Deed);
        }
    }

    pub fn do_deed(&mut self) {
        let (deed, user) = (self.dice.pick(&self.workload.deeds), self.dice.pick(&USERS));
        let request = match deed {
            Deed::Sbatch => None,
            Deed::Allocate => Some((user, self.allocation())),
            Deed::Step => self.any_job(|job| job.status.state() == JobState::Running).map(|job| {
                let create = self.step_in(&job);
                (job.request.uid(), Body::CreateStep(create))
            }),
            Deed::Relinquish => self.any_job(|job| job.request.kind() == JobKind::Attended).map(|job| {
                let done = Relinquish { job: job.submitted_id(), exit: Some(Exit::default()), ..Relinquish::default() };
                (job.request.uid(), Body::Relinquish(done))
            }),
            Deed::Act(action) => {
                let is_apt = |job: &Job| action != Action::Resume || job.status.state() == JobState::Suspended;
                self.any_job(is_apt).map(|job| (0, act(action, self.name_for(&job))))
            }
            Deed::Update => self.any_job(|_| true).map(|job| (0, self.update_of(&job))),
            Deed::ChangeNode if self.site.boots != Boots::Never && self.dice.one_in(2) => {
                Some((0, self.power_change()))
            }
            Deed::ChangeNode => {
                let change = self.dice.pick(&[NodeChange::Drain, NodeChange::Down, NodeChange::Idle, NodeChange::Idle]);
                Some((0, change_node(self.dice.pick(&NODES), change)))
            }
            Deed::Reserve => Some((0, self.reservation())),
            Deed::Reconfigure => {
                self.controller.edition_on_file = self.dice.pick(&EDITIONS);
                Some((0, Body::Reconfigure(Empty {})))
            }
        };
        let (uid, body) = request.unwrap_or_else(|| (user, self.submission()));
        self.ask(uid, body);
    }

    pub fn meddle(&mut self, job: JobId) {
        let action = self.dice.pick(&[Action::Cancel, Action::Requeue, Action::Requeue]);
        let name = self.disk.job(job).filter(|it| it.status.het.is_none()).map_or(JobRef::whole(job), JobRef::exactly);
        let Body::Act(act) = act(action, name) else { unreachable!("it is an act") };
        let hurry = action == Action::Cancel && self.dice.one_in(3);
        self.ask(0, Body::Act(Act { hurry, ..act }));
    }

    fn any_job(&mut self, is_apt: impl Fn(&Job) -> bool) -> Option<Job> {
        self.dice.any_of(self.disk.unfinished().filter(|job| is_apt(job))).cloned()
    }

    /// The record, all that was submitted with it, or a part.
    fn name_for(&mut self, job: &Job) -> JobRef {
        let whole = JobRef::whole(job.submitted_id());
        match self.dice.number(0..=7) {
            0..=3 => JobRef::exactly(job),
            4 if job.status.array.is_some() => JobRef { tasks: Some([1, 2].into_iter().collect()), ..whole },
            5 if job.status.next_step > 0 => JobRef { step: Some(job.status.next_step - 1), ..whole },
            _ => whole,
        }
    }

    fn update_of(&mut self, job: &Job) -> Body {
        let mut update = UpdateJobs { filter: Some(JobFilter::of(vec![self.name_for(job)])), ..UpdateJobs::default() };
        match self.dice.number(0..=3) {
            0 => update.name = Some("renamed".to_owned()),
            1 => update.throttle = Some(1),
            2 => update.cpus_per_task = Some(2),
            _ => update.time_limit = Some(self.dice.number(1..=3)),
        }
        Body::UpdateJobs(update)
    }

    fn power_change(&mut self) -> Body {
        let mut update = UpdateNodes { nodes: self.dice.pick(&NODES).to_owned(), ..UpdateNodes::default() };
        let changes = [PowerChange::Up, PowerChange::Down, PowerChange::DownAsap, PowerChange::DownForce];
        if self.site.boots.saves_power() && (!self.site.boots.has_modes() || self.dice.one_in(2)) {
            update.set_power(self.dice.pick(&changes));
        } else if self.dice.one_in(5) {
            update.set_power(PowerChange::CancelReboot);
        } else {
            update.reboot = Some(RebootRequest { asap: self.dice.one_in(2), ..RebootRequest::default() });
            update.evicts = self.dice.one_in(4);
        }
        Body::UpdateNodes(update)
    }

    fn reservation(&mut self) -> Body {
        let list = |name: &str| Some(ListEdit { added: vec![name.to_owned()], ..ListEdit::default() });
        let mut edit = EditReservation {
            edit: Edit::Create.into(),
            name: format!("r{}", self.clients.requests.len()),
            start: Some(self.agenda.clock() + self.dice.pick(&[0, 30, 150])),
            duration_minutes: Some(self.dice.number(2..=6)),
            users: list(&user_name(USERS[0])),
            flags: list(self.dice.pick(&["NO_HOLD_JOBS_AFTER_END", "MAGNETIC", "IGNORE_JOBS", "MAINT"])),
            ..EditReservation::default()
        };
        match self.dice.number(0..=3) {
            0 => edit.core_counts = vec![2],
            1 => edit.licenses = Some(LicenseList { licenses: vec![License { name: "matlab".to_owned(), count: 1 }] }),
            _ => edit.nodes = list(self.dice.pick(&NODES)),
        }
        Body::EditReservation(edit)
    }
}
