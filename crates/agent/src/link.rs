//! The connection on which orders come and reports go, and how it is kept up.

use std::future::pending;
use std::pin::Pin;
use std::time::Duration;

use drover_net::{Connection, Credentials};
use drover_wire::agent::{Order, Welcome};
use drover_wire::frame::{FrameError, MAX_BYTES};
use prost::Message;
use tokio::time::{Instant, sleep, sleep_until};
use tracing::warn;

const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// A controller that leaves this many heartbeats in a row unanswered is taken to be gone.
const MAX_UNANSWERED: u32 = 3;
/// And one that has standbys, when this many of its pulses are missing.
const MAX_MISSED_PULSES: u32 = 3;

#[allow(clippy::large_enum_variant, reason = "each is moved once")]
pub enum Change {
    Connected,
    Order(Order),
    Broken(FrameError),
}

enum State {
    Dialling(Pin<Box<dyn Future<Output = Connection>>>),
    Up { connection: Connection, unsent: bool, unanswered: u32 },
}

pub struct Link {
    credentials: Credentials,
    state: State,
    /// Since when no controller has accepted this node.
    away_since: Option<Instant>,
    longest_silence: Option<Duration>,
    last_heard: Instant,
}

impl Link {
    pub fn new(credentials: Credentials) -> Self {
        let now = Instant::now();
        let state = State::Dialling(Box::pin(dial(credentials.clone(), now, Duration::ZERO)));
        Self { credentials, state, away_since: Some(now), longest_silence: None, last_heard: now }
    }

    /// Waits for news, and meanwhile sends what is queued, in one write. Safe to cancel.
    pub async fn next(&mut self) -> Change {
        match &mut self.state {
            State::Dialling(dialling) => {
                self.state = State::Up { connection: dialling.await, unsent: false, unanswered: 0 };
                self.last_heard = Instant::now();
                Change::Connected
            }
            State::Up { connection: Connection { reader, writer }, unsent, unanswered } => {
                let send = async {
                    if *unsent {
                        writer.flush().await?;
                        *unsent = false;
                    }
                    pending().await
                };
                let due = self.longest_silence.map(|silence| self.last_heard + silence);
                let stalled = async {
                    let Some(due) = due else { return pending().await };
                    sleep_until(due).await;
                    Err(std::io::Error::other("it has stalled, and a standby may be taking over").into())
                };
                let order = tokio::select! {
                    biased;
                    order = reader.read(MAX_BYTES) => order,
                    failed = send => failed,
                    failed = stalled => failed,
                };
                self.last_heard = Instant::now();
                *unanswered = 0;
                order.map_or_else(Change::Broken, Change::Order)
            }
        }
    }

    /// What is queued while there is no connection is dropped: each connection starts from the whole state.
    pub fn queue(&mut self, message: &impl Message) {
        if let State::Up { connection, unsent, .. } = &mut self.state {
            *unsent |= connection.writer.queue(message).is_ok();
        }
    }

    pub fn awaits_answer(&self) -> bool {
        matches!(self.state, State::Up { unanswered: 1.., .. })
    }

    /// Counts a heartbeat, and says whether too many have gone unanswered.
    pub fn count_heartbeat(&mut self) -> bool {
        let State::Up { unanswered, .. } = &mut self.state else { return false };
        *unanswered += 1;
        *unanswered > MAX_UNANSWERED
    }

    /// Notes that the controller has accepted this node, and says whether that is news.
    pub fn note_welcome(&mut self, Welcome { controllers, pulse_millis, .. }: &Welcome) -> bool {
        self.longest_silence =
            (*pulse_millis > 0).then(|| Duration::from_millis((*pulse_millis).into()) * MAX_MISSED_PULSES);
        if !controllers.is_empty()
            && let Err(error) = self.credentials.learn_controllers(controllers)
        {
            warn!("after a restart, this agent may not know of every controller: {error}");
        }
        self.away_since.take().is_some()
    }

    pub fn redial(&mut self) {
        let since = *self.away_since.get_or_insert_with(Instant::now);
        self.state = State::Dialling(Box::pin(dial(self.credentials.clone(), since, pause(since))));
    }
}

/// Short while the controller may only be restarting, and longer as its absence goes on.
fn pause(away_since: Instant) -> Duration {
    (away_since.elapsed() / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
}

async fn dial(credentials: Credentials, away_since: Instant, first_pause: Duration) -> Connection {
    sleep(first_pause).await;
    let mut logged = String::new();
    loop {
        match credentials.connect().await.map_err(|error| error.to_string()) {
            Ok((connection, _)) => return connection,
            Err(error) if error == logged => {}
            Err(error) => {
                warn!("{error}; trying again until it answers");
                logged = error;
            }
        }
        sleep(pause(away_since)).await;
    }
}
