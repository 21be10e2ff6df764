//! One call of `cli_filter.lua`, and the options as it reads and sets them.

use std::ffi::OsString;
use std::fmt::Display;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::time::Duration;

use drover_getopt::{Effect, Given, Takes};
use drover_lua::{Host, Level, Log, Value, Worker};

use super::{Reading, shown};
use crate::common::{Console, Error, Result};
use crate::job_options::Source;

/// The command acts on these before a filter has run.
const SETTLED: [&str; 4] = ["het-group", "ignore-pbs", "jobid", "wrap"];
const MEMORY: [&str; 3] = ["mem", "mem-per-cpu", "mem-per-gpu"];

pub fn failure(explanation: impl Display) -> Error {
    Error::new("cli_filter plugin terminated with error", explanation)
}

pub trait Listener {
    fn console(&mut self) -> &mut Console;

    fn is_verbose(&self) -> bool {
        false
    }

    fn read(&self, _object: &str) -> Value {
        Value::NIL
    }

    fn write(&mut self, _object: &str, _key: &str, _value: &Value) -> Result<(), String> {
        Err("the job has been submitted".to_owned())
    }
}

impl Listener for Console {
    fn console(&mut self) -> &mut Console {
        self
    }
}

pub struct Call<'a> {
    pub listener: &'a mut dyn Listener,
    pub cluster: &'a str,
}

impl Call<'_> {
    /// Gives whether there is a script.
    pub fn make(
        mut self,
        worker: &mut Worker,
        function: &str,
        arguments: Vec<Value>,
        patience: Duration,
    ) -> Result<bool> {
        match worker.call_with(&mut self, function, arguments, patience) {
            Ok(results) if results.first().and_then(Value::number).is_some_and(|code| code != 0.0) => Err(failure("")),
            Ok(_) | Err(drover_lua::Error::Missing { .. }) => Ok(true),
            // The controller warns the administrator of that.
            Err(drover_lua::Error::Absent(_)) => Ok(false),
            // Slurm goes on too.
            Err(drover_lua::Error::Raised(cause)) => {
                self.listener.console().warn(format_args!("cli_filter.lua did not finish: {cause}"));
                Ok(true)
            }
            Err(error) => Err(failure(format_args!("{error}; tell an administrator"))),
        }
    }
}

impl Host for Call<'_> {
    fn read(&mut self, object: &str, _: &str) -> Value {
        if object == "cluster" { self.cluster.into() } else { self.listener.read(object) }
    }

    fn write(&mut self, object: &str, key: &[u8], value: Value) {
        let key = String::from_utf8_lossy(key);
        if let Err(why) = self.listener.write(object, &key, &value) {
            self.listener.console().warn(format_args!("cli_filter.lua set {key}, which has no effect: {why}"));
        }
    }

    fn log(&mut self, Log { level, text }: Log) {
        let label = match level {
            Level::Error => "error: ",
            Level::User | Level::Info => "",
            Level::Verbose if self.listener.is_verbose() => "",
            Level::Debug if self.listener.is_verbose() => "debug: ",
            Level::Verbose | Level::Debug => return,
        };
        self.listener.console().note(format_args!("{label}lua: {text}"));
    }
}

pub struct Options<'a, 'b, T: 'static> {
    pub reading: &'a mut Reading<'b, T>,
    /// What the script's settings count as.
    pub source: Source,
    pub operands: &'a [OsString],
}

impl<T: Default> Listener for Options<'_, '_, T> {
    fn console(&mut self) -> &mut Console {
        self.reading.console
    }

    fn is_verbose(&self) -> bool {
        self.reading.component.job.verbose
    }

    fn read(&self, object: &str) -> Value {
        let Reading { table, component, .. } = &self.reading;
        let operands = Value::table((1_u32..).zip(self.operands.iter().map(|word| word.as_bytes())));
        match object {
            "given" => Value::table(shown::given(component).chain([("argv", operands)])),
            "options" => {
                let others = [("type", table.command.into()), ("argv", operands), ("spank", Value::object("spank"))];
                Value::table(shown::unset(table).chain(shown::given(component)).chain(others))
            }
            _ => Value::NIL,
        }
    }

    fn write(&mut self, object: &str, key: &str, value: &Value) -> Result<(), String> {
        let text = match value.boolean() {
            Some(is_on) => is_on.then(|| "set".into()),
            None if value.is_nil() => None,
            None => Some(OsString::from_vec(value.bytes().ok_or("a string is needed")?)),
        };
        match object {
            "options" => self.reading.set(key, text, self.source),
            "variables" => {
                self.reading.component.job.set_variable(key, &text.unwrap_or_default().to_string_lossy());
                Ok(())
            }
            _ => Err("Drover has no SPANK plugins".to_owned()),
        }
    }
}

impl<T: Default> Reading<'_, T> {
    /// Sets an option by its long name, or unsets it. One that only another command has is passed over, as in Slurm.
    pub(super) fn set(&mut self, name: &str, value: Option<OsString>, source: Source) -> Result<(), String> {
        let Some(option) = self.table.options().find(|option| option.long_names().any(|long| long == name)) else {
            return if shown::is_known(name) { Ok(()) } else { Err("there is no such option".to_owned()) };
        };
        let is_off = |value: &OsString| value == "unset" || shown::is_unset_text(option.long, value);
        let value = value.filter(|value| !is_off(value));
        let key = match option.effect {
            Effect::Key(_) if SETTLED.contains(&option.long) => return Err("it has been acted on already".to_owned()),
            Effect::Key(key) => key,
            Effect::Ignored(why) | Effect::Refused(why) if value.is_some() => return Err(why.to_owned()),
            _ => return Ok(()),
        };
        let explain = |error: Error| format!("{}: {}", error.phrase, error.explanation);
        let Some(value) = value else {
            return self.component.withdraw(&[option.long], self.table, self.clock).map_err(explain);
        };
        let value = match option.takes {
            Takes::Nothing => None,
            Takes::OptionalValue(_) if value == "set" || value.is_empty() => None,
            _ if value == shown::ALL_MEMORY && MEMORY.contains(&option.long) => Some("0".into()),
            _ => Some(value),
        };
        let choice = (key, Given { option, value, variable: None });
        // A value that cannot be read must leave the user's own in force.
        crate::job_options::Component::default().apply(&choice, source, self.clock).map_err(explain)?;
        let replaced = if MEMORY.contains(&option.long) { &MEMORY[..] } else { &[option.long] };
        self.component.withdraw(replaced, self.table, self.clock).map_err(explain)?;
        self.component.apply(&choice, source, self.clock).map_err(explain)
    }
}
