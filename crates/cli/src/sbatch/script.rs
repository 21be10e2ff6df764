//! Finding and checking the script.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::lookalikes;
use crate::common::{Console, Error, Result, read_at_most};

/// The controller has the site's own limit, which is lower unless `max_script_size` raises it.
const MAX_BYTES: usize = 16 << 20;
const NO_INTERPRETER: &str = "This does not look like a batch script.  The first line must start with #! followed by \
                              the path to an interpreter.";

pub struct Script {
    pub text: Vec<u8>,
    /// Where it was found, if it is a file.
    pub path: Option<PathBuf>,
}

impl Script {
    pub fn wrapping(command: &OsStr) -> Self {
        let text = [b"#!/bin/sh\n# This script was created by sbatch --wrap.\n\n", command.as_bytes(), b"\n"].concat();
        Self { text, path: None }
    }

    /// A bare name that is not in the working directory is looked for in `search`, which is `$PATH`.
    pub fn open(name: &OsStr, search: &OsStr) -> Result<Self> {
        let mut path = PathBuf::from(name);
        let mut file = File::open(&path);
        if file.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound)
            && !name.as_bytes().contains(&b'/')
            && let Some(found) =
                std::env::split_paths(search).map(|folder| folder.join(name)).find(|path| path.is_file())
        {
            (file, path) = (File::open(&found), found);
        }
        let text =
            file.and_then(|file| read_at_most(file, MAX_BYTES)).map_err(|error| unreadable(name.as_ref(), &error))?;
        check(&text).map(|()| Self { text, path: Some(path) })
    }

    pub fn from_stdin(console: &mut Console) -> Result<Self> {
        if io::stdin().is_terminal() {
            console.note("no script was named, so type one and end it with Ctrl-D");
        }
        let text = read_at_most(io::stdin(), MAX_BYTES).map_err(|error| unreadable("/dev/stdin".as_ref(), &error))?;
        check(&text).map(|()| Self { text, path: None })
    }
}

fn unreadable(name: &Path, error: &io::Error) -> Error {
    if error.kind() == ErrorKind::FileTooLarge {
        return Error::new(
            "Batch script is too large",
            format_args!("{error}; keep data in files that the script reads"),
        );
    }
    let cause = lookalikes::find(&name.to_string_lossy()).unwrap_or_else(|| error.to_string());
    Error::new(format_args!("Unable to open file {}", name.display()), cause)
}

pub fn check(text: &[u8]) -> Result {
    let line_of = |position: usize| 1 + text[..position].iter().filter(|byte| **byte == b'\n').count();
    let first_line = text.split(|byte| *byte == b'\n').next().unwrap_or_default();
    if text.is_empty() {
        Err(Error::new("Batch script is empty!", "name a script, pipe one in, or use --wrap"))
    } else if text.trim_ascii().is_empty() {
        Err(Error::new("Batch script contains only whitespace!", "begin it with #!/bin/sh and add commands"))
    } else if !text.starts_with(b"#!") {
        Err(Error::new(NO_INTERPRETER, why_no_interpreter(text)))
    } else if let Some(position) = text.iter().position(|byte| *byte == 0) {
        let phrase = "The Slurm controller does not allow scripts that contain a NULL character '\\0'.";
        Err(Error::new(phrase, format_args!("line {} has one; keep binary data in another file", line_of(position))))
    } else if let Some(position) = text.windows(2).position(|pair| pair == b"\r\n") {
        let phrase = "Batch script contains DOS line breaks (\\r\\n) instead of expected UNIX line breaks (\\n).";
        Err(Error::new(phrase, format_args!("line {} is the first; run dos2unix on the script", line_of(position))))
    } else if first_line.contains(&b'\r') {
        Err(Error::new("Batch script contains Mac line breaks (\\r)", "run mac2unix on the script"))
    } else {
        Ok(())
    }
}

fn why_no_interpreter(text: &[u8]) -> &'static str {
    match text {
        [0xEF, 0xBB, 0xBF, ..] => "it begins with an invisible byte-order mark; save it as UTF-8 without a BOM",
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [b'#', 0, ..] | [0, b'#', ..] => {
            "it is in UTF-16; save it as UTF-8 without a BOM"
        }
        [0x1F, 0x8B, ..] => "it is compressed; run gunzip on it",
        _ if text.contains(&0) => "it is a binary file; to run a program, use sbatch --wrap PROGRAM",
        _ if text.trim_ascii_start().starts_with(b"#!") => "remove the blank space before the #!",
        _ => "add a first line such as #!/bin/sh",
    }
}
