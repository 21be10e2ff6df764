//! Keeping the node's certificate fresh.

use std::time::Duration;

use drover_net::Credentials;
use tokio::sync::watch;
use tokio::time::sleep;
use tracing::{info, warn};

const ASK_EVERY: Duration = Duration::from_secs(4 * 3600);
const AFTER_FAILURE: Duration = Duration::from_secs(300);

pub async fn keep_fresh(credentials: Credentials, mut in_touch: watch::Receiver<bool>) {
    let mut pause = credentials.age().map_or(Duration::ZERO, |age| ASK_EVERY.saturating_sub(age));
    loop {
        sleep(pause).await;
        if in_touch.wait_for(|is_in_touch| *is_in_touch).await.is_err() {
            return;
        }
        let renewed = credentials.renew().await;
        pause = if renewed.is_ok() { ASK_EVERY } else { AFTER_FAILURE };
        match renewed {
            Ok(true) => info!("this node has a new certificate"),
            Ok(false) => {}
            Err(error) => warn!("cannot renew this node's certificate, and will try again: {error}"),
        }
    }
}
