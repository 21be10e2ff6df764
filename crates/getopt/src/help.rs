//! `--help` and `--usage`.

use crate::{Effect, Opt, Table, Takes};

const WIDTH: usize = 100;
const HELP_COLUMN: usize = 34;

impl<K: Copy> Opt<K> {
    /// `--time=LIMIT`, `--nice[=N]` or `-x VALUE`.
    pub fn synopsis(&self) -> String {
        let name = self.name();
        match (self.takes, self.long.is_empty()) {
            (Takes::Nothing, _) => name,
            (Takes::Value(value), false) => format!("{name}={value}"),
            (Takes::Value(value), true) => format!("{name} {value}"),
            (Takes::OptionalValue(value), false) => format!("{name}[={value}]"),
            (Takes::OptionalValue(value), true) => format!("{name}[{value}]"),
        }
    }

    /// The help text, marked if the option is not honoured.
    pub fn description(&self) -> String {
        match self.effect {
            Effect::Ignored(why) => format!("no effect: {why}"),
            Effect::Refused(why) => format!("not supported: {why}"),
            _ => self.help.to_owned(),
        }
    }
}

impl<K: Copy> Table<K> {
    pub fn help(&self) -> String {
        let synopsis = format!("Usage: {} [OPTIONS] {}", self.command, self.operands);
        let mut text = format!("{}\n{}\n", synopsis.trim_end(), self.about);
        for (heading, options) in self.sections {
            text += &format!("\n{heading}:\n");
            for option in *options {
                let mut names = match option.short {
                    Some(_) if option.long.is_empty() => format!("  {}", option.synopsis()),
                    Some(letter) => format!("  -{letter}, {}", option.synopsis()),
                    None => format!("      {}", option.synopsis()),
                };
                if names.len() >= HELP_COLUMN - 1 {
                    text += &(std::mem::take(&mut names) + "\n");
                }
                text += &fill(&names, HELP_COLUMN - 1, option.description().split(' '));
            }
        }
        text
    }

    pub fn usage(&self) -> String {
        let honoured =
            self.options().filter(|option| !matches!(option.effect, Effect::Ignored(_) | Effect::Refused(_)));
        let mut words: Vec<_> = honoured.map(|option| format!("[{}]", option.synopsis())).collect();
        words.extend(self.operands.split_whitespace().map(str::to_owned));
        let lead = format!("Usage: {}", self.command);
        fill(&lead, lead.len(), words.iter().map(String::as_str))
    }
}

/// Lays `words` out in lines that are indented past `margin`, with `lead` in the margin of the first.
fn fill<'a>(lead: &str, margin: usize, words: impl Iterator<Item = &'a str>) -> String {
    let (mut text, mut column) = (format!("{lead:margin$}"), margin);
    for word in words {
        if column > margin && column + 1 + word.len() > WIDTH {
            text += &format!("\n{:margin$}", "");
            column = margin;
        }
        text += &format!(" {word}");
        column += 1 + word.len();
    }
    text + "\n"
}
