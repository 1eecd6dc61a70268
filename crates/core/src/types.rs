//! The types that a column can be declared with.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, nearest};

/// A declared type. Every type is nullable, and so are the items of a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "&str", try_from = "String")]
pub enum Type {
    Bool,
    Int,
    Float,
    String,
    /// Microseconds since 1970, in UTC.
    Timestamp,
    FloatList,
    IntList,
    StringList,
}

impl Type {
    pub const ALL: [Type; 8] = [
        Type::Bool,
        Type::Int,
        Type::Float,
        Type::String,
        Type::Timestamp,
        Type::FloatList,
        Type::IntList,
        Type::StringList,
    ];

    /// Values with no declared type are taken to be of the first of these that they all convert to.
    pub const NARROWEST_FIRST: [Type; 8] = [
        Type::Int,
        Type::Float,
        Type::Bool,
        Type::Timestamp,
        Type::IntList,
        Type::FloatList,
        Type::StringList,
        Type::String,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Type::Bool => "bool",
            Type::Int => "int",
            Type::Float => "float",
            Type::String => "string",
            Type::Timestamp => "timestamp",
            Type::FloatList => "float[]",
            Type::IntList => "int[]",
            Type::StringList => "string[]",
        }
    }

    /// The type of a list's items.
    pub fn item(self) -> Option<Type> {
        match self {
            Type::FloatList => Some(Type::Float),
            Type::IntList => Some(Type::Int),
            Type::StringList => Some(Type::String),
            _ => None,
        }
    }

    /// Whether a value may be of any size.
    #[inline]
    pub fn varies_in_size(self) -> bool {
        self == Type::String || self.item().is_some()
    }

    /// The type of a list of these.
    pub fn list(self) -> Option<Type> {
        Type::ALL.into_iter().find(|list| list.item() == Some(self))
    }

    pub fn is_number(self) -> bool {
        matches!(self, Type::Int | Type::Float)
    }

    /// The narrowest type that values of both types convert to, if there is one.
    ///
    /// An int widens to a float or to its digits, and a list of ints to a list of floats. A float
    /// has no one spelling, so it doesn't widen to a string.
    pub fn widen(self, other: Type) -> Option<Type> {
        match (self, other) {
            _ if self == other => Some(self),
            (Type::Int, wider @ (Type::Float | Type::String))
            | (wider @ (Type::Float | Type::String), Type::Int) => Some(wider),
            (Type::IntList, Type::FloatList) | (Type::FloatList, Type::IntList) => {
                Some(Type::FloatList)
            }
            _ => None,
        }
    }

    /// The type that all of these [widen](Type::widen) to, in any order. A `None` among them stands
    /// for values that no type holds.
    pub fn common(types: impl IntoIterator<Item = Option<Type>>) -> Option<Type> {
        types.into_iter().reduce(|a, b| a?.widen(b?)).flatten()
    }

    /// The name with its article, for messages.
    pub fn a(self) -> String {
        let article = if self.name().starts_with('i') { "an" } else { "a" };
        format!("{article} {self}")
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Type {
    type Err = Error;

    fn from_str(text: &str) -> Result<Type, Error> {
        let names = Type::ALL.map(Type::name);
        Type::ALL.into_iter().find(|ty| ty.name() == text).ok_or_else(|| {
            let hint = match nearest(text, names) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("the types are {}", names.join(", ")),
            };
            Error::definition(format!("unknown type `{text}`")).hint(hint)
        })
    }
}

impl From<Type> for &str {
    fn from(ty: Type) -> Self {
        ty.name()
    }
}

impl TryFrom<String> for Type {
    type Error = Error;

    fn try_from(text: String) -> Result<Type, Error> {
        text.parse()
    }
}
