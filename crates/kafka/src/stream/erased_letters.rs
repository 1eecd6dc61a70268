//! Tells the dead letters that hold an erased value. Their messages may be in any form, or in none.

use serde_json::Value as Json;
use skewless_core::defs::Table;
use skewless_core::{Field, Type, Value};
use skewless_registry::Registry;
use skewless_tables::Erased;

use crate::topic::{Decoder, KeyDecoder, Message};

/// Text this long isn't equal to an erased value by chance, so its field doesn't matter.
const DISTINCTIVE: usize = 8;

/// For the letters of a table. Those of a scored topic have one with no fields.
#[derive(Clone)]
pub(super) struct LetterFilter {
    table: Table,
    fields: Vec<Field>,
    /// Every field of the project that has a `path`.
    placed: Vec<Field>,
}

impl LetterFilter {
    pub fn new(registry: &Registry, table: &str) -> LetterFilter {
        let definitions = &registry.definitions;
        let of_tables =
            definitions.tables.values().flat_map(|it| it.keys.iter().chain(&it.columns));
        let declared = of_tables.chain(definitions.models.values().flat_map(|it| &it.request));
        LetterFilter {
            placed: declared
                .map(|(name, it)| it.field(name))
                .filter(|it| it.path.is_some())
                .collect(),
            table: registry.definitions.table(table).cloned().unwrap_or_default(),
            fields: registry.table_fields(table).unwrap_or_default(),
        }
    }

    /// Tells whether a message holds one of these values.
    pub fn finder<'a>(&'a self, erased: &'a Erased) -> impl FnMut(&Message) -> bool + 'a {
        // Only the fields in question are decoded, so that a fault in another doesn't matter.
        let concerned = self.fields.iter().filter(|field| erased.concerns(field));
        let fields: Vec<_> = concerned.map(|field| field.clone().optional(true)).collect();
        let topic = self.table.topic.as_ref().filter(|_| !fields.is_empty());
        let mut value = topic.and_then(|it| Decoder::new(it, &self.table.folder, &fields).ok());
        let keys = self.fields.get(..self.table.keys.len()).unwrap_or_default();
        let mut key = topic.and_then(|topic| Some(KeyDecoder::new(topic.key?, keys)));
        move |message| {
            let value = value.as_mut().and_then(|decoder| decoder.decode(message).ok());
            let key = key.as_mut().and_then(|decoder| decoder.decode(message).ok());
            value.is_some_and(|row| erased.kept(&fields, row).is_some())
                || key.is_some_and(|row| erased.kept(keys, row).is_some())
                || self.in_undecoded(erased, message)
        }
    }

    fn in_undecoded(&self, erased: &Erased, Message { key, value, .. }: &Message) -> bool {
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

    fn in_json(&self, erased: &Erased, path: &str, json: &Json) -> bool {
        let in_field = |text: &str| {
            let named = |name: &str| {
                Field::new(name, Type::String).also_named(self.table.other_names(name))
            };
            let placed = self
                .placed
                .iter()
                .filter(|field| field.is_spelt_by(path))
                .map(|it| named(&it.name));
            // The message may be in an envelope, so each end of the path counts.
            let starts = [0].into_iter().chain(path.match_indices('.').map(|(dot, _)| dot + 1));
            let mut fields = starts.map(|start| named(&path[start..])).chain(placed);
            fields.any(|field| erased.holds(&field, Value::String(text.trim())))
                || in_bytes(erased, text.as_bytes(), DISTINCTIVE)
        };
        match json {
            Json::Object(members) => members.iter().any(|(name, it)| {
                self.in_json(erased, format!("{path}.{name}").trim_start_matches('.'), it)
            }),
            Json::Array(items) => items.iter().any(|item| self.in_json(erased, path, item)),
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
