//! From a request to its response: who asks, what they sent, and the memory that both may take.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::{Query, Request};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, get, on};
use bytes::Bytes;
use drover_cli::common::Console;
use drover_client::{Client, unexpected_reply};
use drover_model::Code;
use drover_wire::command::{Bearer, Empty, Identified, reply, request};
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::events;
use crate::answer::Answer;
use crate::call::{Call, envelope};
use crate::openapi;
use crate::problem::{Problem, Result};
use crate::routes::{self, Route, VERSIONS, metrics};

const MAX_BODY_BYTES: usize = 8 << 20;
const BODY_TIME: Duration = Duration::from_secs(30);
const WORKERS: usize = 8;
const QUEUE_TIME: Duration = Duration::from_secs(30);
/// For all the bodies that are being read or sent.
const MEMORY_BYTES: usize = 1 << 30;
const JSON: &str = "application/json";

struct Server {
    client: Client,
    workers: Arc<Semaphore>,
    memory: Arc<Semaphore>,
    streams: events::Places,
}

/// A response's text, which counts against the server's memory until it has been sent.
struct Counted {
    text: Vec<u8>,
    _room: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Counted {
    fn as_ref(&self) -> &[u8] {
        &self.text
    }
}

pub fn router(client: Client) -> Router {
    let [workers, memory] = [WORKERS, MEMORY_BYTES].map(|amount| Arc::new(Semaphore::new(amount)));
    let streams = events::Places::default();
    let (server, mut router) = (Arc::new(Server { client, workers, memory, streams }), Router::new());
    for (version, route) in VERSIONS.into_iter().flat_map(|version| routes::all().map(move |route| (version, route))) {
        let server = server.clone();
        let handler = move |request: Request| async move { server.answer(route, version, request).await };
        let handler = on(MethodFilter::try_from(route.method.clone()).expect("the methods are usual ones"), handler);
        let path = route.path_in(version);
        let bare = path.trim_end_matches('/');
        router = router.route(bare, handler.clone()).route(&format!("{bare}/"), handler);
    }
    let document = Bytes::from(openapi::document().to_string());
    for path in ["/openapi/v3", "/openapi.json", "/openapi"] {
        let document = document.clone();
        router = router.route(path, get(move || async move { ([(CONTENT_TYPE, JSON)], document) }));
    }
    let unserved = |status: StatusCode| {
        move || async move { Problem::new(status, "Drover does not serve this; /openapi/v3 lists what it does") }
    };
    let streamer = server.clone();
    router
        .route("/events", get(move |uri: Uri, headers: HeaderMap| async move { streamer.events(uri, headers).await }))
        .route("/metrics", get(move |headers: HeaderMap| async move { server.metrics(&headers).await }))
        .fallback(unserved(StatusCode::NOT_FOUND))
        .method_not_allowed_fallback(unserved(StatusCode::METHOD_NOT_ALLOWED))
}

impl Server {
    async fn answer(&self, route: &'static Route, version: &'static str, request: Request) -> Result<Response> {
        let (head, body) = request.into_parts();
        // Before the body, so that a stranger can make the server hold none.
        let (client, caller) = self.authenticate(&head.headers).await?;
        let (query, subject) = (query(route, &head.uri)?, route.subject().map(|_| subject(&head.uri)));
        let body = if route.takes.is_empty() { None } else { Some(self.read(&head.headers, body).await?) };
        let (status, text) = self
            .work(move || {
                let body = body.as_ref().map(|(text, _room)| object_in(text)).transpose()?.unwrap_or_default();
                let console = Console::keeping(crate::COMMAND.0);
                let mut call = Call { client, caller, version, subject, query, body, console };
                let mut result = (route.handler)(&mut call);
                let text = call.conclude(&mut result);
                Ok((result.map_or_else(|problem| problem.status, |_| StatusCode::OK), text))
            })
            .await?;
        // A change has been made by now, so its answer must go out.
        let text = match route.method {
            Method::GET => Bytes::from_owner(Counted { _room: self.room(text.len())?, text }),
            _ => text.into(),
        };
        Ok((status, [(CONTENT_TYPE, JSON)], text).into_response())
    }

    async fn metrics(&self, headers: &HeaderMap) -> Result<Response> {
        let (client, _) = self.authenticate(headers).await?;
        let text = self.work(move || metrics::gather(&client)).await?;
        Ok(([(CONTENT_TYPE, metrics::MEDIA_TYPE)], text).into_response())
    }

    async fn events(&self, uri: Uri, headers: HeaderMap) -> Result<Response> {
        let (client, caller) = self.authenticate(&headers).await?;
        let (asked, client) = self.work(move || Ok((events::Asked::read(&client, &uri, &headers)?, client))).await?;
        asked.stream(client, caller.uid, &self.streams)
    }

    async fn authenticate(&self, headers: &HeaderMap) -> Result<(Client, Identified)> {
        let client = self.client.clone().bearing(bearer(headers)?);
        self.work(move || match client.call(request::Body::Identify(Empty {})).map(|reply| reply.body) {
            Ok(Some(reply::Body::Identified(caller))) => Ok((client, caller)),
            Ok(_) => Err(unexpected_reply().into()),
            Err(failure) if matches!(failure.code(), Code::AccessDenied | Code::InvalidUserId) => {
                Err(Problem::unauthenticated(failure.detail))
            }
            Err(failure) => Err(failure.into()),
        })
        .await
    }

    async fn read(&self, headers: &HeaderMap, body: Body) -> Result<(Bytes, OwnedSemaphorePermit)> {
        if headers.get(CONTENT_TYPE).is_some_and(|kind| String::from_utf8_lossy(kind.as_bytes()).contains("yaml")) {
            return Err(Problem::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "YAML is not read; send JSON"));
        }
        let limit = format!("a body must come whole, and have at most {} MiB", MAX_BODY_BYTES >> 20);
        let too_large = || Problem::new(StatusCode::PAYLOAD_TOO_LARGE, &limit);
        let size = body.size_hint().upper().map_or(MAX_BODY_BYTES, |size| size.try_into().unwrap_or(usize::MAX));
        if size > MAX_BODY_BYTES {
            return Err(too_large());
        }
        let room = self.room(size)?;
        let late = |_| Problem::new(StatusCode::REQUEST_TIMEOUT, format_args!("the body took over {BODY_TIME:?}"));
        let text = timeout(BODY_TIME, axum::body::to_bytes(body, size)).await.map_err(late)?;
        Ok((text.map_err(|_| too_large())?, room))
    }

    fn room(&self, bytes: usize) -> Result<OwnedSemaphorePermit> {
        self.memory.clone().try_acquire_many_owned(bytes.try_into().unwrap_or(u32::MAX)).map_err(|_| busy())
    }

    /// Runs what blocks, when a worker is free.
    async fn work<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        let Ok(Ok(worker)) = timeout(QUEUE_TIME, self.workers.clone().acquire_owned()).await else {
            return Err(busy());
        };
        let done = tokio::task::spawn_blocking(move || {
            let _worker = worker;
            work()
        });
        done.await.map_err(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error))?
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let text = envelope(Answer::default(), Some(&self), Vec::new());
        let mut response = (self.status, [(CONTENT_TYPE, JSON)], text).into_response();
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

fn busy() -> Problem {
    Problem::new(StatusCode::SERVICE_UNAVAILABLE, "too many requests are under way, and nothing was done; try again")
}

fn bearer(headers: &HeaderMap) -> Result<Bearer> {
    let header = |name: &str| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
    let authorization = header(AUTHORIZATION.as_str()).and_then(|value| {
        let (scheme, token) = value.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().to_owned())
    });
    let advice = "send the token from `scontrol token` as X-SLURM-USER-TOKEN, or as Authorization: Bearer";
    let token = header("x-slurm-user-token").or(authorization).ok_or_else(|| Problem::unauthenticated(advice))?;
    Ok(Bearer { token, user: header("x-slurm-user-name").unwrap_or_default() })
}

fn subject(uri: &Uri) -> String {
    let last = uri.path().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    percent_decode_str(last).decode_utf8_lossy().into_owned()
}

fn query(route: &Route, uri: &Uri) -> Result<Vec<(&'static str, String)>> {
    let Query(given) = Query::<Vec<(String, String)>>::try_from_uri(uri).map_err(|why| Problem::bad("query", why))?;
    given.into_iter().filter_map(|(name, value)| route.read_parameter(&name, value).transpose()).collect()
}

fn object_in(text: &[u8]) -> Result<Map<String, Value>> {
    serde_json::from_slice(text).map_err(|why| Problem::bad("body", format_args!("it must be a JSON object: {why}")))
}
