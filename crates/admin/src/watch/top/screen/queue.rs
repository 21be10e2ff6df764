//! The table of jobs.

use drover_cli::common::{printable, reason_in_plain_words};
use drover_model::text::time::{format_short_duration, format_short_limit};
use drover_model::{Job, Timestamp};
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::{Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Row, StatefulWidget, Table, Widget};

use super::{colour, cut, rule};
use crate::watch::top::state::State;

/// From this width on, the queue has more columns.
const WIDE: u16 = 110;
const GAP: usize = 2;

pub fn draw(buffer: &mut Buffer, area: Rect, state: &mut State) {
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
