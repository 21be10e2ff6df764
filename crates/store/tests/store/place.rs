//! An empty place for a store: a folder, or a database when this suite is built as `on_postgres`.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use drover_config::Database;
use drover_store::Location;
use tempfile::TempDir;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/lab/postgres");

/// It stops when this process ends, however that comes about.
static SERVER: LazyLock<(PathBuf, Child)> = LazyLock::new(|| {
    let dir = PathBuf::from(format!("/tmp/drover-postgres.{}", std::process::id()));
    let mut hold = Command::new(SCRIPT);
    hold.arg("hold").arg(&dir).arg("fsync=off").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut server = hold.spawn().unwrap();
    assert_eq!(BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "ready");
    (dir, server)
});

pub struct Place {
    folder: TempDir,
    pub database: Option<Database>,
}

impl Place {
    pub fn empty() -> Self {
        if env!("CARGO_CRATE_NAME") != "on_postgres" {
            return Self::folder();
        }
        Self { database: Some(script("database", &[]).parse().unwrap()), ..Self::folder() }
    }

    pub fn folder() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), database: None }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn location(&self) -> Location {
        self.database.clone().map_or_else(|| self.path().into(), Location::from)
    }

    /// Behind the store's back. On PostgreSQL it returns what was printed.
    pub fn run(&self, statement: &str) -> String {
        let Some(database) = &self.database else {
            rusqlite::Connection::open(self.path().join("drover.db")).unwrap().execute_batch(statement).unwrap();
            return String::new();
        };
        script("sql", &[&database.name, statement])
    }
}

fn script(action: &str, arguments: &[&str]) -> String {
    let output = Command::new(SCRIPT).arg(action).arg(&SERVER.0).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}
