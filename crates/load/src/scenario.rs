//! The measurements in their order, and the checks that nothing was lost on the way.

use std::fmt::Display;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Result, ensure};
use tokio::time::{Instant, sleep, sleep_until};

use crate::Size;
use crate::cluster::{Cluster, FREE_NODE};
use crate::fleet::{Fleet, Tally};
use crate::probes::Probes;
use crate::users::{self, FIRST_UID, Login, Submitters};

const PATIENCE: Duration = Duration::from_secs(600);

struct Site<'a> {
    size: &'a Size,
    cluster: Cluster,
    fleet: Fleet,
    submitters: Submitters,
}

pub async fn run(size: &Size) -> Result<()> {
    let mut site = Site::start(size).await?;
    site.launch_on_every_node().await?;
    site.fill().await?;
    site.time_commands()?;
    // The first jobs to end are of every size, and many more small ones take their places.
    site.turn_over().await?;
    site.time_turnover().await?;
    site.idle().await?;
    show("peak memory", format_args!("{} MiB", site.cluster.peak_mib()?));
    site.restart().await?;
    site.check()
}

impl<'a> Site<'a> {
    async fn start(size: &'a Size) -> Result<Self> {
        let mut cluster = Cluster::configure(size)?;
        cluster.start()?;
        users::add(&cluster, size)?;
        let names: Vec<String> = (1..=size.nodes).map(|node| format!("n{node}")).chain([FREE_NODE.into()]).collect();
        let credentials = cluster.enroll(&names, false)?;
        let login = cluster.enroll(&["login1".into()], true)?.remove(0);
        let fleet = Fleet::start(names.into_iter().zip(credentials));
        reach(&fleet.tally.connected, size.nodes + 1, "nodes have connected").await?;
        Ok(Self { size, cluster, fleet, submitters: Submitters { login, users: size.users, submitted: 0 } })
    }

    fn tally(&self) -> &Tally {
        &self.fleet.tally
    }

    async fn launch_on_every_node(&self) -> Result<()> {
        let mut login = Login::open(&self.submitters.login).await?;
        let began = Instant::now();
        login.ask(0, users::on_every_node(self.size.nodes)).await?;
        reach(&self.tally().granted, self.size.nodes, "nodes have the step").await?;
        show("a step reaches every node", format_args!("{:.2?}", began.elapsed()));
        let began = Instant::now();
        self.cluster.commands().call(0, &["scancel", "--name", "wide"])?;
        while !self.cluster.commands().call(0, &["squeue", "-h"])?.is_empty() {
            ensure!(began.elapsed() < PATIENCE, "the job on every node did not end");
            sleep(Duration::from_millis(50)).await;
        }
        show("and is cancelled", format_args!("{:.2?}", began.elapsed()));
        Ok(())
    }

    async fn fill(&mut self) -> Result<()> {
        let began = Instant::now();
        loop {
            let waiting = self.submitters.submitted - self.tally().running.load(Relaxed);
            let Some(missing @ 1..) = self.size.pending.checked_sub(waiting) else { break };
            self.submitters.submit(missing, Duration::ZERO).await?;
        }
        let (jobs, running) = (self.submitters.submitted, self.tally().running.load(Relaxed));
        show("filled", format_args!("{jobs} jobs in {:.1?}, of which {running} run", began.elapsed()));
        Ok(())
    }

    fn time_commands(&self) -> Result<()> {
        let waiting = self.cluster.commands().call(FIRST_UID, &["squeue", "--me", "-h", "-o", "%i"])?;
        let job = waiting.lines().next().unwrap_or_default().to_owned();
        let probes = Probes { commands: self.cluster.commands(), users: self.size.users, pollers: 0, job };
        let alone = probes.measure(self.tally())?;
        let crowded = Probes { pollers: self.size.pollers, ..probes }.measure(self.tally())?;
        for ((name, alone), (_, crowded)) in alone.into_iter().zip(crowded) {
            show(name, format_args!("{alone:.1?}, and {crowded:.1?} beside {} pollers", self.size.pollers));
        }
        Ok(())
    }

    /// Jobs end and come at one rate, so the queue keeps its length.
    async fn turn_over(&mut self) -> Result<u32> {
        let (jobs, gap) = (self.size.rate * self.size.seconds, Duration::from_secs(1) / self.size.rate);
        let (recorded, began) = (self.tally().recorded.load(Relaxed), Instant::now());
        let ending = async {
            for number in 0..jobs {
                sleep_until(began + gap * number).await;
                self.fleet.end_one().await;
            }
            anyhow::Ok(())
        };
        tokio::try_join!(self.submitters.submit(jobs, gap), ending)?;
        reach(&self.tally().recorded, recorded + jobs, "ends are on record").await.map(|()| jobs)
    }

    async fn time_turnover(&mut self) -> Result<()> {
        let (running, used, began) = (self.tally().running.load(Relaxed), self.cluster.cpu_time()?, Instant::now());
        show("warmed up", format_args!("{running} jobs run"));
        let jobs = self.turn_over().await?;
        let started = (jobs + self.tally().running.load(Relaxed)).saturating_sub(running);
        let (each, rate) = ((self.cluster.cpu_time()? - used) / jobs, f64::from(jobs) / began.elapsed().as_secs_f64());
        show(
            "CPU from submission to record",
            format_args!("{each:.0?} a job, at {rate:.0} jobs/s; of {jobs}, {started} starts"),
        );
        Ok(())
    }

    async fn idle(&self) -> Result<()> {
        let (used, period) = (self.cluster.cpu_time()?, Duration::from_secs(self.size.rest.into()));
        sleep(period).await;
        let share = (self.cluster.cpu_time()? - used).div_duration_f64(period);
        show("CPU while nothing happens", format_args!("{:.1}% of a core", 100.0 * share));
        Ok(())
    }

    async fn restart(&mut self) -> Result<()> {
        let began = Instant::now();
        self.cluster.kill();
        reach(&self.tally().connected, 0, "nodes are still connected").await?;
        self.cluster.start()?;
        show("serves again after kill -9", format_args!("{:.1?}", began.elapsed()));
        reach(&self.tally().connected, self.size.nodes + 1, "nodes are back").await?;
        show("every node is back", format_args!("{:.1?}", began.elapsed()));
        show("peak memory since", format_args!("{} MiB", self.cluster.peak_mib()?));
        Ok(())
    }

    fn check(&self) -> Result<()> {
        let (twice, killed) = (self.tally().launched_twice.load(Relaxed), self.tally().killed.load(Relaxed));
        ensure!(twice == 0 && killed == 0, "{twice} jobs were launched twice, and {killed} were killed");
        let states =
            self.cluster.commands().call(0, &["sacct", "-anPX", "-r", "main", "-S", "now-1days", "-o", "state"])?;
        let count = |state| states.lines().filter(|line| *line == state).count();
        let (waiting, running, completed) = (count("PENDING"), count("RUNNING"), count("COMPLETED"));
        let (submitted, ended) =
            (self.submitters.submitted as usize, (2 * self.size.rate * self.size.seconds) as usize);
        ensure!(
            waiting + running + completed == submitted && completed == ended,
            "of {submitted} jobs {ended} ended, but sacct has {waiting} waiting, {running} running and {completed} completed"
        );
        show("checked", "every job is in sacct; none was launched twice or killed");
        Ok(())
    }
}

async fn reach(count: &AtomicU32, goal: u32, what: &str) -> Result<()> {
    let deadline = Instant::now() + PATIENCE;
    while count.load(Relaxed) != goal {
        ensure!(Instant::now() < deadline, "after {PATIENCE:?}, {} {what}, not {goal}", count.load(Relaxed));
        sleep(Duration::from_millis(5)).await;
    }
    Ok(())
}

fn show(name: &str, figure: impl Display) {
    println!("{name:<31}{figure}");
}
