//! What the controllers know of each other, through the database.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use drover_config::Config;
use drover_model::RELEASE;
use drover_store::{LEASE, Presence};
use drover_wire::command::{Controller, Finding, Pong};

use crate::shared::lock;

/// A slower answer says too little about the database's clock.
const PROMPT: Duration = Duration::from_millis(400);
const NOTABLE_SKEW_MILLIS: i64 = 10_000;

pub struct Roster {
    pub own_name: String,
    /// The last that this controller read without a mistake, and its digest.
    config: Mutex<(Arc<Config>, String)>,
    /// Everyone who has been heard from, and who has the lease.
    present: Mutex<(Vec<Presence>, String)>,
}

impl Roster {
    pub fn new(own_name: String, config: Arc<Config>) -> Self {
        Self { own_name, config: Mutex::new(with_digest(config)), present: Mutex::default() }
    }

    pub fn config(&self) -> Arc<Config> {
        lock(&self.config).0.clone()
    }

    pub fn set_config(&self, config: Arc<Config>) {
        let digested = with_digest(config);
        *lock(&self.config) = digested;
    }

    pub(super) fn site(&self) -> String {
        lock(&self.config).1.clone()
    }

    /// `holder` is absent if it is this controller. With `round_trip`, the database's time becomes this one's, so that
    /// a takeover makes no time limit or receipt expire.
    pub(super) fn note(&self, all: Vec<Presence>, holder: Option<&str>, round_trip: Option<Duration>) {
        if round_trip.is_some_and(|time| time < PROMPT)
            && let Some(own) = all.iter().find(|one| one.name == self.own_name)
        {
            drover_sys::clock::set_skew(own.skew);
        }
        *lock(&self.present) = (all, holder.unwrap_or(&self.own_name).to_owned());
    }

    /// What that controller has said of itself, if it is running.
    pub fn find(&self, name: &str) -> Option<Presence> {
        lock(&self.present).0.iter().find(|one| one.name == name && one.silent_for < LEASE).cloned()
    }

    pub fn pong(&self) -> Pong {
        let (config, holder) = (self.config(), lock(&self.present).1.clone());
        let hosts = config.controllers.iter().filter(|_| config.has_standbys());
        let state = |name: &String| Controller {
            name: name.clone(),
            is_up: *name == self.own_name || self.find(name).is_some(),
            is_in_control: *name == holder,
        };
        let controllers = hosts.map(|host| state(&host.name)).collect();
        Pong { host: drover_sys::hostname(), cluster: config.cluster_name.clone(), controllers }
    }

    pub fn findings(&self) -> Vec<Finding> {
        let (config, mut findings) = (self.config(), Vec::new());
        let mut add = |is_problem, text| findings.push(Finding { is_problem, text });
        for name in config.controllers.iter().filter(|_| config.has_standbys()).map(|host| &host.name) {
            let Some(Presence { skew, release, site, .. }) = self.find(name) else {
                add(
                    true,
                    format!(
                        "The controller on {name} is down or cut off from the database, so it cannot take over. Run `drover up` there."
                    ),
                );
                continue;
            };
            if site != self.site() {
                let own = &self.own_name;
                add(
                    true,
                    format!(
                        "The configuration on {name} is not the one in force on {own}. Make the files the same, and run `scontrol reconfigure`."
                    ),
                );
            }
            if release != RELEASE {
                add(
                    true,
                    format!(
                        "The standby on {name} is Drover {release}, and the controller is Drover {RELEASE}. Upgrade the older one."
                    ),
                );
            }
            if skew.abs() > NOTABLE_SKEW_MILLIS {
                let seconds = skew.abs() / 1000;
                add(
                    false,
                    format!("The clock on {name} is {seconds} s from the database's, by which the controllers go."),
                );
            }
        }
        findings
    }
}

fn with_digest(config: Arc<Config>) -> (Arc<Config>, String) {
    let mut hasher = blake3::Hasher::new();
    for (name, content) in config.files() {
        hasher.update(name.as_bytes()).update(&content);
    }
    (config, hasher.finalize().to_string())
}
