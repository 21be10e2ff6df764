//! From words and variables to options.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use crate::{Error, Opt, Order, Table, Takes, nearest};

/// One use of an option.
#[derive(Clone, Debug)]
pub struct Given<K: 'static> {
    pub option: &'static Opt<K>,
    pub value: Option<OsString>,
    /// The variable that gave it, if one did.
    pub variable: Option<&'static str>,
}

impl<K> Given<K> {
    /// The value as text; empty if there is none.
    pub fn text(&self) -> Cow<'_, str> {
        self.value.as_deref().unwrap_or_default().to_string_lossy()
    }
}

#[derive(Clone, Debug)]
pub struct Parsed<K: 'static> {
    pub options: Vec<Given<K>>,
    pub operands: Vec<OsString>,
}

impl<K: Copy> Table<K> {
    /// Reads `words`, which do not include the command's name.
    pub fn parse(&self, words: impl IntoIterator<Item = OsString>) -> Result<Parsed<K>, Error> {
        let mut parsed = Parsed { options: Vec::new(), operands: Vec::new() };
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            match word.as_bytes() {
                b"--" => break,
                [b'-', b'-', long @ ..] => parsed.options.push(self.read_long(long, &mut words)?),
                [b'-', letters @ ..] if !letters.is_empty() => self.read_letters(letters, &mut words, &mut parsed)?,
                _ => {
                    parsed.operands.push(word);
                    if self.order == Order::OptionsFirst {
                        break;
                    }
                }
            }
        }
        parsed.operands.extend(words);
        Ok(parsed)
    }

    /// The options that variables give. One for a flag counts if it is empty, `yes`, `true` or a number other than 0.
    pub fn from_environment(&self, variable: impl Fn(&str) -> Option<OsString>) -> Vec<Given<K>> {
        let named = self.options().flat_map(|option| option.variables.iter().map(move |name| (option, *name)));
        named.filter_map(|(option, name)| given_by(option, name, variable(name)?)).collect()
    }

    /// Likewise for pairs of a variable and an option's long name, where a command shares options but not variables.
    pub fn from_variables(
        &self,
        pairs: impl IntoIterator<Item = (&'static str, &'static str)>,
        variable: impl Fn(&str) -> Option<OsString>,
    ) -> Vec<Given<K>> {
        let given = pairs.into_iter().filter_map(|(name, long)| {
            let value = variable(name)?;
            given_by(self.options().find(|option| option.long == long)?, name, value)
        });
        given.collect()
    }

    fn read_long(&self, word: &[u8], words: &mut impl Iterator<Item = OsString>) -> Result<Given<K>, Error> {
        let mut halves = word.splitn(2, |byte| *byte == b'=');
        let name = String::from_utf8_lossy(halves.next().unwrap_or_default());
        let option = self.find_long(&name, word)?;
        let value = match (option.takes, halves.next()) {
            (Takes::Nothing, Some(_)) => return Err(Error::UnwantedValue(option.long)),
            (Takes::Value(_), None) => Some(words.next().ok_or(Error::MissingValue(option.long))?),
            (_, attached) => attached.map(owned),
        };
        Ok(Given { option, value, variable: None })
    }

    fn find_long(&self, name: &str, word: &[u8]) -> Result<&'static Opt<K>, Error> {
        if let Some(exact) = self.options().find(|option| option.long_names().any(|long| long == name)) {
            return Ok(exact);
        }
        let begun = |option: &'static Opt<K>| Some((option, option.long_names().find(|long| long.starts_with(name))?));
        let typed = || String::from_utf8_lossy(word).into_owned();
        match &self.options().filter_map(begun).collect::<Vec<_>>()[..] {
            [(option, _)] => Ok(option),
            [] => {
                let nearest = nearest(name, self.options().flat_map(Opt::long_names));
                Err(Error::Unrecognized { typed: typed(), nearest })
            }
            several => {
                Err(Error::Ambiguous { typed: typed(), candidates: several.iter().map(|pair| pair.1).collect() })
            }
        }
    }

    fn read_letters(
        &self,
        mut letters: &[u8],
        words: &mut impl Iterator<Item = OsString>,
        parsed: &mut Parsed<K>,
    ) -> Result<(), Error> {
        while let [byte, rest @ ..] = letters {
            let letter = char::from(*byte);
            let Some(option) = self.options().find(|option| option.short == Some(letter)) else {
                return Err(Error::InvalidLetter(String::from_utf8_lossy(letters).chars().next().unwrap_or(letter)));
            };
            let value = match option.takes {
                Takes::Value(_) if rest.is_empty() => Some(words.next().ok_or(Error::MissingLetterValue(letter))?),
                Takes::Value(_) | Takes::OptionalValue(_) if !rest.is_empty() => Some(owned(rest)),
                _ => None,
            };
            letters = if value.is_some() { &[] } else { rest };
            parsed.options.push(Given { option, value, variable: None });
        }
        Ok(())
    }
}

fn given_by<K>(option: &'static Opt<K>, name: &'static str, value: OsString) -> Option<Given<K>> {
    let value = match option.takes {
        Takes::Nothing => means_yes(&value).then_some(None)?,
        Takes::OptionalValue(_) if value.is_empty() => None,
        Takes::OptionalValue(_) | Takes::Value(_) => Some(value),
    };
    Some(Given { option, value, variable: Some(name) })
}

fn owned(bytes: &[u8]) -> OsString {
    OsStr::from_bytes(bytes).to_owned()
}

fn means_yes(value: &OsStr) -> bool {
    ["", "y", "yes", "t", "true"].iter().any(|word| value.eq_ignore_ascii_case(word))
        || value.to_str().and_then(|text| text.parse::<i64>().ok()).is_some_and(|number| number != 0)
}
