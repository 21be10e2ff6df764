//! Drawing. Every text that somebody else chose goes through `printable`.

use drover_cli::common::{printable, reason_in_plain_words, size_text};
use drover_cli::site::Condition;
use drover_model::text::time::{format_short_duration, format_short_limit};
use drover_model::{Job, JobState, Timestamp};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Paragraph, Row, StatefulWidget, Table, Widget};

use super::feed::Topic;
use super::node_map;
use super::overview::Overview;
use super::state::{Page, State};

const SHOWN_PROBLEMS: usize = 2;
/// From this width on, the queue has more columns.
const WIDE: u16 = 110;
const GAP: usize = 2;
const TEXT_WIDTH: u16 = 120;

pub fn draw(buffer: &mut Buffer, state: &mut State, has_colour: bool) {
    let area = buffer.area;
    let head = head(&state.overview, area.width.into(), usize::from(area.height / 6).clamp(1, 10));
    let page_height = if state.page.is_some() { area.height * 2 / 5 + 1 } else { 0 };
    let heights =
        [Constraint::Length(head.len() as u16), Constraint::Fill(1), Constraint::Length(page_height), 1.into()];
    let [top, middle, lower, foot] = Layout::vertical(heights).areas(area);
    Paragraph::new(head).render(top, buffer);
    draw_queue(buffer, middle, state);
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
    let mut lines: Vec<String> = head(&state.overview, TEXT_WIDTH.into(), 10).iter().map(ToString::to_string).collect();
    let mut buffer = Buffer::empty(Rect::new(0, 0, TEXT_WIDTH, state.queue.jobs.len().max(1) as u16 + 2));
    let area = buffer.area;
    draw_queue(&mut buffer, area, state);
    lines.extend(
        buffer.content.chunks(TEXT_WIDTH.into()).map(|row| row.iter().map(|cell| cell.symbol()).collect::<String>()),
    );
    lines.iter().map(|line| line.trim_end().to_owned()).collect()
}

fn head(overview: &Overview, width: usize, map_height: usize) -> Vec<Line<'static>> {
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

fn draw_queue(buffer: &mut Buffer, area: Rect, state: &mut State) {
    let (query, jobs) = (&state.queue.query, &state.queue.jobs);
    let which = match (query.own, query.finished) {
        (false, false) => "Queue",
        (true, false) => "Your jobs",
        (false, true) => "Lately finished",
        (true, true) => "Yours, lately finished",
    };
    let search =
        if query.search.is_empty() { String::new() } else { format!(" matching \"{}\"", printable(&query.search)) };
    let first = if state.queue.is_partial() { "the first " } else { "" };
    let block = rule(format!("{which}{search}: {first}{}", jobs.len()));
    let inner = block.inner(area);
    block.render(area, buffer);
    if jobs.is_empty() {
        return Line::from("No jobs.").dim().render(inner, buffer);
    }
    state.rows = usize::from(inner.height).saturating_sub(1).max(1);
    // Only the rows that show are built.
    let position = state.position();
    let offset = state.table.offset().min(jobs.len().saturating_sub(state.rows));
    let offset = offset.clamp((position + 1).saturating_sub(state.rows), position);
    *state.table.offset_mut() = offset;
    let shown = &jobs[offset..jobs.len().min(offset + state.rows)];
    let cells: Vec<_> = shown.iter().map(|job| cells(job, state.queue.now)).collect();
    // Each column's heading, its greatest width, and whether a narrow screen has it.
    let name = area.width / 5;
    let columns = [
        ("JOB", 16, true),
        ("NAME", name, true),
        ("USER", 10, true),
        ("ACCOUNT", 12, false),
        ("PARTITION", 12, false),
        ("STATE", 13, true),
        ("TIME", 11, true),
        ("LIMIT", 11, false),
        ("CPUS", 7, true),
        ("WHERE, OR WHY NOT", area.width, true),
    ];
    let kept: Vec<usize> = (0..columns.len()).filter(|&at| columns[at].2 || area.width >= WIDE).collect();
    let mut widths: Vec<usize> = (kept.iter())
        .map(|&at| {
            cells
                .iter()
                .map(|row| Span::raw(&row[at]).width())
                .fold(columns[at].0.len(), usize::max)
                .min(columns[at].1.into())
        })
        .collect();
    let last = widths.len() - 1;
    widths[last] = usize::from(area.width).saturating_sub(widths[..last].iter().sum::<usize>() + GAP * last);
    let row = |(job, cells): (&Job, &[String; 10])| {
        Row::new(kept.iter().zip(&widths).map(|(&at, &width)| match columns[at].0 {
            "STATE" => Line::from(cells[at].clone()).fg(colour(job.shown_state())),
            "TIME" | "LIMIT" | "CPUS" => Line::from(cells[at].clone()).right_aligned(),
            _ => Line::from(cut(&cells[at], width)),
        }))
    };
    let fixed = widths[..last].iter().map(|&width| Constraint::Length(width as u16));
    let table = Table::new(shown.iter().zip(&cells).map(row), fixed.chain([Constraint::Fill(1)]))
        .header(Row::new(kept.iter().map(|&at| columns[at].0)).bold())
        .column_spacing(GAP as u16)
        .row_highlight_style(Style::new().reversed());
    let mut cursor = ratatui::widgets::TableState::new().with_selected(position - offset);
    StatefulWidget::render(table, inner, buffer, &mut cursor);
}

fn cells(job: &Job, now: Timestamp) -> [String; 10] {
    let (request, has_started) = (&job.request, job.has_started());
    let place = if has_started { job.node_list() } else { wait(job).to_owned() };
    [
        job.label(),
        request.name.clone(),
        request.user_name.clone(),
        request.account.clone(),
        job.partitions().join(","),
        job.shown_state().name().to_owned(),
        if has_started { format_short_duration(job.elapsed(now)) } else { "-".to_owned() },
        format_short_limit(job.status.time_limit),
        job.cpu_count().to_string(),
        place,
    ]
    .map(|text| printable(&text).into_owned())
}

fn wait(job: &Job) -> &str {
    if job.is_finished() { "Never started" } else { reason_in_plain_words(&job.status.reason) }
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
    use drover_model::{JobRequest, JobStatus};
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
