//! Commands: they retry under one key until they are answered, and salloc and srun then wait for what they made.

use std::sync::Arc;

use drover_control::{Caller, Command, Event, Route, Stage, Subject};
use drover_model::{Identity, JobKind, JobRequest, Payload};
use drover_wire::command::{Progress, Reply, progress, reply, request};

use super::{Happening, World};
use crate::agenda::{Millis, SECOND, Slot};
use crate::faults::Fault;
use crate::site::{ADMINISTRATOR, NODES, user_name};
use crate::trace::note;

const RETRY_FOR: Millis = 30 * SECOND;
const RETRY_EVERY: Millis = 5 * SECOND;

pub struct Request {
    pub uid: u32,
    pub body: request::Body,
    gives_up: Millis,
    retry: Option<Slot>,
    /// `control` has it, and has not answered.
    is_waiting: bool,
    /// The editions that were in force when `control` was given it.
    pub editions: Vec<String>,
    pub reply: Option<Reply>,
}

struct Watcher {
    subject: Subject,
    route: Route,
    is_alive: bool,
}

#[derive(Default)]
pub struct Clients {
    /// Each has its position for its key, its ticket and the `submit_session` of its jobs.
    pub requests: Vec<Request>,
    watchers: Vec<Watcher>,
}

/// The script of a request, which no other has.
pub fn script_of(request: usize, mentions_steps: bool) -> Vec<u8> {
    format!("#!/bin/sh\n{} work {request}\n", if mentions_steps { "srun" } else { "exec" }).into_bytes()
}

impl World {
    pub fn ask(&mut self, uid: u32, body: request::Body) {
        let id = self.clients.requests.len();
        note!(self, "request {id} of uid {uid}: {body:?}");
        let (gives_up, editions) = (self.agenda.now + RETRY_FOR, Vec::new());
        self.clients.requests.push(Request {
            uid,
            body,
            gives_up,
            retry: None,
            is_waiting: false,
            editions,
            reply: None,
        });
        self.send_request(id);
    }

    pub(super) fn send_request(&mut self, id: usize) {
        if self.agenda.now > self.clients.requests[id].gives_up {
            return;
        }
        // One that the command has given up on may still be on its way.
        let copies = if self.weather.brings(Fault::RequestsStray) { self.dice.pick(&[0, 1, 1, 1, 1, 2]) } else { 1 };
        for copy in 0..copies {
            let delay = if copy == 0 { self.latency() } else { self.dice.seconds(0..=20) };
            self.agenda.after(delay, Happening::RequestArrives(id));
        }
        self.clients.requests[id].retry = Some(self.agenda.after(RETRY_EVERY, Happening::RequestOverdue(id)));
    }

    pub(super) fn on_request(&mut self, id: usize) {
        let Some(view) = self.controller.view.as_ref().filter(|_| self.controller.takes_events()) else { return };
        note!(self, "request {id} arrives");
        let request = &mut self.clients.requests[id];
        let uid = request.uid;
        let identity = Identity { uid, gid: uid, groups: Vec::new() };
        let caller = Caller {
            identity,
            user_name: user_name(uid),
            is_admin: [0, ADMINISTRATOR].contains(&uid),
            ..Caller::default()
        };
        let caller = Arc::new(caller).ranked(view.accounts(), true);
        request.is_waiting = true;
        request.editions.push(self.controller.edition_in_force.clone());
        let body = request.body.clone();
        self.note_request(&body);
        // So that what is in force need not be guessed from the receipts, each copy of this one is obeyed.
        let key = if matches!(body, request::Body::Reconfigure(_)) { Vec::new() } else { id.to_be_bytes().into() };
        let command = self.command(id, body);
        self.tell_control(Event::Command { ticket: id as u64, key, caller, command });
    }

    /// What the daemon makes of a request.
    fn command(&mut self, id: usize, body: request::Body) -> Command {
        let stamp = |job: JobRequest| JobRequest {
            submit_session: id as u32,
            payload_id: if job.kind() == JobKind::Batch { id.to_be_bytes().into() } else { Vec::new() },
            ..job
        };
        match body {
            request::Body::Submit(submit) => {
                let job = stamp(submit.job.unwrap_or_default());
                let payload = Arc::new(Payload { script: script_of(id, job.mentions_steps), ..Payload::default() });
                if submit.components.is_empty() {
                    return Command::Submit { request: job.into(), payload, test_only: false };
                }
                let components = [job].into_iter().chain(submit.components.into_iter().map(stamp)).collect();
                Command::Allocate { components, script: Some(payload), test_only: false }
            }
            request::Body::Allocate(allocate) => {
                let components = allocate.components.into_iter().map(stamp).collect();
                Command::Allocate { components, script: None, test_only: false }
            }
            request::Body::CreateStep(create) => Command::CreateStep(create),
            request::Body::Relinquish(done) => Command::Relinquish(done),
            request::Body::Act(act) => Command::Act(act.into()),
            request::Body::UpdateJobs(update) => Command::UpdateJobs(update.into()),
            request::Body::UpdateNodes(update) => Command::UpdateNodes(update),
            request::Body::EditReservation(edit) => Command::EditReservation(edit.into()),
            request::Body::Reconfigure(_) => {
                self.controller.edition_on_file.clone_into(&mut self.controller.edition_in_force);
                Command::Reconfigure(self.site.config(self.controller.edition_on_file))
            }
            other => unreachable!("no workload asks for {other:?}"),
        }
    }

    pub(super) fn on_reply(&mut self, id: usize, reply: Reply) {
        note!(self, "reply {id}: {:?}", reply.body);
        self.check_reply(id, &reply);
        let request = &mut self.clients.requests[id];
        request.is_waiting = false;
        if request.reply.is_some() || (self.weather.brings(Fault::RequestsStray) && self.dice.one_in(6)) {
            return self.marks.add("commands", "a reply is lost or repeated");
        }
        self.agenda.cancel(request.retry);
        let is_attended = !matches!(&request.body, request::Body::Allocate(it) if it.unattended);
        if let Some(reply::Body::Progress(Progress { body: Some(progress::Body::Created(created)) })) = &reply.body
            && is_attended
        {
            let route =
                if self.dice.one_in(2) { Route::Direct } else { Route::Agent(self.dice.pick(&NODES).to_owned()) };
            let subject = Subject { job: created.job, step: created.step };
            self.clients.watchers.push(Watcher { subject, route, is_alive: true });
            self.agenda.after(0, Happening::Attend(self.clients.watchers.len() - 1));
        }
        self.clients.requests[id].reply = Some(reply);
    }

    /// A command that is told of a failed commit does not try again.
    pub(super) fn refuse_waiting_requests(&mut self) {
        for request in self.clients.requests.iter_mut().filter(|request| request.is_waiting) {
            request.is_waiting = false;
            self.agenda.cancel(request.retry);
        }
    }

    pub(super) fn attend(&mut self, id: usize) {
        let Watcher { subject, is_alive, .. } = self.clients.watchers[id];
        if is_alive && self.controller.takes_events() {
            self.tell_control(Event::Attended { subject, attendant: id as u64 });
        }
    }

    /// Those that wait come back to a controller that has started again.
    pub(super) fn recall_watchers(&mut self) {
        for id in (0..self.clients.watchers.len()).filter(|id| self.clients.watchers[*id].is_alive) {
            self.agenda.after(self.dice.seconds(0..=3), Happening::Attend(id));
        }
    }

    pub(super) fn tell_watchers(&mut self, subject: Subject) {
        let Some(view) = &self.controller.view else { return };
        for watcher in self.clients.watchers.iter_mut().filter(|it| it.is_alive && it.subject == subject) {
            watcher.is_alive = view.stage(subject, self.agenda.clock()) != Stage::Gone;
        }
    }

    pub fn kill_a_watcher(&mut self) {
        let alive = self.clients.watchers.iter_mut().enumerate().filter(|(_, watcher)| watcher.is_alive);
        let Some((id, watcher)) = self.dice.any_of(alive) else { return };
        watcher.is_alive = false;
        let event = Event::Deserted { subject: watcher.subject, attendant: id as u64, route: watcher.route.clone() };
        note!(self, "{event:?}");
        self.tell_control(event);
    }
}
