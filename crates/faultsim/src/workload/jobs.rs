//! What jobs and steps ask for.

use drover_model::*;
use drover_wire::command::{Allocate, CreateStep, StepPart, Submit, request};

use crate::site::{LICENSES, MODES, NODE_CPUS, NODE_GPUS, NODES};
use crate::world::World;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wish {
    Nodes,
    NamedNode,
    Exclusive,
    Memory,
    Gpus,
    Licenses,
    Array,
    Dependency,
    Components,
    Reservation,
    Hold,
    Begin,
    Deadline,
    NoKill,
    NoRequeue,
}

pub const OPTIONS: [Wish; 17] = [
    Wish::Nodes,
    Wish::Nodes,
    Wish::NamedNode,
    Wish::Exclusive,
    Wish::Memory,
    Wish::Gpus,
    Wish::Licenses,
    Wish::Array,
    Wish::Dependency,
    Wish::Dependency,
    Wish::Components,
    Wish::Reservation,
    Wish::Hold,
    Wish::Begin,
    Wish::Deadline,
    Wish::NoKill,
    Wish::NoRequeue,
];

impl World {
    pub(super) fn submission(&mut self) -> request::Body {
        let mut components = self.components(JobKind::Batch);
        let job = JobRequest { mentions_steps: self.dice.one_in(3), ..components.remove(0) };
        request::Body::Submit(Submit { job: Some(job), components, ..Submit::default() })
    }

    pub(super) fn allocation(&mut self) -> request::Body {
        let kind = self.dice.pick(&[JobKind::Attended, JobKind::Unattended, JobKind::OneStep, JobKind::OneStep]);
        let (mut components, needs_terminal) = (self.components(kind), self.dice.one_in(4));
        let immediate_seconds = self.dice.one_in(6).then(|| self.dice.pick(&[1, 20]));
        for job in &mut components {
            let (resources, no_kill) = (job.resources.clone(), job.no_kill);
            let step = StepRequest { resources, no_kill, needs_terminal, ..StepRequest::default() };
            job.first_step = Some(step.into()).filter(|_| kind == JobKind::OneStep);
            job.immediate_seconds = immediate_seconds;
        }
        request::Body::Allocate(Allocate { components, unattended: kind == JobKind::Unattended, test_only: false })
    }

    fn components(&mut self, kind: JobKind) -> Vec<JobRequest> {
        let count = if self.wishes(Wish::Components) { self.dice.number(2..=3) } else { 1 };
        (0..count).map(|_| self.job(kind, count == 1)).collect()
    }

    fn wishes(&mut self, wish: Wish) -> bool {
        self.workload.wishes.iter().filter(|it| **it == wish).any(|_| self.dice.one_in(5))
    }

    fn job(&mut self, kind: JobKind, is_alone: bool) -> JobRequest {
        let now = self.agenda.clock();
        let mut job = JobRequest {
            kind: kind.into(),
            name: self.dice.pick(&["a", "b"]).to_owned(),
            partitions: self.dice.pick(self.site.partitions()).split(',').map(str::to_owned).collect(),
            resources: Some(self.shape(is_alone)),
            time_limit: self.dice.one_in(2).then(|| self.dice.number(1..=3)),
            qos: if self.site.accounts && self.dice.one_in(3) { "urgent" } else { "" }.to_owned(),
            hold: self.wishes(Wish::Hold),
            begin: self.wishes(Wish::Begin).then_some(now + 40),
            deadline: self.wishes(Wish::Deadline).then_some(now + 200),
            no_kill: self.wishes(Wish::NoKill),
            requeue: self.wishes(Wish::NoRequeue).then_some(false),
            ..JobRequest::default()
        };
        if is_alone && kind == JobKind::Batch && self.wishes(Wish::Array) {
            let indexes = Some((1..=self.dice.number(2..=4)).collect());
            job.array = Some(ArrayRequest { indexes, throttle: self.dice.number(0..=2) });
        }
        if self.site.buffers != BufferKind::None && self.dice.one_in(2) {
            job.burst_buffer = self.directives();
        }
        if self.wishes(Wish::Dependency) {
            job.dependency = self.dependency().unwrap_or_default();
            job.kill_on_invalid_dependency = self.dice.one_in(2).then_some(true);
        }
        if self.workload.wishes.contains(&Wish::Reservation) && self.dice.one_in(2) {
            let live = self.disk.reservations.values().filter(|it| !it.retired);
            job.reservation = self.dice.any_of(live).map(|it| it.name.clone()).unwrap_or_default();
        }
        job
    }

    fn shape(&mut self, is_alone: bool) -> Resources {
        let most_cpus = if is_alone { NODE_CPUS } else { 2 };
        let mut shape = Resources { cpus_per_task: Some(self.dice.number(1..=most_cpus)), ..Resources::default() };
        if self.wishes(Wish::Nodes) {
            (shape.min_nodes, shape.max_nodes) = (Some(2), Some(2));
        } else if self.wishes(Wish::NamedNode) {
            shape.required_nodes = self.dice.pick(&NODES[..2]).to_owned();
        }
        if self.site.boots.has_modes() && self.dice.one_in(2) {
            shape.reboot = self.dice.one_in(5);
            shape.constraint = self.dice.pick(&MODES).to_owned();
        }
        if self.wishes(Wish::Exclusive) {
            shape.set_sharing(Sharing::Exclusive);
        }
        if self.wishes(Wish::Memory) {
            shape.memory = Some(Memory { mib: self.dice.pick(&[400, 700]), ..Memory::default() });
        }
        if self.wishes(Wish::Gpus) {
            let count = self.dice.number(1..=NODE_GPUS).into();
            shape.gres.push(GresRequest { name: "gpu".to_owned(), count, ..GresRequest::default() });
        }
        if self.wishes(Wish::Licenses) {
            shape.licenses.push(License { name: "matlab".to_owned(), count: self.dice.number(1..=LICENSES) });
        }
        shape
    }

    fn directives(&mut self) -> String {
        let capacity = self.dice.pick(&["2GiB", "3GiB", "6GiB"]);
        if self.site.buffers == BufferKind::Lua {
            return format!("#BB_LUA pool=fast capacity={capacity}");
        }
        format!(
            "#DW jobdw capacity={capacity} access_mode=striped type=scratch\n\
             #DW stage_in source=/in destination=$DW_JOB_STRIPED/in type=file\n\
             #DW stage_out source=$DW_JOB_STRIPED/out destination=/out type=file"
        )
    }

    fn dependency(&mut self) -> Option<String> {
        let other = self.any_job(|_| true)?.submitted_id();
        Some(
            match self.dice.pick(&["after", "afterany", "afterok", "afterok", "afternotok", "aftercorr", "singleton"]) {
                "singleton" => "singleton".to_owned(),
                kind => format!("{kind}:{other}"),
            },
        )
    }

    pub(super) fn step_in(&mut self, job: &Job) -> CreateStep {
        let parts = if self.dice.one_in(2) { job.family().count() as u32 } else { 1 };
        let part = |het_offset| {
            let tasks = (!self.dice.one_in(3)).then_some(1);
            let request = StepRequest {
                resources: Some(Resources { tasks, min_nodes: tasks, max_nodes: tasks, ..Resources::default() }),
                exact: self.dice.one_in(4),
                overlap: self.dice.one_in(4),
                no_kill: self.dice.one_in(5),
                needs_terminal: self.dice.one_in(8),
                time_limit: self.dice.one_in(6).then_some(1),
                reserved_ports: self.dice.one_in(8).then_some(0),
                ..StepRequest::default()
            };
            StepPart { het_offset, request: Some(request) }
        };
        let parts = (0..parts).map(part).collect();
        CreateStep { job: *job.family().start(), parts, immediate_seconds: self.dice.one_in(6).then_some(20) }
    }
}
