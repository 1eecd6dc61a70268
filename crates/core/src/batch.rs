//! Rows converted to their declared types.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::folding::spells;
use crate::time::Epoch;
use crate::{Column, Type};

/// A column that a file, frame or request is asked for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    /// What inputs call it, such as `device.score`, if not by its name.
    pub path: Option<String>,
    /// May be absent, and is then null.
    pub optional: bool,
    /// Whether a date with no time of day may be its value. See [`Field::row_time`].
    pub takes_bare_dates: bool,
    /// What a number counts, if the field is a timestamp. Without this, a number is refused.
    pub epoch: Option<Epoch>,
    /// If definitions let it be absent, all the names that they declare with it. Any other name
    /// that is one typo from its own is refused as a misspelling.
    pub declared_with: Option<Arc<[String]>>,
    /// Whether, where it is absent, any name but those is taken for a misspelling of it.
    pub is_any_name_a_typo: bool,
    /// It binds to one of these if the input lacks its own name.
    pub other_names: Vec<String>,
}

impl Field {
    pub fn new(name: impl Into<String>, ty: Type) -> Field {
        let (optional, takes_bare_dates) = (false, true);
        Field {
            name: name.into(),
            ty,
            path: None,
            optional,
            takes_bare_dates,
            epoch: None,
            declared_with: None,
            is_any_name_a_typo: false,
            other_names: Vec::new(),
        }
    }

    /// The `time` or `known` of a table or a named file.
    ///
    /// A bare date would be read as its midnight, and a day's total would then be seen before that
    /// day was over. So bare dates are refused unless the definition says when rows are known.
    pub fn row_time(name: impl Into<String>, says_when_known: bool) -> Field {
        Field { takes_bare_dates: says_when_known, ..Field::new(name, Type::Timestamp) }
    }

    /// The type as definitions write it, with a `?` if the field is optional.
    pub fn spelling(&self) -> String {
        format!("{}{}", self.ty, if self.optional { "?" } else { "" })
    }

    pub fn optional(self, optional: bool) -> Field {
        Field { optional, ..self }
    }

    pub fn declared_with(self, names: &Arc<[String]>) -> Field {
        Field { declared_with: self.optional.then(|| names.clone()), ..self }
    }

    pub fn also_named(self, other_names: Vec<String>) -> Field {
        Field { other_names, ..self }
    }

    /// Its own name first.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        [&self.name].into_iter().chain(&self.other_names).map(String::as_str)
    }

    /// What it binds to first. Dots in this may also lead into objects and structs.
    #[inline]
    pub fn heading(&self) -> &str {
        self.path.as_ref().unwrap_or(&self.name)
    }

    /// All that it may bind to. With a path, its name is none of them, since that may be another field's.
    pub fn headings(&self) -> impl Iterator<Item = &str> {
        [self.heading()].into_iter().chain(self.names().skip(1))
    }

    pub fn is_spelt_by(&self, heading: &str) -> bool {
        self.headings().any(|own| spells(heading, own))
    }

    pub fn with_epoch(self, epoch: Option<Epoch>) -> Field {
        Field { epoch: epoch.filter(|_| self.ty == Type::Timestamp), ..self }
    }
}

/// A column for each of some fields. Each has `rows` rows, or is a constant.
#[derive(Clone, Debug, PartialEq)]
pub struct Batch {
    pub rows: usize,
    pub columns: Vec<Column>,
}

impl Batch {
    pub fn new(types: impl IntoIterator<Item = Type>) -> Batch {
        Batch { rows: 0, columns: types.into_iter().map(Column::new).collect() }
    }

    pub fn for_fields(fields: &[Field]) -> Batch {
        Batch::new(fields.iter().map(|field| field.ty))
    }

    pub fn clear(&mut self) {
        self.rows = 0;
        self.columns.iter_mut().for_each(Column::clear);
    }

    /// Adds `rows` rows of the given columns, writing constants out in full.
    pub fn append<'a>(&mut self, rows: usize, columns: impl IntoIterator<Item = &'a Column>) {
        for (to, from) in self.columns.iter_mut().zip(columns) {
            if from.len() == rows {
                to.append(from, 0..rows);
            } else {
                (0..rows).for_each(|_| to.push(from.get(0)));
            }
        }
        self.rows += rows;
    }

    /// The given rows, with constants written out in full.
    pub fn take(&self, rows: &[u32]) -> Batch {
        let take = |column: &Column| {
            if column.len() == self.rows {
                column.take(rows)
            } else {
                column.take(&vec![0; rows.len()])
            }
        };
        Batch { rows: rows.len(), columns: self.columns.iter().map(take).collect() }
    }

    /// The rows, cut into runs of at most `size`.
    pub fn chunks(&self, size: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let rows = self.rows;
        (0..rows).step_by(size).map(move |start| start..rows.min(start + size))
    }
}
