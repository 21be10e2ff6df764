//! Streams between agents and the controller.
//!
//! A stream keeps its order and loses only its tail, so a message is lost with its connection, is repeated on the
//! next one, and may arrive long after that one has opened.

use std::collections::VecDeque;

use drover_wire::agent::{Register, Report, order};

use super::{Happening, World};
use crate::agenda::{Millis, SECOND};
use crate::faults::Fault;
use crate::site::NODE_TIMEOUT;
use crate::trace::note;

/// Four heartbeats.
const AGENT_PATIENCE: Millis = 4 * NODE_TIMEOUT * SECOND / 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    /// From the agent.
    Up,
    Down,
}

impl Direction {
    fn opposite(self) -> Self {
        if self == Self::Up { Self::Down } else { Self::Up }
    }
}

#[derive(Debug)]
pub enum Frame {
    Register(Box<Register>),
    Report(Box<Report>),
    Order(Box<order::Body>),
    End,
}

#[derive(Default)]
struct Lane {
    frames: VecDeque<Frame>,
    /// Nothing more gets in.
    is_shut: bool,
    /// Its reader has let go of the connection.
    is_unheard: bool,
    has_delivery_due: bool,
}

pub struct Connection {
    pub machine: usize,
    pub is_admitted: bool,
    /// Of the controller that accepted it.
    epoch: u64,
    lanes: [Lane; 2],
}

impl Connection {
    pub fn is_whole(&self) -> bool {
        self.lanes.iter().all(|lane| !lane.is_shut)
    }

    /// It works, and all that was sent has been read.
    pub fn is_quiet(&self) -> bool {
        self.is_admitted && self.is_whole() && self.lanes.iter().all(|lane| lane.frames.is_empty())
    }

    fn lane(&mut self, direction: Direction) -> &mut Lane {
        &mut self.lanes[direction as usize]
    }
}

impl World {
    pub(super) fn connect(&mut self, machine: usize) -> usize {
        let epoch = self.disk.epoch;
        self.connections.push(Connection { machine, is_admitted: false, epoch, lanes: Default::default() });
        self.connections.len() - 1
    }

    pub(super) fn latency(&mut self) -> Millis {
        if self.weather.brings(Fault::Lag) && self.dice.one_in(12) {
            let longest = self.dice.pick(&[50, SECOND, 8 * SECOND]);
            return self.dice.millis(1..=longest);
        }
        self.dice.millis(1..=2)
    }

    pub(super) fn send(&mut self, connection: usize, direction: Direction, frame: Frame) {
        let lane = self.connections[connection].lane(direction);
        if !lane.is_shut {
            lane.frames.push_back(frame);
            self.plan_delivery(connection, direction);
        }
    }

    fn plan_delivery(&mut self, connection: usize, direction: Direction) {
        let lane = self.connections[connection].lane(direction);
        if !lane.frames.is_empty() && !std::mem::replace(&mut lane.has_delivery_due, true) {
            let latency = self.latency();
            self.agenda.after(latency, Happening::Delivery(connection, direction));
        }
    }

    pub(super) fn deliver(&mut self, id: usize, direction: Direction) {
        let machine = self.connections[id].machine;
        let stall = self.machines[machine].cut_off_until - self.agenda.now;
        if stall > 0 {
            self.agenda.after(stall, Happening::Delivery(id, direction));
            return;
        }
        // Frames mostly come in bursts, but anything may happen between two of them.
        while let Some(frame) = self.connections[id].lane(direction).frames.pop_front() {
            if self.is_heard(id, direction, &frame) {
                note!(self, "{} {direction:?} {id}: {frame:?}", self.machines[machine].name);
                match direction {
                    Direction::Up => self.hear_at_controller(id, frame),
                    Direction::Down => self.hear_at_agent(machine, frame),
                }
            }
            if self.dice.one_in(6) {
                break;
            }
        }
        self.connections[id].lane(direction).has_delivery_due = false;
        self.plan_delivery(id, direction);
    }

    fn is_heard(&mut self, id: usize, direction: Direction, frame: &Frame) -> bool {
        let (machine, epoch) = (self.connections[id].machine, self.connections[id].epoch);
        // A registration follows its handshake at once, so a later one cannot overtake it.
        let is_overtaken =
            matches!(frame, Frame::Register(_)) && self.connections[id + 1..].iter().any(|it| it.machine == machine);
        if direction == Direction::Up && (is_overtaken || !self.controller.is_running || epoch != self.disk.epoch) {
            self.close(id, Direction::Down);
        }
        !self.connections[id].lane(direction).is_unheard
    }

    /// The end that writes in `direction` closes the connection. What it has written still arrives.
    pub(super) fn close(&mut self, connection: usize, direction: Direction) {
        self.send(connection, direction, Frame::End);
        self.shut(connection, direction);
    }

    fn shut(&mut self, connection: usize, direction: Direction) {
        let connection = &mut self.connections[connection];
        connection.lane(direction).is_shut = true;
        connection.lane(direction.opposite()).is_unheard = true;
    }

    /// The process that writes in `direction` dies, with some of what it meant to write.
    pub(super) fn sever(&mut self, connection: usize, direction: Direction) {
        self.cut(connection, direction, true);
        self.shut(connection, direction);
    }

    /// The machine that writes in `direction` vanishes without a word.
    pub(super) fn abandon(&mut self, connection: usize, direction: Direction) {
        self.cut(connection, direction, false);
        self.shut(connection, direction);
    }

    /// Something between the two ends drops the connection, and may tell either of them.
    pub fn reset(&mut self, connection: usize) {
        self.note_absence(self.connections[connection].machine);
        for direction in [Direction::Up, Direction::Down] {
            let tells = !self.dice.one_in(4);
            self.cut(connection, direction, tells);
        }
    }

    fn cut(&mut self, connection: usize, direction: Direction, tells_reader: bool) {
        let lane = self.connections[connection].lane(direction);
        if lane.is_shut {
            return;
        }
        let kept = self.dice.up_to(lane.frames.len());
        lane.frames.drain(kept..).for_each(|_| self.marks.add("network", "a message is lost"));
        if tells_reader {
            self.send(connection, direction, Frame::End);
        } else {
            self.agenda.after(patience(direction), Happening::Silence(connection, direction));
        }
        self.connections[connection].lane(direction).is_shut = true;
    }

    /// Nothing reaches or leaves a machine for a while.
    pub fn partition(&mut self, machine: usize, span: Millis) {
        self.note_absence(machine);
        let until = &mut self.machines[machine].cut_off_until;
        *until = (self.agenda.now + span).max(*until);
        let agents = self.machines[machine].agent.as_ref().and_then(|agent| agent.connection);
        let controllers = self.controller.sessions.get(&machine).copied();
        for (connection, direction) in [(agents, Direction::Down), (controllers, Direction::Up)] {
            if let Some(connection) = connection.filter(|_| span >= patience(direction)) {
                self.agenda.after(patience(direction), Happening::Silence(connection, direction));
            }
        }
    }

    pub(super) fn notice_silence(&mut self, connection: usize, direction: Direction) {
        let machine = self.connections[connection].machine;
        if self.connections[connection].lane(direction).is_unheard {
            return;
        }
        note!(self, "{} {direction:?} {connection}: silence", self.machines[machine].name);
        match direction {
            Direction::Up => self.end_session(connection, NODE_TIMEOUT as u32),
            Direction::Down => self.hang_up(machine),
        }
    }
}

/// How long the reader waits for a heartbeat or its answer.
fn patience(direction: Direction) -> Millis {
    if direction == Direction::Up { NODE_TIMEOUT * SECOND } else { AGENT_PATIENCE }
}
