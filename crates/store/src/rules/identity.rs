//! Reads a row's identity off its declared fields, before `where` and `derive`.

use std::collections::BTreeSet;

use skewless_core::plan::Shape;
use skewless_core::time::SECOND;
use skewless_core::{Column, Field, Result, Value, bytes};
use twox_hash::XxHash64;

use super::exports::cut;

/// Which of a table's fields tell one event from another, and one version from another.
#[derive(Clone, Default)]
pub struct Identity {
    id: Option<usize>,
    compared: Vec<usize>,
    /// Those of them that the first pushes lack.
    newer: Vec<usize>,
}

impl Identity {
    /// A table with no `id` doesn't compare the `newer` columns, which some of its pushes lack and
    /// an export of the same events may have.
    pub fn new(shape: &Shape, fields: &[Field], newer: &BTreeSet<String>) -> Identity {
        let stamps = || shape.time.iter().chain(&shape.known).chain(&shape.id);
        let is_compared = |&field: &usize| {
            let name = &fields[field].name;
            !shape.keys.contains_key(name)
                && stamps().all(|stamp| stamp != name)
                && (shape.id.is_some() || !newer.contains(name))
        };
        Identity {
            id: fields.iter().position(|field| Some(&field.name) == shape.id.as_ref()),
            compared: (0..fields.len()).filter(is_compared).collect(),
            newer: (0..fields.len())
                .filter(is_compared)
                .filter(|&it| newer.contains(&fields[it].name))
                .collect(),
        }
    }

    /// The hash of a row's `id`, or zero if it has none.
    pub(crate) fn id(&self, row: &impl Fields, buffer: &mut Vec<u8>) -> Result<u64> {
        buffer.clear();
        self.id
            .iter()
            .try_for_each(|&id| row.visit(id, |id| bytes::write(unsigned(id), buffer)))?;
        let is_null = buffer.len() <= 1;
        Ok(if is_null { 0 } else { XxHash64::oneshot(0, buffer).max(1) })
    }

    /// The hash of the columns of a row with this `id`.
    pub(crate) fn values(&self, row: &impl Fields, id: u64, buffer: &mut Vec<u8>) -> Result<u64> {
        self.hash_without(&[], row, id, buffer)
    }

    /// The same with the newer columns null, if there are any.
    pub(crate) fn older_values(
        &self,
        row: &impl Fields,
        id: u64,
        buffer: &mut Vec<u8>,
    ) -> Result<u64> {
        if self.newer.is_empty() { Ok(0) } else { self.hash_without(&self.newer, row, id, buffer) }
    }

    fn hash_without(
        &self,
        nulled: &[usize],
        row: &impl Fields,
        id: u64,
        buffer: &mut Vec<u8>,
    ) -> Result<u64> {
        buffer.clear();
        for field in &self.compared {
            row.visit(*field, |value| {
                let value = if nulled.contains(field) { Value::Null } else { value };
                bytes::write(if id == 0 { as_exported(value) } else { unsigned(value) }, buffer)
            })?;
        }
        Ok(XxHash64::oneshot(0, buffer))
    }
}

/// A row's declared fields.
pub(crate) trait Fields {
    fn visit(&self, field: usize, visit: impl FnOnce(Value<'_>)) -> Result<()>;
}

impl Fields for (&[Column], usize) {
    #[inline]
    fn visit(&self, field: usize, visit: impl FnOnce(Value<'_>)) -> Result<()> {
        visit(self.0[field].at(self.1));
        Ok(())
    }
}

/// Adding zero makes -0.0 equal to 0.0.
fn unsigned(value: Value<'_>) -> Value<'_> {
    if let Value::Float(x) = value { Value::Float(x + 0.0) } else { value }
}

/// An export that cuts a row's time cuts its other timestamps too.
fn as_exported(value: Value<'_>) -> Value<'_> {
    if let Value::Timestamp(at) = value {
        Value::Timestamp(cut(at, SECOND))
    } else {
        unsigned(value)
    }
}
