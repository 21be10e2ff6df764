//! A request to `slurmrestd`: a method, a space, a path with its query, a space and a body.
#![no_main]

use std::sync::LazyLock;

use axum::Router;
use axum::body::Body;
use axum::http::{Request, StatusCode};
use drover_client::Client;
use tokio::runtime::{Builder, Runtime};
use tower_service::Service;

static SERVER: LazyLock<(Runtime, Router)> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().enable_time().build().expect("a runtime can be made");
    (runtime, drover_rest::router(Client::find().expect("fuzz/run sets DROVER_DIR")))
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(3, |byte| *byte == b' ');
    let [method, path, body] = [(); 3].map(|()| parts.next().unwrap_or_default());
    let head = Request::builder().method(method).uri(path).header("x-slurm-user-token", "any");
    let Ok(request) = head.body(Body::from(body.to_vec())) else { return };
    drover_fuzz::reset();
    let (runtime, router) = &*SERVER;
    let Ok(response) = runtime.block_on(router.clone().call(request));
    assert_ne!(response.status(), StatusCode::UNAUTHORIZED, "the request did not reach its route");
});
