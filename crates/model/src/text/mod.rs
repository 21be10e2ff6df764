//! Times, sizes, signals and resource lists as people type them and as Slurm prints them.
//!
//! Nothing here reads a clock or the environment.

pub mod capacity;
pub mod distribution;
pub mod gres;
pub mod licenses;
pub mod mpi;
pub mod nodes;
pub mod signal;
pub mod size;
pub mod time;
pub mod weights;

/// Why some text cannot be read, and how to write it. The caller supplies Slurm's phrase, which depends on the option.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(pub String);

impl Invalid {
    fn new(text: &str, why: &str) -> Self {
        Self(format!("{text:?} {why}"))
    }
}

/// An error as C programs print it, without its number.
pub fn cause(error: &std::io::Error) -> String {
    error.to_string().split(" (os error").next().unwrap_or_default().to_owned()
}

/// Digits alone: no sign and no space.
fn digits<N: std::str::FromStr>(text: &str) -> Option<N> {
    text.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok()).flatten()
}

/// Splits `text` after its leading digits.
fn split_number(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}
