//! Why a command stops.

use std::fmt::Display;

use drover_model::Failure;

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Printed as `NAME: error: PHRASE`, with the explanation on the next line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    label: Label,
    /// A line of Slurm's that comes before the phrase.
    preface: String,
    /// Slurm's words, which scripts look for.
    pub phrase: String,
    /// The cause and the remedy.
    pub explanation: String,
    pub code: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Label {
    /// The command's name, then this.
    Named(&'static str),
    Bare,
    /// No failure: the phrase goes to standard output.
    Answer,
}

impl Error {
    /// The exit code is 1 unless [`Self::code`] changes it.
    pub fn new(phrase: impl Display, explanation: impl Display) -> Self {
        Self {
            label: Label::Named("error: "),
            preface: String::new(),
            phrase: phrase.to_string(),
            explanation: explanation.to_string(),
            code: 1,
        }
    }

    /// Ends the command with `code`, and prints nothing.
    pub fn exit(code: u8) -> Self {
        Self::new("", "").code(code)
    }

    /// Ends the command with `text` on standard output, as for an option whose value is `help`.
    pub fn answer(text: impl Display) -> Self {
        Self { label: Label::Answer, ..Self::new(text, "").code(0) }
    }

    pub(super) fn is_answer(&self) -> bool {
        self.label == Label::Answer
    }

    /// The controller's refusal, as `CONTEXT: PHRASE`.
    pub fn during(context: impl Display, failure: Failure) -> Self {
        Self { preface: failure.preface, ..Self::new(format_args!("{context}: {}", failure.phrase), failure.detail) }
    }

    pub fn code(self, code: u8) -> Self {
        Self { code, ..self }
    }

    pub fn explained(self, explanation: impl Display) -> Self {
        Self { explanation: explanation.to_string(), ..self }
    }

    /// Printed as `NAME: fatal: PHRASE`.
    pub fn fatal(self) -> Self {
        Self { label: Label::Named("fatal: "), ..self }
    }

    /// Printed as `NAME: PHRASE`.
    pub fn unlabelled(self) -> Self {
        Self { label: Label::Named(""), ..self }
    }

    /// Printed as `PHRASE` alone.
    pub fn bare(self) -> Self {
        Self { label: Label::Bare, ..self }
    }

    pub(super) fn to_text(&self, command: &str) -> String {
        let mut text = match self.label {
            _ if self.phrase.is_empty() => String::new(),
            Label::Named(label) => format!("{command}: {label}{}\n", self.phrase),
            Label::Bare | Label::Answer => format!("{}\n", self.phrase),
        };
        if !self.preface.is_empty() {
            text.insert_str(0, &format!("{command}: error: {}\n", self.preface));
        }
        if !self.explanation.is_empty() {
            text += &format!("{command}: {}\n", self.explanation);
        }
        text
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self { preface: failure.preface, ..Self::new(failure.phrase, failure.detail) }
    }
}

/// The exit code that `variable` asks for in place of 1.
pub fn chosen_code(variable: &str) -> u8 {
    std::env::var(variable).ok().and_then(|code| code.parse().ok()).filter(|code| *code > 0).unwrap_or(1)
}

/// `SLURM_EXIT_ERROR` lets a script tell the command's failures from its job's.
pub fn with_chosen_code(error: Error) -> Error {
    if error.code == 1 { error.code(chosen_code("SLURM_EXIT_ERROR")) } else { error }
}
