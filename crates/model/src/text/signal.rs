//! Signals, by Linux's names and numbers.

use std::fmt;
use std::str::FromStr;

use super::{Invalid, digits};
use crate::WarningSignal;

/// From signal 1 on.
const NAMES: [&str; 31] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM", "TERM",
    "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO",
    "PWR", "SYS",
];
const HIGHEST: u32 = 64;
const DEFAULT_WARNING_SECONDS: u32 = 60;
pub const KILL: u32 = 9;
pub const TERM: u32 = 15;

/// Reads `USR1`, `sigusr1` or `10`.
pub fn parse(text: &str) -> Result<u32, Invalid> {
    let upper = text.trim().to_ascii_uppercase();
    let name = upper.strip_prefix("SIG").unwrap_or(&upper);
    let named = (1..).zip(NAMES).find(|(_, known)| *known == name).map(|(number, _)| number);
    named
        .or_else(|| digits(&upper).filter(|number| (1..=HIGHEST).contains(number)))
        .ok_or_else(|| Invalid::new(text, "is not a signal; write a name such as USR1, or a number from 1 to 64"))
}

/// The name without `SIG`.
pub fn name(signal: u32) -> Option<&'static str> {
    NAMES.get(signal.checked_sub(1)? as usize).copied()
}

/// Reads the value of `--signal`: `[{R|B}:]SIGNAL[@SECONDS]`.
impl FromStr for WarningSignal {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (flags, rest) = text.rsplit_once(':').unwrap_or(("", text));
        if !flags.chars().all(|flag| "BbRr:".contains(flag)) {
            return Err(Invalid::new(text, "is not like USR1@60 or B:USR1@60"));
        }
        let (signal, seconds) = rest.split_once('@').map_or((rest, None), |(signal, seconds)| (signal, Some(seconds)));
        let seconds = seconds.map_or(Some(DEFAULT_WARNING_SECONDS), |seconds| digits::<u16>(seconds).map(u32::from));
        Ok(Self {
            signal: parse(signal)?,
            seconds_before: seconds.ok_or_else(|| Invalid::new(text, "needs seconds from 0 to 65535 after the @"))?,
            batch_only: flags.contains(['B', 'b']),
        })
    }
}

impl fmt::Display for WarningSignal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.batch_only { "B:" } else { "" })?;
        match name(self.signal) {
            Some(name) => write!(f, "{name}@{}", self.seconds_before),
            None => write!(f, "{}@{}", self.signal, self.seconds_before),
        }
    }
}
