//! A page of the queue, and the plan for its head.

use drover_client::unexpected_reply;
use drover_model::{Failure, JobState};
use drover_wire::command::{Empty, reply, request};
use drover_wire::inspect::BrowseJobs;
use serde_json::{Value, json};

use super::Call;
use super::listing::{Listing, Phase, Row};

const PAGE_ROWS: usize = 25;
const MAX_SEARCH_WORDS: usize = 8;
const TIMELINE_RUNNING: usize = 8;
const TIMELINE_PLANNED: usize = 100;

pub fn page(call: &Call) -> Result<Value, Failure> {
    let phase = match call.text("phase") {
        "" => None,
        name => Some(Phase::ALL.into_iter().find(|it| it.name() == name).ok_or_else(|| call.unknown("phase"))?),
    };
    let words: Vec<_> = call.text("search").split_whitespace().collect();
    if words.len() > MAX_SEARCH_WORDS {
        return Err(drover_model::Code::TooLarge.because(format!("search for at most {MAX_SEARCH_WORDS} words")));
    }
    let (listing, mut all, mut matching, mut found) = (Listing::of(call)?, [0; 3], [0; 3], Vec::new());
    for row in &listing.rows {
        all[row.phase as usize] += u64::from(row.jobs);
        if words.iter().all(|word| matches(row, word)) {
            matching[row.phase as usize] += u64::from(row.jobs);
            found.extend(phase.is_none_or(|phase| phase == row.phase).then_some(row));
        }
    }
    let pages = found.len().div_ceil(PAGE_ROWS).max(1);
    let page = call.number("page")?.unwrap_or(1).clamp(1, pages);
    let rows: Value = found.iter().skip((page - 1) * PAGE_ROWS).take(PAGE_ROWS).map(|row| row.document()).collect();
    Ok(json!({
        "now": drover_sys::clock::now(), "time": listing.time, "user": call.caller.user,
        "rows": rows, "page": page, "pages": pages,
        "all": by_phase(all), "matching": by_phase(matching),
    }))
}

/// A page as `drover top` gets it, at the same cost however long the queue is. It stands in until the listing has come.
pub fn glance(call: &Call) -> Result<Value, Failure> {
    let (site, jobs) = call.client.browse(BrowseJobs { count: PAGE_ROWS as u32, ..BrowseJobs::default() })?;
    let reply::Body::Census(census) = call.ask(request::Body::Census(Empty {}))? else {
        return Err(unexpected_reply());
    };
    let mut all = [0; 3];
    for count in &census.counts {
        let phase = match count.state() {
            JobState::Pending => Phase::Waiting,
            state if state.has_ended() => Phase::Ended,
            _ => Phase::Running,
        };
        all[phase as usize] += count.jobs;
    }
    let rows: Value = jobs.iter().map(|job| Row::of(job, site.now).document()).collect();
    Ok(json!({ "now": site.now, "rows": rows, "all": by_phase(all) }))
}

fn by_phase(counts: [u64; 3]) -> Value {
    Value::from_iter(Phase::ALL.map(Phase::name).into_iter().zip(counts))
}

fn matches(row: &Row, word: &str) -> bool {
    let is_on = |node| drover_hostlist::expand(&row.nodes).is_ok_and(|names| names.iter().any(|name| name == node));
    match word.split_once(':') {
        Some(("user", name)) => row.user == name,
        Some(("account", name)) => row.account.eq_ignore_ascii_case(name),
        Some(("partition", name)) => row.partition.split(',').any(|own| own == name),
        Some(("node", name)) => row.phase != Phase::Waiting && is_on(name),
        Some(("job", id)) => row.label.split(['_', '+']).next() == Some(id),
        _ => {
            let has_word =
                |text: &str| text.as_bytes().windows(word.len()).any(|it| it.eq_ignore_ascii_case(word.as_bytes()));
            let fields = [&row.label, &row.name, &row.user, &row.account, &row.partition, &row.nodes, &row.reason];
            fields.into_iter().any(|it| has_word(it)) || has_word(row.state.name()) || has_word(row.plain_reason())
        }
    }
}

/// The running jobs that end soonest, and the first of the planned starts.
pub fn timeline(call: &Call) -> Result<Value, Failure> {
    let listing = Listing::of(call)?;
    let in_phase = |phase| listing.rows.iter().filter(move |row| row.phase == phase);
    let mut running: Vec<_> = in_phase(Phase::Running).collect();
    let mut planned: Vec<_> = in_phase(Phase::Waiting).filter(|row| row.start.is_some()).collect();
    running.sort_by_key(|row| row.end.unwrap_or(i64::MAX));
    planned.sort_by_key(|row| row.start);
    let part = |rows: &[&Row], most, phase| {
        let shown = || rows.iter().take(most);
        let jobs = in_phase(phase).map(|row| u64::from(row.jobs)).sum::<u64>();
        let more = jobs - shown().map(|row| u64::from(row.jobs)).sum::<u64>();
        json!({ "rows": shown().map(|row| row.document()).collect::<Value>(), "more": more })
    };
    Ok(json!({
        "now": listing.time,
        "running": part(&running, TIMELINE_RUNNING, Phase::Running),
        "planned": part(&planned, TIMELINE_PLANNED, Phase::Waiting),
    }))
}
