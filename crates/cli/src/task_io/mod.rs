//! The command's end of a step's streams: output to its own files, and input from them, in bounded memory.

mod inlet;
mod lines;
mod outlet;
mod port;
mod roster;
mod terminal;

use drover_client::{Heard, NodeStream, Wakeup, wait};
use drover_wire::stream::Input;
use drover_wire::stream::frame::Body;
pub use inlet::Inlet;
pub use lines::Lines;
pub use outlet::{Outlet, Sink};
pub use port::Port;
pub use roster::{Roster, exit_code};
pub use terminal::{RawTerminal, SavedTerminal, window_size};

/// With more output than this unwritten, the nodes are not asked for more.
const BACKLOG_BYTES: usize = 256 << 10;
/// With more than this, which takes the windows of many nodes, they are not even read.
const MAX_BACKLOG_BYTES: usize = 32 << 20;

pub struct Node {
    pub stream: NodeStream,
    takes_input: bool,
    /// Output that has come, and for which the node has not been given credit.
    owed: usize,
}

pub struct TaskIo {
    pub nodes: Vec<Node>,
    pub outlet: Outlet,
    lines: Lines,
    inlet: Option<Inlet>,
    has_progressed: bool,
}

impl TaskIo {
    pub fn new(outlet: Outlet, lines: Lines, inlet: Option<Inlet>) -> Self {
        Self { nodes: Vec::new(), outlet, lines, inlet, has_progressed: false }
    }

    pub fn add(&mut self, stream: NodeStream, takes_input: bool) {
        self.nodes.push(Node { stream, takes_input, owed: 0 });
    }

    pub fn send_to_all(&mut self, body: &Body) {
        self.nodes.iter_mut().for_each(|node| node.stream.send(body.clone()));
    }

    pub fn has_streams(&self) -> bool {
        self.nodes.iter().any(|node| !node.stream.is_closed())
    }

    /// Whether output has come since the last call.
    pub fn take_progress(&mut self) -> bool {
        std::mem::take(&mut self.has_progressed)
    }

    /// Waits until something happens, and moves what input and output it can. It returns which of `others` are due,
    /// and all that the nodes said besides output.
    pub fn turn<const N: usize>(&mut self, others: [Wakeup; N]) -> ([bool; N], Vec<(usize, Heard)>) {
        let room = self.room_for_input();
        let input = self.inlet.as_ref().filter(|_| room > 0).map(Inlet::wakeup).unwrap_or_default();
        let listens = self.outlet.backlog() < MAX_BACKLOG_BYTES;
        let streams = self.nodes.iter().map(|node| node.stream.wakeup(listens));
        let due = wait(&others.into_iter().chain([input, self.outlet.wakeup()]).chain(streams).collect::<Vec<_>>());

        if due[N] {
            self.pass_input(room);
        }
        let mut news = Vec::new();
        for position in (0..self.nodes.len()).filter(|position| due[N + 2 + position]) {
            self.listen(position, &mut news);
        }
        if !self.has_streams() {
            self.lines.finish(&mut self.outlet);
        }
        self.outlet.write();
        if self.outlet.backlog() < BACKLOG_BYTES {
            self.nodes.iter_mut().for_each(|node| node.stream.consume(std::mem::take(&mut node.owed)));
        }
        (std::array::from_fn(|position| due[position]), news)
    }

    fn listen(&mut self, position: usize, news: &mut Vec<(usize, Heard)>) {
        let node = &mut self.nodes[position];
        node.stream.advance();
        while let Some(heard) = node.stream.take() {
            match heard {
                Heard::Frame(Body::Output(output)) => {
                    node.owed += output.data.len();
                    self.has_progressed = true;
                    self.lines.add(&output, &mut self.outlet);
                }
                Heard::Frame(Body::Note(text)) => text.lines().for_each(|line| self.outlet.put_line(line)),
                other => news.push((position, other)),
            }
        }
    }

    /// What the slowest node that takes input has room for.
    fn room_for_input(&self) -> usize {
        let readers = self.nodes.iter().filter(|node| node.takes_input && !node.stream.is_closed());
        readers.map(|node| node.stream.room()).min().unwrap_or(0)
    }

    fn pass_input(&mut self, room: usize) {
        let Some(read) = self.inlet.as_mut().and_then(|inlet| inlet.read(room)) else { return };
        let data = read.unwrap_or_else(|error| {
            self.outlet.warn(format_args!("cannot read standard input, so the tasks see its end: {error}"));
            Vec::new()
        });
        let input = Input { end: data.is_empty(), data };
        if self.inlet.take_if(|_| input.end).is_some_and(|inlet| !inlet.passes_end) {
            return;
        }
        let readers = self.nodes.iter_mut().filter(|node| node.takes_input);
        readers.for_each(|node| node.stream.send(Body::Input(input.clone())));
    }
}
