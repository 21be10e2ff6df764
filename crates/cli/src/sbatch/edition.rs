//! `#DROVER edition=`: the line by which a script chooses the rules for its steps.

use drover_model::Edition;

use super::directives;
use crate::common::{Error, Result};
use crate::job_options::read_edition;

/// As with other directives, the last before the first command counts.
pub fn of_script(script: &[u8]) -> Result<Option<Edition>> {
    let mut edition = None;
    for line in directives::header(script) {
        let Some(rest) = line.text.strip_prefix(b"#DROVER") else { continue };
        for word in directives::split(rest).map_err(|error| line.blame(error))? {
            let word = word.to_string_lossy();
            let unknown = || Error::new(format_args!("Invalid #DROVER directive: {word}"), "write edition=22.05, say");
            let name = word.strip_prefix("edition=").ok_or_else(unknown);
            edition = Some(name.and_then(read_edition).map_err(|error| line.blame(error))?);
        }
    }
    Ok(edition)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_line_is_read_or_refused() {
        for (lines, expected) in [
            ("#DROVER edition=20.02", Ok(Some("20.02"))),
            ("#DROVER edition=20.02\n\n#DROVER\tedition=22.05 # why", Ok(Some("22.05"))),
            ("# DROVER edition=20.02", Ok(None)),
            ("true\n#DROVER edition=20.02", Ok(None)),
            ("#DROVER edition=20.11", Err("line 2 of the script: \"20.11\" is not an edition")),
            ("#DROVER addition=20.02", Err("line 2 of the script: write edition=")),
        ] {
            match (of_script(format!("#!/bin/sh\n{lines}\n").as_bytes()), expected) {
                (Ok(edition), Ok(name)) => assert_eq!(edition.map(Edition::name), name),
                (Err(error), Err(start)) => assert!(error.explanation.starts_with(start), "{}", error.explanation),
                (other, _) => panic!("{lines:?} gave {other:?}"),
            }
        }
    }
}
