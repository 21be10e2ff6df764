//! Running the site's prologs, epilogs and health check. Each has a thread, so that none can stall the agent.

use std::sync::Arc;
use std::time::Instant;

use drover_model::{Ability, Inability, LaunchFailure, NodeHooks};
use drover_sys::site_program::{self, SiteProgram, Tracker};
use drover_wire::ClusterDir;
use drover_wire::agent::{Hook, HookEnded, RunHook, Welcome};
use tokio::sync::mpsc;
use tracing::warn;

use crate::agent::Message;

pub struct Hooks {
    node: String,
    dir: ClusterDir,
    tracker: Tracker,
    settings: Arc<NodeHooks>,
    /// Each program that the site names, after its key.
    named: Vec<(&'static str, String)>,
    is_looking: bool,
    /// The programs that could not be run at the last look.
    pub missing: Vec<Inability>,
    inbox: mpsc::Sender<Message>,
}

impl Hooks {
    pub fn new(dir: &ClusterDir, node: &str, inbox: mpsc::Sender<Message>) -> Self {
        Self {
            node: node.to_owned(),
            dir: dir.clone(),
            tracker: Tracker::take_over(dir.spool(node).join("hooks")),
            settings: Arc::default(),
            named: Vec::new(),
            is_looking: false,
            missing: Vec::new(),
            inbox,
        }
    }

    pub fn configure(&mut self, welcome: &Welcome) {
        let settings = welcome.hooks.clone().unwrap_or_default();
        let lists = [("Prolog", &settings.prologs), ("Epilog", &settings.epilogs)];
        let singles = [
            ("HealthCheckProgram", &settings.health_check),
            ("TaskProlog", &welcome.task_prolog),
            ("TaskEpilog", &welcome.task_epilog),
        ];
        let all = lists.into_iter().flat_map(|(key, list)| list.iter().map(move |path| (key, path))).chain(singles);
        self.named = all
            .filter(|(_, path)| !path.is_empty() && !is_pattern(path))
            .map(|(key, path)| (key, path.clone()))
            .collect();
        self.settings = Arc::new(settings);
        self.look_for_missing();
    }

    /// Answered with `Message::HooksMissing`. A file server that hangs holds up one thread.
    pub fn look_for_missing(&mut self) {
        if self.is_looking || (self.named.is_empty() && self.missing.is_empty()) {
            return;
        }
        let (named, node, inbox) = (self.named.clone(), self.node.clone(), self.inbox.clone());
        let look = move || {
            let missing = named.iter().filter_map(|(key, path)| {
                let failure = LaunchFailure {
                    node: node.clone(),
                    stage: format!("run its {key}, {path}"),
                    errno: 0,
                    cause: site_program::obstacle(path)?,
                    remedy: "Install it there, or correct slurm.conf".to_owned(),
                };
                Some(Inability { ability: Ability::Other.into(), failure: Some(failure) })
            });
            drop(inbox.blocking_send(Message::HooksMissing(missing.collect())));
        };
        self.is_looking = std::thread::Builder::new().name("hook".to_owned()).spawn(look).is_ok();
    }

    pub fn note_missing(&mut self, missing: Vec<Inability>) {
        (self.missing, self.is_looking) = (missing, false);
    }

    /// Answered with `Message::HookEnded`, unless it returns the end itself.
    pub fn run(&self, order: RunHook) -> Option<HookEnded> {
        let key = order.key.unwrap_or_default();
        let mut variables = self.dir.program_variables(site_program::PATH);
        variables.push(("SLURMD_NODENAME".to_owned(), self.node.clone()));
        let entries = order.variables.iter().filter_map(|entry| entry.split_once('='));
        variables.extend(entries.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let (settings, tracker, inbox) = (self.settings.clone(), self.tracker.clone(), self.inbox.clone());
        let work = move || {
            let (patterns, seconds) = match key.hook() {
                Hook::Prolog => (&settings.prologs[..], settings.prolog_seconds),
                Hook::Epilog => (&settings.epilogs[..], settings.epilog_seconds),
                Hook::HealthCheck => (std::slice::from_ref(&settings.health_check), settings.health_check_seconds),
            };
            let failure = run_each(&tracker, patterns, SiteProgram { variables, seconds, ..SiteProgram::default() });
            if let Some(failure) = failure.as_ref().filter(|_| key.hook() != Hook::HealthCheck) {
                warn!("job {}: {failure}", key.job);
            }
            let ended = HookEnded { key: Some(key), failure: failure.unwrap_or_default() };
            drop(inbox.blocking_send(Message::HookEnded(ended)));
        };
        let error = std::thread::Builder::new().name("hook".to_owned()).spawn(work).err()?;
        Some(HookEnded { key: Some(key), failure: format!("the agent cannot start a thread: {error}") })
    }
}

/// Stops at the first failure. The programs share one deadline.
fn run_each(tracker: &Tracker, patterns: &[String], mut program: SiteProgram) -> Option<String> {
    let (began, allowed) = (Instant::now(), program.seconds);
    patterns.iter().filter(|pattern| !pattern.is_empty()).flat_map(|pattern| matches(pattern)).find_map(|path| {
        program.path = path;
        program.seconds = u64::from(allowed).saturating_sub(began.elapsed().as_secs()) as u32;
        tracker.run(&program, None).complaint(&program.path)
    })
}

fn is_pattern(path: &str) -> bool {
    path.contains(['*', '?', '['])
}

/// In Slurm's order, which is reverse alphabetical. A pattern may match nothing, but a plain path must exist.
fn matches(pattern: &str) -> Vec<String> {
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let found = is_pattern(pattern).then(|| glob::glob_with(pattern, options).ok()).flatten();
    let Some(found) = found else { return vec![pattern.to_owned()] };
    let mut paths: Vec<_> =
        found.flatten().filter(|path| !path.is_dir()).map(|path| path.display().to_string()).collect();
    paths.sort_by(|first, second| second.cmp(first));
    paths
}
