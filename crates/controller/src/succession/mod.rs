//! Which of several controllers is in control. Each is a standby until it wins the lease in the database, and
//! becomes one again when it loses it. On SQLite there is one controller, and none of this happens.

mod roster;
mod standby;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use drover_config::{Config, Host};
use drover_model::{Code, Failure};
use drover_store::{Bid, Cause, LEASE, Location, Seat, StoreError, Term};
use drover_sys::machine::Machine;
use drover_wire::ClusterDir;
use tokio::time::{Instant, sleep, timeout_at};
use tracing::{info, warn};

use crate::shared::lock;
pub use roster::Roster;
pub use standby::{Reason, answer};

const BID_EVERY: Duration = Duration::from_millis(200);
const RENEW_EVERY: Duration = Duration::from_millis(333);
/// With no standby to make way for, there is less hurry.
const PATIENCE_ALONE: Duration = Duration::from_secs(15);
/// A controller that stood still may yet find that nobody has taken over.
const LAST_CHANCE: Duration = Duration::from_secs(1);
/// An agent hears from a controller that has standbys at least this often.
pub const PULSE: Duration = Duration::from_millis(750);

/// The `SlurmctldHost` that is this machine.
pub fn own_host(config: &Config) -> Result<Option<&Host>, Failure> {
    if !config.has_standbys() {
        return Ok(config.controllers.first());
    }
    let (machine, hosts) = (Machine::survey(), || config.controllers.iter());
    let own = hosts().find(|host| machine.answers_to(&host.address));
    own.or_else(|| hosts().find(|host| machine.is_named(&host.name))).map(Some).ok_or_else(|| {
        Code::InvalidConfiguration.because(
            "no SlurmctldHost line has this machine's name or one of its addresses. Add one to make it a standby; \
             to make it a node, use `drover invite` and `drover join`",
        )
    })
}

/// This controller's dealings with the lease. They have a thread to themselves, however busy `control` is.
pub struct Candidate {
    seat: Arc<Mutex<Seat>>,
    roster: Arc<Roster>,
    has_standbys: bool,
    /// Until then, a database that refuses this controller stops it, so that `drover up` shows the mistake.
    has_been_let_in: bool,
}

impl Candidate {
    pub fn new(
        dir: &ClusterDir,
        location: &Location,
        config: &Config,
        roster: Arc<Roster>,
    ) -> Result<Self, StoreError> {
        let instance = format!("{}:{}", drover_sys::hostname(), dir.root().display());
        let seat = Arc::new(Mutex::new(Seat::new(location, &roster.own_name, &instance)?));
        Ok(Self { seat, roster, has_standbys: config.has_standbys(), has_been_let_in: false })
    }

    /// Returns when this controller has the lease. It first bids after `pause`.
    pub async fn win(&mut self, reason: &Reason, pause: Duration) -> Result<Term, StoreError> {
        sleep(pause).await;
        loop {
            match self.on_seat(Seat::bid).await {
                Ok(Bid::Won(term)) => {
                    self.has_been_let_in = true;
                    // Twice, since the first may have been too slow to tell the time by.
                    self.call_roll(None).await;
                    self.call_roll(None).await;
                    return Ok(term);
                }
                Ok(Bid::Lost(holder)) => {
                    self.has_been_let_in = true;
                    self.call_roll(Some(&holder)).await;
                    let why = format!("{} stands by, and {holder} has the lease", self.roster.own_name);
                    if reason.set(Code::Unreachable.because(&why), true) {
                        info!("{why}");
                    }
                }
                Err(error) if !self.has_been_let_in && !matches!(error.cause, Cause::Away(_)) => return Err(error),
                Err(error) => {
                    let why = format!("the controller on {} {error}", self.roster.own_name);
                    if reason.set(Code::Unreachable.because(&why), false) {
                        warn!("{why}");
                    }
                }
            }
            sleep(BID_EVERY).await;
        }
    }

    /// Renews the lease until it is lost, and says how it was.
    pub async fn hold(&self, term: Term) -> String {
        let patience = if self.has_standbys { LEASE } else { PATIENCE_ALONE };
        let mut deadline = Instant::now() + patience;
        loop {
            sleep(RENEW_EVERY).await;
            let began = Instant::now();
            match timeout_at(deadline.max(began + LAST_CHANCE), self.on_seat(move |seat| seat.renew(term))).await {
                Ok(Ok(Some(all))) => {
                    deadline = began + patience;
                    self.roster.note(all, None, self.has_standbys.then(|| began.elapsed()));
                }
                Ok(Ok(None)) => return "another controller has taken over".to_owned(),
                Ok(Err(_)) if Instant::now() < deadline => {}
                Ok(Err(error)) => return format!("the controller {error}"),
                Err(_) => return format!("the database has not answered for {patience:?}"),
            }
        }
    }

    /// If the database does not hear of it, the lease runs out instead.
    pub async fn resign(&self, term: Term, successor: Option<String>) {
        let release = self.on_seat(move |seat| seat.release(term, successor.as_deref()));
        drop(timeout_at(Instant::now() + LAST_CHANCE, release).await);
    }

    async fn call_roll(&self, holder: Option<&str>) {
        let began = Instant::now();
        if let Ok(all) = self.on_seat(|seat| seat.roll_call()).await {
            self.roster.note(all, holder, self.has_standbys.then(|| began.elapsed()));
        }
    }

    async fn on_seat<T: Send + 'static>(&self, work: impl FnOnce(&mut Seat) -> T + Send + 'static) -> T {
        let (seat, site) = (self.seat.clone(), self.roster.site());
        let working = tokio::task::spawn_blocking(move || {
            let mut seat = lock(&seat);
            seat.site = site;
            work(&mut seat)
        });
        working.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
    }
}
