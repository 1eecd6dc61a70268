//! Tells the dead letters that hold an erased value. Their messages may be in any form, or in none.

use std::collections::BTreeMap;

use serde_json::Value as Json;
use skewless_core::defs::Definitions;
use skewless_core::{Field, Type, Value};
use skewless_tables::Erased;

use crate::topic::Message;

/// Text this long isn't equal to an erased value by chance, so its field doesn't matter.
const DISTINCTIVE: usize = 8;

pub(super) struct LetterFilter {
    /// The other names of the tables' renamed fields.
    other_names: BTreeMap<String, Vec<String>>,
}

impl LetterFilter {
    /// For the letters of this table, or of a scored topic.
    pub fn new(definitions: &Definitions, table: &str) -> LetterFilter {
        let table = definitions.table(table).into_iter();
        let other_names = table.flat_map(|table| {
            let names =
                table.field_names().flat_map(|name| table.earlier_names(name).chain([name]));
            names.map(|name| (name.clone(), table.other_names(name)))
        });
        LetterFilter { other_names: other_names.collect() }
    }

    pub fn holds_erased(&self, erased: &Erased, Message { key, value, .. }: &Message) -> bool {
        let [key, value] = [key, value].map(|bytes| bytes.as_deref().unwrap_or_default());
        match serde_json::from_slice(value) {
            // Its fields say what its values are, and its key is most likely one of them.
            Ok(json @ (Json::Object(_) | Json::Array(_))) => {
                self.in_json(erased, "", &json) || in_bytes(erased, key, DISTINCTIVE)
            }
            _ => {
                let is_text = str::from_utf8(value).is_ok_and(|text| !text.contains('\0'));
                in_bytes(erased, key, 1) || in_bytes(erased, value, if is_text { 1 } else { 4 })
            }
        }
    }

    fn in_json(&self, erased: &Erased, name: &str, json: &Json) -> bool {
        let in_field = |text: &str| {
            let other_names = self.other_names.get(name).cloned().unwrap_or_default();
            let field = Field::new(name, Type::String).also_named(other_names);
            erased.holds(&field, Value::String(text.trim()))
                || in_bytes(erased, text.as_bytes(), DISTINCTIVE)
        };
        match json {
            Json::Object(members) => {
                members.iter().any(|(name, it)| self.in_json(erased, name, it))
            }
            Json::Array(items) => items.iter().any(|item| self.in_json(erased, name, item)),
            Json::String(text) => in_field(text),
            Json::Null => false,
            scalar => in_field(&scalar.to_string()),
        }
    }
}

/// Only hashes are known, so it tries each stretch that may be a value: the whole, a word, what is
/// between quotes, and what follows a byte that gives its length, as in Protobuf.
fn in_bytes(erased: &Erased, bytes: &[u8], shortest: usize) -> bool {
    let ends_word =
        |byte: &u8| byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"@._+-".contains(byte);
    let counted = (0..bytes.len()).filter_map(|at| bytes[at + 1..].get(..bytes[at].into()));
    let counted = counted.filter(|stretch| stretch.len() >= 4);
    let stretches = bytes.split(ends_word).chain(bytes.split(|byte| *byte == b'"')).chain(counted);
    stretches.filter(|stretch| stretch.len() >= shortest).any(|it| erased.holds_anywhere(it))
}
