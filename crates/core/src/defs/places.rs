//! Where each definition stands in its file, so that errors can show the line.

use std::collections::HashMap;
use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::Location;

/// Places by path, such as `["models", "travel", "features", "2"]`.
#[derive(Clone, Debug, Default)]
pub struct Places(HashMap<Vec<String>, (Arc<File>, usize)>);

#[derive(Debug)]
pub(super) struct File {
    pub name: String,
    pub text: String,
}

impl File {
    pub fn locate(&self, offset: usize) -> Location {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let start = before.rfind('\n').map_or(0, |newline| newline + 1);
        Location {
            file: self.name.clone(),
            line: before.matches('\n').count() + 1,
            column: before[start..].chars().count() + 1,
            text: without_secrets(self.text[start..].lines().next().unwrap_or_default()),
        }
    }
}

/// Cuts a line at the first of Kafka's security settings, since its value may be a password.
fn without_secrets(line: &str) -> String {
    match ["sasl.", "ssl."]
        .iter()
        .filter_map(|prefix| Some(line.find(prefix)? + prefix.len()))
        .min()
    {
        Some(end) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    }
}

impl Places {
    pub(super) fn record(&mut self, file: &Arc<File>, path: &[String], table: &DeTable<'_>) {
        for (key, value) in table {
            self.record_value(
                file,
                [path, &[key.get_ref().to_string()]].concat(),
                key.span().start,
                value,
            );
        }
    }

    fn record_value(
        &mut self,
        file: &Arc<File>,
        path: Vec<String>,
        key: usize,
        value: &Spanned<DeValue<'_>>,
    ) {
        match value.get_ref() {
            DeValue::Table(table) => self.record(file, &path, table),
            DeValue::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    let path = [&path[..], &[index.to_string()]].concat();
                    self.record_value(file, path, item.span().start, item);
                }
            }
            _ => {}
        }
        let offset = if value.get_ref().is_table() { key } else { value.span().start };
        self.0.entry(path).or_insert((file.clone(), offset));
    }

    pub fn exact(&self, path: &[&str]) -> Option<Location> {
        let path: Vec<String> = path.iter().map(|part| part.to_string()).collect();
        self.0.get(&path).map(|(file, offset)| file.locate(*offset))
    }

    /// The place of `path`, or of the nearest thing around it that was written.
    pub fn find(&self, path: &[&str]) -> Option<Location> {
        (1..=path.len()).rev().find_map(|length| self.exact(&path[..length]))
    }
}
