//! The server's thread, and what every response says of who may use it.

mod api;
mod files;

use std::io;
use std::sync::Arc;

use axum::http::HeaderValue;
use axum::middleware::map_response;
use axum::response::Response;
use drover_client::Client;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, oneshot};

use crate::sessions::Sessions;

/// Further ones wait in the kernel's backlog. They count against the controller's descriptors.
const MAX_CONNECTIONS: usize = 256;

const HEADERS: [(&str, &str); 5] = [
    // With trusted types and no policy to make any, the browser refuses to turn a string into markup.
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; \
         form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
];

/// The server stops when this is dropped.
pub struct Running {
    _stop: oneshot::Sender<()>,
}

pub fn start(listener: std::net::TcpListener, client: Client, sessions: Arc<Sessions>) -> io::Result<Running> {
    listener.set_nonblocking(true)?;
    let (_stop, stopped) = oneshot::channel();
    let serve = move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            let router = files::router().merge(api::router(client, sessions)).layer(map_response(guard));
            let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
            tokio::spawn(drover_rest::accept(TcpListener::from_std(listener)?, router, places));
            drop(stopped.await);
            io::Result::Ok(())
        })
    };
    std::thread::Builder::new().name("dashboard".to_owned()).spawn(serve).map(|_| Running { _stop })
}

async fn guard(mut response: Response) -> Response {
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
