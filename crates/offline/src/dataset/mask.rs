//! `dataset --mask`: replaces personal values with a keyed hash, which keeps equal values equal.

use std::collections::BTreeSet;
use std::io::{ErrorKind, Write};
use std::path::Path;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use skewless_core::plan::{Plan, Slot};
use skewless_core::{Column, Error, Kind, Result, Type, Value, format};
use skewless_io::{Binder, Cells, arrow_field, natural_type, to_column};
use skewless_registry::Paths;

use super::columns::{Addition, Origin};

const KEY_VARIABLE: &str = "SKEWLESS_MASK_KEY";
const SHORTEST_KEY: usize = 16;

#[derive(Default)]
pub(crate) struct Mask {
    keyed: Option<Hmac<Sha256>>,
    /// The columns to mask, each with the type that it is read as.
    columns: Vec<(Origin, Type)>,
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
    /// Finds the masked columns in a result's layout, and gives them their new types.
    pub fn new(
        masked: &[String],
        paths: &Paths,
        addition: Addition<'_>,
        binder: &Binder,
        layout: &mut [(arrow_schema::Field, Origin)],
    ) -> Result<Mask> {
        if masked.is_empty() {
            return Ok(Mask::default());
        }
        let (plan, additions) = (addition.executor().plan(), addition.columns());
        // A declared field is masked by its value, whichever way the file spells that.
        let declared = |origin| match origin {
            Origin::Given(position) => (0..plan.fields.len())
                .find(|&field| binder.position(field) == Some(position))
                .map_or(origin, Origin::Field),
            _ => origin,
        };
        let slot = |origin| match (declared(origin), addition) {
            (Origin::Field(field), _) => Some(field),
            (Origin::Added(feature), Addition::Features(_)) => Some(plan.features[feature].slot),
            _ => None,
        };
        let is_named = |column: &arrow_schema::Field, name: &str| {
            column.name().trim().eq_ignore_ascii_case(name)
        };
        if let Some(absent) =
            masked.iter().find(|name| !layout.iter().any(|(column, _)| is_named(column, name)))
        {
            let names = layout.iter().map(|(column, _)| column.name().as_str());
            let error =
                Error::new(Kind::NotFound, format!("there is no column `{absent}` to mask"));
            return Err(error
                .hint(format!("the columns are {}", format::names(names.clone())))
                .suggest(absent, names));
        }
        let is_asked =
            |column: &arrow_schema::Field| masked.iter().any(|name| is_named(column, name));
        let personal: BTreeSet<_> = layout
            .iter()
            .filter(|(column, _)| is_asked(column))
            .filter_map(|(_, origin)| slot(*origin))
            .collect();
        let computed = computed_from(plan, &personal);

        let (mut columns, mut telling) = (Vec::new(), Vec::new());
        for (column, origin) in layout.iter_mut() {
            let ty = match declared(*origin) {
                Origin::Field(field) => Some(plan.fields[field].ty),
                Origin::Added(added) => Some(additions[added].1),
                Origin::Given(_) => natural_type(column.data_type()),
            };
            let is_in =
                |slots: &BTreeSet<Slot>| slot(*origin).is_some_and(|slot| slots.contains(&slot));
            let is_text = matches!(ty, Some(Type::String | Type::StringList));
            if is_asked(column) || is_in(&personal) || (is_in(&computed) && is_text) {
                let ty = ty.unwrap_or(Type::String);
                (*column, *origin) =
                    (arrow_field(column.name(), masked_type(ty)), declared(*origin));
                columns.push((*origin, ty));
            } else if is_in(&computed) {
                telling.push(column.name().clone());
            }
        }
        if !telling.is_empty() {
            tracing::warn!(
                "these are computed from masked columns, and are not masked: {}",
                format::names(telling)
            );
        }
        let keyed =
            Hmac::new_from_slice(&mask_key(paths)?).expect("HMAC takes a key of any length");
        Ok(Mask { keyed: Some(keyed), columns })
    }

    /// The masked columns of one chunk, each with its place.
    pub fn apply(&self, layout: &[Origin], cells: &[Cells<'_>]) -> Result<Vec<(usize, Column)>> {
        let Some(keyed) = &self.keyed else { return Ok(Vec::new()) };
        let ty_of =
            |origin| self.columns.iter().find(|(masked, _)| *masked == origin).map(|(_, ty)| *ty);
        let picked =
            layout.iter().enumerate().filter_map(|(at, origin)| Some((at, ty_of(*origin)?)));
        let mask = |(at, ty)| {
            let mut masked = Column::new(masked_type(ty));
            let mut add = |column: &Column| {
                column.iter().for_each(|value| push_masked(keyed, value, &mut masked))
            };
            match cells[at] {
                Cells::Computed(column) => add(column),
                Cells::Given(array) => add(&to_column(array, ty)?),
            }
            Ok((at, masked))
        };
        picked.map(mask).collect()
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
fn masked_type(ty: Type) -> Type {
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
