//! The lines above the queue: counts, problems, gauges and the map.

use drover_cli::common::{printable, size_text};
use drover_cli::site::Condition;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::{colour, cut, node_map};
use crate::watch::top::overview::Overview;

const SHOWN_PROBLEMS: usize = 2;

pub fn lines(overview: &Overview, width: usize, map_height: usize) -> Vec<Line<'static>> {
    let mut title = vec![printable(&overview.cluster).into_owned().bold()];
    let counts = overview.jobs.iter().filter(|(_, count)| **count > 0);
    title.extend(counts.map(|(state, count)| format!("   {count} {}", state.name().to_lowercase()).fg(colour(*state))));
    if overview.releases.len() > 1 {
        let releases = overview.releases.iter().map(|(release, count)| format!("{count} on {}", printable(release)));
        title.push(format!("   nodes: {}", releases.collect::<Vec<_>>().join(", ")).yellow());
    }
    let mut lines = vec![Line::from(title)];
    for (position, problem) in overview.problems.iter().take(SHOWN_PROBLEMS).enumerate() {
        let more = overview.problems.len().saturating_sub(SHOWN_PROBLEMS);
        let lead = if position + 1 == SHOWN_PROBLEMS && more > 0 { format!("! (+{more}) ") } else { "! ".to_owned() };
        lines.push(Line::from(cut(&(lead + &printable(problem)), width)).red());
    }
    if overview.nodes.is_empty() {
        return lines;
    }
    let count: fn(u64) -> String = |count| count.to_string();
    let size: fn(u64) -> String = |mib| size_text(mib.saturating_mul(1 << 20));
    let gauges = [("CPU", overview.cpus, count), ("Mem", overview.memory_mib, size), ("GPU", overview.gpus, count)];
    let gauges: Vec<_> = gauges.into_iter().filter(|(_, [_, total], _)| *total > 0).collect();
    let room = width / gauges.len().max(1);
    lines.push(gauges.into_iter().flat_map(|(name, amounts, text)| gauge(name, amounts, text, room)).collect());
    let (map, each) = node_map::lines(&overview.nodes, width, map_height);
    let legend =
        |(kind, count): (Condition, usize)| [node_map::mark(kind), format!(" {count} {}  ", kind.name()).into()];
    let mut key: Line = overview.conditions().into_iter().flat_map(legend).collect();
    key.spans.extend((each > 1).then(|| format!("{each} a cell").dim()));
    lines.extend(map.into_iter().chain([key]));
    lines
}

fn gauge(name: &str, [held, total]: [u64; 2], text: fn(u64) -> String, room: usize) -> [Span<'static>; 4] {
    let figures = format!(" {}/{}  ", text(held), text(total));
    let length = room.saturating_sub(name.len() + 1 + figures.len());
    let filled = ((held as f64 / total as f64).min(1.0) * length as f64).round() as usize;
    [format!("{name} ").bold(), "━".repeat(filled).cyan(), "┄".repeat(length - filled).dim(), figures.into()]
}
