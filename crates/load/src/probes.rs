//! What a user waits for, timed with the real commands.
//!
//! A process of its own starts them. To fork the one that holds the nodes would take longer the more nodes it has.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};

use crate::commands::Commands;
use crate::fleet::Tally;
use crate::users::FIRST_UID;

/// The name under which this program is that process.
pub const NAME: &str = "drover-load-probes";
const SAMPLES: usize = 31;

#[derive(clap::Parser)]
pub struct Probes {
    #[command(flatten)]
    pub commands: Commands,
    pub users: u32,
    /// Other users, who run the same queries without pause.
    pub pollers: u32,
    /// One that waits.
    pub job: String,
}

impl Probes {
    /// Medians.
    pub fn measure(&self, tally: &Tally) -> Result<Vec<(&'static str, Duration)>> {
        let mut prober = Command::new(env::current_exe()?);
        prober.arg0(NAME).args([&self.commands.binary, &self.commands.dir]).stderr(Stdio::inherit());
        let output = prober.args([&self.users.to_string(), &self.pollers.to_string(), &self.job]).output()?;
        ensure!(output.status.success(), "the commands could not be timed");
        let read = |line: &str| Ok(Duration::from_nanos(line.parse()?));
        let mut times = String::from_utf8(output.stdout)?.lines().map(read).collect::<Result<Vec<_>>>()?;
        let launches = std::mem::take(&mut *tally.free_launches.lock().ok().context("a node has failed")?);
        ensure!(launches.len() == SAMPLES, "of {SAMPLES} jobs, {} were launched", launches.len());
        let submissions = times.iter_mut().skip(self.queries().len() * SAMPLES);
        submissions.zip(launches).for_each(|(time, launch)| *time = launch.saturating_sub(*time));
        let names = self.queries().map(|(name, _)| name).into_iter().chain(["sbatch to launch"]);
        Ok(names.zip(times.chunks_mut(SAMPLES).map(|samples| *samples.select_nth_unstable(SAMPLES / 2).1)).collect())
    }

    /// In the other process. Prints how long each query took, and then when each job was submitted.
    pub fn run(&self) -> Result<()> {
        let is_over = &AtomicBool::new(false);
        thread::scope(|scope| {
            let poll = |poller: u32| {
                let queries = self.queries().into_iter().cycle().skip(poller as usize);
                queries
                    .take_while(|_| !is_over.load(Relaxed))
                    .try_for_each(|(_, words)| self.commands.call(FIRST_UID + poller % self.users, &words).map(drop))
            };
            let pollers: Vec<_> = (1..=self.pollers).map(|poller| scope.spawn(move || poll(poller))).collect();
            let result = self.print_samples();
            is_over.store(true, Relaxed);
            pollers.into_iter().try_for_each(|poller| poller.join().expect("polling does not panic")).and(result)
        })
    }

    fn print_samples(&self) -> Result<()> {
        for (_, words) in self.queries().iter().flat_map(|query| [query; SAMPLES]) {
            let began = clock();
            self.commands.call(FIRST_UID, words)?;
            println!("{}", clock().saturating_sub(began).as_nanos());
        }
        (0..SAMPLES).try_for_each(|_| {
            println!("{}", clock().as_nanos());
            self.commands.call(0, &["sbatch", "--wait", "-p", "free", "-o", "/dev/null", "--wrap", "true"]).map(drop)
        })
    }

    fn queries(&self) -> [(&'static str, Vec<&str>); 3] {
        [
            ("squeue --me", vec!["squeue", "--me"]),
            ("squeue -j", vec!["squeue", "-j", &self.job]),
            ("sinfo", vec!["sinfo"]),
        ]
    }
}

/// One that both processes can read.
pub fn clock() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()
}
