//! The description of a command's options.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    Nothing,
    /// A value, which help calls by this name.
    Value(&'static str),
    /// A value only if it is attached: `--nice=5`, `-k0`.
    OptionalValue(&'static str),
}

/// What comes of giving an option. `K` is whatever the command tells its options apart by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect<K> {
    Key(K),
    /// It has no effect, and the command warns so in these words.
    Ignored(&'static str),
    /// To pass over it would give a wrong result, so the command stops with these words.
    Refused(&'static str),
    Help,
    Usage,
    Version,
}

#[derive(Clone, Copy, Debug)]
pub struct Opt<K> {
    pub effect: Effect<K>,
    /// Empty for an option that has only a letter.
    pub long: &'static str,
    /// Other long names, which help does not show.
    pub aliases: &'static [&'static str],
    pub short: Option<char>,
    pub takes: Takes,
    /// Environment variables that stand for it. Of several that are set, the last wins.
    pub variables: &'static [&'static str],
    pub help: &'static str,
}

impl<K: Copy> Opt<K> {
    const fn new(effect: Effect<K>, long: &'static str, help: &'static str) -> Self {
        Self { effect, long, aliases: &[], short: None, takes: Takes::Nothing, variables: &[], help }
    }

    pub const fn flag(key: K, long: &'static str, help: &'static str) -> Self {
        Self::new(Effect::Key(key), long, help)
    }

    pub const fn value(key: K, long: &'static str, value: &'static str, help: &'static str) -> Self {
        Self::flag(key, long, help).taking(value)
    }

    /// An option that has no effect in Drover; `why` says what happens instead.
    pub const fn ignored(long: &'static str, why: &'static str) -> Self {
        Self::new(Effect::Ignored(why), long, why)
    }

    /// An option that Drover can neither honour nor pass over; `why` says what to do instead.
    pub const fn refused(long: &'static str, why: &'static str) -> Self {
        Self::new(Effect::Refused(why), long, why)
    }

    pub const HELP: Self = Self::new(Effect::Help, "help", "describe the options");
    pub const USAGE: Self = Self::new(Effect::Usage, "usage", "list the options briefly");
    pub const VERSION: Self = Self::new(Effect::Version, "version", "print the version").short('V');

    pub const fn short(self, letter: char) -> Self {
        Self { short: Some(letter), ..self }
    }

    pub const fn taking(self, value: &'static str) -> Self {
        Self { takes: Takes::Value(value), ..self }
    }

    pub const fn optionally_taking(self, value: &'static str) -> Self {
        Self { takes: Takes::OptionalValue(value), ..self }
    }

    pub const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub const fn env(self, variables: &'static [&'static str]) -> Self {
        Self { variables, ..self }
    }

    /// `--long`, or `-x` if that is all it has.
    pub fn name(&self) -> String {
        match self.short {
            Some(letter) if self.long.is_empty() => format!("-{letter}"),
            _ => format!("--{}", self.long),
        }
    }

    pub fn long_names(&self) -> impl Iterator<Item = &'static str> + use<K> {
        [self.long].into_iter().chain(self.aliases.iter().copied()).filter(|name| !name.is_empty())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Options may follow operands.
    Permute,
    /// Everything from the first operand on is an operand.
    OptionsFirst,
}

#[derive(Clone, Copy, Debug)]
pub struct Table<K: 'static> {
    pub command: &'static str,
    /// What follows the options in a synopsis, such as `[SCRIPT [ARGUMENT...]]`.
    pub operands: &'static str,
    pub about: &'static str,
    pub order: Order,
    /// Headings for help, each with its options. Commands may share sections.
    pub sections: &'static [(&'static str, &'static [Opt<K>])],
}

impl<K> Table<K> {
    pub fn options(&self) -> impl Iterator<Item = &'static Opt<K>> + use<K> {
        self.sections.iter().flat_map(|(_, options)| options.iter())
    }
}
