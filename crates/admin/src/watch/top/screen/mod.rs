//! Drawing. Every text that somebody else chose goes through `printable`.

mod head;
mod node_map;
mod queue;

use drover_cli::common::printable;
use drover_model::JobState;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders, Paragraph, Widget};

use super::feed::Topic;
use super::overview::Overview;
use super::state::{Page, State};

const TEXT_WIDTH: u16 = 120;

pub fn draw(buffer: &mut Buffer, state: &mut State, has_colour: bool) {
    let area = buffer.area;
    let head = head::lines(&state.overview, area.width.into(), usize::from(area.height / 6).clamp(1, 10));
    let page_height = if state.page.is_some() { area.height * 2 / 5 + 1 } else { 0 };
    let heights =
        [Constraint::Length(head.len() as u16), Constraint::Fill(1), Constraint::Length(page_height), 1.into()];
    let [top, middle, lower, foot] = Layout::vertical(heights).areas(area);
    Paragraph::new(head).render(top, buffer);
    queue::draw(buffer, middle, state);
    if let Some(page) = &mut state.page {
        draw_page(buffer, lower, page, &state.overview);
    }
    keys(state).render(foot, buffer);
    if !has_colour {
        buffer.content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
    }
}

/// The screen, tall enough for every job and without its keys.
pub fn as_text(state: &mut State) -> Vec<String> {
    let mut lines: Vec<String> =
        head::lines(&state.overview, TEXT_WIDTH.into(), 10).iter().map(ToString::to_string).collect();
    let mut buffer = Buffer::empty(Rect::new(0, 0, TEXT_WIDTH, state.queue.jobs.len().max(1) as u16 + 2));
    let area = buffer.area;
    queue::draw(&mut buffer, area, state);
    lines.extend(
        buffer.content.chunks(TEXT_WIDTH.into()).map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>()),
    );
    lines.iter().map(|line| line.trim_end().to_owned()).collect()
}

fn draw_page(buffer: &mut Buffer, area: Rect, page: &mut Page, overview: &Overview) {
    let (title, text, absence) = match &page.topic {
        Topic::Why(job) => (format!("Why: job {job}"), page.lines.as_deref(), ""),
        Topic::Output(job) => (format!("Output of job {job}"), page.lines.as_deref(), "It has written nothing yet."),
        Topic::Findings => ("Problems".to_owned(), Some(&overview.problems[..]), "No problems found."),
    };
    let width = usize::from(area.width).max(1);
    let lines: Vec<Line> = match text {
        None => vec!["Asking…".dim().into()],
        Some([]) => vec![absence.dim().into()],
        Some(text) => text.iter().flat_map(|line| wrapped(&printable(line), width)).map(Line::from).collect(),
    };
    let hidden = lines.len().saturating_sub(usize::from(area.height.saturating_sub(1)));
    page.scroll = page.scroll.min(hidden);
    let skipped = if matches!(page.topic, Topic::Output(_)) { hidden - page.scroll } else { page.scroll };
    let block = rule(if hidden > 0 { format!("{title} (PgUp, PgDn for more)") } else { title });
    Paragraph::new(lines.into_iter().skip(skipped).collect::<Vec<_>>()).block(block).render(area, buffer);
}

fn keys(state: &State) -> Line<'static> {
    if let Some(trouble) = &state.trouble {
        return Line::from(format!("Not up to date: {}", printable(trouble))).red().bold();
    } else if state.is_typing {
        let hint = "  Enter keeps it, Esc clears it".dim();
        return Line::from(vec![format!("/{}", printable(&state.query.search)).into(), " ".reversed(), hint]);
    }
    let (mine, finished) =
        (if state.query.own { "all" } else { "mine" }, if state.query.finished { "queue" } else { "finished" });
    let keys =
        [("w", "why"), ("l", "logs"), ("/", "search"), ("m", mine), ("f", finished), ("d", "doctor"), ("q", "quit")];
    keys.into_iter().flat_map(|(key, deed)| [key.bold().cyan(), format!(" {deed}   ").into()]).collect()
}

fn rule(title: String) -> Block<'static> {
    Block::new().borders(Borders::TOP).border_style(Style::new().dim()).title(format!("{title} ").bold().not_dim())
}

fn colour(state: JobState) -> Color {
    match state {
        JobState::Running => Color::Green,
        JobState::Completed => Color::Reset,
        JobState::Pending | JobState::Suspended => Color::Yellow,
        state if state.has_ended() => Color::Red,
        _ => Color::Cyan,
    }
}

fn cut(text: &str, width: usize) -> String {
    if text.chars().count() <= width {
        text.to_owned()
    } else {
        text.chars().take(width.saturating_sub(1)).chain(['…']).collect()
    }
}

/// Breaks at spaces where it can.
fn wrapped(mut text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::new();
    while let Some((limit, _)) = text.char_indices().nth(width) {
        let (line, rest) = text.split_at(text[..limit].rfind(' ').map_or(limit, |space| space + 1));
        lines.push(line.to_owned());
        text = rest;
    }
    lines.push(text.to_owned());
    lines
}

#[cfg(test)]
mod tests {
    use drover_cli::site::Condition;
    use drover_model::{Job, JobRequest, JobStatus};
    use ratatui::crossterm::event::KeyCode;

    use super::super::overview::Queue;
    use super::*;

    #[test]
    fn a_screen_of_any_size_is_drawn_and_obeys_no_name() {
        let request = JobRequest { name: "\x1b[2J\u{9b}é\n日本".into(), ..JobRequest::default() };
        let job = |id| Job { request: request.clone().into(), status: JobStatus { id, ..JobStatus::default() } };
        let (nodes, problems) = (vec![Condition::Idle; 999], vec![request.name.clone(); 3]);
        let overview = Overview { nodes, problems, cpus: [9, 4], ..Overview::default() };
        let mut state = State::new(overview, Queue { jobs: (1..50).map(job).collect(), ..Queue::default() });
        for key in [KeyCode::End, KeyCode::Char('d'), KeyCode::PageDown, KeyCode::Char('l'), KeyCode::Home] {
            assert!(state.press(key.into()).is_continue());
            for (width, height) in [(0, 0), (1, 1), (7, 3), (3, 40), (80, 24), (200, 60)] {
                let mut buffer = Buffer::empty(Rect::new(0, 0, width, height));
                draw(&mut buffer, &mut state, true);
                let text: String = buffer.content.iter().map(|cell| cell.symbol()).collect();
                assert!(!text.contains(char::is_control));
                assert!(width < 80 || text.contains("\\u{1b}[2J"), "{text}");
            }
        }
    }
}
