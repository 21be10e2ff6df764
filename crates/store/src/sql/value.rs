//! The values that both databases hold, on their way in and out.

use std::borrow::Cow;

use crate::Cause;

#[derive(Clone, Debug, PartialEq)]
pub enum Value<'a> {
    /// Only a number can be absent.
    Null,
    Integer(i64),
    Text(Cow<'a, str>),
    Bytes(&'a [u8]),
}

pub trait Parameter {
    fn value(&self) -> Value<'_>;
}

pub trait Column: Sized {
    fn from_value(value: Value<'_>) -> Option<Self>;
}

macro_rules! integers {
    ($($kind:ty),*) => {$(
        impl Parameter for $kind {
            fn value(&self) -> Value<'_> {
                Value::Integer(i64::try_from(*self).unwrap_or(i64::MAX))
            }
        }

        impl Parameter for Option<$kind> {
            fn value(&self) -> Value<'_> {
                self.as_ref().map_or(Value::Null, Parameter::value)
            }
        }

        impl Column for $kind {
            fn from_value(value: Value<'_>) -> Option<Self> {
                if let Value::Integer(number) = value { number.try_into().ok() } else { None }
            }
        }
    )*};
}
integers!(i32, u32, i64, u64, usize);

impl Parameter for str {
    fn value(&self) -> Value<'_> {
        Value::Text(self.into())
    }
}

impl Parameter for String {
    fn value(&self) -> Value<'_> {
        Value::Text(self.into())
    }
}

impl Parameter for [u8] {
    fn value(&self) -> Value<'_> {
        Value::Bytes(self)
    }
}

impl Parameter for Vec<u8> {
    fn value(&self) -> Value<'_> {
        Value::Bytes(self)
    }
}

impl<T: Parameter + ?Sized> Parameter for &T {
    fn value(&self) -> Value<'_> {
        T::value(self)
    }
}

impl Column for String {
    fn from_value(value: Value<'_>) -> Option<Self> {
        if let Value::Text(text) = value { Some(text.into_owned()) } else { None }
    }
}

impl Column for Vec<u8> {
    fn from_value(value: Value<'_>) -> Option<Self> {
        if let Value::Bytes(bytes) = value { Some(bytes.to_vec()) } else { None }
    }
}

/// `$1`, `$2` and so on, which must first appear in that order. `()` is none.
pub trait Parameters {
    fn with<T>(&self, work: impl FnOnce(&[Value<'_>]) -> T) -> T;
}

impl Parameters for &[Value<'_>] {
    fn with<T>(&self, work: impl FnOnce(&[Value<'_>]) -> T) -> T {
        work(self)
    }
}

impl<P: Parameter, const N: usize> Parameters for [P; N] {
    fn with<T>(&self, work: impl FnOnce(&[Value<'_>]) -> T) -> T {
        work(&self.each_ref().map(P::value))
    }
}

macro_rules! tuples {
    ($(($($name:ident $index:tt),*))*) => {$(
        impl<$($name: Parameter),*> Parameters for ($($name,)*) {
            fn with<T>(&self, work: impl FnOnce(&[Value<'_>]) -> T) -> T {
                work(&[$(self.$index.value()),*])
            }
        }
    )*};
}
tuples! {
    ()
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7, I 8, J 9)
}

pub enum Row<'a> {
    Sqlite(&'a rusqlite::Row<'a>),
    Postgres(&'a tokio_postgres::Row),
}

impl Row<'_> {
    pub fn get<T: Column>(&self, column: usize) -> Result<T, Cause> {
        T::from_value(self.value(column)?).ok_or_else(|| misfit(column))
    }

    pub fn bytes(&self, column: usize) -> Result<&[u8], Cause> {
        if let Value::Bytes(bytes) = self.value(column)? { Ok(bytes) } else { Err(misfit(column)) }
    }

    pub fn values(&self) -> Result<Vec<Value<'_>>, Cause> {
        let width = match self {
            Self::Sqlite(row) => row.as_ref().column_count(),
            Self::Postgres(row) => row.len(),
        };
        (0..width).map(|column| self.value(column)).collect()
    }

    fn value(&self, column: usize) -> Result<Value<'_>, Cause> {
        match self {
            Self::Sqlite(row) => super::sqlite::value(row, column),
            Self::Postgres(row) => super::postgres::value(row, column),
        }
        .ok_or_else(|| misfit(column))
    }
}

pub fn decode<M: prost::Message + Default>(row: &Row<'_>, column: usize) -> Result<M, Cause> {
    Ok(M::decode(row.bytes(column)?)?)
}

fn misfit(column: usize) -> Cause {
    Cause::Damaged(format!("column {column} of a row holds the wrong kind of value"))
}
