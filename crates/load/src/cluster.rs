//! The site's configuration, its controller, and what that process uses.

use std::fs::{self, File, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use drover_client::Client;
use drover_config::Config;
use drover_controller::authority;
use drover_net::{Credentials, Member};
use drover_store::Location;
use drover_wire::ClusterDir;
use drover_wire::command::{Empty, request};
use tempfile::TempDir;

use crate::Size;
use crate::commands::Commands;

pub const CPUS_PER_NODE: u32 = 32;
/// The only node of the partition `free`, in which nothing waits.
pub const FREE_NODE: &str = "spare";
/// Enrolling waits for the disk, not for a CPU.
const ENROLLERS: usize = 16;

pub struct Cluster {
    pub dir: ClusterDir,
    binary: PathBuf,
    port: u16,
    controller: Option<Child>,
    _folder: TempDir,
}

impl Cluster {
    pub fn configure(size: &Size) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("load.").permissions(Permissions::from_mode(0o755)).tempdir()?;
        let dir = ClusterDir::new(folder.path());
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let (nodes, settings) = (size.nodes, size.setting.join("\n"));
        let text = format!(
            "ClusterName=load\nSlurmctldHost=localhost(127.0.0.1)\nSlurmctldPort={port}\n\
             SelectType=select/cons_tres\nSelectTypeParameters=CR_Core_Memory\nDefMemPerCPU=1000\n\
             SchedulerType=sched/backfill\nPriorityType=priority/multifactor\n\
             PriorityWeightAge=1000\nPriorityWeightFairshare=10000\n\
             AccountingStorageEnforce=associations,limits\nMaxJobCount=4000000\nSlurmdParameters=config_overrides\n\
             NodeName=DEFAULT NodeAddr=127.0.0.1 Sockets=2 CoresPerSocket={} RealMemory=128000\n\
             NodeName=n[1-{nodes}]\nNodeName={FREE_NODE}\n\
             PartitionName=main Nodes=n[1-{nodes}] Default=YES MaxTime=2-0\nPartitionName=free Nodes={FREE_NODE}\n\
             {settings}\n",
            CPUS_PER_NODE / 2
        );
        fs::write(dir.root().join("slurm.conf"), text)?;
        symlink("slurm.conf", dir.config_link())?;
        let binary = size.drover.canonicalize().with_context(|| format!("cannot find {}", size.drover.display()))?;
        Ok(Self { dir, binary, port, controller: None, _folder: folder })
    }

    /// Returns once the controller answers.
    pub fn start(&mut self) -> Result<()> {
        let path = self.dir.root().join("controller.log");
        let log = File::options().append(true).create(true).open(&path)?;
        let mut command = Command::new(&self.binary);
        command.arg("controller").arg("--dir").arg(self.dir.root()).stdout(log.try_clone()?).stderr(log);
        let controller = self.controller.insert(command.spawn()?);
        while Client::at(self.dir.clone()).call_once(request::Body::Ping(Empty {})).is_err() {
            ensure!(controller.try_wait()?.is_none(), "the controller has stopped:\n{}", fs::read_to_string(&path)?);
            thread::sleep(Duration::from_millis(10));
        }
        Ok(())
    }

    pub fn kill(&mut self) {
        if let Some(mut controller) = self.controller.take() {
            let _ = controller.kill().and_then(|()| controller.wait());
        }
    }

    pub fn enroll(&self, names: &[String], administrative: bool) -> Result<Vec<Credentials>> {
        // On PostgreSQL the authority is in the database, whose client may not be called from a task.
        thread::scope(|scope| {
            scope.spawn(|| self.enroll_apart(names, administrative)).join().expect("it does not panic")
        })
    }

    fn enroll_apart(&self, names: &[String], administrative: bool) -> Result<Vec<Credentials>> {
        let location = Location::new(&self.dir.state(), &Config::load(&self.dir.config_file())?);
        let (authority, addresses) = (authority::open(&self.dir, &location)?, [format!("127.0.0.1:{}", self.port)]);
        let enroll = |name: &String| -> Result<Credentials> {
            authority.enroll(&self.dir, &Member { name: name.clone(), administrative }, &addresses)?;
            Ok(Credentials::load(&self.dir, name)?)
        };
        thread::scope(|scope| {
            let shares = names.chunks(names.len().div_ceil(ENROLLERS));
            let threads: Vec<_> = shares.map(|it| scope.spawn(|| it.iter().map(enroll).collect::<Vec<_>>())).collect();
            threads.into_iter().flat_map(|thread| thread.join().expect("enrolling does not panic")).collect()
        })
    }

    pub fn commands(&self) -> Commands {
        Commands { binary: self.binary.clone(), dir: self.dir.root().to_owned() }
    }

    pub fn cpu_time(&self) -> Result<Duration> {
        let stat = self.read_proc("stat")?;
        let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        let ticks: u64 = fields.skip(11).take(2).map(str::parse::<u64>).sum::<Result<_, _>>()?;
        Ok(Duration::from_secs_f64(ticks as f64 / rustix::param::clock_ticks_per_second() as f64))
    }

    pub fn peak_mib(&self) -> Result<u64> {
        let status = self.read_proc("status")?;
        let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
        Ok(kib.context("the controller has no memory")?.parse::<u64>()? >> 10)
    }

    fn read_proc(&self, name: &str) -> Result<String> {
        let pid = self.controller.as_ref().context("the controller is not running")?.id();
        Ok(fs::read_to_string(format!("/proc/{pid}/{name}"))?)
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.kill();
    }
}
