//! The back end of burst buffers, whether the controller calls it or agents do its work.

use drover_control::{BufferCall, Event};
use drover_model::{BufferAnswer, BufferStep, BufferSurvey, JobId};
use drover_wire::agent::report;

use super::programs::Fate;
use super::{Happening, World};
use crate::site::pool;
use crate::trace::note;

/// One step for one job's buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Call {
    pub job: JobId,
    pub serial: u64,
    pub step: BufferStep,
    /// Absent for the controller's.
    pub machine: Option<usize>,
}

impl World {
    pub(super) fn call_back_end(&mut self, call: BufferCall) {
        match call {
            BufferCall::Survey => {
                let fate = self.choose_fate(false);
                self.agenda.after(1, Happening::Surveyed(fate));
            }
            BufferCall::Step { job, seconds } => {
                let buffer = job.buffer().expect("a call is about a buffer");
                self.begin_call(
                    Call { job: job.id(), serial: buffer.serial, step: buffer.step(), machine: None },
                    seconds,
                );
            }
        }
    }

    pub(super) fn end_survey(&mut self, fate: Fate) {
        let survey = BufferSurvey { pools: vec![pool()], persistent: Vec::new() };
        self.tell_control(Event::BuffersSurveyed(fate.failure().map_or(Ok(survey), Err)));
    }

    /// It stops any earlier call for the same job in the same place.
    pub(super) fn begin_call(&mut self, call: Call, seconds: u32) {
        let fate = self.choose_fate(true);
        note!(self, "{call:?} begins, and {fate:?}");
        self.check_call_begins(call);
        self.controller.calls += 1;
        self.buffer_calls.insert((call.machine, call.job), self.controller.calls);
        self.plan_end(fate, seconds, Happening::CallEnds(call, self.controller.calls, fate));
    }

    pub(super) fn end_call(&mut self, call: Call, number: u64, fate: Fate) {
        if self.buffer_calls.get(&(call.machine, call.job)) != Some(&number) {
            return;
        }
        let is_busy = matches!(call.step, BufferStep::TestDataIn | BufferStep::TestDataOut) && self.dice.one_in(4);
        note!(self, "{call:?} ends");
        if fate == Fate::Succeeds {
            self.note_call_succeeded(call);
        }
        let (Call { job, serial, .. }, timed_out) = (call, matches!(fate, Fate::TimesOut | Fate::Sticks));
        let answer =
            BufferAnswer { job, serial, failure: fate.failure(), timed_out, is_busy, ..BufferAnswer::default() };
        match call.machine {
            Some(machine) => self.report(machine, report::Body::Staged(answer)),
            None => self.tell_control(Event::BufferAnswered(answer)),
        }
    }

    /// They end with the daemon that made them.
    pub(super) fn stop_calls(&mut self, machine: Option<usize>) {
        self.buffer_calls.retain(|(place, _), _| *place != machine);
    }
}
