//! From a request under `/api/` to its JSON: who asks, and how much work may be under way.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Query, Request, State};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use drover_client::{Client, Patience, unexpected_reply};
use drover_model::{Code, Failure};
use drover_sys::clock::now;
use drover_wire::command::{Bearer, Empty, reply, request};
use serde_json::{Value, json};
use tokio::sync::{Notify, Semaphore};
use tokio::time::{sleep, timeout};

use crate::pages::{self, Call, Kept, Page};
use crate::sessions::Sessions;
use crate::snapshots::STALE;

const WORKERS: usize = 4;
/// Further ones, for the pages that wait for a node, so that a sick node holds nothing else up.
const NODE_WORKERS: usize = 16;
const QUEUE_TIME: Duration = Duration::from_secs(30);

struct Server {
    client: Client,
    sessions: Arc<Sessions>,
    kept: Kept,
    used: Notify,
}

struct Refusal(StatusCode, String);

type Answer = Result<Json<Value>, Refusal>;

pub fn router(client: Client, sessions: Arc<Sessions>) -> Router {
    // The page asks again by itself, and says meanwhile that the controller is away.
    let client = client.with_patience(Patience { away: Duration::ZERO, ..Patience::default() });
    let [workers, node_workers] = [WORKERS, NODE_WORKERS].map(|count| Arc::new(Semaphore::new(count)));
    let server = Arc::new(Server { client, sessions, kept: Kept::default(), used: Notify::new() });
    tokio::spawn(tidy(server.clone()));
    let handler =
        |page: Page, workers: Arc<Semaphore>| move |State(server), request| answer(server, workers, page, request);
    let reads = pages::READS.iter().map(|(name, page)| (name, get(handler(*page, workers.clone()))));
    let reads =
        reads.chain(pages::NODE_READS.iter().map(|(name, page)| (name, get(handler(*page, node_workers.clone())))));
    let changes = pages::CHANGES.iter().map(|(name, page)| (name, post(handler(*page, workers.clone()))));
    let router = Router::new().route("/api/session", post(sign_in).delete(sign_out));
    reads.chain(changes).fold(router, |router, (name, it)| router.route(&format!("/api/{name}"), it)).with_state(server)
}

/// Gives memory back after the last visitor, and then never wakes.
async fn tidy(server: Arc<Server>) {
    loop {
        server.used.notified().await;
        sleep(STALE).await;
        server.kept.drop_stale();
    }
}

async fn sign_in(State(server): State<Arc<Server>>, headers: HeaderMap) -> Answer {
    let spent = || Refusal(StatusCode::UNAUTHORIZED, "That link has been used, or has expired.".to_owned());
    Ok(Json(json!({ "secret": server.sessions.begin(secret(&headers)?, now())?.ok_or_else(spent)? })))
}

async fn sign_out(State(server): State<Arc<Server>>, headers: HeaderMap) -> Answer {
    server.sessions.end(secret(&headers)?);
    Ok(Json(json!({})))
}

async fn answer(server: Arc<Server>, workers: Arc<Semaphore>, page: Page, request: Request) -> Answer {
    let token = server.sessions.token(secret(request.headers())?, now()).ok_or_else(signed_out)?;
    let Query(query) = Query::<HashMap<String, String>>::try_from_uri(request.uri())
        .map_err(|why| Refusal(StatusCode::BAD_REQUEST, why.to_string()))?;
    let Ok(Ok(worker)) = timeout(QUEUE_TIME, workers.acquire_owned()).await else {
        return Err(Refusal(
            StatusCode::SERVICE_UNAVAILABLE,
            "The dashboard is busy, and nothing was done.".to_owned(),
        ));
    };
    let work = tokio::task::spawn_blocking(move || {
        let _worker = worker;
        let client = server.client.clone().bearing(Bearer { token, user: String::new() });
        // Even where a snapshot would answer, since the token may have been withdrawn.
        let caller = match client.call(request::Body::Identify(Empty {})).map(|reply| reply.body) {
            Ok(Some(reply::Body::Identified(caller))) => caller,
            Err(failure) if matches!(failure.code(), Code::AccessDenied | Code::InvalidUserId) => {
                return Err(signed_out());
            }
            other => return Err(other.err().unwrap_or_else(unexpected_reply).into()),
        };
        let answer = page(&Call { client, caller, query, kept: &server.kept });
        server.used.notify_one();
        Ok(Json(answer?))
    });
    work.await.map_err(|error| Refusal(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?
}

/// No cookie is used, so a browser adds nothing to a request that another site makes it send.
fn secret(headers: &HeaderMap) -> Result<&str, Refusal> {
    if headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin") {
        return Err(Refusal(StatusCode::FORBIDDEN, "Only the dashboard's own page may ask this.".to_owned()));
    }
    headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer ")).ok_or_else(signed_out)
}

fn signed_out() -> Refusal {
    Refusal(StatusCode::UNAUTHORIZED, "You are not signed in.".to_owned())
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        let status = match failure.code() {
            Code::AccessDenied | Code::InvalidUserId => StatusCode::FORBIDDEN,
            Code::InvalidJobId | Code::InvalidNodeName => StatusCode::NOT_FOUND,
            Code::Unreachable | Code::QueueFull | Code::Storage => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        Self(status, if failure.detail.is_empty() { failure.to_string() } else { failure.detail })
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "error": self.1 }))).into_response()
    }
}
