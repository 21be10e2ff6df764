//! How each task stands, and the lines that tell of it.

use std::collections::BTreeMap;

use drover_model::{Exit, IndexSet};

#[derive(Default)]
pub struct Roster {
    nodes: Vec<Node>,
    worst: u8,
}

struct Node {
    name: String,
    has_started: bool,
    /// Each task, and how it ended.
    tasks: BTreeMap<u32, Option<Exit>>,
    /// Failures that the user has not been told of, by code and signal.
    untold: BTreeMap<(u32, u32), Vec<u32>>,
}

/// As a shell would give it.
pub fn exit_code(exit: Exit) -> u8 {
    let code = if exit.signal > 0 { exit.signal.saturating_add(128) } else { exit.code };
    u8::try_from(code).unwrap_or(u8::MAX)
}

impl Roster {
    pub fn add(&mut self, name: &str, tasks: Vec<u32>) {
        let tasks = tasks.into_iter().map(|id| (id, None)).collect();
        self.nodes.push(Node { name: name.to_owned(), has_started: false, tasks, untold: BTreeMap::new() });
    }

    pub fn start(&mut self, node: usize) {
        self.nodes[node].has_started = true;
    }

    pub fn has_started(&self, node: usize) -> bool {
        self.nodes[node].has_started
    }

    pub fn end(&mut self, node: usize, task: u32, exit: Exit) {
        let node = &mut self.nodes[node];
        if let Some(slot @ None) = node.tasks.get_mut(&task) {
            *slot = Some(exit);
            self.worst = self.worst.max(exit_code(exit));
            if !exit.is_success() {
                node.untold.entry((exit.code, exit.signal)).or_default().push(task);
            }
        }
    }

    /// The node's tasks that have not ended.
    pub fn remaining(&self, node: usize) -> Vec<u32> {
        self.nodes[node].tasks.iter().filter(|(_, exit)| exit.is_none()).map(|(id, _)| *id).collect()
    }

    /// The highest exit code so far.
    pub fn worst(&self) -> u8 {
        self.worst
    }

    /// A line for each way in which tasks have failed since the last call, on one node or on all.
    pub fn take_failures(&mut self, only: Option<usize>) -> Vec<String> {
        let nodes = only.map_or(0..self.nodes.len(), |node| node..node + 1);
        let mut lines = Vec::new();
        for node in &mut self.nodes[nodes] {
            for ((code, signal), tasks) in std::mem::take(&mut node.untold) {
                let how = match signal {
                    0 => format!("Exited with exit code {code}"),
                    _ => drover_sys::signals::description(signal),
                };
                lines.push(format!("{}: {}: {how}", node.name, named(tasks)));
            }
        }
        lines
    }

    /// A line for each state that some task is in.
    pub fn states(&self) -> Vec<String> {
        let mut states: BTreeMap<&str, Vec<u32>> = BTreeMap::new();
        for node in &self.nodes {
            for (id, exit) in &node.tasks {
                let state = match exit {
                    None if node.has_started => "running",
                    None => "unknown",
                    Some(exit) if exit.is_success() => "exited",
                    Some(_) => "exited abnormally",
                };
                states.entry(state).or_default().push(*id);
            }
        }
        states.into_iter().rev().map(|(state, tasks)| format!("{}: {state}", named(tasks))).collect()
    }
}

/// `task 3` or `tasks 0-2,5`.
fn named(mut tasks: Vec<u32>) -> String {
    tasks.sort_unstable();
    let noun = if tasks.len() == 1 { "task" } else { "tasks" };
    let runs = tasks.chunk_by(|a, b| a + 1 == *b).map(|run| run.iter().copied().collect::<IndexSet>().to_string());
    format!("{noun} {}", runs.collect::<Vec<_>>().join(","))
}
