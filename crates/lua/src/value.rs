//! The values that pass between Drover and a script.

pub const NO_VAL: u32 = 0xffff_fffe;
pub const INFINITE: u32 = 0xffff_ffff;
pub(crate) const NO_VAL16: u32 = 0xfffe;
pub(crate) const NICE_OFFSET: i64 = 1 << 31;
/// Lua's integers are signed, so these two are floats, as in Slurm.
pub(crate) const NO_VAL64: f64 = u64::MAX as f64;
pub(crate) const MEM_PER_CPU: f64 = (1_u64 << 63) as f64;

/// The default is `nil`.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Value {
    #[prost(oneof = "Kind", tags = "1, 2, 3, 4, 5, 6, 7")]
    pub(crate) kind: Option<Kind>,
}

#[derive(Clone, PartialEq, prost::Oneof)]
pub(crate) enum Kind {
    #[prost(bool, tag = "1")]
    Boolean(bool),
    #[prost(sint64, tag = "2")]
    Integer(i64),
    #[prost(double, tag = "3")]
    Float(f64),
    #[prost(bytes, tag = "4")]
    Text(Vec<u8>),
    #[prost(message, tag = "5")]
    Table(Table),
    #[prost(string, tag = "6")]
    Object(String),
    #[prost(string, tag = "7")]
    Collection(String),
}

#[derive(Clone, PartialEq, prost::Message)]
pub(crate) struct Table {
    #[prost(message, repeated, tag = "1")]
    pub keys: Vec<Value>,
    #[prost(message, repeated, tag = "2")]
    pub values: Vec<Value>,
}

impl Value {
    pub const NIL: Self = Self { kind: None };

    pub(crate) fn of(kind: Kind) -> Self {
        Self { kind: Some(kind) }
    }

    pub fn table<K: Into<Self>, V: Into<Self>>(entries: impl IntoIterator<Item = (K, V)>) -> Self {
        let entries = entries.into_iter().map(|(key, value)| (key.into(), value.into()));
        let (keys, values) = entries.filter(|(_, value): &(Self, Self)| !value.is_nil()).unzip();
        Self::of(Kind::Table(Table { keys, values }))
    }

    /// A table whose content is `Host::read(name, "")`, and whose changes go to `Host::write`.
    pub fn object(name: &str) -> Self {
        Self::of(Kind::Object(name.to_owned()))
    }

    /// A table of records, fetched a field at a time: `Host::read(name, field)` gives that field of each, by its key.
    /// The field `""` must be `true` for all.
    pub fn collection(name: &str) -> Self {
        Self::of(Kind::Collection(name.to_owned()))
    }

    /// `nil` for an empty text.
    pub fn unless_empty(text: &str) -> Self {
        Some(text).filter(|text| !text.is_empty()).into()
    }

    pub fn is_nil(&self) -> bool {
        self.kind.is_none()
    }

    pub fn boolean(&self) -> Option<bool> {
        if let Some(Kind::Boolean(boolean)) = self.kind { Some(boolean) } else { None }
    }

    /// A number, or a string that spells one.
    pub fn number(&self) -> Option<f64> {
        match self.kind.as_ref()? {
            Kind::Integer(integer) => Some(*integer as f64),
            Kind::Float(float) => Some(*float),
            Kind::Text(text) => str::from_utf8(text).ok()?.trim().parse().ok(),
            _ => None,
        }
        .filter(|number: &f64| number.is_finite())
    }

    /// A string, or a number spelt out. A whole float has no `.0`, which no option would take.
    pub fn bytes(&self) -> Option<Vec<u8>> {
        match self.kind.as_ref()? {
            Kind::Integer(integer) => Some(integer.to_string().into()),
            Kind::Float(float) => Some(float.to_string().into()),
            Kind::Text(text) => Some(text.clone()),
            _ => None,
        }
    }

    pub fn text(&self) -> Option<String> {
        self.bytes().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    pub fn entries(&self) -> impl Iterator<Item = (&Self, &Self)> {
        let table = if let Some(Kind::Table(table)) = &self.kind { Some(table) } else { None };
        table.into_iter().flat_map(|table| table.keys.iter().zip(&table.values))
    }
}

macro_rules! conversions {
    ($($kind:ident: $($type:ty),+;)+) => {$($(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                Self::of(Kind::$kind(value.into()))
            }
        }
    )+)+};
}

conversions! {
    Boolean: bool;
    Integer: i32, u32, i64;
    Float: f64;
    Text: &str, String, &[u8], Vec<u8>;
}

impl From<u64> for Value {
    fn from(value: u64) -> Self {
        i64::try_from(value).map_or_else(|_| Self::from(value as f64), Self::from)
    }
}

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::NIL, Into::into)
    }
}
