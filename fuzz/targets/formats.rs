//! Formats and orders of listings, patterns for output files, and formats of times.
#![no_main]

use std::sync::Arc;

use drover_model::text::time::{TimeFormat, format_timestamp};
use drover_model::{Job, JobRequest, TaskPlace};

const LISTINGS: &[&str] = &[
    "squeue --format",
    "squeue --Format",
    "squeue --sort",
    "squeue --steps --format",
    "squeue --steps --Format",
    "sinfo --format",
    "sinfo --Format",
    "sinfo --sort",
    "sacct --format",
    "sprio --format",
    "sprio --sort",
    "sshare --format",
    "sstat -j1 --format",
    "sacctmgr show assoc format",
    "sreport cluster utilization format",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((choice, format)) = input.split_first().filter(|_| !input.contains(&0)) else { return };
    let mut words: Vec<Vec<u8>> = LISTINGS[usize::from(*choice) % LISTINGS.len()].split(' ').map(Vec::from).collect();
    words.last_mut().expect("none is empty").extend([b"=", format].concat());
    drover_fuzz::command(&String::from_utf8_lossy(&words.remove(0)), words);

    let text = String::from_utf8_lossy(format);
    let job =
        Job { request: Arc::new(JobRequest { name: "naïve".into(), ..JobRequest::default() }), ..Job::default() };
    job.fill(&text, &TaskPlace { step: 0, node: Some("n1"), node_id: 1, task: 2 });
    if let Ok(format) = text.parse::<TimeFormat>() {
        format_timestamp(1_772_625_600, 1_772_625_000, &jiff::tz::TimeZone::UTC, &format);
    }
});
