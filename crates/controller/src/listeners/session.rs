//! One agent's connection: reports up, orders down.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use drover_control::Session;
use drover_model::{Code, Failure, LaunchFailure, RELEASE};
use drover_net::{Connection, FrameReader, FrameWriter};
use drover_wire::Hello;
use drover_wire::agent::{Launch, Order, Outcome, Register, Report, order, report};
use drover_wire::frame::{self, FrameError};
use drover_wire::novelties::{self, Kind};
use prost::encoding::{WireType, encode_key, encode_varint, key_len};
use prost::{Message, length_delimiter_len};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tracing::info;

use crate::owner::{Input, OUTBOX_LENGTH, Outgoing};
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

struct Link<'a> {
    shared: &'a Shared,
    node: &'a str,
    session: Session,
    /// Its hello, if it does not know all that an order may hold.
    older: Option<Hello>,
}

pub async fn run(
    shared: &Shared,
    node: String,
    hello: Hello,
    register: Register,
    connection: Connection,
    dismissal: impl Future<Output = ()>,
) {
    let session = NEXT_SESSION.fetch_add(1, Ordering::Relaxed);
    let (outbox, orders) = mpsc::channel(OUTBOX_LENGTH);
    if hello.shared_protocol().is_ok() {
        shared.agents.arrive(&node, session, &hello, register.start_time, &outbox);
    }
    let older = (!hello.knows_our_schema()).then(|| hello.clone());
    shared.tell(Input::Connected { node: node.clone(), session, hello, register: register.into(), outbox }).await;
    let link = Link { shared, node: &node, session, older };
    let dismissed = async {
        dismissal.await;
        Err::<(), _>(End::StruckOff)
    };
    let Err(end) =
        tokio::try_join!(dismissed, link.pass_reports(connection.reader), link.pass_orders(connection.writer, orders))
    else {
        return;
    };
    shared.agents.leave(&node, session);
    if !matches!(end, End::Dismissed) {
        info!("{node} is disconnected: {end}");
    }
    let silent_seconds = if let End::Silent(seconds) = end { seconds } else { 0 };
    shared.tell(Input::Disconnected { node, session, silent_seconds }).await;
}

/// The `Order` of a launch whose payload is already encoded, which spares a copy of each of its variables.
fn encode_launch(launch: &Launch, payload: &[u8]) -> Vec<u8> {
    const LAUNCH_IN_ORDER: u32 = 3;
    const PAYLOAD_IN_LAUNCH: u32 = 5;
    let size = launch.encoded_len() + key_len(PAYLOAD_IN_LAUNCH) + length_delimiter_len(payload.len()) + payload.len();
    let mut order = Vec::with_capacity(key_len(LAUNCH_IN_ORDER) + length_delimiter_len(size) + size);
    let open = |field, size: usize, order: &mut Vec<u8>| {
        encode_key(field, WireType::LengthDelimited, order);
        encode_varint(size as u64, order);
    };
    open(LAUNCH_IN_ORDER, size, &mut order);
    launch.encode_raw(&mut order);
    open(PAYLOAD_IN_LAUNCH, payload.len(), &mut order);
    order.extend_from_slice(payload);
    order
}

impl Link<'_> {
    async fn pass_reports(&self, mut reader: FrameReader) -> Result<(), End> {
        loop {
            let seconds = self.node_timeout();
            let patience = if seconds == 0 { Duration::MAX } else { Duration::from_secs(seconds.into()) };
            let mut heard = timeout(patience, reader.read(frame::MAX_BYTES)).await;
            if heard.is_err() {
                heard = timeout(SECOND_LOOK, reader.read(frame::MAX_BYTES)).await;
            }
            match heard {
                Ok(Ok(Report { body: Some(report::Body::NotRestarted(why)) })) => {
                    self.shared.agents.object(self.node, why)
                }
                Ok(Ok(Report { body: Some(report::Body::Inspected(answer)) })) => {
                    self.shared.agents.hear(self.node, answer)
                }
                Ok(report) => self.report(report?).await,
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
            Outgoing::Launch { launch, payload_id } => {
                let key = launch.key;
                if let Err(failure) = self.queue_launch(writer, *launch, &payload_id).await {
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
                    self.report(Report { body: Some(report::Body::Ended(outcome)) }).await;
                }
                Ok(())
            }
        }
    }

    async fn queue_launch(&self, writer: &mut FrameWriter, launch: Launch, payload_id: &[u8]) -> Result<(), Failure> {
        let order = encode_launch(&launch, &payloads::fetch_encoded(self.shared, payload_id).await?);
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

    async fn report(&self, report: Report) {
        self.shared.tell(Input::Reported { node: self.node.to_owned(), session: self.session, report }).await;
    }

    fn node_timeout(&self) -> u32 {
        self.shared.view().config().node_timeout
    }
}

#[cfg(test)]
mod tests {
    use drover_model::Payload;

    use super::*;

    #[test]
    fn a_launch_with_an_encoded_payload_reads_as_any_other() {
        for size in [0, 100, 100_000] {
            let payload = Payload { script: vec![b'#'; size], ..Payload::default() };
            let launch = Launch { boot_id: "boot".into(), append: true, ..Launch::default() };
            let order = Order::decode(&encode_launch(&launch, &payload.encode_to_vec())[..]).unwrap();
            assert_eq!(order.body, Some(order::Body::Launch(Launch { payload: Some(payload), ..launch })));
        }
    }
}
