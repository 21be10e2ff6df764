//! The layout of a cluster's directory. An agent of any release must find its files here, so these paths never move.

use std::env;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClusterDir(PathBuf);

impl ClusterDir {
    /// Where commands look last, and where a shared cluster should live.
    pub const SYSTEM: &str = "/var/lib/drover";

    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// `$DROVER_DIR`.
    pub fn from_environment() -> Option<Self> {
        variable("DROVER_DIR").map(Self)
    }

    /// The user's own: `$XDG_STATE_HOME/drover`, or that variable's default beneath the home directory.
    pub fn of_user(home_from_account: impl FnOnce() -> Option<PathBuf>) -> Option<Self> {
        let beneath_home = || Some(variable("HOME").or_else(home_from_account)?.join(".local/state"));
        variable("XDG_STATE_HOME").or_else(beneath_home).map(|state| Self(state.join("drover")))
    }

    pub fn root(&self) -> &Path {
        &self.0
    }

    /// Links to the binary, under `drover` and the Slurm names.
    pub fn bin(&self) -> PathBuf {
        self.0.join("bin")
    }

    /// The configuration that `up` made, or that the controller sent.
    pub fn etc(&self) -> PathBuf {
        self.0.join("etc")
    }

    /// A link to the `slurm.conf` in use. Follow it to find the files beside that one.
    pub fn config_link(&self) -> PathBuf {
        self.0.join("config")
    }

    /// The `slurm.conf` in use. One step only: the files that it includes lie beside it, even if it is a link too.
    pub fn config_file(&self) -> PathBuf {
        std::fs::read_link(self.config_link()).map_or_else(|_| self.config_link(), |target| self.0.join(target))
    }

    /// With these, a site's program finds this cluster's commands, and they find the cluster.
    pub fn program_variables(&self, system_path: &str) -> Vec<(String, String)> {
        let variables = [
            ("DROVER_DIR", self.0.display().to_string()),
            ("SLURM_CONF", self.config_file().display().to_string()),
            ("PATH", format!("{}:{system_path}", self.bin().display())),
        ];
        variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
    }

    /// The cluster's certificate authority, on the controller's machine only.
    pub fn authority(&self) -> PathBuf {
        self.0.join("authority")
    }

    /// Holds a folder for each node that this machine may run.
    pub fn nodes(&self) -> PathBuf {
        self.0.join("nodes")
    }

    /// A node's `cert.pem`, `key.pem` and `ca.pem`, and `controllers`, which has a HOST:PORT on each line.
    pub fn node(&self, name: &str) -> PathBuf {
        self.nodes().join(name)
    }

    pub fn state(&self) -> PathBuf {
        self.0.join("state")
    }

    /// Names the PostgreSQL database in which the store was last seen.
    pub fn database_note(&self) -> PathBuf {
        self.state().join("database")
    }

    /// What `drover store move` leaves of the SQLite store.
    pub fn moved_store(&self) -> PathBuf {
        self.state().join("drover.db.moved")
    }

    /// What the controller shows a burst buffer back end of each job.
    pub fn buffers(&self) -> PathBuf {
        self.0.join("buffers")
    }

    pub fn spool(&self, node: &str) -> PathBuf {
        self.0.join("spool").join(node)
    }

    pub fn run(&self) -> PathBuf {
        self.0.join("run")
    }

    /// `daemon` is "controller" or a node's name.
    pub fn pid_file(&self, daemon: &str) -> PathBuf {
        self.run().join(format!("{daemon}.pid"))
    }

    /// `drover down` leaves it, and the next daemon to start removes it.
    pub fn down_note(&self) -> PathBuf {
        self.run().join("down")
    }

    pub fn logs(&self) -> PathBuf {
        self.0.join("log")
    }

    pub fn log_file(&self, daemon: &str) -> PathBuf {
        self.logs().join(format!("{daemon}.log"))
    }

    /// Where a controller that has standbys takes commands. They come here only if no agent runs on this machine,
    /// since an agent knows which controller is in control.
    pub fn spare_socket(&self) -> PathBuf {
        self.run().join("controller.spare")
    }

    /// Where a daemon takes commands.
    pub fn socket(&self, daemon: &str) -> PathBuf {
        self.run().join(format!("{daemon}.sock"))
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
