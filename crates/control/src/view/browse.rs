//! The first screenfuls of the queue. Without a search, it reads no more jobs than it returns.

use std::sync::Arc;

use drover_model::{Job, Timestamp};
use drover_wire::inspect::BrowseJobs;

use super::reasons::Annotator;
use super::{View, is_hidden};
use crate::Caller;

const MAX_COUNT: u32 = 10_000;
const MAX_WORDS: usize = 8;

impl View {
    pub fn browse(&self, query: &BrowseJobs, caller: &Caller, now: Timestamp) -> Vec<Job> {
        let (search, uid) = (query.search.to_lowercase(), caller.identity.uid);
        let hidden: Vec<_> = self.site.partitions.iter().filter(|it| is_hidden(it, caller)).collect();
        let is_wanted = |job: &Arc<Job>| {
            let is_open = || !job.partitions().iter().all(|name| hidden.iter().any(|it| it.name == *name));
            let is_shown = job.request.uid() == uid || !query.own && (caller.is_operator() || is_open());
            is_shown && self.shows(job, caller) && search.split_whitespace().take(MAX_WORDS).all(|it| has_word(job, it))
        };
        let (count, owners) = (query.count.min(MAX_COUNT) as usize, Vec::from_iter(query.own.then_some(uid)));
        let jobs: Vec<Arc<Job>> = if query.finished {
            self.jobs.newest_first().filter(|job| job.is_finished()).filter(is_wanted).take(count).collect()
        } else {
            let waiting = self.jobs.in_queue(&owners).filter(|job| !self.holders.contains(&job.id()));
            self.holders().cloned().chain(waiting).filter(is_wanted).take(count).collect()
        };
        let mut annotator = Annotator::new(self, now);
        let mut jobs: Vec<Job> = jobs.into_iter().map(Arc::unwrap_or_clone).collect();
        jobs.iter_mut().for_each(|job| annotator.annotate(job));
        jobs
    }
}

fn has_word(job: &Job, word: &str) -> bool {
    let request = &job.request;
    let texts = [&request.name, &request.user_name, &request.account].into_iter().chain(job.partitions());
    let holds = |text: &str| match text.is_ascii() {
        true => text.as_bytes().windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes())),
        false => text.to_lowercase().contains(word),
    };
    texts.map(String::as_str).chain([job.shown_state().name()]).any(holds)
        || word.starts_with(|c: char| c.is_ascii_digit()) && job.label().starts_with(word)
}
