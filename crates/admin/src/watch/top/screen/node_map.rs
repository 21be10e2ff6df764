//! The nodes as a map, with a cell for each or for each few. Its marks can be told apart without colour.

use drover_cli::site::Condition;
use ratatui::style::Color;
use ratatui::text::{Line, Span};

pub fn mark(condition: Condition) -> Span<'static> {
    let (mark, colour) = match condition {
        Condition::Off => ("~", Color::DarkGray),
        Condition::Idle => ("·", Color::Green),
        Condition::Reserved => ("r", Color::Magenta),
        Condition::Mixed => ("▄", Color::Cyan),
        Condition::Full => ("█", Color::Blue),
        Condition::Drained => ("!", Color::Yellow),
        Condition::Down => ("x", Color::Red),
    };
    Span::styled(mark, colour)
}

/// One node in trouble shows, however many share its cell.
fn of_several(nodes: &[Condition]) -> Condition {
    let worst = nodes.iter().copied().max().unwrap_or(Condition::Off);
    if worst == Condition::Full && nodes.iter().any(|it| *it != worst) { Condition::Mixed } else { worst }
}

/// At most `height` lines, and how many nodes share a cell.
pub fn lines(nodes: &[Condition], width: usize, height: usize) -> (Vec<Line<'static>>, usize) {
    let each = nodes.len().div_ceil((width * height).max(1)).max(1);
    let cells: Vec<Span> = nodes.chunks(each).map(|group| mark(of_several(group))).collect();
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
        let mut nodes = vec![Condition::Full; 10_000];
        (nodes[40], nodes[9_999]) = (Condition::Idle, Condition::Down);
        let (lines, each) = lines(&nodes, 80, 4);
        let text: String = lines.iter().map(ToString::to_string).collect();
        assert_eq!((lines.len(), each, text.chars().count()), (4, 32, 313));
        assert!(text.starts_with("█▄█") && text.ends_with("█x"), "{text}");
    }
}
