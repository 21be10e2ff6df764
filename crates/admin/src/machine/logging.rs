//! A daemon's log: as text or JSON, and in a file that may be rotated under it.

use std::fmt;
use std::fs::{self, OpenOptions};
use std::io::{self, Stderr};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::{Map, Value};
use tracing::field::Field;
use tracing::{Event, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

const FORMAT_VARIABLE: &str = "DROVER_LOG_FORMAT";

/// One object a line, with the daemon's name.
struct Json(String);

/// Logs to standard error. If that is `file`, it goes on in a new one whenever the file has been moved away.
pub fn start(daemon: &str, file: PathBuf, json: bool) -> Result<()> {
    let file = is_standard_error(&file).then_some(file);
    let writer = move || -> Stderr {
        // If it cannot be opened, lines still go to the file that was moved.
        let _ = file.as_deref().filter(|file| !is_standard_error(file)).map(reopen);
        io::stderr()
    };
    // A full disk must not stop a daemon, which reporting a failed write to the same disk would do.
    let log = tracing_subscriber::fmt().with_writer(writer).with_target(false).log_internal_errors(false);
    match std::env::var(FORMAT_VARIABLE).unwrap_or_default().as_str() {
        "" | "text" if !json => log.init(),
        "" | "text" | "json" => log.event_format(Json(daemon.to_owned())).init(),
        other => bail!("{FORMAT_VARIABLE} is {other:?}; set it to text or json"),
    }
    Ok(())
}

fn is_standard_error(file: &Path) -> bool {
    let (named, open) = (fs::metadata(file).ok(), rustix::fs::fstat(io::stderr()).ok());
    named.zip(open).is_some_and(|(named, open)| (named.dev(), named.ino()) == (open.st_dev, open.st_ino))
}

fn reopen(path: &Path) -> io::Result<()> {
    let file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
    nix::unistd::dup2_stdout(&file)?;
    Ok(nix::unistd::dup2_stderr(&file)?)
}

impl<S, N> FormatEvent<S, N> for Json
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, _: &FmtContext<'_, S, N>, mut writer: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        let (time, level) =
            (format!("{:.6}", jiff::Timestamp::now()), event.metadata().level().as_str().to_lowercase());
        let known = [("time", time), ("level", level), ("daemon", self.0.clone())];
        let mut line: Map<String, Value> = known.into_iter().map(|(key, text)| (key.to_owned(), text.into())).collect();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            line.insert(field.name().to_owned(), format!("{value:?}").into());
        });
        writeln!(writer, "{}", Value::Object(line))
    }
}
