//! A declared column: `"float"`, or `{ type = "float", description = "…" }`.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::EarlierNames;
use super::shorthand::Shorthand;
use crate::{Error, Field, Type};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Declared {
    #[serde(rename = "type")]
    spelling: Spelling,
    /// Where inputs have it, if not under its own name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// What to use instead.
    #[serde(default, skip_serializing)]
    pub deprecated: Option<String>,
    #[serde(default, skip_serializing_if = "EarlierNames::is_empty")]
    pub renamed_from: EarlierNames,
}

impl Declared {
    pub fn ty(&self) -> Type {
        self.spelling.ty
    }

    /// Whether the type ends in `?`, so that the column may be absent.
    pub fn is_optional(&self) -> bool {
        self.spelling.optional
    }

    pub fn set_optional(&mut self, optional: bool) {
        self.spelling.optional = optional;
    }

    pub fn field(&self, name: &str) -> Field {
        Field { path: self.path.clone().filter(|path| path != name), ..Field::new(name, self.ty()) }
            .optional(self.is_optional())
            .also_named(self.renamed_from.0.clone())
    }
}

/// Descriptions aside.
impl PartialEq for Declared {
    fn eq(&self, other: &Declared) -> bool {
        (self.spelling, &self.path) == (other.spelling, &other.path)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
struct Spelling {
    ty: Type,
    optional: bool,
}

impl TryFrom<String> for Spelling {
    type Error = Error;

    fn try_from(text: String) -> Result<Spelling, Error> {
        let bare = text.strip_suffix('?');
        Ok(Spelling { ty: bare.unwrap_or(&text).parse()?, optional: bare.is_some() })
    }
}

impl From<Spelling> for String {
    fn from(Spelling { ty, optional }: Spelling) -> String {
        format!("{ty}{}", if optional { "?" } else { "" })
    }
}

impl Serialize for Declared {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Declared::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for Declared {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Declared, D::Error> {
        Declared::from_either(deserializer)
    }
}

impl Shorthand for Declared {
    const FORMS: &str = "a type such as \"float\", or a table with `type`";

    fn from_string(text: &str) -> Result<Declared, Error> {
        let spelling = text.to_owned().try_into()?;
        Ok(Declared {
            spelling,
            path: None,
            owner: None,
            description: None,
            tags: Vec::new(),
            deprecated: None,
            renamed_from: EarlierNames::default(),
        })
    }

    fn from_table<'de, D: Deserializer<'de>>(table: D) -> Result<Declared, D::Error> {
        Declared::deserialize(table)
    }
}
