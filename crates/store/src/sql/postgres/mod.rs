//! A blocking connection to PostgreSQL, on which every wait has a deadline.

mod connect;
mod tls;
mod types;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::future::poll_fn;
use std::sync::{Arc, OnceLock, mpsc};
use std::task::Poll;
use std::time::Duration;

use tokio::runtime::Runtime;
use tokio_postgres::{Row, Statement};

use super::{Parameters, Value};
use crate::Cause;
use connect::Link;
pub use connect::{Purpose, Server};
pub use types::value;
use types::{Argument, List, argument};

/// A longer transaction is sent in parts, so that it does not all wait in memory.
const MAX_DEFERRED: usize = 4096;
const BYTES_PER_INSERT: usize = 1 << 20;
/// A migration may rewrite the whole history.
const SCRIPT_PATIENCE: Duration = Duration::from_secs(1800);

/// Connects when it is first used, and again after a break, but never within a transaction.
pub struct Session {
    server: Arc<Server>,
    purpose: Purpose,
    link: RefCell<Option<Link>>,
    prepared: RefCell<HashMap<String, Statement>>,
    deferred: RefCell<Vec<(Statement, Vec<Argument>)>>,
    in_transaction: Cell<bool>,
}

impl Session {
    pub fn new(server: Arc<Server>, purpose: Purpose) -> Self {
        let (link, prepared, deferred, in_transaction) = Default::default();
        Self { server, purpose, link, prepared, deferred, in_transaction }
    }

    pub fn defer(&self, statement: &str, values: &[Value<'_>]) -> Result<(), Cause> {
        self.defer_with(statement, values.iter().map(argument).collect())
    }

    /// Each column goes as an array, since the server answers every statement with a write of its own.
    pub fn defer_inserts(&self, insert: &str, rows: &[impl Parameters]) -> Result<(), Cause> {
        let statement = insert.replace("VALUES (", "SELECT * FROM unnest(");
        let mut columns = Vec::new();
        for (position, row) in rows.iter().enumerate() {
            row.with(|values| {
                columns.resize_with(values.len(), List::default);
                columns.iter_mut().zip(values).for_each(|(column, value)| column.push(value));
            });
            if position + 1 == rows.len() || columns.iter().map(|it| it.bytes).sum::<usize>() >= BYTES_PER_INSERT {
                self.defer_with(&statement, columns.drain(..).map(List::into_argument).collect())?;
            }
        }
        Ok(())
    }

    fn defer_with(&self, statement: &str, arguments: Vec<Argument>) -> Result<(), Cause> {
        self.queue(statement, arguments)?;
        let is_full = self.deferred.borrow().len() >= MAX_DEFERRED;
        if is_full { self.flush().map(drop) } else { Ok(()) }
    }

    pub fn query(&self, query: &str, values: &[Value<'_>]) -> Result<Vec<Row>, Cause> {
        self.queue(query, values.iter().map(argument).collect())?;
        self.flush()
    }

    /// The query's one parameter is an array.
    pub fn query_list(&self, query: &str, values: &[Value<'_>]) -> Result<Vec<Row>, Cause> {
        let mut list = List::default();
        values.iter().for_each(|value| list.push(value));
        self.queue(query, vec![list.into_argument()])?;
        self.flush()
    }

    pub fn script(&self, statements: &str) -> Result<(), Cause> {
        self.query("SET LOCAL statement_timeout = 0", &[])?;
        let (client, statements) = (self.client()?, statements.to_owned());
        self.call(async move { in_time(SCRIPT_PATIENCE, client.batch_execute(&statements)).await })
    }

    pub fn transaction<T>(&self, begin: &str, work: impl FnOnce() -> Result<T, Cause>) -> Result<T, Cause> {
        self.defer(begin, &[])?;
        self.in_transaction.set(true);
        let result = work().and_then(|value| self.query("COMMIT", &[]).map(|_| value));
        if result.is_err() {
            self.deferred.borrow_mut().clear();
            if self.query("ROLLBACK", &[]).is_err() {
                self.hang_up();
            }
        }
        self.in_transaction.set(false);
        result
    }

    fn queue(&self, text: &str, arguments: Vec<Argument>) -> Result<(), Cause> {
        let client = self.client()?;
        let known = self.prepared.borrow().get(text).cloned();
        let statement = match known {
            Some(statement) => statement,
            None => {
                let types: Vec<_> = arguments.iter().map(|argument| argument.kind.clone()).collect();
                let (owned, patience) = (text.to_owned(), self.purpose.patience());
                let statement =
                    self.call(async move { in_time(patience, client.prepare_typed(&owned, &types)).await })?;
                self.prepared.borrow_mut().insert(text.to_owned(), statement.clone());
                statement
            }
        };
        self.deferred.borrow_mut().push((statement, arguments));
        Ok(())
    }

    /// Sends every statement before it waits for any, and returns the rows of the last.
    fn flush(&self) -> Result<Vec<Row>, Cause> {
        let (statements, patience) = (self.deferred.take(), self.purpose.patience());
        let client = self.link.borrow().as_ref().map(|link| link.client.clone()).ok_or_else(broken)?;
        self.call(async move {
            let mut answers = Vec::with_capacity(statements.len());
            for (statement, arguments) in &statements {
                let client = &client;
                let mut answer = Box::pin(async move {
                    let arguments: Vec<_> = arguments.iter().map(Argument::as_sql).collect();
                    client.query(statement, &arguments).await
                });
                // The first poll sends it.
                answers.push(match poll_fn(|context| Poll::Ready(answer.as_mut().poll(context))).await {
                    Poll::Ready(rows) => Ok(rows?),
                    Poll::Pending => Err(answer),
                });
            }
            let mut rows = Vec::new();
            for answer in answers {
                rows = match answer {
                    Ok(rows) => rows,
                    Err(awaited) => in_time(patience, awaited).await?,
                };
            }
            Ok(rows)
        })
    }

    fn client(&self) -> Result<Arc<tokio_postgres::Client>, Cause> {
        if let Some(link) = self.link.borrow().as_ref().filter(|link| !link.client.is_closed()) {
            return Ok(link.client.clone());
        }
        let was_busy = self.in_transaction.get() || !self.deferred.borrow().is_empty();
        self.hang_up();
        if was_busy {
            return Err(broken());
        }
        let link = self.call(self.server.clone().connect(self.purpose))?;
        Ok(self.link.borrow_mut().insert(link).client.clone())
    }

    /// The work runs on other threads, so that this may be called, and the session dropped, anywhere.
    fn call<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T, Cause>> + Send + 'static,
    ) -> Result<T, Cause> {
        let (sender, result) = mpsc::sync_channel(1);
        runtime()?.spawn(async move { drop(sender.send(work.await)) });
        let result = result.recv().unwrap_or_else(|_| Err(broken()));
        if matches!(result, Err(Cause::Away(_))) {
            self.hang_up();
        }
        result
    }

    fn hang_up(&self) {
        drop((self.link.take(), self.prepared.take(), self.deferred.take()));
    }
}

fn runtime() -> Result<&'static Runtime, Cause> {
    static RUNTIME: OnceLock<Runtime> = OnceLock::new();
    if let Some(runtime) = RUNTIME.get() {
        return Ok(runtime);
    }
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let mut made = Some(builder.worker_threads(2).thread_name("postgres").enable_all().build()?);
    let runtime = RUNTIME.get_or_init(|| made.take().expect("it is taken once"));
    made.into_iter().for_each(Runtime::shutdown_background);
    Ok(runtime)
}

async fn in_time<T>(
    patience: Duration,
    work: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, Cause> {
    let late = |_| Cause::Away(format!("no answer in {} s", patience.as_secs()));
    Ok(tokio::time::timeout(patience, work).await.map_err(late)??)
}

fn broken() -> Cause {
    Cause::Away("the connection broke".to_owned())
}
