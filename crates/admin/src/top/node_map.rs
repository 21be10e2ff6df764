//! The nodes as a map, with a cell for each or for each few. Its marks can be told apart without colour.

use drover_cli::site::{Base, Flag, NodeState};
use ratatui::style::Color;
use ratatui::text::{Line, Span};

/// From the least in need of attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Off,
    Idle,
    Mixed,
    Full,
    Drained,
    Down,
}

impl Kind {
    pub fn of(state: NodeState) -> Self {
        let has = |flags: &[Flag]| flags.iter().any(|flag| state.has(*flag));
        match state.base {
            _ if has(&[Flag::PoweredDown, Flag::PoweringDown, Flag::PoweringUp, Flag::RebootIssued]) => Self::Off,
            Base::Down | Base::Unknown | Base::Future => Self::Down,
            _ if has(&[Flag::NotResponding, Flag::Invalid]) => Self::Down,
            _ if has(&[Flag::Drain, Flag::Fail, Flag::Maintenance]) => Self::Drained,
            Base::Allocated => Self::Full,
            Base::Mixed => Self::Mixed,
            Base::Idle => Self::Idle,
        }
    }

    pub fn name(self) -> &'static str {
        ["off", "idle", "mixed", "full", "drained", "down"][self as usize]
    }

    pub fn mark(self) -> Span<'static> {
        let colour =
            [Color::DarkGray, Color::Green, Color::Cyan, Color::Blue, Color::Yellow, Color::Red][self as usize];
        Span::styled(["~", "·", "▄", "█", "!", "x"][self as usize], colour)
    }

    /// One node in trouble shows, however many share its cell.
    fn of_several(nodes: &[Self]) -> Self {
        let worst = nodes.iter().copied().max().unwrap_or(Self::Off);
        if worst == Self::Full && nodes.iter().any(|kind| *kind != Self::Full) { Self::Mixed } else { worst }
    }
}

/// At most `height` lines, and how many nodes share a cell.
pub fn lines(nodes: &[Kind], width: usize, height: usize) -> (Vec<Line<'static>>, usize) {
    let each = nodes.len().div_ceil((width * height).max(1)).max(1);
    let cells: Vec<Span> = nodes.chunks(each).map(|group| Kind::of_several(group).mark()).collect();
    let gap = (2 * cells.len() <= width).then(|| Span::raw(" "));
    let line = |row: &[Span<'static>]| {
        Line::from_iter(row.iter().flat_map(|cell| [Some(cell.clone()), gap.clone()]).flatten())
    };
    (cells.chunks(width.max(1)).take(height).map(line).collect(), each)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_thousand_nodes_fit_and_one_that_is_down_shows() {
        let mut nodes = vec![Kind::Full; 10_000];
        (nodes[40], nodes[9_999]) = (Kind::Idle, Kind::Down);
        let (lines, each) = lines(&nodes, 80, 4);
        let text: String = lines.iter().map(ToString::to_string).collect();
        assert_eq!((lines.len(), each, text.chars().count()), (4, 32, 313));
        assert!(text.starts_with("█▄█") && text.ends_with("█x"), "{text}");
    }
}
