//! The two spellings of a command: PMI-1's line of words, and PMI-2's counted list of pairs.

use std::str::FromStr;

const MAX_COMMAND_BYTES: usize = 64 << 10;
const LENGTH_BYTES: usize = 6;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Version {
    #[default]
    One,
    Two,
}

/// What a client did wrong.
pub type Breach = &'static str;

#[derive(Debug)]
pub struct Command(Vec<(Vec<u8>, Vec<u8>)>);

impl Command {
    /// The first command in `bytes` and its length, once it is whole.
    pub fn parse(version: Version, bytes: &[u8]) -> Result<Option<(Self, usize)>, Breach> {
        let parsed = match version {
            Version::One => parse_line(bytes),
            Version::Two => parse_counted(bytes)?,
        };
        let length = parsed.as_ref().map_or(bytes.len(), |(_, length)| *length);
        if length > MAX_COMMAND_BYTES { Err("a command is longer than 64 KiB") } else { Ok(parsed) }
    }

    pub fn get(&self, key: &str) -> Option<&[u8]> {
        self.0.iter().find(|(known, _)| known == key.as_bytes()).map(|(_, value)| &value[..])
    }

    pub fn require(&self, key: &str) -> Result<&[u8], Breach> {
        self.get(key).ok_or("a command lacks one of its fields")
    }

    pub fn number<T: FromStr>(&self, key: &str) -> Option<T> {
        str::from_utf8(self.get(key)?).ok()?.parse().ok()
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value.eq_ignore_ascii_case(b"true"))
    }
}

fn parse_line(bytes: &[u8]) -> Option<(Command, usize)> {
    let line = &bytes[..bytes.iter().position(|&byte| byte == b'\n')?];
    let (mut fields, mut rest) = (Vec::new(), line.trim_ascii_start());
    while !rest.is_empty() {
        // These come last, and may hold spaces.
        let takes_the_rest = rest.starts_with(b"value=") || rest.starts_with(b"message=");
        let end = rest.iter().position(|&byte| byte == b' ' && !takes_the_rest).unwrap_or(rest.len());
        fields.push(split(&rest[..end]));
        rest = rest[end..].trim_ascii_start();
    }
    Some((Command(fields), line.len() + 1))
}

fn parse_counted(bytes: &[u8]) -> Result<Option<(Command, usize)>, Breach> {
    let Some((digits, rest)) = bytes.split_at_checked(LENGTH_BYTES) else { return Ok(None) };
    let length = str::from_utf8(digits.trim_ascii()).ok().and_then(|digits| digits.parse().ok());
    let Some(body) = rest.get(..length.ok_or("a command does not start with its length")?) else { return Ok(None) };
    let (mut fields, mut field, mut bytes) = (Vec::new(), Vec::new(), body.iter().peekable());
    while let Some(&byte) = bytes.next() {
        if byte != b';' || bytes.next_if_eq(&&b';').is_some() {
            field.push(byte);
        } else {
            fields.push(split(&std::mem::take(&mut field)));
        }
    }
    Ok(Some((Command(fields), LENGTH_BYTES + body.len())))
}

fn split(field: &[u8]) -> (Vec<u8>, Vec<u8>) {
    let mut halves = field.splitn(2, |&byte| byte == b'=').map(<[u8]>::to_vec);
    (halves.next().unwrap_or_default(), halves.next().unwrap_or_default())
}

/// The answer to a command, to which fields are added.
#[derive(Debug)]
pub struct Reply {
    version: Version,
    bytes: Vec<u8>,
}

impl Reply {
    pub fn line(name: &str) -> Self {
        Self { version: Version::One, bytes: Vec::new() }.with("cmd", name)
    }

    pub fn counted(to: &Command) -> Self {
        let name = [to.get("cmd").unwrap_or_default(), b"-response"].concat();
        let reply = Self { version: Version::Two, bytes: Vec::new() }.with("cmd", name);
        to.get("thrid").into_iter().fold(reply, |reply, thread| reply.with("thrid", thread))
    }

    pub fn with(mut self, key: &str, value: impl AsRef<[u8]>) -> Self {
        self.bytes.extend(key.bytes().chain([b'=']));
        let value = value.as_ref().iter().copied();
        match self.version {
            Version::One => self.bytes.extend(value.filter(|&byte| byte != b'\n').chain([b' '])),
            Version::Two => {
                let escaped = value.flat_map(|byte| std::iter::repeat_n(byte, 1 + usize::from(byte == b';')));
                self.bytes.extend(escaped.chain([b';']));
            }
        }
        self
    }

    pub fn with_number(self, key: &str, value: impl ToString) -> Self {
        self.with(key, value.to_string())
    }

    pub fn done(self) -> Self {
        self.with("rc", "0")
    }

    pub fn refused(self, why: &str) -> Self {
        match self.version {
            Version::One => self.with("rc", "-1").with("msg", why.replace(' ', "_")),
            Version::Two => self.with("rc", "1").with("errmsg", why),
        }
    }

    pub fn result(self, result: Result<(), &str>) -> Self {
        match result {
            Ok(()) => self.done(),
            Err(why) => self.refused(why),
        }
    }

    /// The answer to a look-up.
    pub fn found(self, key: &str, value: Option<impl AsRef<[u8]>>) -> Self {
        match (self.version, value) {
            (Version::One, Some(value)) => self.done().with(key, value),
            (Version::One, None) => self.refused("not found"),
            (Version::Two, Some(value)) => self.done().with("found", "TRUE").with(key, value),
            (Version::Two, None) => self.done().with("found", "FALSE"),
        }
    }

    pub fn into_bytes(mut self) -> Vec<u8> {
        match self.version {
            Version::One => {
                self.bytes.pop();
                self.bytes.push(b'\n');
                self.bytes
            }
            Version::Two => [format!("{:<LENGTH_BYTES$}", self.bytes.len()).into_bytes(), self.bytes].concat(),
        }
    }
}
