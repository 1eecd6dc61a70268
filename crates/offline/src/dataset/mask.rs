//! `dataset --mask`: replaces personal values with a keyed hash, which keeps equal values equal.

use std::collections::BTreeSet;
use std::io::{ErrorKind, Write};
use std::path::Path;

use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use skewless_core::plan::{Plan, Slot};
use skewless_core::{Column, Error, Kind, Result, Type, Value, format};
use skewless_io::{Binder, Cells, arrow_field, natural_type, to_column};
use skewless_registry::Paths;

use super::Dataset;
use super::columns::{AddedColumns, LaidOut, Provenance};

const KEY_VARIABLE: &str = "SKEWLESS_MASK_KEY";
const SHORTEST_KEY: usize = 16;

/// The columns to mask, and the secret key. It has no `Debug`, so that nothing prints the key.
#[derive(Clone, Serialize, Deserialize)]
pub struct Mask {
    names: Vec<String>,
    key: Vec<u8>,
}

/// From the environment, or else made once for the project and kept out of git.
fn mask_key(paths: &Paths) -> Result<Vec<u8>> {
    let key = match std::env::var_os(KEY_VARIABLE) {
        Some(key) => key.into_encoded_bytes(),
        None => own_key(&paths.state("mask.key")?)?,
    };
    match key.len() < SHORTEST_KEY {
        true => Err(Error::input(format!(
            "the mask's key is under {SHORTEST_KEY} bytes, so it could be guessed"
        ))
        .hint(format!("set {KEY_VARIABLE} to a longer one"))),
        false => Ok(key),
    }
}

fn own_key(path: &Path) -> Result<Vec<u8>> {
    let make = || {
        let mut random = [0; 32];
        getrandom::fill(&mut random).map_err(|error| std::io::Error::other(error.to_string()))?;
        // A temporary file is its owner's alone. If two commands race here, both use the winner's.
        let mut file = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
        random.iter().try_for_each(|byte| write!(file, "{byte:02x}"))?;
        file.as_file().sync_all()?;
        match file.persist_noclobber(path) {
            Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error),
            _ => Ok(()),
        }
    };
    let made = if path.exists() { Ok(()) } else { make() };
    made.and_then(|()| std::fs::read(path)).map_err(|error| Error::io("keep a key in", path, error))
}

impl Mask {
    /// `None` if the dataset masks nothing.
    pub fn of(dataset: &Dataset, paths: &Paths) -> Result<Option<Mask>> {
        let mask = || Ok(Mask { names: dataset.mask.clone(), key: mask_key(paths)? });
        (!dataset.mask.is_empty()).then(mask).transpose()
    }

    /// Marks the columns that were named, and any copies of them, and gives them their new types.
    pub(super) fn mark(
        &self,
        added: AddedColumns<'_>,
        binder: &Binder,
        columns: &mut [LaidOut],
    ) -> Result<()> {
        let (plan, added_types) = (added.executor().plan(), added.columns());
        // A declared field is masked by its value, whichever way the file spells that.
        let declared = |provenance| match provenance {
            Provenance::Given(position) => (0..plan.fields.len())
                .find(|&field| binder.position(field) == Some(position))
                .map_or(provenance, Provenance::Field),
            _ => provenance,
        };
        let slot = |provenance| match (declared(provenance), added) {
            (Provenance::Field(field), _) => Some(field),
            (Provenance::Added(feature), AddedColumns::Features(_)) => {
                Some(plan.features[feature].slot)
            }
            _ => None,
        };
        let is_named =
            |column: &LaidOut, name: &str| column.field.name().trim().eq_ignore_ascii_case(name);
        if let Some(absent) =
            self.names.iter().find(|name| !columns.iter().any(|column| is_named(column, name)))
        {
            let names = columns.iter().map(|column| column.field.name().as_str());
            let error =
                Error::new(Kind::NotFound, format!("there is no column `{absent}` to mask"));
            return Err(error
                .hint(format!("the columns are {}", format::names(names.clone())))
                .suggest(absent, names));
        }
        let is_asked = |column: &LaidOut| self.names.iter().any(|name| is_named(column, name));
        let asked = columns.iter().filter(|column| is_asked(column));
        let personal: BTreeSet<_> = asked.filter_map(|column| slot(column.provenance)).collect();
        let computed = computed_from(plan, &personal);

        let mut telling = Vec::new();
        for column in columns {
            let (provenance, name) = (declared(column.provenance), column.field.name());
            let ty = match provenance {
                Provenance::Field(field) => Some(plan.fields[field].ty),
                Provenance::Added(index) => Some(added_types[index].1),
                Provenance::Given(_) => natural_type(column.field.data_type()),
            };
            let is_in =
                |slots: &BTreeSet<Slot>| slot(provenance).is_some_and(|slot| slots.contains(&slot));
            let is_text = matches!(ty, Some(Type::String | Type::StringList));
            if is_asked(column) || is_in(&personal) || (is_in(&computed) && is_text) {
                let ty = ty.unwrap_or(Type::String);
                let field = arrow_field(name, masked_type(ty));
                *column = LaidOut { field, provenance, masked: Some(ty) };
            } else if is_in(&computed) {
                telling.push(name.clone());
            }
        }
        if !telling.is_empty() {
            tracing::warn!(
                "these are computed from masked columns, and are not masked: {}",
                format::names(telling)
            );
        }
        Ok(())
    }

    /// The hashes of some values of this type.
    pub(super) fn apply(&self, cells: &Cells<'_>, ty: Type) -> Result<Column> {
        let keyed = Hmac::new_from_slice(&self.key).expect("HMAC takes a key of any length");
        let mut masked = Column::new(masked_type(ty));
        let mut add = |column: &Column| {
            column.iter().for_each(|value| push_masked(&keyed, value, &mut masked))
        };
        match *cells {
            Cells::Computed(column) => add(column),
            Cells::Given(array) => add(&to_column(array, ty)?),
        }
        Ok(masked)
    }
}

/// The slots that steps compute from any of these, directly or not.
fn computed_from(plan: &Plan, slots: &BTreeSet<Slot>) -> BTreeSet<Slot> {
    plan.steps().fold(slots.clone(), |mut reached, step| {
        if step.args.iter().any(|arg| reached.contains(arg)) {
            reached.insert(step.out);
        }
        reached
    })
}

/// Ints stay ints, so that a masked key still has its declared type.
pub(super) fn masked_type(ty: Type) -> Type {
    match ty {
        Type::Int | Type::IntList => ty,
        _ if ty.item().is_some() => Type::StringList,
        _ => Type::String,
    }
}

/// The first 63 bits of the HMAC of the value's text. So 42 and "42" agree, in any file format.
fn push_masked(keyed: &Hmac<Sha256>, value: Value<'_>, to: &mut Column) {
    match value {
        Value::Null => to.push_null(),
        Value::List(list) => {
            let Ok(()) = to.push_list(|items| {
                list.iter().for_each(|item| push_masked(keyed, item, items));
                Ok::<_, std::convert::Infallible>(())
            });
        }
        _ => {
            let digest = keyed.clone().chain_update(format::text(value)).finalize().into_bytes();
            let number = (u64::from_be_bytes(std::array::from_fn(|at| digest[at])) >> 1) as i64;
            match to.ty() {
                Type::Int => to.push(Value::Int(number)),
                _ => to.push(Value::String(&number.to_string())),
            }
        }
    }
}
