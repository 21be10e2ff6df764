//! `/events`: the cluster's events, as server-sent events.

use std::collections::HashMap;
use std::convert::Infallible;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use axum::body::{Body, HttpBody};
use axum::extract::Query;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use drover_cli::common::uid_named;
use drover_client::Client;
use drover_model::JobRef;
use drover_sys::lock;
use drover_wire::command::{ChangePage, ListChanges};
use hyper::body::Frame;
use tokio::sync::mpsc;

use crate::problem::{Problem, Result};

pub const MEDIA_TYPE: &str = "text/event-stream";
pub const PARAMETERS: [(&str, &str); 4] = [
    ("after", "An event's cursor, oldest or now, which is the default. Last-Event-ID overrides it"),
    ("jobs", "Only these jobs"),
    ("users", "Only these users' jobs"),
    ("follow", "With false, the stream ends when it has caught up"),
];
/// Each has a thread.
const MAX_STREAMS: usize = 128;
const MAX_STREAMS_EACH: usize = 16;
/// Shorter than a connection may last. The reader then asks again, with its last id.
const STREAM_TIME: Duration = Duration::from_secs(240);
/// A quiet stream says its cursor this often, which also finds out that its reader has gone.
const WAIT_SECONDS: u32 = 15;
const REST: Duration = Duration::from_millis(10);

/// What a request asks for.
pub struct Asked {
    query: ListChanges,
    follows: bool,
    first: ChangePage,
}

/// How many streams each user has open.
#[derive(Clone, Default)]
pub struct Places(Arc<Mutex<HashMap<u32, usize>>>);

struct Place {
    places: Places,
    uid: u32,
}

impl Places {
    fn take(&self, uid: u32) -> Result<Place, String> {
        let mut open = lock(&self.0);
        if open.get(&uid).is_some_and(|count| *count >= MAX_STREAMS_EACH) {
            return Err(format!("you have {MAX_STREAMS_EACH} streams open; one can follow all your jobs"));
        }
        if open.values().sum::<usize>() >= MAX_STREAMS {
            return Err(format!("{MAX_STREAMS} streams are open; try again later"));
        }
        *open.entry(uid).or_default() += 1;
        Ok(Place { places: self.clone(), uid })
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut open = lock(&self.places.0);
        open.entry(self.uid).and_modify(|count| *count -= 1);
        open.retain(|_, count| *count > 0);
    }
}

struct Pages(mpsc::Receiver<Bytes>);

impl HttpBody for Pages {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        self.0.poll_recv(context).map(|text| text.map(|text| Ok(Frame::data(text))))
    }
}

impl Asked {
    /// Fetches the first page too, so that a refusal can still have its status.
    pub fn read(client: &Client, uri: &Uri, headers: &HeaderMap) -> Result<Self> {
        let Query(given) = Query::<Vec<(String, String)>>::try_from_uri(uri).map_err(|it| Problem::bad("query", it))?;
        let (mut query, mut follows) = (ListChanges { cursor: "now".to_owned(), ..ListChanges::default() }, true);
        for (name, value) in given.into_iter().filter(|(_, value)| !value.is_empty()) {
            match name.as_str() {
                "after" => query.cursor = value,
                "jobs" => query.jobs.extend(JobRef::parse_list(&value)?),
                "users" => {
                    for user in value.split(',') {
                        query.uids.push(uid_named(user).ok_or_else(|| Problem::bad(&name, "there is no such user"))?);
                    }
                }
                "follow" => follows = value.parse().map_err(|_| Problem::bad(&name, "write true or false"))?,
                _ => return Err(Problem::unsupported(&name, "the parameters are after, jobs, users and follow")),
            }
        }
        if let Some(id) = headers.get("last-event-id") {
            query.cursor = String::from_utf8_lossy(id.as_bytes()).into_owned();
        }
        Ok(Self { first: client.changes(query.clone())?, query, follows })
    }

    pub fn stream(self, client: Client, uid: u32, places: &Places) -> Result<Response> {
        let full = |why: String| Problem::new(StatusCode::SERVICE_UNAVAILABLE, why);
        let place = places.take(uid).map_err(full)?;
        let (sender, receiver) = mpsc::channel(1);
        let feed = move || {
            let _place = place;
            self.feed(&client, &sender);
        };
        std::thread::Builder::new().spawn(feed).map_err(|error| full(error.to_string()))?;
        Ok(([(CONTENT_TYPE, MEDIA_TYPE), (CACHE_CONTROL, "no-cache")], Body::new(Pages(receiver))).into_response())
    }

    /// A failure ends the stream. The reader learns its cause when it asks again.
    fn feed(self, client: &Client, sender: &mpsc::Sender<Bytes>) {
        let (Self { mut query, follows, first: mut page }, began) = (self, Instant::now());
        query.wait_seconds = if follows { WAIT_SECONDS } else { 0 };
        while sender.blocking_send(text_of(&page).into()).is_ok()
            && (follows || page.is_full)
            && began.elapsed() < STREAM_TIME
        {
            if !page.is_full {
                std::thread::sleep(REST);
            }
            query.cursor = page.cursor;
            let Ok(next) = client.changes(query.clone()) else { return };
            page = next;
        }
    }
}

/// It ends with an id alone, which moves the reader's cursor past the events that were not for it.
fn text_of(page: &ChangePage) -> String {
    let event = |event: serde_json::Value| {
        let id = event["cursor"].as_str().map(|cursor| format!("id: {cursor}\n")).unwrap_or_default();
        format!("{id}data: {event}\n\n")
    };
    drover_cli::json::changes(page).map(event).chain([format!("id: {}\n\n", page.cursor)]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_user_cannot_take_every_stream() {
        let places = Places::default();
        let fill = |uid| std::iter::from_fn(|| places.take(uid).ok()).collect::<Vec<_>>();
        let first = fill(0);
        let others: Vec<_> = (1..20).flat_map(fill).collect();
        assert_eq!((first.len(), others.len()), (MAX_STREAMS_EACH, MAX_STREAMS - MAX_STREAMS_EACH));
        drop(first);
        assert_eq!(fill(0).len(), MAX_STREAMS_EACH);
    }
}
