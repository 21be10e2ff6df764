//! Finding the server that takes writes, and logging in.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use drover_config::{Database, SslMode};
use tokio::task::JoinHandle;
use tokio_postgres::config::{self, TargetSessionAttrs};
use tokio_postgres::{Client, Config, Error, NoTls};

use super::{in_time, tls};
use crate::Cause;

/// For each host.
const CONNECT_PATIENCE: Duration = Duration::from_secs(5);

/// Every query has an index, which the planner would pass over in a table that was small when it last looked.
/// A transaction whose client has stalled or vanished ends by itself.
const SETTINGS: &str = "SET enable_seqscan = off; SET jit = off; SET client_min_messages = error;
    SET idle_in_transaction_session_timeout = '60s';
    SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3;";
/// Statements are sent without waiting to hear that their transaction began, and must not take effect if it did not.
const DURABLE: &str = "SET default_transaction_read_only = on;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';";

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Commits,
    Reads,
    /// Single statements. No promise rests on them, so they do not wait for a disk.
    Lease,
    /// A controller that takes over ends the transactions of the first two kinds, and not these.
    Copy,
}

impl Purpose {
    /// For the answer to each statement.
    pub(super) fn patience(self) -> Duration {
        Duration::from_secs(match self {
            Self::Lease => 2,
            Self::Commits => 20,
            Self::Reads | Self::Copy => 50,
        })
    }

    fn application_name(self) -> &'static str {
        match self {
            Self::Commits | Self::Reads => "drover controller",
            Self::Lease => "drover lease",
            Self::Copy => "drover copy",
        }
    }
}

pub struct Server {
    pub database: Database,
    /// The host that answered last is tried first.
    last_host: AtomicUsize,
}

pub struct Link {
    pub client: Arc<Client>,
    driver: JoinHandle<Result<(), Error>>,
}

impl Link {
    fn new((client, connection): (Client, impl Future<Output = Result<(), Error>> + Send + 'static)) -> Self {
        Self { client: Arc::new(client), driver: tokio::spawn(connection) }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.driver.abort();
    }
}

impl Server {
    pub fn new(database: Database) -> Self {
        Self { database, last_host: AtomicUsize::new(0) }
    }

    pub(super) async fn connect(self: Arc<Self>, purpose: Purpose) -> Result<Link, Cause> {
        let (first, count) = (self.last_host.load(Ordering::Relaxed), self.database.hosts.len());
        let mut worst = None;
        for index in (0..count).map(|step| (first + step) % count) {
            match self.connect_to(&self.database.hosts[index], purpose).await {
                Ok(link) => {
                    self.last_host.store(index, Ordering::Relaxed);
                    return Ok(link);
                }
                Err(_) if matches!(worst, Some(Cause::Refused(_))) => {}
                Err(cause) => worst = Some(cause),
            }
        }
        Err(worst.unwrap_or_else(super::broken))
    }

    async fn connect_to(&self, (host, port): &(String, u16), purpose: Purpose) -> Result<Link, Cause> {
        let database = &self.database;
        let mut config = Config::new();
        config.host(host).port(*port).dbname(&database.name).application_name(purpose.application_name());
        config.target_session_attrs(TargetSessionAttrs::ReadWrite).keepalives_idle(Duration::from_secs(30));
        config.ssl_mode(match database.ssl_mode {
            _ if host.starts_with('/') => config::SslMode::Disable,
            SslMode::Disable => config::SslMode::Disable,
            SslMode::Prefer => config::SslMode::Prefer,
            SslMode::Require | SslMode::VerifyCa | SslMode::VerifyFull => config::SslMode::Require,
        });
        if let Some(user) = &database.user {
            config.user(user);
        }
        if let Some(password) = database.password_for(host, *port).map_err(Cause::Refused)? {
            config.password(password);
        }
        let link = if host.starts_with('/') || database.ssl_mode == SslMode::Disable {
            Link::new(in_time(CONNECT_PATIENCE, config.connect(NoTls)).await?)
        } else {
            let tls = tls::connector(database).map_err(Cause::Refused)?;
            Link::new(in_time(CONNECT_PATIENCE, config.connect(tls)).await?)
        };
        let own = if purpose == Purpose::Lease { "SET synchronous_commit = off;" } else { DURABLE };
        let settings = format!("{SETTINGS} {own} SET statement_timeout = {}", purpose.patience().as_millis());
        in_time(CONNECT_PATIENCE, link.client.batch_execute(&settings)).await?;
        Ok(link)
    }
}
