//! The envelope: a list, then `meta`, `errors` and `warnings`. Items are printed as they come.

use std::env;

use drover_model::{RELEASE, SLURM_RELEASE};
use drover_sys::users;
use serde_json::Value;

use super::{object, yaml};
use crate::common::{Console, Error, Names, Result};

/// The newest is last. They all get its shapes, which only add to the others'.
const PARSERS: [&str; 4] = ["v0.0.42", "v0.0.43", "v0.0.44", "v0.0.45"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Json,
    Yaml,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Style {
    syntax: Syntax,
    parser: &'static str,
    is_compact: bool,
}

impl Style {
    /// Reads the value of `--json` or `--yaml`, which may be empty. For `list` it prints the list and ends the command.
    pub fn choose(syntax: Syntax, value: &str, console: &mut Console) -> Result<Self> {
        let parser = match value.strip_prefix("data_parser/").unwrap_or(value) {
            "list" => {
                console.put_on_stderr("Possible data_parser plugins:\n");
                PARSERS.iter().for_each(|parser| writeln!(console, "{parser}"));
                return Err(Error::exit(0));
            }
            "" | "latest" => PARSERS[PARSERS.len() - 1],
            named => PARSERS.into_iter().find(|parser| *parser == named).ok_or_else(|| {
                let advice = format!("name one of {}, without flags", PARSERS.join(", "));
                Error::new(format_args!("cannot find data_parser plugin for {value}"), advice)
            })?,
        };
        let variable = if syntax == Syntax::Json { "SLURM_JSON" } else { "SLURM_YAML" };
        let is_compact = env::var_os(variable).is_some_and(|layout| layout.eq_ignore_ascii_case("compact"));
        Ok(Self { syntax, parser, is_compact })
    }

    /// Prints a whole document. See [`Document::finish`] for the last two arguments.
    pub fn print(
        self,
        console: &mut Console,
        key: &'static str,
        items: impl IntoIterator<Item = Value>,
        cluster: &str,
        extras: impl IntoIterator<Item = (&'static str, Value)>,
    ) {
        let mut document = Document::new(self, key);
        for item in items {
            if console.is_closed() {
                return;
            }
            document.push(console, &item);
        }
        document.finish(console, cluster, extras);
    }

    /// Prints a document whose first member is not a list.
    pub fn print_value(self, console: &mut Console, key: &'static str, value: Value, cluster: &str) {
        match self.syntax {
            Syntax::Json => write!(console, "{{{}{}", self.json_key(key), self.render(&value, 0)),
            Syntax::Yaml => write!(console, "---\n{key}:{}", self.render(&value, 0)),
        }
        self.end(console, cluster, []);
    }

    fn end(self, console: &mut Console, cluster: &str, extras: impl IntoIterator<Item = (&'static str, Value)>) {
        let nothing = || Value::Array(Vec::new());
        let ending = [("meta", self.meta(cluster)), ("errors", nothing()), ("warnings", nothing())];
        for (key, value) in extras.into_iter().chain(ending) {
            match self.syntax {
                Syntax::Json => write!(console, ",{}{}", self.json_key(key), self.render(&value, 0)),
                Syntax::Yaml => write!(console, "{key}:{}", self.render(&value, 0)),
            }
        }
        console.put(match self.syntax {
            Syntax::Json if self.is_compact => "}\n",
            Syntax::Json => "\n}\n",
            Syntax::Yaml => "...\n",
        });
    }

    fn meta(self, cluster: &str) -> Value {
        let names = Names::default();
        let command: Vec<String> = env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
        meta(self.parser, cluster, [&names.user(users::own_uid()), &names.group(users::own_gid())], command)
    }

    /// `value` as it follows a key, or a list's mark, that stands `depth` levels in.
    fn render(self, value: &Value, depth: usize) -> String {
        let mut text = String::new();
        match (self.syntax, self.is_compact) {
            (Syntax::Json, true) => return value.to_string(),
            (Syntax::Json, false) => {
                // A value has only string keys, so this cannot fail.
                let pretty = serde_json::to_string_pretty(value).unwrap_or_default();
                return pretty.replace('\n', &format!("\n{}", "  ".repeat(depth + 1)));
            }
            (Syntax::Yaml, true) => yaml::append_on_one_line(&mut text, value),
            (Syntax::Yaml, false) => yaml::append(&mut text, value, depth),
        }
        text
    }

    /// What comes before a key, or an item of the list, that stands `depth` levels in.
    fn line_break(self, depth: usize) -> &'static str {
        if self.is_compact { "" } else { ["\n  ", "\n    "][depth] }
    }

    fn json_key(self, key: &str) -> String {
        format!("{}\"{key}\":{}", self.line_break(0), if self.is_compact { "" } else { " " })
    }
}

/// Who made a document, and for whom.
pub fn meta(parser: &str, cluster: &str, [user, group]: [&str; 2], command: Vec<String>) -> Value {
    let part = |position| SLURM_RELEASE.split('.').nth(position).unwrap_or_default();
    object! {
        "plugin": object! {
            "type": "",
            "name": format!("drover {RELEASE}"),
            "data_parser": format!("data_parser/{parser}"),
            "accounting_storage": "accounting_storage/slurmdbd",
        },
        "client": object! {"source": "", "user": user, "group": group},
        "command": command,
        "slurm": object! {
            "version": object! {"major": part(0), "micro": part(2), "minor": part(1)},
            "release": SLURM_RELEASE,
            "cluster": cluster,
        },
    }
}

/// A document that is being printed. Nothing comes out before its first item or its end.
pub struct Document {
    style: Style,
    key: &'static str,
    is_empty: bool,
}

impl Document {
    /// `key` names the list, as in `jobs`.
    pub fn new(style: Style, key: &'static str) -> Self {
        Self { style, key, is_empty: true }
    }

    pub fn push(&mut self, console: &mut Console, item: &Value) {
        let (style, is_first) = (self.style, std::mem::replace(&mut self.is_empty, false));
        match (style.syntax, is_first) {
            (Syntax::Json, true) => write!(console, "{{{}[{}", style.json_key(self.key), style.line_break(1)),
            (Syntax::Json, false) => write!(console, ",{}", style.line_break(1)),
            (Syntax::Yaml, true) => write!(console, "---\n{}:\n  -", self.key),
            (Syntax::Yaml, false) => console.put("  -"),
        }
        console.put(style.render(item, 1));
    }

    /// `extras` are the members between the list and `meta`, such as `last_update`.
    pub fn finish(self, console: &mut Console, cluster: &str, extras: impl IntoIterator<Item = (&'static str, Value)>) {
        let style = self.style;
        match (style.syntax, self.is_empty) {
            (Syntax::Json, true) => write!(console, "{{{}[]", style.json_key(self.key)),
            (Syntax::Json, false) => write!(console, "{}]", style.line_break(0)),
            (Syntax::Yaml, true) => writeln!(console, "---\n{}: []", self.key),
            (Syntax::Yaml, false) => {}
        }
        style.end(console, cluster, extras);
    }
}
