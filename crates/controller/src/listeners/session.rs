//! One agent's connection: reports up, orders down.

use std::mem::take;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use drover_control::Session;
use drover_model::{Code, Failure, LaunchFailure, RELEASE};
use drover_net::{Connection, FrameReader, FrameWriter};
use drover_wire::Hello;
use drover_wire::agent::{Order, Outcome, Register, Report, order, report};
use drover_wire::frame::{self, FrameError};
use drover_wire::novelties::{self, Kind};
use prost::Message;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tracing::info;

use crate::owner::{Input, Launching, OUTBOX_LENGTH, Outgoing};
use crate::payloads;
use crate::shared::{Shared, now};
use crate::succession::PULSE;

/// Orders are written together up to this size.
const BURST_BYTES: usize = 256 << 10;
/// On top of SlurmdTimeout, so that a node that has gone quiet is reported as such first.
const EXTRA_WRITE_TIME: Duration = Duration::from_secs(60);
/// If it was the controller that stood still, its timers fire before it has seen what the node sent meanwhile.
const SECOND_LOOK: Duration = Duration::from_millis(250);

static NEXT_SESSION: AtomicU64 = AtomicU64::new(1);

#[derive(Debug, thiserror::Error)]
enum End {
    #[error("it has been silent for {0} s")]
    Silent(u32),
    #[error("it has stopped reading")]
    Stalled,
    #[error("the controller has ended its session")]
    Dismissed,
    #[error("its certificate was revoked or replaced")]
    StruckOff,
    #[error(transparent)]
    Broken(#[from] FrameError),
}

struct Link {
    shared: Arc<Shared>,
    node: String,
    session: Session,
    /// Its hello, if it does not know all that an order may hold.
    older: Option<Hello>,
}

/// Returns once the session has a task of its own, which keeps nothing of the opening.
pub async fn begin(
    shared: Arc<Shared>,
    node: String,
    hello: Hello,
    register: Register,
    mut connection: Connection,
    dismissal: impl Future<Output = ()> + Send + 'static,
) {
    let session = NEXT_SESSION.fetch_add(1, Ordering::Relaxed);
    let (outbox, orders) = mpsc::channel(OUTBOX_LENGTH);
    if hello.shared_protocol().is_ok() {
        shared.agents.arrive(&node, session, &hello, register.start_time, &outbox);
    }
    let older = (!hello.knows_our_schema()).then(|| hello.clone());
    shared
        .tell(Input::Connected { node: node.clone(), session, hello: hello.into(), register: register.into(), outbox })
        .await;
    connection.keep_small();
    let link = Link { shared, node, session, older };
    tokio::spawn(async move {
        let end = tokio::select! {
            biased;
            () = dismissal => End::StruckOff,
            Err(end) = link.pass_reports(connection.reader) => end,
            Err(end) = link.pass_orders(connection.writer, orders) => end,
        };
        link.close(end).await;
    });
}

impl Link {
    async fn close(&self, end: End) {
        let Self { shared, node, session, .. } = self;
        shared.agents.leave(node, *session);
        if !matches!(end, End::Dismissed) {
            info!("{node} is disconnected: {end}");
        }
        let silent_seconds = if let End::Silent(seconds) = end { seconds } else { 0 };
        shared.tell(Input::Disconnected { node: node.clone(), session: *session, silent_seconds }).await;
    }

    async fn pass_reports(&self, mut reader: FrameReader) -> Result<(), End> {
        loop {
            let seconds = self.node_timeout();
            let patience = if seconds == 0 { Duration::MAX } else { Duration::from_secs(seconds.into()) };
            let mut heard = timeout(patience, reader.read_raw(frame::MAX_BYTES)).await;
            if heard.is_err() {
                heard = timeout(SECOND_LOOK, reader.read_raw(frame::MAX_BYTES)).await;
            }
            match heard {
                Ok(bytes) => {
                    let report = Box::new(Report::decode(bytes?).map_err(FrameError::from)?);
                    self.report(report).await;
                }
                // The agent has been told of a new timeout since, and beats to that.
                Err(_) if self.node_timeout() != seconds => {}
                Err(_) => return Err(End::Silent(seconds)),
            }
        }
    }

    async fn pass_orders(&self, mut writer: FrameWriter, mut orders: mpsc::Receiver<Outgoing>) -> Result<(), End> {
        loop {
            // Read apart from the wait, which would otherwise keep an old view alive for every node.
            let has_standbys = self.shared.view().config().has_standbys();
            let next = match has_standbys {
                true => timeout(PULSE, orders.recv()).await.unwrap_or_else(|_| Some(Outgoing::alive())),
                false => orders.recv().await,
            };
            self.queue(&mut writer, next.ok_or(End::Dismissed)?).await?;
            while writer.queued_bytes() < BURST_BYTES
                && let Ok(outgoing) = orders.try_recv()
            {
                self.queue(&mut writer, outgoing).await?;
            }
            let patience = Duration::from_secs(self.node_timeout().into()) + EXTRA_WRITE_TIME;
            timeout(patience, writer.flush()).await.map_err(|_| End::Stalled)??;
        }
    }

    async fn queue(&self, writer: &mut FrameWriter, outgoing: Outgoing) -> Result<(), FrameError> {
        match outgoing {
            Outgoing::Welcome(encoded) => {
                self.note_losses(|| encoded.to_vec());
                writer.queue_raw(&encoded)
            }
            Outgoing::Order(body) => self.queue_order(writer, *body),
            Outgoing::Launch(parts) => {
                let key = parts.launch.key;
                if let Err(failure) = self.queue_launch(writer, &parts).await {
                    // The database is away. The launch is ordered again when the node next registers.
                    if failure.code() == Code::Unreachable {
                        return Err(std::io::Error::other(failure.detail).into());
                    }
                    // The attempt must end with an outcome, and its node will never send one.
                    let failure = LaunchFailure {
                        node: self.node.to_owned(),
                        stage: "get the job's script from the controller".to_owned(),
                        errno: 0,
                        cause: failure.detail,
                        remedy: "Submit the job again".to_owned(),
                    };
                    let outcome = Outcome { key, end_time: now(), failure: Some(failure), ..Outcome::default() };
                    let report = Box::new(Report { body: Some(report::Body::Ended(outcome)) });
                    self.report(report).await;
                }
                Ok(())
            }
        }
    }

    async fn queue_launch(&self, writer: &mut FrameWriter, parts: &Launching) -> Result<(), Failure> {
        let payload = payloads::fetch_encoded(&self.shared, &parts.payload_id).await?;
        let order = parts.launch.order_with(&parts.variables, &payload);
        self.note_losses(|| order.clone());
        writer.queue_raw(&order).map_err(|error| Code::TooLarge.because(error.to_string()))
    }

    fn queue_order(&self, writer: &mut FrameWriter, body: order::Body) -> Result<(), FrameError> {
        let order = Order { body: Some(body) };
        self.note_losses(|| order.encode_to_vec());
        writer.queue(&order)
    }

    /// Work is kept from a node that cannot do it. This tells of whatever else an older agent will pass over.
    fn note_losses(&self, order: impl FnOnce() -> Vec<u8>) {
        let Some(hello) = &self.older else { return };
        for need in novelties::needs(Kind::Order, &order()).iter().filter(|need| !hello.can(&need.capability)) {
            let (theirs, option) = (&hello.release, &need.option);
            self.shared
                .mismatches
                .note(&format!("Agents of Drover {theirs} ignore what Drover {RELEASE} tells them of {option}"));
        }
    }

    async fn report(&self, mut report: Box<Report>) {
        match &mut report.body {
            Some(report::Body::NotRestarted(why)) => return self.shared.agents.object(&self.node, take(why)),
            Some(report::Body::Inspected(answer)) => return self.shared.agents.hear(&self.node, take(answer)),
            _ => {}
        }
        self.shared.tell(Input::Reported { node: self.node.clone(), session: self.session, report }).await;
    }

    fn node_timeout(&self) -> u32 {
        self.shared.view().config().node_timeout
    }
}
