//! What peers of other releases, and of Slurm, could not be given lately: for the log and for `drover doctor`.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use drover_wire::command::Finding;
use tracing::warn;

use crate::shared::lock;

const KEPT: usize = 64;
const KEPT_FOR: Duration = Duration::from_secs(600);
const MAX_CHARACTERS: usize = 400;

/// A sentence is logged once in `KEPT_FOR`, and only `KEPT` are, so that nobody can fill the log.
#[derive(Default)]
pub struct Mismatches(Mutex<BTreeMap<String, Instant>>);

impl Mismatches {
    pub fn note(&self, sentence: &str) {
        let printable = |letter: char| if letter.is_control() { ' ' } else { letter };
        let sentence: String = sentence.chars().take(MAX_CHARACTERS).map(printable).collect();
        let mut noted = lock(&self.0);
        noted.retain(|_, since| since.elapsed() < KEPT_FOR);
        if noted.len() < KEPT && !noted.contains_key(&sentence) {
            warn!("{sentence}");
            noted.insert(sentence, Instant::now());
        }
    }

    pub fn findings(&self, is_problem: bool) -> Vec<Finding> {
        let noted = lock(&self.0);
        let recent = noted.iter().filter(|(_, since)| since.elapsed() < KEPT_FOR);
        recent
            .map(|(text, since)| Finding { is_problem, text: format!("{text} ({} s ago).", since.elapsed().as_secs()) })
            .collect()
    }
}
