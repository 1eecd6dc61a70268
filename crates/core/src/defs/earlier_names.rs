//! `renamed_from`: the names that a table, or one of its fields, had before.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::shorthand::Shorthand;
use crate::Error;

/// One name, or a list of them, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct EarlierNames(pub Vec<String>);

impl EarlierNames {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<'de> Deserialize<'de> for EarlierNames {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<EarlierNames, D::Error> {
        struct OneOrMany;

        impl<'de> Visitor<'de> for OneOrMany {
            type Value = Vec<String>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a name, or a list of names")
            }

            fn visit_str<E: de::Error>(self, name: &str) -> Result<Vec<String>, E> {
                Ok(vec![name.to_owned()])
            }

            fn visit_seq<A: SeqAccess<'de>>(self, names: A) -> Result<Vec<String>, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(names))
            }
        }

        deserializer.deserialize_any(OneOrMany).map(EarlierNames)
    }
}

/// A table's `time` or `known`: `"at"`, or `{ name = "at", renamed_from = "ts" }`.
#[derive(Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub(super) struct TimeField {
    name: String,
    #[serde(default)]
    renamed_from: EarlierNames,
}

impl TimeField {
    pub(super) fn name<'de, D: Deserializer<'de>>(value: D) -> Result<Option<String>, D::Error> {
        Ok(Option::<TimeField>::deserialize(value)?.map(|field| field.name))
    }
}

impl<'de> Deserialize<'de> for TimeField {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<TimeField, D::Error> {
        TimeField::from_either(deserializer)
    }
}

impl Shorthand for TimeField {
    const FORMS: &str = "a column's name, or a table with `name` and `renamed_from`";

    fn from_string(name: &str) -> Result<TimeField, Error> {
        Ok(TimeField { name: name.to_owned(), renamed_from: EarlierNames::default() })
    }

    fn from_table<'de, D: Deserializer<'de>>(table: D) -> Result<TimeField, D::Error> {
        TimeField::deserialize(table)
    }
}

/// A second reading of a file, for what `Table::time` and `Table::known` have no room for.
#[derive(Deserialize)]
pub(super) struct RenamedTimes {
    #[serde(default)]
    tables: BTreeMap<String, TimeFields>,
}

#[derive(Deserialize)]
struct TimeFields {
    time: Option<TimeField>,
    known: Option<TimeField>,
}

impl RenamedTimes {
    pub(super) fn take(&mut self, table: &str) -> BTreeMap<String, EarlierNames> {
        let fields = self.tables.remove(table).into_iter();
        (fields.flat_map(|fields| fields.time.into_iter().chain(fields.known)))
            .filter(|field| !field.renamed_from.is_empty())
            .map(|field| (field.name, field.renamed_from))
            .collect()
    }
}
