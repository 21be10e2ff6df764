//! Mistakes in options, in glibc's words.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("unrecognized option '--{typed}'")]
    Unrecognized { typed: String, nearest: Option<&'static str> },
    #[error("option '--{typed}' is ambiguous; possibilities: '--{}'", candidates.join("' '--"))]
    Ambiguous { typed: String, candidates: Vec<&'static str> },
    #[error("invalid option -- '{0}'")]
    InvalidLetter(char),
    #[error("option '--{0}' requires an argument")]
    MissingValue(&'static str),
    #[error("option requires an argument -- '{0}'")]
    MissingLetterValue(char),
    #[error("option '--{0}' doesn't allow an argument")]
    UnwantedValue(&'static str),
}

impl Error {
    /// What to try next.
    pub fn advice(&self, command: &str) -> String {
        let help = format!("Try \"{command} --help\" for more information");
        match self {
            Self::Unrecognized { nearest: Some(nearest), .. } => format!("Did you mean --{nearest}? {help}"),
            _ => help,
        }
    }
}

/// The candidate that `typed` is most likely a slip for, if any is close. Case does not count.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let tolerance = (typed.len() / 3).clamp(1, 3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(typed.len()) <= tolerance)
        .map(|candidate| (strsim::osa_distance(&typed, &candidate.to_lowercase()), candidate))
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}
