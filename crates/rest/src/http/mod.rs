//! Connections, and their bounds.

pub mod events;
mod request;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use drover_client::{Client, Patience};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

pub use request::router;

/// Further ones wait in the kernel's backlog.
const MAX_CONNECTIONS: usize = 512;
const MAX_HEAD_BYTES: usize = 64 << 10;
/// It also bounds how long a connection may be idle.
const HEAD_TIME: Duration = Duration::from_secs(10);
/// A connection takes requests for this long, and then has as long again to finish the last.
const CONNECTION_TIME: Duration = Duration::from_secs(300);
const CONTROLLER_AWAY: Duration = Duration::from_secs(5);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Serves until the process is ended. It holds nothing that must be saved first.
pub fn serve(listeners: Vec<std::net::TcpListener>, client: Client) -> io::Result<()> {
    let router = router(client.with_patience(Patience { away: CONTROLLER_AWAY, ..Patience::default() }));
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        for listener in listeners {
            listener.set_nonblocking(true)?;
            tokio::spawn(accept(TcpListener::from_std(listener)?, router.clone(), places.clone()));
        }
        std::future::pending().await
    })
}

/// Takes connections for ever, each with one of the `places`.
pub async fn accept(listener: TcpListener, router: Router, places: Arc<Semaphore>) {
    while let Ok(place) = places.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let router = router.clone();
        tokio::spawn(async move {
            converse(stream, router).await;
            drop(place);
        });
    }
}

async fn converse(stream: TcpStream, router: Router) {
    let _ = stream.set_nodelay(true);
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).max_buf_size(MAX_HEAD_BYTES);
    let mut connection =
        std::pin::pin!(builder.serve_connection(TokioIo::new(stream), TowerToHyperService::new(router)));
    if timeout(CONNECTION_TIME, connection.as_mut()).await.is_err() {
        connection.as_mut().graceful_shutdown();
        let _ = timeout(CONNECTION_TIME, connection).await;
    }
}
