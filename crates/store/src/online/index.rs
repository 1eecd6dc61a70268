//! An online table is one or more indexes over one push log: the table itself, its views, and any
//! earlier shape of those that a fitted bundle still needs.

use serde::{Deserialize, Serialize};
use skewless_core::Type;
use skewless_core::plan::{Shape, Summary};

use super::Retention;
use crate::rules::Summariser;

/// An index is told by one byte at the start of its keys.
pub const MOST_INDEXES: usize = 256;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Index {
    /// Of the table or view, as it was defined.
    #[serde(default)]
    pub name: String,
    pub shape: Shape,
    /// The columns that spans summarise.
    pub summarised: Vec<Summary>,
    /// Format 1 may state none, and then keeps everything.
    #[serde(default)]
    pub retention: Retention,
    /// Whether the rows are daily totals, which backfills must then be taken for too.
    #[serde(default)]
    pub is_daily: bool,
    /// For a view, the place of the index that it is made from. That always comes after every view.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<usize>,
    /// How its rows are computed, which the store doesn't read. Format 1 has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
}

impl Index {
    pub(super) fn types(&self) -> Vec<Type> {
        self.shape.columns.iter().map(|column| column.ty).collect()
    }

    pub(super) fn summariser(&self) -> Summariser {
        Summariser::new(&self.summarised, |column| self.shape.columns[column].ty)
    }

    /// Whether its rows keep their `known` column, for settling revisions and for its views.
    pub(super) fn keeps_stamps(&self) -> bool {
        self.shape.known.is_some() && self.parent.is_none()
    }
}

/// What an index puts before each of its keys. A table's only index puts nothing.
#[derive(Clone, Copy, Default)]
pub(super) struct Prefix(Option<u8>);

impl Prefix {
    pub fn new(place: usize, indexes: usize) -> Prefix {
        Prefix((indexes > 1).then_some(place as u8))
    }

    /// The key as it is stored, which may be written over `buffer`.
    #[inline]
    pub fn stored<'k>(self, key: &'k [u8], buffer: &'k mut Vec<u8>) -> &'k [u8] {
        let Some(prefix) = self.0 else { return key };
        buffer.clear();
        buffer.push(prefix);
        buffer.extend_from_slice(key);
        buffer
    }

    pub fn owned(self, key: &[u8]) -> Vec<u8> {
        [self.0.as_slice(), key].concat()
    }

    /// The index's own part of a stored key, unless that is another index's.
    pub fn strip(self, stored: &[u8]) -> Option<&[u8]> {
        stored.strip_prefix(self.0.as_slice())
    }
}
