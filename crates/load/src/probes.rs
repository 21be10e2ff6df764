//! What a user waits for, timed with the real commands.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::cluster::Cluster;
use crate::fleet::Tally;
use crate::users::FIRST_UID;

const SAMPLES: usize = 15;

pub struct Probes<'a> {
    pub cluster: &'a Cluster,
    pub tally: &'a Tally,
    pub users: u32,
    /// One that waits.
    pub job: String,
}

impl Probes<'_> {
    /// Medians, while `pollers` other users run the same queries without pause.
    pub fn measure(&self, pollers: u32) -> Result<Vec<(&'static str, Duration)>> {
        let is_over = AtomicBool::new(false);
        thread::scope(|scope| {
            for poller in 1..=pollers {
                let (uid, is_over) = (FIRST_UID + poller % self.users, &is_over);
                scope.spawn(move || {
                    let queries = self.queries().into_iter().cycle().skip(poller as usize);
                    queries
                        .take_while(|_| !is_over.load(Relaxed))
                        .try_for_each(|(_, words)| self.time(uid, &words).map(drop))
                });
            }
            let queries = self.queries().map(|(name, words)| Ok((name, median(|| self.time(FIRST_UID, &words))?)));
            let start = median(|| self.start_delay()).map(|delay| ("sbatch to launch", delay));
            is_over.store(true, Relaxed);
            queries.into_iter().chain([start]).collect()
        })
    }

    fn queries(&self) -> [(&'static str, Vec<&str>); 3] {
        [
            ("squeue --me", vec!["squeue", "--me"]),
            ("squeue -j", vec!["squeue", "-j", &self.job]),
            ("sinfo", vec!["sinfo"]),
        ]
    }

    fn time(&self, uid: u32, words: &[&str]) -> Result<Duration> {
        Ok(self.cluster.call(uid, words)?.0)
    }

    fn start_delay(&self) -> Result<Duration> {
        let began = Instant::now();
        self.cluster.call(0, &["sbatch", "--wait", "-p", "free", "-o", "/dev/null", "--wrap", "true"])?;
        let launched = self.tally.last_free_launch.lock().ok().and_then(|mut launched| launched.take());
        Ok(launched.context("a job ended that no node had launched")? - began)
    }
}

fn median(measure: impl Fn() -> Result<Duration>) -> Result<Duration> {
    let mut samples = (0..SAMPLES).map(|_| measure()).collect::<Result<Vec<_>>>()?;
    samples.sort();
    Ok(samples[SAMPLES / 2])
}
